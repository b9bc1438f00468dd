"""Draws results as the papers' figures. A line is the mean over seeds, and its band spans their middle two thirds."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter, ScalarFormatter

Study = Mapping[str, list[dict[str, Any]]]

_NAMES = {
    "recognition": "RECOGNITION",
    "min_max_mean": "MIN/MAX, mean of the modules",
    "min_max_worst": "MIN/MAX, worst module",
    "accuracy": "Accuracy, as the paper counts it",
    "balanced_accuracy": "Balanced accuracy",
    "recall": "Recall",
    "false_accepts": "False accepts",
    "accuracy_per_image": "Accuracy for each training image",
    "training_seconds": "CPU seconds to train",
    "reading_ms": "CPU milliseconds to read a picture",
}
_LOGARITHMIC = ("min_max_mean", "min_max_worst", "training_seconds", "reading_ms")
_MARKERS = "osD^vP*X"


def literal(text: str) -> str:
    """Keep a label as text: a dollar sign would start a formula, and a leading underscore hide it from a legend."""
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def sheet(title: str, rows: int, columns: int) -> tuple[Figure, Any]:
    """Give a figure, and its axes as a (rows, columns) array."""
    # The margins are set by hand, in inches: a layout engine takes three times as long as the drawing.
    width, height = 4.6 * columns + 0.2, 3.7 * rows + 1.1
    figure = Figure(figsize=(width, height))
    figure.subplots_adjust(0.9 / width, 1.3 / height, 1 - 0.2 / width, 1 - 0.7 / height, wspace=0.27, hspace=0.38)
    figure.suptitle(title, y=1 - 0.1 / height)
    return figure, figure.subplots(rows, columns, squeeze=False)


def curves(axes: Axes, study: Study, series: Iterable[str], figure: str, x_name: str) -> None:
    """Plot one figure of some series against x."""
    for number, name in enumerate(series):
        x = [point["x"] for point in study[name]]
        seeds = np.array([point[figure]["seeds"] for point in study[name]])
        marker = _MARKERS[number % len(_MARKERS)]
        (line,) = axes.plot(x, seeds.mean(axis=1), marker=marker, markersize=4, label=literal(name))
        low, high = np.quantile(seeds, [1 / 6, 5 / 6], axis=1, method="nearest")
        axes.fill_between(x, low, high, color=line.get_color(), alpha=0.12, linewidth=0)
    axes.set(xlabel=x_name, ylabel=_NAMES[figure])
    axes.grid(alpha=0.3)
    if figure in _LOGARITHMIC:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
    else:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    if figure.startswith("min_max"):
        axes.axhline(1, color="grey", linestyle=":")


def doubling(axes: Axes) -> None:
    """Space the x axis by powers of two."""
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.xaxis.set_minor_locator(NullLocator())


def save(figure: Figure, path: Path, legend_of: Axes | None = None) -> None:
    """Write the figure, with the legend of one of its axes below them all."""
    if legend_of:
        figure.legend(
            *legend_of.get_legend_handles_labels(),
            loc="lower center",
            ncols=4 if figure.get_figwidth() < 15 else 7,
            frameon=False,
        )
    figure.savefig(path, dpi=100)
