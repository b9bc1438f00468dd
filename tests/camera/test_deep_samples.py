import cv2
import numpy as np
import pytest
from PIL import Image

from robosight.camera.decode import EncodedPicture, lossless, raw_picture
from robosight.camera.formats.bit_depth import settle
from robosight.camera.picture import Decoding
from tests.camera.files import png, saved

GREY = np.arange(256, dtype=np.uint8).reshape(8, 32)
COLOUR = np.dstack([GREY, GREY[::-1], GREY // 2])


def deep(levels, bits):
    return np.rint(levels * ((2**bits - 1) / 255)).astype(np.uint16)


def with_sbit(samples, bits):
    return png(*samples.shape[::-1], 16, 0, [row.astype(">u2").tobytes() for row in samples], sBIT=bytes([bits]))


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pnm"])
@pytest.mark.parametrize("levels", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize("bits", [10, 12, 14])
def test_light_and_dark_files_are_read_at_the_depth_that_was_settled(suffix, levels, bits):
    for shown in (levels, levels // 8):
        data = cv2.imencode(suffix, deep(shown[..., ::-1] if shown.ndim == 3 else shown, bits))[1].tobytes()
        picture = EncodedPicture(data).read_as(Decoding(bits))
        assert (picture.rgb() == np.atleast_3d(shown)).all()
        assert (picture.bits_in_use, picture.warning) == (bits if shown is levels else bits - 2, None)


@pytest.mark.parametrize("settled", [None, 10, 16])
@pytest.mark.parametrize(
    "data",
    [
        with_sbit(deep(GREY // 8, 12), 12),
        saved(deep(GREY // 8, 12), "TIFF", tiffinfo={281: 4095}),
        b"P5 # a camera\n32 8\n4095\n" + deep(GREY // 8, 12).astype(">u2").tobytes(),
    ],
    ids=["sBIT", "MaxSampleValue", "maxval"],
)
def test_a_files_own_statement_wins_over_the_settled_depth(data, settled):
    picture = EncodedPicture(data).read_as(Decoding(settled))
    assert (picture.grey() == GREY // 8).all()
    assert picture.warning is None


def test_a_png_that_was_scaled_up_as_its_standard_says_is_not_scaled_again():
    for shown in (GREY, GREY // 32):
        picture = EncodedPicture(with_sbit(deep(shown, 12) << 4, 12)).read_as(Decoding(16))
        assert np.abs(picture.grey().astype(int) - shown).max() <= 1


def test_a_dark_picture_that_an_editor_widened_stays_dark_for_any_model():
    picture = EncodedPicture(saved(deep(GREY // 32, 16), "PNG"))
    for settled in (None, 12, 16):
        assert (picture.read_as(Decoding(settled)).grey() == GREY // 32).all()
        assert picture.warning is None


def test_a_glint_above_the_settled_depth_is_clipped():
    samples = deep(GREY, 10)
    samples[0, 0] = 4000
    picture = EncodedPicture(saved(samples, "PNG")).read_as(Decoding(10))
    assert (picture.grey().ravel().tolist(), picture.warning) == ([255, *range(1, 256)], None)


def test_a_turned_16_bit_colour_tiff_comes_upright_at_any_depth():
    data = cv2.imencode(".tif", deep(COLOUR[..., ::-1], 12))[1].tobytes()
    planar = b"\x1c\1\3\0\1\0\0\0\1\0"  # This tag has its default, so an orientation may take its place.
    turned = EncodedPicture(data.replace(planar, b"\x12\1\3\0\1\0\0\0\6\0"))
    assert np.array_equal(turned.read_as(Decoding(12)).rgb(), np.rot90(COLOUR, -1))


def test_the_first_edition_reads_every_file_as_16_bits():
    picture = EncodedPicture(with_sbit(deep(GREY, 12), 12)).read_as(Decoding(16, edition=1))
    assert picture.grey().max() == 16


@pytest.mark.parametrize(
    ("in_use", "depth"),
    [([], None), ([8, 10, 10], 10), ([10, 12], 12), ([10, 10, 16], 10), ([10, 16, 16], 16), ([12, 12, 12, 14, 16], 16)],
)
def test_the_depth_holds_every_frame_of_the_camera(in_use, depth):
    assert settle(in_use) == depth


@pytest.mark.parametrize(("layout", "levels"), [("mono16", GREY), ("rgb16", COLOUR)])
def test_raw_samples_are_stored_with_all_their_bits(layout, levels):
    picture = raw_picture(deep(levels, 12).tobytes(), layout, (32, 8))
    for same in (picture, EncodedPicture(lossless(picture))):
        assert (same.read_as(Decoding(12)).rgb() == np.atleast_3d(levels)).all()


def test_an_8_bit_file_has_no_depth_to_settle():
    assert EncodedPicture(saved(Image.fromarray(GREY // 8), "PNG")).bits_in_use is None
