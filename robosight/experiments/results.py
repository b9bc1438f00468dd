"""What an experiment measured, kept by study, series and place on the x axis, with one value for each seed."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

Progress = Callable[[int, int], None]
"""Called with how many of how many steps are done."""
Figures = Mapping[str, float]


class Results:
    """Figures that are recorded more than once under one seed are averaged."""

    def __init__(self) -> None:
        self._values: dict[tuple[str, str, float, str], dict[int, list[float]]] = defaultdict(dict)

    def add(self, study: str, series: str, x: float, seed: int, figures: Figures) -> None:
        """Record one measurement of some figures."""
        for figure, value in figures.items():
            self._values[study, series, x, figure].setdefault(seed, []).append(float(value))

    def summary(self) -> dict[str, Any]:
        """Give {study: {series: [{"x": x, figure: {"mean", "deviation", "seeds"}}]}}."""
        points: dict[tuple[str, str, float], dict[str, Any]] = {}
        for (study, series, x, figure), by_seed in self._values.items():
            values = np.array([np.mean(repeats) for repeats in by_seed.values()])
            points.setdefault((study, series, x), {"x": x})[figure] = {
                "mean": round(values.mean(), 6),
                "deviation": round(values.std(ddof=min(1, len(values) - 1)), 6),
                "seeds": values.round(6).tolist(),
            }
        studies: dict[str, Any] = {}
        for (study, series, _), point in points.items():
            studies.setdefault(study, {}).setdefault(series, []).append(point)
        return studies


def write(folder: Path, results: Mapping[str, Any]) -> None:
    """Write results.json."""
    (folder / "results.json").write_text(json.dumps(results, indent=1, allow_nan=False) + "\n", encoding="utf-8")
