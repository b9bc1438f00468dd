"""How well detection does, and what it costs in classify calls.

    python -m benchmarks.detection scenes DATA/nuts DATA/cards --strangers DATA/strangers
    python -m benchmarks.detection close-ups DATA/coil --backgrounds DATA/strangers --objects 15
    python -m benchmarks.detection angles

Everything runs in this process, on one thread, from encoded files. Costs are ratios of CPU time within one run.
"""

import argparse
import hashlib
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.detection_scenes import PARTS, cut_out, parts_close_up, parts_scene, pasted
from robosight.camera.decode import EncodedPicture, encode
from robosight.client.annotations import read_annotations
from robosight.models.dataset import Dataset, Example, Scene
from robosight.models.detection.evaluation import Matches
from robosight.models.maths.boxes import as_array, iou
from robosight.models.train import train
from robosight.models.trained_model import TrainedModel
from robosight.models.training.context import TrainingContext
from robosight.schemas.base import LabelledBox
from robosight.schemas.detection import SMALLEST_SIZE, DetectedObject, DetectOptions
from robosight.schemas.training import TrainSettings

Labelled = tuple[bytes, Sequence[LabelledBox]]
USUAL = DetectOptions()


def scene(number: int, file: bytes, objects: Sequence[LabelledBox]) -> Scene:
    return Scene(number, str(number), hashlib.sha256(file).hexdigest(), partial(EncodedPicture, file), objects)


def example(number: int, file: bytes, label: str) -> Example:
    return Example(number, str(number), label, hashlib.sha256(file).hexdigest(), partial(EncodedPicture, file))


def annotated(folder: Path) -> list[Labelled]:
    annotations = read_annotations(folder)
    if annotations is None:
        raise SystemExit(f"{folder} holds no labels.")
    return [(one.path.read_bytes(), one.objects) for one in annotations.scenes]


def detect(model: TrainedModel, file: bytes, ask: DetectOptions = USUAL) -> list[DetectedObject]:
    return model.detect(EncodedPicture(file), ask)


def accuracy(model: TrainedModel, tests: Sequence[Labelled]) -> str:
    """Objects whose label was not taught are not counted, and a box on one is a false one."""
    trials, untaught, named = [], 0, 0
    for file, objects in tests:
        found = detect(model, file)
        taught = [one for one in objects if one.label in model.classifier.labels]
        boxes, truth = (as_array(one.box for one in some) for some in (found, taught))
        labels, present = (
            np.array([model.classifier.labels.index(one.label) for one in some]) for some in (found, taught)
        )
        trials.append(Matches.of(boxes, np.array([one.score for one in found]), labels, truth, present))
        others = as_array(one.box for one in objects if one not in taught)
        untaught, named = untaught + len(others), named + int((iou(others, boxes) >= 0.5).any(axis=1).sum())
    tally = Matches.joined(trials).tally(0)
    line = f"precision {tally.precision:.3f}  recall {tally.recall:.3f}  F1 {tally.f1:.3f}  of {tally.objects} objects"
    return line + (f"  untaught named {named} of {untaught}" if untaught else "")


def costs(model: TrainedModel, files: Sequence[bytes], training_s: float) -> str:
    """Alternate the calls, so that a busy machine slows them alike. A call here has no HTTP in it."""
    calls = {
        "classify": lambda file: model.classifier.predict(EncodedPicture(file)),
        "detect": partial(detect, model),
        "widest": partial(detect, model, ask=DetectOptions(min_size=SMALLEST_SIZE, max_size=1)),
    }
    seconds = dict.fromkeys(calls, 0.0)
    for file in files:
        for name, call in calls.items():
            call(file)
            started = time.process_time()
            call(file)
            seconds[name] += (time.process_time() - started) / len(files)
    boxes = np.mean([len(model.detect(EncodedPicture(file), USUAL, lambda _: 0)) for file in files])
    unit = seconds["classify"]
    return (
        f"in classify calls of {1000 * unit:.1f} ms: detect {seconds['detect'] / unit:.1f} with {boxes:.1f} "
        f"objects and rejected boxes, widest search {seconds['widest'] / unit:.0f}, training {training_s / unit:.0f}"
    )


def measure(
    dataset: Dataset, suites: dict[str, list[Labelled]], options: argparse.Namespace, title: str
) -> TrainedModel:
    started = time.process_time()
    model, report = train(dataset, options.train, TrainingContext())
    training_s = time.process_time() - started
    if report.detection and report.detection.held_out:
        print(f"{title}: the report's F1 {report.detection.held_out.f1:.3f}")
    for name, tests in suites.items():
        print(f"{title}, {name}: {accuracy(model, tests)}", flush=True)
    if options.strangers:
        counts = [len(detect(model, path.read_bytes())) for path in sorted(options.strangers.iterdir())]
        print(f"{title}: {sum(counts)} boxes on {len(counts)} strangers")
    if options.costs:
        print(f"{title}: {costs(model, [file for file, _ in next(iter(suites.values()))[:6]], training_s)}")
    return model


def from_scenes(options: argparse.Namespace) -> None:
    for suite in options.suites:
        dataset = Dataset([], [scene(n, *one) for n, one in enumerate(annotated(suite / "teach"))])
        measure(dataset, {"test": annotated(suite / "test")}, options, suite.name)


def from_close_ups(options: argparse.Namespace) -> None:
    """The suite's objects stand on black. Its test views are pasted onto the backgrounds, three to a scene."""
    random = np.random.default_rng(options.seed)
    labels = random.permutation(sorted(path.name for path in (options.suite / "teach").iterdir()))[: options.objects]

    def views(part: str, wanted: Sequence[str]) -> list[tuple[bytes, str]]:
        return [(p.read_bytes(), name) for name in wanted for p in sorted((options.suite / part / name).iterdir())]

    def scenes(folder: Path, count: int, *sources: list[tuple[bytes, str]]) -> Iterator[Labelled]:
        for path in np.resize(random.permutation(np.array(sorted(folder.iterdir()))), count):
            chosen = [source[random.integers(len(source))] for source in sources]
            background = EncodedPicture(path.read_bytes()).rgb((640, 480))
            pixels, boxes = pasted(background, [(cut_out(file), label) for file, label in chosen], random)
            yield encode(pixels), boxes

    taught, tests = (views(part, labels.tolist()) for part in ("teach", "test"))
    untaught = views("untaught", sorted(path.name for path in (options.suite / "untaught").iterdir()))
    suites = {path.name: list(scenes(path, options.scenes, *[tests] * 3, untaught)) for path in options.backgrounds}
    dataset = Dataset([example(n, *one) for n, one in enumerate(taught)])
    if options.boxed:
        boxed = scenes(options.backgrounds[0], options.boxed, *[taught] * 4)
        dataset = Dataset([], [scene(n, *one) for n, one in enumerate(boxed)])
    measure(dataset, suites, options, f"{len(labels)} objects")


def angles(options: argparse.Namespace) -> None:
    tests = [parts_scene(seed) for seed in range(100, 120)]
    files = [(encode(pixels), objects) for pixels, objects, _ in tests]
    views = [(encode(parts_close_up(part, seed)), part) for part in PARTS for seed in range(12)]
    lessons = {
        "6 scenes": Dataset([], [scene(n, encode(parts_scene(n)[0]), parts_scene(n)[1]) for n in range(6)]),
        "12 close-ups each": Dataset([example(n, *view) for n, view in enumerate(views)]),
    }
    for title, dataset in lessons.items():
        model, errors = measure(dataset, {"bars and clips": files}, options, title), []
        for (file, objects), (_, _, poses) in zip(files, tests, strict=True):
            for found in detect(model, file):
                fit = iou(as_array([found.box]), as_array(one.box for one in objects))[0]
                if fit.max() >= 0.5:
                    x, y, angle = poses[fit.argmax()]
                    turn = 90 if found.angle is None else abs((found.angle - angle + 90) % 180 - 90)
                    errors.append((turn, np.hypot(found.center[0] - x, found.center[1] - y)))
        (degrees, pixels), (most_degrees, most_pixels) = np.quantile(errors, (0.5, 0.95), axis=0)
        print(
            f"{title}: median error {degrees:.2f} degrees and {pixels:.2f} pixels, "
            f"95th percentile {most_degrees:.2f} and {most_pixels:.2f}"
        )


def main() -> None:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--train", type=TrainSettings.model_validate_json, default="{}", help="settings, as JSON")
    shared.add_argument("--strangers", type=Path, help="photographs of nothing that is taught")
    shared.add_argument("--costs", action="store_true", help="also time it")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("scenes", parents=[shared], help="folders with labelled scenes in teach/ and test/")
    command.add_argument("suites", nargs="+", type=Path)
    command.set_defaults(run=from_scenes)
    command = commands.add_parser("close-ups", parents=[shared], help="label folders in teach/, test/ and untaught/")
    command.add_argument("suite", type=Path)
    command.add_argument("--backgrounds", nargs="+", type=Path, required=True)
    for name, default in {"--objects": 15, "--scenes": 50, "--seed": 1}.items():
        command.add_argument(name, type=int, default=default)
    command.add_argument("--boxed", type=int, help="teach this many pasted scenes in place of the close-ups")
    command.set_defaults(run=from_close_ups)
    commands.add_parser("angles", parents=[shared], help="rendered bars and clips").set_defaults(run=angles)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        options.run(options)


if __name__ == "__main__":
    main()
