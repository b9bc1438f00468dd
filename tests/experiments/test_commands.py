import json

import numpy as np
import pytest
from PIL import Image

from robosight.experiments import brunelli_poggio, maciel_peters
from robosight.experiments.results import Results
from robosight.models.training.context import TrainingContext
from tests.running import command, photo


@pytest.fixture
def folder(tmp_path):
    """Fourteen pictures of each of three objects, which is enough for the first trial."""
    for name, drawn in {"_mug": "mug", "$can^$": "can", "gear": "gear"}.items():
        (tmp_path / "pictures" / name).mkdir(parents=True)
        for take in range(14):
            (tmp_path / "pictures" / name / f"{take}.JPG").write_bytes(photo(drawn, take))
    (tmp_path / "pictures" / "gear" / "Thumbs.db").write_bytes(b"litter")
    return tmp_path / "pictures"


def test_maciel_peters_writes_results_and_plots(folder, tmp_path):
    out = tmp_path / "out"
    done = command("experiment", "maciel-peters", folder, "--out", out, "--quick", "--method", "spectrum")
    assert done.returncode == 0, done.stderr
    results = json.loads((out / "results.json").read_text())
    (trial,) = results["studies"]["trials/retuned"]["spectrum"]
    assert trial["x"] == 5
    assert len(trial["recall"]["seeds"]) == 2
    assert trial["balanced_accuracy"]["mean"] > 0.6
    assert np.asarray(Image.open(out / "outputs-spectrum.png")).std() > 10


def test_a_seed_gives_the_same_figures_each_time_and_another_seed_others(folder):
    files = {path.name: sorted(path.glob("*.JPG")) for path in sorted(folder.iterdir())}
    first, again, other = (
        maciel_peters.run(files, ["RBFN"], range(seed, seed + 1), True, TrainingContext(), lambda done, total: None)
        for seed in (3, 3, 4)
    )
    assert first["outputs"] == again["outputs"] != other["outputs"]
    assert first["studies"]["noise/0.5"] == again["studies"]["noise/0.5"]


def test_an_unusable_folder_is_explained(folder, tmp_path):
    (folder / "gear" / "0.JPG").write_bytes(b"not a picture")
    assert "0.JPG" in command("experiment", "maciel-peters", folder, "--out", tmp_path / "out").stderr
    (folder / "gear" / "0.JPG").unlink()
    done = command("experiment", "maciel-peters", folder, "--out", tmp_path / "out")
    assert done.returncode == 1
    assert "14 pictures" in done.stderr


def test_brunelli_poggio_writes_its_figures(tmp_path):
    done = command("experiment", "brunelli-poggio", "--out", tmp_path, "--quick", "--seeds", 1)
    assert done.returncode == 0, done.stderr
    studies = json.loads((tmp_path / "results.json").read_text())["studies"]
    assert all(studies["examples"][method][-1]["recognition"]["mean"] > 0.8 for method in brunelli_poggio.METHODS)
    hidden = [point["hidden"]["mean"] for point in studies["occlusion"]["mixed, trace"]]
    assert hidden == sorted(set(hidden))
    assert {"figure3.png", "figure4.png", "figure5-left.png", "figure5-right.png"} <= {
        p.name for p in tmp_path.iterdir()
    }


def test_always_saying_no_scores_the_papers_87_and_a_half_percent():
    rates = maciel_peters.rates(np.zeros(80, bool), np.arange(80) < 10)
    assert rates == {"accuracy": 0.875, "recall": 0, "false_accepts": 0, "balanced_accuracy": 0.5}


def test_noise_has_the_stated_variance():
    noisy = maciel_peters.stressed(np.full((128, 128, 3), 128, np.uint8), "noise", 1, np.random.default_rng(0))
    assert np.var(noisy / 255) == pytest.approx(0.01, rel=0.05)


def test_repeats_are_averaged_within_a_seed_before_the_spread_is_taken():
    results = Results()
    for seed, value in [(0, 1), (0, 3), (1, 6)]:
        results.add("study", "series", 5, seed, {"figure": value})
    figure = results.summary()["study"]["series"][0]["figure"]
    assert figure == {"mean": 4, "deviation": pytest.approx(np.sqrt(8)), "seeds": [2, 6]}
