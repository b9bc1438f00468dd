from pathlib import PurePosixPath

import pytest

from robosight.errors import BadInput
from robosight.files.folders import folder_labels, is_litter


@pytest.mark.parametrize(
    "expected",
    [
        {"mug/1.jpg": "mug", "can/1.JPG": "can", "loose.jpg": None},
        {"mug/1.jpg": "mug"},
        {"all/mug/1.jpg": "mug", "all/can/1.jpg": "can", "notes.txt": None},
        {"a/b/mug/1.jpg": "mug"},
        {"all/cover.jpg": None, "all/mug/1.jpg": "mug", "all/can/1.jpg": "can"},
        {"mug/1.jpg": "mug", "mug/more/2.jpg": "mug"},
        {"mug/1.jpg": "mug", "can/monday/1.jpg": "can"},
    ],
)
def test_each_file_gets_the_label_that_a_person_would_give_it(expected):
    found = folder_labels(map(PurePosixPath, expected))
    assert {str(path): label for path, label in found.items()} == expected


def test_two_levels_of_folders_are_not_guessed_at():
    with pytest.raises(BadInput, match='"train" or "mug"'):
        folder_labels(map(PurePosixPath, ["train/mug/1.jpg", "test/mug/1.jpg"]))


def test_only_what_file_managers_leave_is_litter():
    litter = ["__MACOSX/mug/._1.jpg", "mug/.DS_Store", "mug/Thumbs.db", ".git/x.png", "lost+found/1"]
    assert all(is_litter(PurePosixPath(path)) for path in litter)
    assert not any(is_litter(PurePosixPath(path)) for path in ["mug/1.jpg", "../1.jpg", "mug/notes.txt"])
