import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robosight.camera.decode import raw_picture
from robosight.camera.formats.raw import LAYOUTS, length, row_length, unpack
from robosight.camera.picture import Decoding
from robosight.client.images import outgoing
from robosight.errors import BadInput
from tests.camera.files import difference
from tests.programs import need

SIZE = (64, 32)
_Y, _X = np.mgrid[:32, :64]
SCENE = np.dstack([200 - _X, 40 + 3 * _Y, 90 + _X - _Y]).astype(np.uint8)
FFMPEG = {
    "bgr8": "bgr24",
    "rgb8": "rgb24",
    "bgra8": "bgra",
    "rgba8": "rgba",
    "bgr16": "bgr48le",
    "rgb16": "rgb48le",
    "bgra16": "bgra64le",
    "rgba16": "rgba64le",
    "yuyv": "yuyv422",
    "yuv422_yuy2": "yuyv422",
    "uyvy": "uyvy422",
    "yuv422": "uyvy422",
    "yvyu": "yvyu422",
    "nv12": "nv12",
    "nv21": "nv21",
    "i420": "yuv420p",
}


def by_ffmpeg(name):
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "64x32", "-i", "-"]
    command = [need("ffmpeg"), "-v", "error", *source, "-f", "rawvideo", "-pix_fmt", FFMPEG[name], "-"]
    return subprocess.check_output(command, input=SCENE.tobytes())


@pytest.mark.parametrize("name", FFMPEG)
def test_each_layout_is_read_as_ffmpeg_writes_it(name):
    assert difference(raw_picture(by_ffmpeg(name), name, SIZE).read_as(Decoding(16)).rgb(), SCENE) < 2


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_a_bayer_name_gives_the_colours_of_the_first_two_rows(pattern, bits):
    filters = np.array(["rgb".index(colour) for colour in pattern]).reshape(2, 2)[_Y % 2, _X % 2]
    mosaic = np.rint(SCENE[_Y, _X, filters] * ((2**bits - 1) / 255)).astype("u1" if bits == 8 else "<u2")
    assert difference(raw_picture(mosaic.tobytes(), f"bayer_{pattern}{bits}", SIZE).rgb(), SCENE) < 1


@pytest.mark.parametrize(("name", "row"), [("yuyv", 128), ("nv12", 64), ("i420", 64), ("rgb16", 384)])
def test_the_padding_of_rows_is_dropped_in_every_plane(name, row):
    data = np.frombuffer(by_ffmpeg(name), np.uint8)
    planes = [(data[:2048], 64, 8), (data[2048:], 32, 4)] if name == "i420" else [(data, row, 8)]
    padded = b"".join(np.pad(plane.reshape(-1, wide), ((0, 0), (0, more))).tobytes() for plane, wide, more in planes)
    assert np.array_equal(unpack(padded, name, SIZE, row + 8)[0], unpack(data.tobytes(), name, SIZE)[0])


def test_samples_may_be_big_endian():
    assert unpack(b"\1\2", "mono16", (1, 1), big_endian=True)[0].tolist() == [[0x102]]


@pytest.mark.parametrize(
    ("array", "order"),
    [
        (np.dstack([SCENE[..., ::-1], np.zeros((32, 64), np.uint8)]), "bgr"),
        ((SCENE * np.uint16(257)).astype(">u2"), "rgb"),
        (SCENE[..., ::-1] * np.uint16(257), "bgr"),
    ],
)
def test_the_client_names_an_arrays_layout(array, order):
    sent = outgoing(array, order)
    assert np.array_equal(raw_picture(sent.data, sent.query["pixels"], SIZE).rgb(), SCENE)


def test_a_wrong_length_or_an_odd_width_is_named():
    with pytest.raises(BadInput, match="6144 bytes"):
        raw_picture(SCENE.tobytes()[1:], "rgb8", SIZE)
    with pytest.raises(BadInput, match="cannot be 3x2"):
        raw_picture(bytes(12), "yuyv", (3, 2))


@given(st.sampled_from(list(LAYOUTS)), st.integers(0, 6), st.integers(0, 6), st.integers(-1, 3), st.integers(0, 1))
def test_any_frame_gives_pixels_of_its_size_or_our_own_error(name, width, height, padding, extra):
    step = max(0, row_length(name, width) + padding)
    try:
        pixels, _ = unpack(bytes(length(name, height, step) + extra), name, (width, height), step)
    except BadInput:
        assert extra or padding or width % 2 or height % 2 or not width * height
    else:
        assert pixels.shape in ((height, width), (height, width, 3))
