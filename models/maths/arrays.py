"""The types of arrays, and naming the arrays that are saved."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Features = NDArray[np.float32]
Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
State = Mapping[str, NDArray[Any]]
"""Numeric arrays by name, scalars as arrays of no dimension. It is saved as safetensors."""


def sections(states: Mapping[str, State], separator: str = ".") -> dict[str, NDArray[Any]]:
    """Join several states into one, each array under the name of its part."""
    return {f"{part}{separator}{name}": array for part, state in states.items() for name, array in state.items()}


def section(state: State, part: str, separator: str = ".") -> State:
    """Take one of them out again."""
    prefix = part + separator
    return {name.removeprefix(prefix): array for name, array in state.items() if name.startswith(prefix)}
