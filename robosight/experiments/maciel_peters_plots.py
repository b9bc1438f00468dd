"""Figures 1 to 6 of Maciel and Peters, for each method, with the figures that they leave out."""

from pathlib import Path
from typing import Any

import numpy as np

from robosight.experiments.maciel_peters import TESTS
from robosight.experiments.plots import curves, literal, save, sheet

_RATES = ("accuracy", "balanced_accuracy", "recall", "false_accepts")
_RULES = {"0.8": "the paper's threshold, 0.8", "0.5": "a threshold of 0.5", "retuned": "retuned on held-out pictures"}
_X_NAMES = {
    "trials": "Training images",
    "noise": "Noise variance, %",
    "turned": "Test picture turned, degrees",
    "moved": "Test picture moved, pixels of 128",
}


def _grid(path: Path, title: str, results: dict[str, Any], study: str, method: str | None = None) -> None:
    """A row for each threshold rule, and a line for each method, or for each object under one method."""
    keys = {rule: "/".join(filter(None, (study, rule, method))) for rule in _RULES}
    rows = {rule: results["studies"][key] for rule, key in keys.items() if key in results["studies"]}
    rates = _RATES[:2] if method else _RATES
    figure, axes = sheet(title, len(rows), len(rates))
    for panels, (rule, series) in zip(axes, rows.items(), strict=True):
        for panel, rate in zip(panels, rates, strict=True):
            curves(panel, series, series, rate, _X_NAMES[study])
            panel.set_title(_RULES[rule], fontsize="medium")
        panels[0].axhline(results["always_no_accuracy"], color="grey", linestyle=":", label='always "no"')
    save(figure, path, axes[-1, 0])


def _cost(path: Path, results: dict[str, Any]) -> None:
    cost = results["studies"]["cost"]
    figure, axes = sheet("Expense", 1, 3)
    for panel, name in zip(axes[0], ("accuracy_per_image", "training_seconds", "reading_ms"), strict=True):
        curves(panel, cost, cost, name, _X_NAMES["trials"])
    save(figure, path, axes[0, 0])


def _outputs(path: Path, results: dict[str, Any], method: str) -> None:
    objects, detectors = results["objects"], results["outputs"][method]
    columns = min(4, len(detectors))
    title = f"{method}: scores of the test pictures, with {results['stressed_at']} training images, first seed"
    figure, axes = sheet(title, -(-len(detectors) // columns), columns)
    for panel, (target, shown) in zip(axes.flat, detectors.items(), strict=False):
        colours = np.where(np.repeat(objects, TESTS) == target, "tab:green", "tab:grey")
        panel.scatter(range(len(colours)), shown["scores"], s=12, c=colours)
        panel.axhline(shown["thresholds"]["retuned"], color="tab:red", label="retuned on held-out pictures")
        if "0.8" in shown["thresholds"]:
            panel.hlines([0.2, 0.8], 0, len(colours), "tab:blue", ":", label="the paper's 0.2 and 0.8")
        panel.set_xticks(TESTS * (np.arange(len(objects)) + 0.45), map(literal, objects), rotation=45, ha="right")
        panel.set(title=literal(f"Is it {target}?"), ylim=(-0.05, 1.05), ylabel="Score")
    for spare in axes.flat[len(detectors) :]:
        spare.set_axis_off()
    save(figure, path, axes[0, 0])


def draw(results: dict[str, Any], folder: Path) -> None:
    """Write the figures into the folder."""
    at = f"with {results['stressed_at']} training images"
    titles = {
        "trials": "The trials of Table I",
        "noise": f"Noise, {at}",
        "turned": f"Rotation, {at}",
        "moved": f"Off centre, {at}",
    }
    for study, title in titles.items():
        if f"{study}/retuned" in results["studies"]:
            _grid(folder / f"{study}.png", f"{title}: the mean of the objects", results, study)
    _cost(folder / "cost.png", results)
    for method in results["outputs"]:
        _outputs(folder / f"outputs-{method.lower()}.png", results, method)
        for study in () if results["quick"] else ("trials", "noise"):
            _grid(folder / f"{study}-{method.lower()}.png", f"{method}. {titles[study]}", results, study, method)
