"""The Fourier magnitude as features, which Maciel and Peters propose as future work."""

import numpy as np

from robosight.camera.luminance import SIDE
from robosight.models.maths.arrays import Features
from robosight.models.maths.fourier import spectrum_of
from robosight.models.maths.missing import filled

_COLUMNS = SIDE // 2 + 1


def magnitude(x: Features) -> Features:
    """(..., 4096) luminance -> (..., 2112): the square root of the unitary transform's magnitude.

    It is the same wherever the object lies, but it turns with the object. Half of the transform mirrors the other
    and is left out. Without the root, the few lowest frequencies would decide every distance.
    """
    images = (filled(x) if np.isnan(x).any() else x).astype(np.float32, copy=False).reshape(-1, SIDE, SIDE)
    halves = np.array([np.abs(spectrum_of(image)[:, :_COLUMNS]) for image in images])
    return np.asarray(np.sqrt(halves / SIDE)).reshape(*x.shape[:-1], SIDE * _COLUMNS)
