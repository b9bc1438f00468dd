import numpy as np
import pytest
from scipy.ndimage import uniform_filter

from robosight.camera.luminance import average_and_decimate, window
from robosight.camera.picture import ArrayPicture
from robosight.errors import BadInput

FRAME = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)


def cie_lightness(rgb):
    gamma = rgb / 255
    linear = np.where(gamma <= 0.04045, gamma / 12.92, ((gamma + 0.055) / 1.055) ** 2.4)
    y = linear @ [0.212671, 0.715160, 0.072169]
    return np.where(y > 0.008856, 116 * np.cbrt(y) - 16, 903.3 * y)


def test_the_paper_preset_follows_the_papers_recipe():
    levels = np.rint(cie_lightness(FRAME[176:304, 256:384]) * 2.55)
    expected = uniform_filter(levels, 3, mode="nearest")[::2, ::2] / 255
    found = average_and_decimate(window(ArrayPicture(FRAME), paper=True))
    assert found.shape == (64, 64)
    # A value that lies on a half may round the other way in single precision.
    assert np.abs(found - expected).max() < 1.01 / 9 / 255
    assert np.abs(found - expected).mean() < 1e-5


def test_the_paper_preset_takes_a_ready_crop():
    crop = ArrayPicture(FRAME[176:304, 256:384])
    assert (window(crop, paper=True) == window(ArrayPicture(FRAME), paper=True)).all()


def test_the_paper_preset_names_a_size_that_it_refuses():
    with pytest.raises(BadInput, match="320x240"):
        window(ArrayPicture(FRAME[:240, :320]), paper=True)


def test_outside_the_preset_luminance_is_video_luma():
    flat = ArrayPicture(np.full((300, 200, 3), (200, 100, 50), np.uint8))
    assert (window(flat) == round(0.299 * 200 + 0.587 * 100 + 0.114 * 50)).all()
