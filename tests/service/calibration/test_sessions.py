"""Calibrating through a real service, from rendered pictures of the board."""

import re

import cv2
import numpy as np
import pytest

from robosight.camera.decode import encode
from robosight.camera.picture import ArrayPicture
from robosight.errors import BadInput, Conflict, NotFound
from robosight.models.detection.homography import on_table
from robosight.models.geometry.landmarks import shift_of, still_there
from robosight.models.geometry.view import view_of
from tests.integrations.scenery import PATIENT, show
from tests.models.geometry.cell import (
    LENS,
    MIDDLE,
    ON_TABLE,
    OUTER_CORNERS,
    Cell,
    carried,
    motion,
    picture,
    pixels_of,
    pose_of,
    shown,
    textured,
    turned,
)
from tests.running import Service, command


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calibration")
    show(folder / "top.png", encode(np.random.default_rng(0).integers(0, 255, (480, 640), np.uint8), "PNG"))
    with Service(folder, "--camera", f"top={folder / 'top.png'}", **PATIENT) as service:
        yield service
    assert "Traceback" not in service.log


def gather(calls, cell, count=12, square=0.035):
    for _ in range(count):
        arm = cell.arm_for(shown(cell.random, tilt=30))
        state = calls.add_view(picture(cell.seen_at(arm), square=square), arm=pose_of(cell.reported(arm)))
    return state


def misses_mm(view, base_from_camera):
    """Give how far from the truth a view puts points of the table, through its plane."""
    points = carried(ON_TABLE, MIDDLE + np.array([(x, y, 0) for x in (-0.15, 0.15) for y in (-0.12, 0.12)]))
    rays = view.rays(pixels_of(carried(np.linalg.inv(base_from_camera), points)))
    found = carried(view.pose, rays * (-view.table.offset / (rays @ view.table.normal))[:, None])
    return 1000 * np.linalg.norm(found - points, axis=1)


def test_a_wrist_camera_gets_its_lens_its_place_and_the_table_from_one_session(served):
    cell, calls = Cell("wrist", 1), served.client().cameras.calibration("wrist")
    assert not calls.open("hand_eye", "fixed").ready
    assert gather(calls, cell, 14, square=0.0336).ready
    with pytest.raises(BadInput, match="mounting=wrist"):
        calls.finish()
    with pytest.raises(BadInput, match=r"squares are 33\.\d mm"):
        calls.finish(mounting="wrist")
    result = calls.finish(mounting="wrist", square_mm=33.6)
    assert result.calibration == calls.get()
    assert 0.3 < result.calibration.hand_eye.error_mm < 3
    assert f"about {result.calibration.hand_eye.error_mm:.1f} mm" in result.summary
    arm = cell.arm_for(shown(cell.random, tilt=5, aside=(0, 0)))
    assert misses_mm(view_of(calls.get(), pose_of(arm)), arm @ cell.camera).max() < 3
    with pytest.raises(BadInput, match="arm="):
        view_of(calls.get())
    with pytest.raises(NotFound, match="no open"):
        calls.finish()

    raised = picture(cell.seen_at(arm) @ motion(shift=(0, 0, 0.05)), square=0.0336)
    with pytest.raises(Conflict, match=r"33\.6"):
        calls.table_from_board(raised, arm=pose_of(arm))
    plane = calls.table_from_board(raised, arm=pose_of(arm), square_mm=33.6, thickness_mm=10).calibration.hand_eye.table
    assert np.dot(plane.normal, (0.45, 0, 0.06)) + plane.offset == pytest.approx(0, abs=0.003)
    calls.save_lens(LENS)
    assert calls.get().hand_eye.table == plane


def test_redoing_one_part_leaves_no_other_silently_wrong(served):
    cell, calls = Cell("fixed", 2), served.client().cameras.calibration("fixed")
    calls.open("hand_eye", "fixed")
    gather(calls, cell)
    assert "calibrate-table" in calls.finish().notes[-1]
    calls.table_from_board(picture(np.linalg.inv(cell.camera) @ ON_TABLE))
    first = calls.get()
    (far_from_the_board,) = pixels_of(carried(np.linalg.inv(cell.camera) @ ON_TABLE, [(0.4, -0.1, 0)]))
    place = on_table(first.table, tuple(far_from_the_board), None)
    assert (place.x, place.y, place.units) == (pytest.approx(400, abs=1), pytest.approx(-100, abs=1), "mm")
    assert misses_mm(view_of(first), cell.camera).max() < 3

    calls.save_lens(LENS)
    assert calls.get().hand_eye.pose != first.hand_eye.pose
    assert misses_mm(view_of(calls.get()), cell.camera).max() < 3

    calls.save_lens(LENS.model_copy(update={"fx": 700, "fy": 700}))
    assert calls.get().table.outdated
    with pytest.raises(Conflict, match=r"lens .* has changed"):
        view_of(calls.get())
    calls.save_lens(LENS)
    assert misses_mm(view_of(calls.get()), cell.camera).max() < 3

    knocked = cell.camera @ motion((4, 0, 0))
    with pytest.raises(Conflict, match="If the camera has moved"):
        calls.table_from_board(picture(np.linalg.inv(knocked) @ ON_TABLE))
    calls.save_hand_eye({"mounting": "fixed", "pose": pose_of(knocked).model_dump()})
    with pytest.raises(Conflict, match="make its table points again"):
        view_of(calls.get())
    calls.table_from_board(picture(np.linalg.inv(knocked) @ ON_TABLE))
    assert misses_mm(view_of(calls.get()), knocked).max() < 1


@pytest.mark.parametrize("mounting", ["fixed", "wrist"])
def test_a_four_axis_arm_touches_the_boards_corners(served, mounting):
    cell, calls = Cell(mounting, 3), served.client().cameras.calibration(f"scara-{mounting}")
    arm = motion((180, 0, 0), (0.45, 0.05, 0.6)) if mounting == "wrist" else np.eye(4)
    seen, at = picture(np.linalg.inv(arm @ cell.camera) @ ON_TABLE), pose_of(arm) if mounting == "wrist" else None
    calls.open("touch", mounting)
    with pytest.raises(Conflict, match="no lens"):
        calls.add_view(seen, arm=at)
    calls.save_lens(LENS)
    assert "corner 1" in calls.add_view(seen, arm=at).advice
    corners = OUTER_CORNERS + cell.random.normal(0, 0.0003, (4, 3))
    for corner in corners + np.outer([0, 0, 1, 0], (0.02, 0, 0)):
        state = calls.add_touch(corner)
    with pytest.raises(BadInput, match=rf"Touch {state.touches[2].number} is 2\d mm"):
        calls.finish()
    assert "corner 3" in calls.remove(state.touches[2].number).advice
    calls.add_touch(corners[2])
    assert misses_mm(view_of(calls.finish().calibration, at), arm @ cell.camera).max() < 1.5


def test_a_fixed_camera_keeps_landmarks_of_the_table_and_none_of_the_board_or_the_arm(served):
    cell, calls, table = Cell("fixed", 3), served.client().cameras.calibration("marked"), textured(0)
    board = picture(np.linalg.inv(cell.camera) @ ON_TABLE, noise=0)
    calls.save_lens(LENS)
    assert "knocked" in calls.table_from_board(board).notes[0]
    seen = np.where(cv2.erode((board == 120).astype("u1"), np.ones((9, 9))), table, board)
    with_arm = np.vstack([textured(1)[:90], seen[90:]])
    calls.open("touch", "fixed")
    calls.add_view(with_arm)
    calls.add_view(seen)
    for corner in OUTER_CORNERS:
        calls.add_touch(corner)
    calls.finish()
    kept = calls.table_from_board(seen).calibration.landmarks
    for part in ("table", "hand_eye"):
        assert shift_of(kept[part], ArrayPicture(turned(table, (0, 1, 0)))) == pytest.approx(11, abs=1.5)
        assert still_there(kept[part], ArrayPicture(board)).count < 10
    assert still_there(kept["hand_eye"], ArrayPicture(textured(1))).count == 0


def test_a_view_that_cannot_be_used_is_refused_and_the_session_goes_on(served):
    calls, seen = served.client().cameras.calibration("top"), picture(shown(np.random.default_rng(0)))
    calls.open("hand_eye", "fixed")
    here, there = pose_of(motion()), pose_of(motion(shift=(0.1, 0, 0)))
    calls.add_view(seen, arm=here)
    refusals = {
        "No board": (None, here),
        "arm=": (seen, None),
        "millimetres": (seen, (400, 20, 300, 0, 0, 0, 1)),
        "seven numbers": (seen, (0.4, 0, 0.3, 0, 3.14, 0)),
        "length 1": (seen, (0.4, 0, 0.3, 0, 3.14, 0, 0)),
        "mirrored": (seen[:, ::-1], there),
        "an old one": (seen, there),
        "others are 640x480": (np.rot90(seen), there),
    }
    for words, (image, arm) in refusals.items():
        with pytest.raises(BadInput, match=words):
            calls.add_view(image, arm=arm)
    with pytest.raises(BadInput, match="7 or more poses"):
        calls.finish()
    assert [view.arm for view in calls.session().views] == [here]
    calls.cancel()
    assert calls.get().hand_eye is None


def test_a_lens_is_kept_as_it_was_given_for_any_name(served):
    given = {"size": [640, 480], "fx": 600, "fy": 600, "cx": 319.5, "cy": 239.5}
    path = "/v1/cameras/own/lens"
    assert served.http.put(path, json=given).json() == served.http.get(path).json() == given | {"distortion": []}
    for wrong in ({"fx": 4.2}, {"cx": 960}, {"distortion": [0.1]}, {"size": [0, 480]}, {"focal": 1}):
        assert served.http.put(path, json=given | wrong).status_code == 422
    assert [served.http.delete(path).status_code for _ in range(2)] == [204, 404]
    assert served.http.get(path).json()["code"] == "no_lens"


def test_the_command_reads_touches_as_a_spreadsheet_and_a_controller_write_them(served, tmp_path):
    cell, calls = Cell("fixed", 4), served.client().cameras.calibration("sheet")
    calls.save_lens(LENS)
    (tmp_path / "the board.png").write_bytes(encode(picture(np.linalg.inv(cell.camera) @ ON_TABLE), "PNG"))
    touches = [";{:.2f};{:.2f};{:.2f}".format(*corner * 1000).replace(".", ",") for corner in OUTER_CORNERS]
    (tmp_path / "touches.csv").write_text("\r\n".join(["Bild;X;Y;Z", "the board.png;;;", *touches]), "utf-8-sig")
    options = [tmp_path / "touches.csv", "--camera", "sheet", "--mounting", "fixed", "--touch"]
    refused = command("calibrate-arm", *options, url=served.url)
    assert re.search(r"line 3: .*millimetres.*--maker", refused.stderr)
    assert "which is good" in command("calibrate-arm", *options, "--maker", "kuka", url=served.url).stdout
    assert misses_mm(view_of(calls.get()), cell.camera).max() < 0.5
