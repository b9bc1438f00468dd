import json

import pytest
from PIL import Image

from robosight.schemas.reports.evaluation import Evaluation, Trial
from tests.cli.test_commands import write
from tests.running import TAUGHT, command, photo


def folders(prefix, names, seeds):
    return {f"{prefix}{name}/{seed}.JPG": photo(name, seed) for name in names for seed in seeds}


def test_the_figures_count_what_they_say():
    known = [
        Trial("a", "a", 0.9, True),
        Trial("a", "a", 0.3, False),
        Trial("a", "b", 0.8, True),
        Trial("b", "b", 0.6, True),
    ]
    result = Evaluation.of([*known, *(Trial(None, "a", n / 40, n >= 20) for n in range(21))])
    assert (result.error, result.right_at_5, result.named_right, result.named_wrong) == (0.25, 0.5, 0.5, 0.25)
    assert result.untaught_named == pytest.approx(1 / 21)
    assert [(one.label, one.pictures, round(one.misses, 2)) for one in result.labels] == [("a", 3, 0.67), ("b", 1, 0)]


def test_a_model_is_tried_on_a_folder_and_unusable_files_are_named(service, trained, tmp_path):
    files = folders("", TAUGHT, [0, 1]) | folders("", ["cone"], [0]) | {"mug/notes.txt": b"x", "mug/.DS_Store": b"x"}
    write(tmp_path / "in", files | {"can/wrong.jpg": photo("mug", 2)})
    run = command("evaluate", tmp_path / "in", "-m", trained.model, "--json", "--plots", tmp_path, url=service.url)
    result = json.loads(run.stdout)
    assert (run.returncode, result["pictures"], result["untaught"]) == (1, 7, 1)
    assert (result["error"], result["named_wrong"]) == pytest.approx((1 / 7, 1 / 7))
    assert {"label": "can", "taken_for": "mug", "count": 1} in result["confusion"]
    assert "notes.txt" in run.stderr
    assert "DS_Store" not in run.stderr
    for name in ("confusion.png", "tradeoff.png"):
        with Image.open(tmp_path / name) as drawn:
            assert len(drawn.getcolors(1 << 20)) > 10


def test_a_suite_is_taught_to_a_model_that_does_not_stay(service, trained, tmp_path):
    write(
        tmp_path,
        folders("teach/", TAUGHT, range(4)) | folders("test/", TAUGHT, [0]) | folders("untaught/", ["die"], [0]),
    )
    tried = command("evaluate", tmp_path, "--set", "features=luminance", url=service.url)
    assert "3 pictures of taught objects: error 0.0%" in tried.stdout
    assert "1 pictures of other things" in tried.stdout
    crossed = command("evaluate", tmp_path / "teach", "--cross-validate", "--set", "features=spectrum", url=service.url)
    assert "On held-out examples: accuracy" in crossed.stdout
    assert not [model for model in trained.manage.models() if model.name.startswith("evaluate-")]
