"""The preview of a dropped data set."""

from playwright.sync_api import expect

from tests.cli.test_commands import write
from tests.files.exports import OBJECTS, filled
from tests.integrations.files import zipped
from tests.service.test_datasets import ROBOFLOW, exists, stored


def test_a_data_set_is_shown_before_anything_is_stored(visit, service, model, tmp_path):
    client, tab = service.client(model), visit(service, f"#/{model}/teach")
    tab.sees("Have pictures already?")
    tab.drop(write(tmp_path / "export", ROBOFLOW))
    tab.sees("Read as COCO: 2 scenes, 1 check picture.")
    expect(tab.dialog.get_by_role("row", name="Käse")).to_have_text("Käse21")
    tab.dialog.get_by_text("1 file will be left out").click()
    tab.sees("export/train/later.jpg")
    tab.click("Cancel")
    assert not exists(client)

    tab.drop(write(tmp_path, {"export.zip": zipped(ROBOFLOW)}) / "export.zip")
    tab.dialog.get_by_label("Pictures with no boxes show none of the objects").check()
    tab.sees("Read as COCO: 3 scenes, 1 check picture.")
    tab.click("Add")
    tab.sees("Added 4 pictures.")
    assert stored(client) == [("scene", OBJECTS), ("scene", OBJECTS), ("scene", []), ("check", OBJECTS)]
    tab.page.get_by_role("button", name="Check pictures").click()
    expect(tab.pictures).to_have_count(1)


def test_splits_of_label_folders_keep_their_labels_exactly(visit, service, model, tmp_path):
    label = '1" nut, 100%25'
    write(tmp_path / "data", filled(dict.fromkeys([f"train/{label}/1.jpg", f"val/{label}/1.jpg", "test/1.jpg"])))
    client, tab = service.client(model), visit(service, f"#/{model}/teach")
    tab.sees("Have pictures already?")
    tab.drop(tmp_path / "data")
    tab.click("Add")
    tab.sees("Added 2 pictures.")
    assert stored(client) == [("example", label), ("check", label)]
