"""Inspection: accuracy on suites of good and bad parts and on drawn assemblies.

python -m benchmarks.inspection SUITE... [--good 5 [--draws 5]] [--assemblies]

A suite holds teach/good/, test/good/, test/bad/ and perhaps masks/.
"""

import argparse
import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from robosight.camera.decode import EncodedPicture, encode
from robosight.models.dataset import Dataset, Example
from robosight.models.predictor import Predictor
from robosight.models.train import train
from robosight.models.training.context import TrainingContext
from robosight.schemas.answering.inspection import Inspection, InspectOptions
from robosight.schemas.models.thresholds import Thresholds
from robosight.schemas.trainings.training import TrainSettings
from tests.models.inspection.assemblies import FAULTS, row

_SCENES = {
    "turned anyhow, plain backdrop": {"turn": 180, "shift": 20},
    "in a nest, cluttered": {"cluttered": True},
    "loose, cluttered": {"cluttered": True, "turn": 15, "shift": 30},
    "turned anyhow, cluttered": {"cluttered": True, "turn": 180, "shift": 30},
    "two side by side, cluttered": {"cluttered": True, "turn": 180, "shift": 30, "plates": 2},
    "bent, cluttered": {"cluttered": True, "turn": 15, "shift": 30, "bend": 40},
}
_TRIALS = 20


def taught(files: Sequence[bytes]) -> Predictor:
    """Train on good parts. With one label the classifier has no part in the verdict, so it is the quickest."""
    examples = [
        Example(number, str(number), "good", hashlib.sha256(file).hexdigest(), partial(EncodedPicture, file))
        for number, file in enumerate(files)
    ]
    settings = TrainSettings(inspect=True, features="luminance", detect=False)
    return Predictor("benchmark", 1, train(Dataset(examples), settings, TrainingContext())[0], Thresholds())


def inspected(predictor: Predictor, file: bytes) -> Inspection:
    """Ask about one file."""
    return predictor.inspect(EncodedPicture(file), InspectOptions())


def _files(folder: Path) -> list[bytes]:
    return [path.read_bytes() for path in sorted(folder.iterdir())]


def _failed(answers: Sequence[Inspection]) -> float:
    return 100 * float(np.mean([answer.status == "fail" for answer in answers]))


def _touches(answer: Inspection, mask: Path) -> bool:
    x, y, width, height = answer.defects[0].box if answer.defects else (0, 0, 0, 0)
    return bool(EncodedPicture(mask.read_bytes()).grey()[y : y + height, x : x + width].any())


def accuracy(suite: Path, most: int | None, seed: int) -> list[float]:
    """Print and give AUROC, bad caught and good refused, from a random draw of the good parts."""
    files = _files(suite / "teach/good")
    predictor = taught([files[n] for n in np.random.default_rng(seed).permutation(len(files))[:most]])
    good, bad = ([inspected(predictor, file) for file in _files(suite / "test" / kind)] for kind in ("good", "bad"))
    auroc = 100 * roc_auc_score([0] * len(good) + [1] * len(bad), [answer.anomaly for answer in good + bad])
    masks = [suite / "masks" / f"{path.stem}.png" for path in sorted((suite / "test/bad").iterdir())]
    hits = [_touches(one, mask) for one, mask in zip(bad, masks, strict=True) if one.status == "fail" and mask.exists()]
    boxed = f"  first box on a defect {sum(hits)} of {len(hits)}" if hits else ""
    print(
        f"{suite.name:14}AUROC {auroc:.1f}  caught {_failed(bad):.1f}  refused {_failed(good):.1f}{boxed}", flush=True
    )
    return [auroc, _failed(bad), _failed(good)]


def assemblies(most: int | None) -> None:
    """Print the share that fails, of good assemblies and of each kind of bad one."""
    for name, how in _SCENES.items():
        predictor = taught([encode(row(seed, **how)) for seed in range(1000, 1000 + (most or 20))])
        cells = []
        for fault in (None, *FAULTS):
            files = [encode(row(seed, fault, **how)) for seed in range(2000, 2000 + _TRIALS)]
            cells.append(f"{fault or 'good'} {_failed([inspected(predictor, file) for file in files]):.0f}")
        print(f"{name:32}{'  '.join(cells)}", flush=True)


def main() -> None:
    """Run what the arguments ask for."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*", type=Path)
    parser.add_argument("--good", type=int, help="Teach only so many good parts, drawn at random.")
    parser.add_argument("--draws", type=int, default=1)
    parser.add_argument("--assemblies", action="store_true")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        means = {
            suite.name: np.mean([accuracy(suite, arguments.good, seed) for seed in range(arguments.draws)], axis=0)
            for suite in arguments.suites
        }
        for name, mean in [*means.items(), ("all", np.mean([*means.values()], axis=0))] if means else ():
            print("mean of {:14}AUROC {:.1f}  caught {:.1f}  refused {:.1f}".format(name, *mean))
        if arguments.assemblies:
            assemblies(arguments.good)


if __name__ == "__main__":
    main()
