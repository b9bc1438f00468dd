"""The proposer that finds objects of any kind, so that close-ups need no fitting of their own.

It was fitted to made-up things alone. `python -m robosight.models.detection.proposals.generic` writes its file anew.
"""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from robosight.models.detection.proposals.feature_grid import GridExtractor
from robosight.models.detection.proposals.fit import fit_cell_projection, fit_proposers, samples_of
from robosight.models.detection.proposals.proposer import Proposer
from robosight.models.features.specs import ALIASES, DETECTOR_SPECS
from robosight.models.synthetic.tabletop import table_top
from robosight.schemas.networks import NetworkConfig

_NOMINAL = 60
_FILE = Path(__file__).with_suffix(".safetensors")


@cache
def generic_proposer() -> Proposer:
    """Give the proposer that comes with the package."""
    return Proposer.restore(load_file(_FILE))


def fit_generic(networks: NetworkConfig, views: int = 900, centres: int = 1000) -> Proposer:
    """Fit a proposer to table tops of made-up things."""
    random, grid_extractor = np.random.default_rng(0), GridExtractor(DETECTOR_SPECS[ALIASES["detector"]], networks)
    projection = fit_cell_projection(
        [grid_extractor.cells(table_top(random, 256, _NOMINAL)[0]) for _ in range(min(views, 50))], _NOMINAL
    )
    # Small views teach it the frames that one object fills.
    tops = (table_top(random, int(random.choice([96, 256, 256, 320])), _NOMINAL) for _ in range(views))
    rows = [samples_of(grid_extractor.cells(pixels), boxes, projection, random) for pixels, boxes in tops]
    return fit_proposers(projection, rows, [0] * views, centres)[0]


if __name__ == "__main__":
    arrays = fit_generic(NetworkConfig()).state()
    _FILE.write_bytes(save({name: np.asarray(array, order="C") for name, array in arrays.items()}))
