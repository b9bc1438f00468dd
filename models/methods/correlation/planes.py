"""Correlation planes, g(t) = sum over p of z(p + t) h(p), and their peaks.

Correlation is circular, and zero shift is at index (0, 0). That suits crops with one object in them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.models.maths.fourier import Plane, Spectrum, spectrum_of
from robosight.models.methods.base import Peak

SHORTLIST = 16
_BAND = 9
_GRID = 20


def signed(index: int, side: int) -> int:
    """Give the shift that an index of a plane stands for."""
    return (index + side // 2) % side - side // 2


def peak_to_sidelobe(plane: Plane, row: int, column: int) -> float:
    """Give (peak - mean) / deviation, over the 21x21 around the peak less its central 5x5. 0 if that is flat."""
    around = plane.take(_AROUND + row, 0, mode="wrap").take(_AROUND + column, 1, mode="wrap")
    mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(around, mask=_SIDELOBE))
    return (float(plane[row, column]) - mean) / deviation if deviation > 1e-9 else 0.0


_AROUND = np.arange(-10, 11)
_SIDELOBE = (np.maximum.outer(abs(_AROUND), abs(_AROUND)) > 2).astype(np.uint8)


@dataclass(frozen=True, slots=True)
class Search:
    """The peaks of one image's planes."""

    heights: NDArray[np.float64]
    """(filters,)."""
    plane: Plane
    """The plane with the highest peak."""
    shift: tuple[int, int]
    """That peak's place: down, then right."""

    def peak(self) -> Peak:
        """Describe the highest peak, placed between pixels by a parabola through its neighbours."""
        (down, right), side, at = self.shift, len(self.plane), self.plane.item
        top = at(down, right)
        dx = _vertex(at(down, (right - 1) % side), top, at(down, (right + 1) % side))
        dy = _vertex(at((down - 1) % side, right), top, at((down + 1) % side, right))
        return Peak((right + dx, down + dy), peak_to_sidelobe(self.plane, down, right))


def _vertex(before: float, top: float, after: float) -> float:
    bend = 2 * top - before - after
    return (after - before) / (2 * bend) if bend > 0 and top >= max(before, after) else 0.0


class Bank:
    """Filters, (k, n, n) in the pixel domain, made ready to search images up to `max_shift` off centre.

    A plane costs an inverse transform. So all are first sketched, from low frequencies on a coarse grid, by two
    matrix products, and only the SHORTLIST highest are computed in full. The rest keep their sketched height.
    """

    def __init__(self, filters: Plane, max_shift: int, bias: NDArray[np.floating] | None = None) -> None:
        count, side, _ = filters.shape
        self._bias = np.zeros(count) if bias is None else bias.astype(np.float64)
        self._spectra = np.array([spectrum_of(one) for one in filters.astype(np.float32)]).conj() / side**2
        far = np.abs(np.fft.fftfreq(side, 1 / side)) > max_shift
        self._barred = np.where(far[:, None] | far, -np.inf, 0).astype(np.float32) if far.any() else None

        band = min(_BAND, side // 2 - 1)
        self._rows, self._columns = np.arange(-band, band + 1), band + 1
        shifts = np.fft.fftfreq(_GRID) * side
        shifts = shifts[np.abs(shifts) <= max_shift]
        # Re(ab) is the dot product of a and conj(b) as pairs of reals, and real matrix products are the quicker.
        low = np.ascontiguousarray(self._spectra[:, self._rows, : self._columns].conj().transpose(2, 0, 1))
        low[1:] *= 2  # For the mirrored half of the transform.
        self._low = np.ascontiguousarray(low.view(np.float32).transpose(0, 2, 1))
        down = np.exp(2j * np.pi * np.outer(shifts, self._rows) / side)
        self._down = np.concatenate([down, -1j * down]).astype(np.complex64)
        across = np.exp(-2j * np.pi * np.outer(shifts, range(self._columns)) / side)
        self._across = across.astype(np.complex64).view(np.float32)

    def plane(self, spectrum: Spectrum, index: int) -> Plane:
        """Give one filter's whole plane."""
        product = (spectrum * self._spectra[index]).view(np.float32).reshape(*spectrum.shape, 2)
        return cast("Plane", cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT))

    def search(self, spectra: Sequence[Spectrum], shortlist: int = SHORTLIST) -> list[Search]:
        """For each image, find each plane's peak, plus its filter's bias."""
        heights = np.zeros((len(spectra), len(self._bias)))
        if len(self._bias) > shortlist:
            heights = np.array([*map(self._sketch, spectra)]) + self._bias
        chosen = (-heights).argsort(kind="stable")[:, :shortlist].tolist()
        return list(map(self._exactly, spectra, chosen, heights))

    def _exactly(self, spectrum: Spectrum, chosen: list[int], heights: NDArray[np.float64]) -> Search:
        found = []
        for index in chosen:
            plane = self.plane(spectrum, index)
            place = int((plane if self._barred is None else plane + self._barred).argmax())
            found.append((plane.item(place) + self._bias.item(index), place, plane))
        exact = [height for height, _, _ in found]
        # A sketch must not outrank a plane that was computed.
        np.minimum(heights, min(exact), out=heights)
        heights[chosen] = exact
        _, place, plane = found[exact.index(max(exact))]
        side = len(plane)
        return Search(heights, plane, (signed(place // side, side), signed(place % side, side)))

    def _sketch(self, spectrum: Spectrum) -> Plane:
        columns = spectrum.take(self._rows, axis=0).T[: self._columns, None]
        # (columns, real or imaginary, steps down, filters), then (steps across, steps down, filters).
        halfway = np.multiply(self._down, columns, order="C").view(np.float32) @ self._low
        steps = len(self._across)
        planes = self._across @ halfway.reshape(2 * self._columns, -1)
        return cast("Plane", planes.max(axis=0).reshape(steps, -1).max(axis=0))
