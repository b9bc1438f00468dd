import numpy as np
import pytest
from PIL import Image, ImageCms

from robosight.camera.decode import EncodedPicture
from robosight.camera.formats.colour import to_srgb
from robosight.camera.picture import ArrayPicture, Decoding
from robosight.schemas.base import Rectangle
from tests.camera.files import DISPLAY_P3, LINEAR_GREY, difference, in_p3, linear, png, saved

COLOURS = (
    np.array([[[220, 40, 40], [40, 200, 60]], [[230, 200, 40], [50, 60, 210]]], np.uint8).repeat(32, 0).repeat(32, 1)
)
BEST = {"JPEG": {"quality": 98, "subsampling": 0}, "WEBP": {"lossless": True}, "AVIF": {"subsampling": "4:4:4"}}


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
def test_a_display_p3_photo_has_the_colours_of_an_srgb_one(file_format):
    picture = EncodedPicture(saved(in_p3(COLOURS), file_format, icc_profile=DISPLAY_P3, **BEST.get(file_format, {})))
    box = Rectangle(0, 0, 32, 64)
    assert difference(picture.rgb(), COLOURS) < 2
    assert difference(picture.grey((4, 8), box), ArrayPicture(COLOURS).grey((4, 8), box)) < 2
    assert (
        difference(picture.read_as(Decoding(16, edition=1)).rgb(), in_p3(COLOURS))
        < 2
        < difference(in_p3(COLOURS), COLOURS) / 5
    )


def test_display_p3_may_be_declared_by_its_code_points():
    stored = in_p3(COLOURS)
    avif = saved(stored, "AVIF", **BEST["AVIF"]).replace(b"nclx\0\1", b"nclx\0\x0c")
    for data in (avif, png(64, 64, 8, 2, [row.tobytes() for row in stored], cICP=b"\x0c\x0d\0\1")):
        assert difference(EncodedPicture(data).rgb(), COLOURS) < 2


@pytest.mark.parametrize(("transfer", "paper"), [(16, 0.58), (18, 0.75)], ids=["PQ", "HLG"])
def test_the_reference_white_of_hdr_is_white(transfer, paper):
    data = png(2, 1, 8, 2, [bytes([0] * 3 + [round(255 * paper)] * 3)], cICP=bytes([9, transfer, 0, 1]))
    assert difference(EncodedPicture(data).rgb(), np.array([[[0] * 3, [255] * 3]])) < 1.5


def test_a_grey_profile_is_applied():
    levels = np.arange(64, 256, dtype=np.uint8)[None]
    data = saved(np.rint(255 * linear(levels)).astype(np.uint8), "PNG", icc_profile=LINEAR_GREY)
    assert difference(EncodedPicture(data).grey(), levels) < 1


@pytest.mark.parametrize(
    "profile", [ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), DISPLAY_P3[:200], b"junk"], ids=len
)
def test_a_profile_of_srgb_or_a_damaged_one_changes_nothing(profile):
    assert np.array_equal(EncodedPicture(saved(COLOURS, "PNG", icc_profile=profile)).rgb(), COLOURS)


def test_files_with_one_profile_share_one_transform():
    images = [Image.new("RGB", (1, 1)) for _ in range(2)]
    for image in images:
        image.info["icc_profile"] = bytes(bytearray(DISPLAY_P3))
    assert to_srgb(images[0], b"") is to_srgb(images[1], b"") is not None
