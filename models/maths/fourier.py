"""The Fourier transform of one image."""

import cv2
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.float32]
Spectrum = NDArray[np.complex64]
"""A whole, unscaled transform, (n, n)."""


def spectrum_of(image: Plane) -> Spectrum:
    """Transform one image, several times faster than NumPy does."""
    return cv2.dft(image, flags=cv2.DFT_COMPLEX_OUTPUT).view(np.complex64)[..., 0]
