"""Figures 1 and 3 to 5 of Brunelli and Poggio."""

from pathlib import Path
from typing import Any

import numpy as np

from robosight.experiments.clips import wire
from robosight.experiments.clips.recovery import recover
from robosight.experiments.plots import Study, curves, doubling, save, sheet

_FIGURES = ("recognition", "min_max_mean", "min_max_worst")
_EXAMPLES = "Learning views of each clip"
_BY_EXAMPLES = {
    "figure4": ("Negative examples", ["PCPI", "PCPNI", "PCPNI(n)", "PNCPNI", "nearest neighbour"]),
    "figure5-right": (
        "HyperBF with one movable centre",
        [
            "HyperBF, diagonal",
            "HyperBF, full",
            "HyperBF, full, random search",
            "HyperBF, full, linear terms",
            "nearest neighbour",
        ],
    ),
    "alternatives": (
        "What the paper names and sets aside",
        [
            "PCPI",
            "PCPI, prototype view",
            "PCPI, angles",
            "PCPI, unscreened pictures",
            "PNCPNI, multiquadric",
            "PNCPNI, 4 centres a clip",
        ],
    ),
}


def _three_figures(path: Path, title: str, study: Study, series: list[str], x_name: str) -> None:
    figure, axes = sheet(title, 1, len(_FIGURES))
    for panel, name in zip(axes[0], _FIGURES, strict=True):
        curves(panel, study, series, name, x_name)
        if x_name == _EXAMPLES:
            doubling(panel)
    save(figure, path, axes[0, 0])


def _clips(path: Path, seed: int) -> None:
    random = np.random.default_rng(seed)
    figure, axes = sheet("Vertices recovered from a thin wire (above), and those a thick one hides (below)", 2, 4)
    for above, below in axes.T:
        view = wire.random_view(wire.random_clip(random), random)
        thin = wire.render(view, wire.THIN, random)
        above.imshow(thin, cmap="gray", vmin=0, vmax=255)
        above.plot(*recover(thin).T, "o--", color="tab:orange", fillstyle="none", linewidth=0.8)
        below.imshow(wire.render(view, 0.4, random), cmap="gray", vmin=0, vmax=255)
        hidden = view[wire.hidden_vertices(view, 0.4), :2] * wire.PIXELS_PER_UNIT + wire.SIDE / 2
        below.plot(*hidden.T, "x", color="tab:red")
        above.set_axis_off()
        below.set_axis_off()
    save(figure, path)


def draw(results: dict[str, Any], folder: Path) -> None:
    """Write the figures into the folder."""
    studies = results["studies"]
    _clips(folder / "figure1.png", results["seeds"][0])
    by_share = {
        name: [point | {"x": 100 * point["hidden"]["mean"]} for point in points]
        for name, points in studies["occlusion"].items()
    }
    _three_figures(folder / "figure3.png", "Occlusion", by_share, list(by_share), "Vertices hidden, %")
    negatives = studies["negatives"]
    title, x_name = "Diagonal HyperBF with N positives, RBF(N)", "Negatives in the learning set, %"
    _three_figures(folder / "figure5-left.png", title, negatives, list(negatives), x_name)
    for name, (title, series) in _BY_EXAMPLES.items():
        _three_figures(folder / f"{name}.png", title, studies["examples"], series, _EXAMPLES)
