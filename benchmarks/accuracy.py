"""Accuracy and rejection on suites of pictures, for robosight and its peers. All figures are percentages.

    python -m benchmarks.accuracy suites data/coil data/robocup --strangers data/strangers --peers

Studies: `suites` as they are; `merged`, with several items under each label; `few`, with 1 to 3 objects taught;
`calibrated`, with half of the tried pictures given as calibration pictures; `imbalance`, with 200 pictures of one
object against 3 of another; `rotation`, with the tried pictures turned to any angle; `splits`, with each third of the
labels untaught in turn; `each`, with each label untaught in turn; `light`, with the tried pictures in other light;
`stability`, with other things taught beside.
"""

import argparse
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.accuracy_suites import Judge, Shot, Suite, nameless, ours, theirs
from robosight.camera.decode import EncodedPicture, encode
from robosight.models.features.augment import varied, warped
from robosight.models.maths.sampling import spaced
from robosight.schemas.reports.evaluation import Evaluation
from robosight.schemas.trainings.training import TrainSettings

HEADS = ("error", "right@5", "named right", "named wrong", "untaught named", "strangers named", "second looks")
CHOICES = 4
RELIT = 40
LIGHTS = {
    "as it is": lambda rgb: rgb,
    "half gain": lambda rgb: rgb / 2,
    "double gain": lambda rgb: rgb * 2.0,
    "warm cast": lambda rgb: rgb * [1.2, 1, 0.75],
    "half in shadow": lambda rgb: rgb * np.where(np.arange(rgb.shape[1]) < rgb.shape[1] / 2, 0.5, 1)[:, None],
    "noise of 10": lambda rgb: np.random.default_rng(0).normal(rgb, 10),
}

Row = tuple[str, Sequence[float]]


class Studies:
    """Each study gives rows of the figures in HEADS for one suite."""

    def __init__(self, settings: TrainSettings, strangers: Sequence[Shot], peers: bool) -> None:
        self._settings, self._strangers, self._peers = settings, strangers, peers

    def suites(self, suite: Suite) -> Iterator[Row]:
        yield "robosight", self._figures(suite, ours(suite.teach, self._settings))
        for name, large in (("peer", False), ("large peer", True)) if self._peers else ():
            yield name, self._figures(suite, theirs(suite.teach, large=large))

    def splits(self, suite: Suite) -> Iterator[Row]:
        order = np.random.default_rng(1).permutation(suite.labels).tolist()
        yield "a third untaught", self._mean(suite.without(order[start::3]) for start in range(3))

    def each(self, suite: Suite) -> Iterator[Row]:
        yield "one untaught", self._mean(suite.without([label]) for label in suite.labels)

    def light(self, suite: Suite) -> Iterator[Row]:
        """Of each suite, some test pictures and half as many untaught ones are tried."""
        judge = ours(suite.teach, self._settings)
        for name, change in LIGHTS.items():
            test, untaught = _relit(suite.test, change, RELIT), _relit(suite.untaught, change, RELIT // 2)
            yield name, self._figures(replace(suite, test=test, untaught=untaught), judge)

    def stability(self, suite: Suite) -> Iterator[Row]:
        """The figures are those of all labels but the first, half of whose pictures are then mislabelled."""
        first, added = suite.labels[0], sorted({str(label) for label, _ in suite.untaught})[:5]
        test, untaught = [s for s in suite.test if s[0] != first], [s for s in suite.untaught if s[0] not in added]
        more = [shot for label in added for shot in [s for s in suite.untaught if s[0] == label][:10]]
        slipped = [(f"{k}_z" if k == first and n % 2 else k, data) for n, (k, data) in enumerate(suite.teach)]
        for name, taught in (
            ("as it is", suite.teach),
            ("5 more objects", [*suite.teach, *more]),
            ("mislabelled", slipped),
        ):
            yield name, self._figures(replace(suite, test=test, untaught=untaught), ours(taught, self._settings))

    def merged(self, suite: Suite) -> Iterator[Row]:
        """Merge by the words in the labels if they tell juice from dairy, and else deal the labels out to four."""
        kinds = {label: "juice" if re.search("juice", label, re.I) else "dairy" for label in suite.labels}
        dealt = {label: str(number % 4) for number, label in enumerate(suite.labels)}
        return self.suites(suite.relabelled(kinds if "juice" in kinds.values() else dealt))

    def few(self, suite: Suite) -> Iterator[Row]:
        random = np.random.default_rng(0)
        for count in range(1, min(4, len(suite.labels))):
            parts = (suite.without(random.permutation(suite.labels)[count:].tolist()) for _ in range(CHOICES))
            yield f"{count} taught", self._mean(parts)

    def calibrated(self, suite: Suite) -> Iterator[Row]:
        """The untaught pictures, which lie in order of their objects, are halved so that no object is in both."""
        half = len(suite.untaught) // 2
        rest = replace(suite, test=suite.test[1::2], untaught=suite.untaught[half:])
        yield "examples only", self._figures(rest, ours(suite.teach, self._settings))
        site = [*suite.test[::2], *suite.untaught[:half]]
        yield "calibrated", self._figures(rest, ours(suite.teach, self._settings, site))

    def imbalance(self, suite: Suite) -> Iterator[Row]:
        """The figures are the small label's. The large one's 200 pictures are variants of all that it has."""
        random, rows = np.random.default_rng(0), {3: [], 200: []}
        for _ in range(CHOICES):
            large, small = random.choice(suite.labels, 2, replace=False).tolist()
            own = [EncodedPicture(data).rgb() for label, data in (*suite.teach, *suite.test) if label == large]
            many = [(large, encode(varied(rgb, rgb.shape[1::-1], random))) for rgb in (own * 200)[:200]]
            part = suite.relabelled({small: small})
            for count, figures in rows.items():
                figures.append(self._figures(part, ours([*many[:count], *part.teach[:3]], self._settings)))
        return ((f"3 against {count}", np.mean(figures, axis=0)) for count, figures in rows.items())

    def rotation(self, suite: Suite) -> Iterator[Row]:
        random = np.random.default_rng(0)

        def turned(shots: Sequence[Shot]) -> Iterator[Shot]:
            for label, data in shots:
                picture = EncodedPicture(data)
                degrees, (width, height) = random.uniform(0, 360), picture.size
                yield label, encode(warped(picture.rgb(), picture.size, degrees, width / height))

        spun = replace(suite, test=list(turned(suite.test)), untaught=list(turned(suite.untaught)))
        for wanted in (None, False, True):
            judge = ours(suite.teach, self._settings.model_copy(update={"any_rotation": wanted}))
            yield f"any_rotation={wanted}", self._figures(spun, judge)

    def _mean(self, suites: Iterable[Suite]) -> list[float]:
        return np.mean([self._figures(one, ours(one.teach, self._settings)) for one in suites], axis=0).tolist()

    def _figures(self, suite: Suite, judge: Judge) -> list[float]:
        trials, again = judge([*suite.test, *((None, data) for _, data in suite.untaught)])
        result, strangers = Evaluation.of(trials), Evaluation.of(judge(self._strangers)[0]).untaught_named
        shares = (result.error, result.right_at_5, result.named_right, result.named_wrong, result.untaught_named)
        return [
            np.nan if share is None else 100 * share
            for share in (*shares, strangers, np.mean(again[: len(suite.test)]))
        ]


def _relit(shots: Sequence[Shot], change: Callable[[np.ndarray], np.ndarray], most: int) -> list[Shot]:
    some = (shots[row] for row in spaced(np.arange(len(shots)), most))
    return [(k, encode(change(EncodedPicture(data).rgb()).clip(0, 255).astype(np.uint8), "PNG")) for k, data in some]


def _say(suite: str, row: Row) -> None:
    cells = "".join(f"{figure:{len(head) + 2}.1f}" for head, figure in zip(HEADS, row[1], strict=True))
    print(f"{suite:10}{row[0]:20}{cells}", flush=True)


def main() -> None:
    """Run the studies that are named on each suite, and give their means."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", type=lambda text: text.split(","), help="one or more, with commas between")
    parser.add_argument("suites", nargs="+", type=Path)
    parser.add_argument("--strangers", type=Path, help="a folder of unrelated photographs")
    parser.add_argument("--train", type=json.loads, default={}, help="training settings, as JSON")
    parser.add_argument("--peers", action="store_true", help="also run the peer and the large peer")
    given = parser.parse_args()
    studies = Studies(TrainSettings(**given.train), nameless(given.strangers) if given.strangers else [], given.peers)
    suites = [Suite.read(folder) for folder in given.suites]
    for study in given.studies:
        print(f"{study:30}" + "".join(f"  {head}" for head in HEADS))
        rows: dict[str, list[Sequence[float]]] = {}
        for suite in suites:
            for row in getattr(studies, study)(suite):
                _say(suite.name, row)
                rows.setdefault(row[0], []).append(row[1])
        for name, figures in rows.items() if len(suites) > 1 else ():
            _say("mean", (name, np.mean(figures, axis=0)))


if __name__ == "__main__":
    main()
