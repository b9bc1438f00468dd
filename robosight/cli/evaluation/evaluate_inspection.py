"""`robosight evaluate` for folders of good and bad parts."""

from bisect import bisect_left, bisect_right
from pathlib import Path
from typing import TYPE_CHECKING

from robosight.cli.evaluation.report import percent
from robosight.cli.options import progress_bar, say
from robosight.errors import BadInput, TooLarge, Unsupported
from robosight.files.folders import files_in
from robosight.wording import some_of

if TYPE_CHECKING:
    from robosight.client import Client
    from robosight.schemas.answering.inspection import InspectionEvaluation

_KINDS = ("good", "bad")
_MOST_NAMED = 10


def holds_parts(folder: Path) -> bool:
    """Tell whether a folder holds good/ and bad/, and no other."""
    return {path.name for path in folder.iterdir() if path.is_dir() and not path.name.startswith(".")} == {*_KINDS}


def tried_on_parts(client: "Client", folder: Path, version: int | None = None) -> "InspectionEvaluation":
    """Inspect every picture in the two folders."""
    from robosight.schemas.answering.inspection import InspectionEvaluation
    from robosight.schemas.models.teaching import Rejected

    files = [(kind, file) for kind in _KINDS for file in files_in(folder / kind)]
    anomalies: dict[str, list[float]] = {kind: [] for kind in _KINDS}
    wrong: dict[str, list[str]] = {kind: [] for kind in _KINDS}
    unusable = []
    with progress_bar() as bar:
        for kind, file in bar.track(files, description="Inspecting"):
            name = file.relative_to(folder).as_posix()
            try:
                inspection = client.inspect(file, version=version)
            except (BadInput, TooLarge, Unsupported) as error:
                unusable.append(Rejected(name=name, reason=error.detail))
                continue
            anomalies[kind].append(inspection.anomaly)
            if (inspection.status == "pass") != (kind == "good"):
                wrong[kind].append(name)
    good, bad = sorted(anomalies["good"]), anomalies["bad"]
    below = sum(bisect_left(good, one) + bisect_right(good, one) for one in bad) / 2
    return InspectionEvaluation(
        good=len(good),
        bad=len(bad),
        auroc=below / (len(good) * len(bad)) if good and bad else None,
        good_refused=len(wrong["good"]) / len(good) if good else None,
        bad_passed=len(wrong["bad"]) / len(bad) if bad else None,
        refused=wrong["good"],
        passed=wrong["bad"],
        unusable=unusable,
    )


def say_parts(result: "InspectionEvaluation") -> None:
    """Print how inspection did."""
    say(f"{result.good} good parts: {percent(result.good_refused)} refused.")
    say(f"{result.bad} bad parts: {percent(result.bad_passed)} passed.")
    say(f"AUROC, which needs no cut: {percent(result.auroc)}.")
    for heading, names in (("Refused", result.refused), ("Passed", result.passed)):
        if names:
            say(f"{heading}: {some_of(names, _MOST_NAMED)}")
