"""The two pictures of an evaluation: the confusion matrix, and false accepts against misses."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from robosight.cli.options import printable
from robosight.schemas.reports.report import Confusion, HeldOutScores

_MOST_LABELS = 40
_LONGEST_NAME = 32


def draw(cells: Sequence[Confusion], scores: HeldOutScores, accept: float | None, folder: Path) -> list[Path]:
    """Write confusion.png and tradeoff.png."""
    figures = {"confusion": _confusion(cells), "tradeoff": _tradeoff(cells, scores, accept)}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A label in a script that the font lacks.
        for name, figure in figures.items():
            figure.savefig(folder / f"{name}.png", dpi=120)
    return [folder / f"{name}.png" for name in figures]


def _confusion(cells: Sequence[Confusion]) -> Figure:
    mistakes = dict.fromkeys((name for cell in cells for name in (cell.label, cell.taken_for)), 0)
    for cell in (cell for cell in cells if cell.label != cell.taken_for):
        mistakes[cell.label] += cell.count
        mistakes[cell.taken_for] += cell.count
    labels = sorted(sorted(mistakes, key=lambda label: -mistakes[label])[:_MOST_LABELS])
    place = {label: index for index, label in enumerate(labels)}
    side = 3.5 + 0.3 * len(labels)
    figure = Figure((side, side), layout="constrained")
    axes = figure.subplots()
    if not cells:
        axes.set_axis_off()
        axes.text(0.5, 0.5, "No picture of a taught object was tried.", ha="center")
        return figure
    counts = np.zeros((len(labels), len(labels)), int)
    for cell in (cell for cell in cells if cell.label in place and cell.taken_for in place):
        counts[place[cell.label], place[cell.taken_for]] = cell.count
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)
    for row, column in zip(*counts.nonzero(), strict=True):
        colour = "white" if shares[row, column] > 0.35 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, fontsize=8)
    names = [printable(label if len(label) <= _LONGEST_NAME else label[: _LONGEST_NAME - 1] + "…") for label in labels]
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=8, parse_math=False)
    axes.set_yticks(range(len(names)), names, fontsize=8, parse_math=False)
    part = "" if len(labels) == len(mistakes) else f": the {len(labels)} most confused of {len(mistakes)} labels"
    axes.set(xlabel="First candidate", ylabel="True label", title=f"Confusion{part}")
    return figure


def _tradeoff(cells: Sequence[Confusion], scores: HeldOutScores, accept: float | None) -> Figure:
    figure = Figure((6, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.set(
        xlabel="False accepts: untaught pictures at or above accept",
        ylabel="Misses: taught pictures below accept, or wrong",
        title="What each value of accept gives",
        xlim=(0, 1),
        ylim=(0, 1),
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    if not (scores.right and scores.untaught):
        axes.text(0.5, 0.5, "This needs pictures of both taught and untaught things.", ha="center")
        return figure
    accuracy = sum(cell.count for cell in cells if cell.label == cell.taken_for) / max(sum(c.count for c in cells), 1)

    def rates(cuts: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
        untaught, right = (1 - np.searchsorted(own, cuts) / len(own) for own in (scores.untaught, scores.right))
        return untaught, 1 - accuracy * right

    axes.set_xscale("function", functions=(lambda x: np.sqrt(np.abs(x)), np.square))
    axes.set_xticks([0, 0.01, 0.05, 0.1, 0.2, 0.5, 1])
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.plot(*rates(sorted([0, *scores.right, *scores.untaught, 2])), clip_on=False)
    if accept is not None:
        axes.plot(*rates([accept]), "o", label=f"accept = {accept:.3g}", clip_on=False)
        axes.legend()
    axes.grid(alpha=0.3)
    return figure
