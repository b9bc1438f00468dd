"""Calibration, picks, detection and inspection, as the console shows them."""

import numpy as np
import pytest
from playwright.sync_api import expect

from robosight.camera.decode import encode
from robosight.camera.rendered import close_up, scene
from tests.integrations.scenery import PATIENT
from tests.models.geometry.cell import LENS, ON_TABLE, OUTER_CORNERS, Cell, picture, pose_of, shown
from tests.running import Service, eventually, photo


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    """A service whose camera "top" shows what is given to `.show`."""
    folder = tmp_path_factory.mktemp("cell")
    view = folder / "top.jpg"
    view.write_bytes(photo("mug", 0, (640, 480)))

    def show(pixels):
        (folder / "next").write_bytes(file := encode(pixels))
        (folder / "next").replace(view)
        eventually(lambda: service.http.get("/v1/cameras/top/snapshot").content == file)

    with Service(folder, "--camera", f"top={view}", **PATIENT) as service:
        service.show = show
        yield service
    assert "Traceback" not in service.log


def test_a_hand_eye_calibration_is_gathered_with_a_script_and_finished_in_the_page(visit, cell):
    rig, calibration = Cell("wrist"), cell.client().cameras.calibration("top")
    calibration.save_lens(LENS)
    tab = visit(cell, "#/default/cameras", refusals=[404, 422])
    hand_eye = tab.page.get_by_role("group", name="Hand-eye")
    tab.click("Measure", hand_eye)
    tab.dialog.get_by_label("The camera is").select_option("wrist")
    tab.click("Start")

    def take(seen):
        tab.page.get_by_label("The arm's pose").fill(f"[{pose_of(rig.arm_for(seen))}]")
        tab.click("Take a view")

    take(first := shown(rig.random))
    expect(tab.page.locator(".refusal")).to_contain_text("board")
    cell.show(picture(first))
    take(first)
    expect(tab.page.get_by_label("The arm's pose")).to_be_empty()
    expect(tab.button("Finish")).to_be_disabled()
    for seen in (shown(rig.random) for _ in range(11)):
        state = calibration.add_view(encode(picture(seen)), arm=pose_of(rig.reported(rig.arm_for(seen))))
    tab.sees("12 views")
    expect(tab.page.locator(".shapes polygon")).to_have_count(len(state.views))
    tab.click("Finish")
    expect(hand_eye).to_contain_text("In use")
    saved = calibration.get().hand_eye
    expect(hand_eye).to_contain_text(f"Error {saved.error_mm:.2g} mm")
    assert saved.pose.position == pytest.approx(rig.camera[:3, 3], abs=0.005)

    tab.click("Forget", hand_eye)
    tab.click("Forget", tab.dialog)
    expect(hand_eye).to_contain_text("Not measured")
    assert calibration.get().hand_eye is None


def test_a_touch_session_is_finished_in_the_page_with_the_print_still_checked(visit, cell):
    rig, calibration = Cell("fixed"), cell.client().cameras.calibration("top")
    calibration.save_lens(LENS)
    calibration.open("touch", "fixed")
    calibration.add_view(picture(np.linalg.inv(rig.camera) @ ON_TABLE))
    for corner in OUTER_CORNERS[:3]:
        calibration.add_touch(corner)
    tab = visit(cell, "#/default/cameras", refusals=[404])
    tab.page.get_by_label("The tool tip's position").fill(str(OUTER_CORNERS[3].tolist()))
    tab.page.keyboard.press("Enter")
    tab.click("Finish")
    expect(tab.page.get_by_role("group", name="Landmarks")).to_contain_text("Not measured")
    assert calibration.get().hand_eye.pose.position == pytest.approx(rig.camera[:3, 3], abs=0.003)
    assert [url.partition("?")[2] for url in tab.requests if "/finish" in url] == ["mounting=fixed"]
    calibration.forget("hand-eye")


def test_objects_are_outlined_picked_or_left_out_and_corrected_under_their_new_name(visit, cell):
    client = cell.taught(objects=("mug", "can"), pictures=3, features="embedding", any_rotation=False)
    cell.show(scene(["mug"], 1, (640, 480))[0])
    calibration = client.cameras.calibration("top")
    calibration.save_lens(LENS.model_copy(update={"distortion": ()}))
    corners = [{"pixel": (x, y), "table": (x / 2, 240 - y / 2)} for x in (0, 640) for y in (0, 480)]
    cell.http.put("/v1/cameras/top/table", json={"points": corners}).raise_for_status()
    tab = visit(cell, f"#/{client.model}/try", refusals=[422])
    tab.click("Pause")
    tab.click("Pick")
    expect(tab.card("Picks")).to_contain_text("1 no height")
    tab.page.get_by_label("Parts' height, mm").fill("20")
    tab.page.keyboard.press("Enter")
    (pick,) = client.pick(camera="top", part_height=0.02).picks
    expect(tab.card("Picks")).to_contain_text(", ".join(str(round(1000 * value)) for value in pick.position))
    expect(tab.page.locator(".shapes .contact")).to_have_count(2)

    mixed = cell.http.post("/v1/pick", params={"model": client.model, "camera": "top"}, files={"depth": b"other"})
    assert "goes with the picture" in mixed.json()["detail"]

    table = {"normal": (0, 0, 1), "offset": 0}
    calibration.save_hand_eye({"mounting": "wrist", "pose": "0,0,0,0,0,0,1", "table": table})
    tab.page.get_by_label("The arm's pose").fill(arm := "0.4,0.1,0.3,1,0,0,0")
    tab.page.keyboard.press("Enter")
    (pick,) = client.pick(camera="top", part_height=0.02, arm=arm).picks
    expect(tab.card("Picks")).to_contain_text(", ".join(str(round(1000 * value)) for value in pick.position))

    tab.click("Detect")
    expect(tab.card("Objects")).to_contain_text("Table, mm")
    (found,) = client.detect(camera="top").objects
    points = tab.page.locator(".shapes polygon").get_attribute("points")
    assert np.array([point.split(",") for point in points.split()], float) == pytest.approx(np.array(found.outline))
    client.manage.rename_label("mug", "cup")
    tab.click("Correct the boxes")
    tab.click("Save")
    tab.sees("Saved the scene with 1 object.")
    assert [box.label for box in client.manage.images(kind="scene").images[0].boxes] == ["cup"]


def test_a_part_is_inspected_and_moved_between_the_good_and_the_bad(visit, cell):
    settings = {"features": "embedding", "any_rotation": False, "detect": False, "inspect": True}
    client = cell.taught(objects=("can",), pictures=5, **settings)
    cell.show(close_up("gear", 0))
    tab = visit(cell, f"#/{client.model}/try")
    tab.click("Inspect")
    expect(tab.card("Verdict").get_by_role("status")).to_have_text("canFail")
    tab.click("A good part")
    tab.sees("Added to “can”.")
    tab.click("A bad part")
    tab.sees("Moved 1 picture to the bad parts of “can”.")
    (image,) = client.manage.images(offset=5).images
    # The camera's own frame, and not the heat map that is drawn over it.
    assert (image.kind, client.manage.image_file(image.id)) == ("bad", photo("gear", 0))
