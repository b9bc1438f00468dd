"""Accuracy and rejection on suites of pictures, for robosight and its peers. All figures are percentages.

    python -m benchmarks.accuracy suites data/coil data/robocup --strangers data/strangers --peers

Studies: `suites` as they are; `merged`, with several items under each label; `few`, with 1 to 3 objects taught;
`calibrated`, with half of the tried pictures given as calibration pictures; `imbalance`, with 200 pictures of one
object against 3 of another; `rotation`, with the tried pictures turned to any angle.
"""

import argparse
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.accuracy_suites import Judge, Shot, Suite, nameless, ours, theirs
from robosight.camera.decode import EncodedPicture, encode
from robosight.models.features.augment import varied, warped
from robosight.schemas.evaluation import Evaluation
from robosight.schemas.training import TrainSettings

HEADS = ("error", "right@5", "named right", "named wrong", "untaught named", "strangers named")
CHOICES = 20

Row = tuple[str, Sequence[float]]


class Studies:
    """Each study gives rows of the figures in HEADS for one suite."""

    def __init__(self, settings: TrainSettings, strangers: Sequence[Shot], peers: bool) -> None:
        self._settings, self._strangers, self._peers = settings, strangers, peers

    def suites(self, suite: Suite) -> Iterator[Row]:
        yield "robosight", self._figures(suite, ours(suite.teach, self._settings))
        for name, large in (("peer", False), ("large peer", True)) if self._peers else ():
            yield name, self._figures(suite, theirs(suite.teach, large=large))

    def merged(self, suite: Suite) -> Iterator[Row]:
        """Merge by the words in the labels if they tell juice from dairy, and else deal the labels out to four."""
        kinds = {label: "juice" if re.search("juice", label, re.I) else "dairy" for label in suite.labels}
        dealt = {label: str(number % 4) for number, label in enumerate(suite.labels)}
        return self.suites(suite.relabelled(kinds if "juice" in kinds.values() else dealt))

    def few(self, suite: Suite) -> Iterator[Row]:
        random = np.random.default_rng(0)
        for count in (1, 2, 3):
            choices = (random.choice(suite.labels, count, replace=False).tolist() for _ in range(CHOICES))
            parts = (suite.relabelled({label: label for label in labels}) for labels in choices)
            yield f"{count} taught", np.mean([self._figures(p, ours(p.teach, self._settings)) for p in parts], axis=0)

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
        for _ in range(CHOICES // 4):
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
        for wanted in (False, True):
            judge = ours(suite.teach, self._settings.model_copy(update={"any_rotation": wanted}))
            yield f"any_rotation={wanted}", self._figures(spun, judge)

    def _figures(self, suite: Suite, judge: Judge) -> list[float]:
        result = Evaluation.of(judge([*suite.test, *((None, data) for _, data in suite.untaught)]))
        strangers = Evaluation.of(judge(self._strangers)).untaught_named
        shares = (result.error, result.right_at_5, result.named_right, result.named_wrong, result.untaught_named)
        return [np.nan if share is None else 100 * share for share in (*shares, strangers)]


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
