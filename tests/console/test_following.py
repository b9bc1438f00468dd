"""The console shows what the service has, acts on what it shows, and loses no work."""

import pytest
from playwright.sync_api import expect

from robosight.camera.decode import encode
from robosight.camera.rendered import scene
from tests.console.browsing import counts, files
from tests.console.link import Link
from tests.running import photo


def table(seed):
    return {"name": f"table{seed}.jpg", "mimeType": "image/jpeg", "buffer": encode(scene(["mug"], seed, (320, 240))[0])}


def two_objects(service):
    client = service.client()
    for name in ("can", "mug"):
        client.teach(name, *(photo(name, seed) for seed in range(3)))
    return client


def test_two_tabs_follow_each_other_and_neither_undoes_nor_deletes_the_others_work(visit, service):
    client = two_objects(service)
    first, second = (visit(service, f"#/{client.model}/teach", refusals=[404, 412]) for _ in range(2))
    first.click("Select all")
    first.click("Delete")
    first.sees("Delete 3 pictures?")

    second.pictures.first.click()
    second.click("Move to…")
    second.click("mug", second.dialog)
    expect(first.page.locator("[role=option]")).to_have_count(2)
    first.click("Delete", first.dialog)
    first.sees("Deleted 2 of 3 pictures. 1 had been changed elsewhere, and was left alone.")
    assert counts(client) == {"mug": 4}

    first.page.get_by_role("button", name="mug").click()
    first.pictures.last.click()
    first.click("Move to…")
    first.click("Distractor", first.dialog)
    first.button("Undo").hover()
    second.page.get_by_role("button", name="mug").click()
    # Until its store has heard of the move, its rename would be refused. The pictures on show are read apart from that.
    expect(second.page.get_by_role("button", name="mug")).to_contain_text("3")
    second.click("Rename the object")
    second.page.keyboard.type("cup\n")
    expect(first.card("Taught pictures").get_by_role("heading", level=2)).to_have_text("cup")
    first.click("Undo")
    first.sees("Undone.")
    assert counts(client) == {"cup": 4}
    expect(first.page.get_by_role("button", name="mug")).to_have_count(0)

    first.click("Delete the object")
    client.teach("cup", photo("mug", 9))
    first.click("Delete object")
    first.sees("This was changed elsewhere just now")
    assert counts(client) == {"cup": 5}


def test_a_stalled_link_is_reported_and_a_slow_one_never_leaves_the_old_model_on_screen(visit, service):
    old, new = two_objects(service), service.client()
    new.teach("gear", photo("gear", 0))
    with Link(service) as link:
        tab = visit(link, f"#/{old.model}/teach", refusals=["net"])
        expect(tab.pictures).to_have_count(3)
        with link.stalled():
            tab.page.get_by_label("Model", exact=True).select_option(new.model)
            expect(tab.pictures).to_have_count(0)
            tab.go("Train")
            expect(tab.page.get_by_role("alert")).to_contain_text("may be out of date")
            assert tab.page.url.endswith(f"#/{new.model}/train")
            expect(tab.page.get_by_role("main").get_by_role("button")).to_have_count(0)
            link.delay_s = 0.3
        tab.sees("1 object · 1 picture")
        expect(tab.page.get_by_role("alert")).to_have_count(0)

        tab.go("Teach")
        tab.choose_files("Add files", files("gear", [1]))
        tab.page.get_by_label("Model", exact=True).select_option(old.model)
        tab.sees("Added 1 picture to “gear”.")
        tab.click("Undo")
        tab.sees("Undone.")
        assert (counts(old), counts(new)) == ({"can": 3, "mug": 3}, {"gear": 1})
        tab.page.close()


def test_a_queue_of_scenes_survives_a_double_click_a_bad_file_and_every_way_out(visit, service):
    client = two_objects(service)
    tab = visit(service, f"#/{client.model}/teach", refusals=[415, 422])
    tab.page.get_by_role("button", name="Scenes").click()
    broken = {"name": "broken.heic", "mimeType": "image/heic", "buffer": b"no picture"}
    tab.choose_files("Add files", [table(1), broken, table(2)])
    tab.drag_on_picture((0.2, 0.2), (0.6, 0.6))
    tab.page.keyboard.type("mug\n")

    for _ in range(5):
        tab.page.keyboard.press("Escape")
    tab.click("Cancel", tab.dialog)
    tab.page.evaluate("location.reload()")
    tab.page.evaluate("location.hash = location.hash.replace('teach', 'use')")
    tab.click("Cancel", tab.dialog)
    tab.click("Skip")
    tab.click("Cancel", tab.dialog)
    expect(tab.dialog.get_by_label("Box: mug")).to_be_visible()
    assert (tab.asked_before_leaving, tab.page.url.endswith("/teach")) == (1, True)

    client.manage.rename_label("mug", "cup")
    tab.double_click(
        tab.button("Save"), lambda: expect(tab.button("Add a box", tab.page.get_by_label("Scene 3"))).to_be_visible()
    )
    expect(tab.dialog).to_contain_text("Scene 3 of 3")
    tab.click("Save")
    tab.sees("Save a scene with no boxes?")
    tab.click("Cancel", tab.dialog)
    tab.click("Skip")
    expect(tab.dialog).to_contain_text("Saved 1 of 3 scenes.")
    expect(tab.dialog).to_contain_text("broken.heic")
    (stored,) = client.manage.images(kind="scene").images
    assert [box.label for box in stored.boxes] == ["cup"]


def test_a_scene_that_is_opened_again_keeps_its_boxes_and_another_editor_is_not_overruled_unasked(visit, service):
    client, picture = two_objects(service), table(3)
    boxes = [{"label": "mug", "box": (10, 10, 50, 50)}, {"label": "can", "box": (100, 100, 50, 50)}]
    client.teach_scene(picture["buffer"], boxes)
    tab = visit(service, f"#/{client.model}/teach")
    tab.page.get_by_role("button", name="Scenes").click()
    expect(tab.pictures).to_have_count(1)
    tab.choose_files("Add files", picture)
    tab.sees("This picture is a scene already.")
    tab.click("Add a box")
    client.teach_scene(picture["buffer"], boxes[:1])
    tab.click("Save")
    tab.sees("It has 1 box now.")
    tab.click("Replace")

    def labels():
        return [box.label for box in client.manage.images(kind="scene").images[0].boxes]

    tab.sees("Saved the scene with 3 objects.")
    assert labels() == ["mug", "can", "can"]
    tab.click("Undo")
    tab.sees("Undone.")
    assert labels() == ["mug"]


def test_a_setting_is_read_whole_with_a_comma_and_is_not_lost_by_leaving(visit, service):
    client = service.taught(pictures=2, features="luminance", groups={"round": ["mug", "can"]})
    tab = visit(service, f"#/{client.model}/train")
    tab.page.get_by_text("Advanced", exact=True).click()
    rate = tab.page.get_by_label("False accepts, at most")
    rate.fill("80")
    tab.click("Train")
    expect(rate).to_have_attribute("title", "Enter a number from 0.01 to 50.")
    rate.fill("0,85")
    rate.press("ArrowUp")
    expect(rate).to_have_value("1.85")
    tab.go("Use")
    tab.click("Cancel", tab.dialog)
    tab.click("Train")
    expect(tab.card("Report of version 2")).to_be_visible()
    settings = client.manage.versions()[0].settings
    assert (settings.false_accept_rate, settings.groups) == (pytest.approx(0.0185), {"round": ["mug", "can"]})


def test_the_services_messages_name_no_route_and_no_flag(visit, service):
    client = service.taught(pictures=2)
    model = {"model": client.model}
    replies = [
        service.http.post("/v1/images", params=model, content=photo("mug", 0)),
        service.http.post("/v1/images", params=model | {"label": "can"}, content=photo("mug", 0)),
        service.http.post("/v1/classify", params=model, content=b""),
        service.http.post("/v1/inspect", params=model, content=photo("mug", 0)),
        service.http.post("/v1/detect", params=model, content=photo("mug", 0)),
        service.http.post("/v1/train", params=model, json={"false_accept_rate": 2}),
        service.http.delete("/v1/labels", params=model | {"label": "key"}),
        service.http.get("/v1/versions/9", params=model),
    ]
    script = """async problems => {
        const { inConsoleWords } = await import("./console/store/wording.js");
        return problems.map(({ detail, code }) => inConsoleWords(detail, code));
    }"""
    tab = visit(service, f"#/{client.model}/use")
    for text in tab.page.evaluate(script, [reply.json() for reply in replies]):
        assert len(text) > 20
        assert not [mark for mark in ("/v1", "curl", "?", "_", "{", "--", "`") if mark in text], text
