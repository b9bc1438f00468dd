import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from robosight.camera.decode import EncodedPicture
from robosight.camera.picture import ArrayPicture, Decoding, scaled
from robosight.camera.rendered import close_up
from robosight.errors import BadInput, RobosightError, TooLarge, Unsupported
from robosight.schemas.base import Rectangle
from tests.camera.files import difference, png, saved

MUG = close_up("mug", 0, (96, 64))
FORMATS = ["JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "PPM", "AVIF"]
# How a camera stores an upright picture under each EXIF orientation.
STORED = {
    1: lambda a: a,
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a, 1),
    7: lambda a: a[::-1, ::-1].swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


@pytest.mark.parametrize("file_format", FORMATS)
def test_each_format_gives_the_pixels_back(file_format):
    assert difference(EncodedPicture(saved(MUG, file_format)).rgb(), MUG) < 4


@pytest.mark.parametrize(
    "data",
    [
        saved(MUG, "JPEG", progressive=True),
        saved(Image.fromarray(MUG).convert("CMYK"), "JPEG"),
        saved(MUG, "MPO", save_all=True, append_images=[Image.new("RGB", (96, 64))]),
    ],
    ids=["progressive", "cmyk", "mpo"],
)
def test_each_form_of_jpeg_is_read_in_colour_and_in_grey(data):
    assert difference(EncodedPicture(data).rgb(), MUG) < 4
    assert difference(EncodedPicture(data).grey((48, 32)), ArrayPicture(MUG).grey((48, 32))) < 3


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", STORED)
def test_a_turned_photo_comes_upright(file_format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    picture = EncodedPicture(saved(STORED[orientation](MUG), file_format, exif=exif))
    assert picture.size == (96, 64)
    assert difference(picture.rgb(), MUG) < 4
    assert difference(picture.rgb((20, 12), Rectangle(8, 4, 40, 24)), scaled(MUG[4:28, 8:48], (20, 12))) < 4


@pytest.mark.parametrize("file_format", ["PNG", "TIFF", "PPM"])
def test_sixteen_bits_are_scaled_not_clipped(file_format):
    levels = np.arange(256, dtype=np.uint16).reshape(16, 16)
    assert (EncodedPicture(saved(levels * 257, file_format)).grey() == levels).all()


def test_transparency_shows_a_fixed_grey_whatever_lies_under_it():
    pixels = np.array([[[255, 0, 0, 0], [0, 0, 255, 0], [0, 200, 0, 255], [0, 0, 0, 128]]], np.uint8)
    assert EncodedPicture(saved(pixels, "PNG")).rgb().tolist() == [[[128] * 3, [128] * 3, [0, 200, 0], [64] * 3]]


@pytest.mark.parametrize(
    "data",
    [
        png(2, 1, 4, 0, [b"\xf0"], tRNS=b"\0\x0f"),
        png(2, 1, 16, 0, [b"\xab\xcd\0\0"], tRNS=b"\xab\xcd"),
        png(2, 1, 16, 2, [b"\xab\xcd" * 3 + bytes(6)], tRNS=b"\xab\xcd" * 3),
    ],
    ids=["4-bit grey", "16-bit grey", "16-bit colour"],
)
def test_a_transparent_colour_is_honoured_at_any_depth(data):
    assert EncodedPicture(data).grey().tolist() == [[128, 0]]


def test_a_picture_of_several_strips_is_whole():
    pixels = np.random.default_rng(0).integers(0, 256, (2100, 2000), np.uint8)
    assert (EncodedPicture(saved(pixels, "BMP")).grey() == pixels).all()


def test_a_region_is_the_same_whatever_was_asked_before():
    data, box = saved(close_up("gear", 0, (640, 480)), "JPEG"), Rectangle(101, 53, 300, 280)
    used = EncodedPicture(data)
    used.rgb()
    used.grey((8, 8))
    assert (used.rgb((64, 64), box) == EncodedPicture(data).rgb((64, 64), box)).all()


def test_scaling_down_averages_fine_stripes():
    stripes = np.tile(np.array([0, 0, 255], np.uint8), (900, 400))
    assert np.abs(scaled(stripes, (50, 50)).astype(int) - 85).max() < 12


@pytest.mark.parametrize("file_format", FORMATS)
def test_a_truncated_file_is_called_truncated(file_format):
    data = saved(MUG, file_format)
    with pytest.raises(BadInput, match="truncated"):
        EncodedPicture(data[: len(data) * 2 // 3]).grey((1, 1))


def test_empty_and_foreign_files_are_told_apart():
    with pytest.raises(BadInput, match="empty"):
        EncodedPicture(b"")
    with pytest.raises(Unsupported, match="not an image"):
        EncodedPicture(b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n")


@pytest.mark.parametrize("side", [2000, 60000])
def test_too_many_pixels_are_refused_from_the_header(side):
    with pytest.raises(TooLarge, match="Scale it down"):
        EncodedPicture(png(side, side, 8, 0, []), max_pixels=1_000_000)


@pytest.mark.parametrize(("mode", "file_format"), [("RGBA", "PNG"), ("LA", "PNG"), ("RGBA", "TIFF")])
def test_alpha_that_is_zero_everywhere_is_ignored_except_by_the_first_edition(mode, file_format):
    image = Image.fromarray(MUG).convert(mode)
    image.putalpha(0)
    picture = EncodedPicture(saved(image, file_format))
    assert np.array_equal(picture.rgb(), image.convert("RGB"))
    assert (picture.read_as(Decoding(16, edition=1)).rgb() == 128).all()


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}], ids=str)
@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"], ids=["no end", "end"])
@pytest.mark.parametrize("padding", [b"", bytes(60000), b"\xff" * 60000], ids=["bare", "zeros", "erased flash"])
def test_padding_does_not_hide_that_a_jpeg_is_cut_and_does_no_harm_to_a_whole_one(mode, options, ending, padding):
    data = saved(Image.fromarray(MUG).convert(mode), "JPEG", quality=95, **options)
    assert np.array_equal(EncodedPicture(data[:-2] + padding + ending).rgb(), EncodedPicture(data).rgb())
    with pytest.raises(BadInput, match="truncated"):
        EncodedPicture(data[:-150] + padding + ending).grey((1, 1))


def test_a_cut_jpeg_that_was_once_accepted_can_still_be_trained_on():
    data = saved(MUG, "JPEG", quality=95)
    assert difference(EncodedPicture(data[:-150] + bytes(60000), stored=True).rgb()[:32], MUG[:32]) < 4


def test_a_box_is_trimmed_at_the_edge_and_refused_outside():
    picture = ArrayPicture(MUG)
    assert picture.inside(Rectangle(-4, 50, 30, 20)) == (0, 50, 26, 14)
    with pytest.raises(BadInput, match="outside the 96x64"):
        picture.rgb(box=Rectangle(90, 0, 40, 40))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("file_format", FORMATS)
@given(st.lists(st.tuples(st.integers(0, 300), st.integers(0, 255)), min_size=1, max_size=6))
def test_a_damaged_file_gives_a_picture_or_our_own_error(file_format, damage):
    data = bytearray(saved(MUG, file_format))
    for place, value in damage:
        data[place] = value
    try:
        pixels = EncodedPicture(bytes(data), max_pixels=1_000_000).rgb((32, 32))
    except RobosightError as error:
        status = error.status
        assert status in (413, 415, 422)
    else:
        assert pixels.shape == (32, 32, 3)


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 0, "optimize": True}], ids=str)
@given(st.integers(16, 90), st.integers(16, 60), st.sampled_from([1, 2, 4, 8]))
def test_a_jpeg_with_stray_bytes_has_the_pixels_of_a_clean_one(mode, options, width, height, reduction):
    data = saved(Image.fromarray(MUG[:height, :width]).convert(mode), "JPEG", **options)
    clean, size = EncodedPicture(data), (width // reduction, height // reduction)
    for stray in (data[:-2] + bytes(range(1, 20)) + data[-2:], data.replace(b"\xff\xdb", b"\0\xff\xdb", 1)):
        assert np.array_equal(EncodedPicture(stray).rgb(size), clean.rgb(size))
        assert np.array_equal(EncodedPicture(stray).grey(size), clean.grey(size))


def grey_tiff(bits, white_is_zero, data):
    """Two pixels, in layouts that Pillow does not write."""
    tags = {256: 2, 257: 1, 258: bits, 259: 1, 262: int(not white_is_zero), 273: 8, 277: 1, 278: 1, 279: len(data)}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<I", 8 + len(data)) + data + struct.pack("<H", len(tags)) + entries + bytes(4)


@pytest.mark.parametrize(
    "data",
    [grey_tiff(12, False, b"\0\x0f\xff\0"), grey_tiff(16, True, b"\xff\xff\0\0"), grey_tiff(8, True, b"\xff\0")],
    ids=["12 bits", "16 bits, white is zero", "8 bits, white is zero"],
)
def test_a_tiff_says_what_is_black_and_what_is_white(data):
    assert EncodedPicture(data).grey().tolist() == [[0, 255]]


def test_a_tiff_of_32_bit_integers_is_refused_and_not_read_as_black():
    with pytest.raises(Unsupported, match="32-bit"):
        EncodedPicture(saved(np.array([[0, 255]], np.int32), "TIFF")).grey()
