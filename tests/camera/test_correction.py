import subprocess

import cv2
import numpy as np
import pytest
from PIL import Image

from robosight.camera import rendered
from robosight.camera.correction import Correction, is_combed, one_field
from tests.camera.clips import next_rgb, reading, write_clip
from tests.programs import need


def moving_disc(path, shown, stored, aspect, pad=""):
    """Film a red disc 160 pixels wide that moves 12 pixels between fields, as an interlaced camera would."""
    fields = np.full((8, shown[1], shown[0], 3), (0, 0, 190), np.uint8)
    for number, field in enumerate(fields):
        cv2.circle(field, (200 + 12 * number, 240), 80, (255, 0, 0), -1)
    filters = f"scale={stored}:{shown[1]},format=yuv444p,{pad}interlace=scan=bff:lowpass=0,scale=interl=1"
    return write_clip(path, fields, "60000/1001", f"{filters},setsar={aspect}", "-flags", "+ildct+ilme")


def outline(rgb):
    """Give the disc's width and height, and how far its left edge jumps from one line to the next."""
    red = rgb[..., 0] > 128
    return red.any(axis=0).sum(), red.any(axis=1).sum(), np.abs(np.diff(red[210:270].argmax(axis=1))).max()


@pytest.mark.parametrize(
    ("shown", "stored", "aspect", "pad"),
    [
        ((640, 480), 720, "8/9", ""),
        ((640, 480), 704, "10/11", "pad=720:480:8,"),
        ((768, 576), 720, "16/15", ""),
        ((640, 480), 640, "1", ""),
    ],
    ids=["ntsc", "ntsc-601", "pal", "square"],
)
def test_an_interlaced_clip_of_a_moving_disc_comes_out_round_and_uncombed(tmp_path, shown, stored, aspect, pad):
    clip = moving_disc(tmp_path / "disc.mp4", shown, stored, aspect, pad)
    with reading(clip) as reader:
        rgb = next_rgb(reader)
    width, height, jump = outline(rgb)
    assert rgb.shape[1::-1] == shown
    assert (width, height) == pytest.approx((161, 161), abs=3)
    assert jump <= 2
    with reading(clip, deinterlace=False) as reader:
        assert outline(next_rgb(reader))[2] >= 10


def test_progressive_pictures_and_noise_are_not_taken_for_combed():
    scene, _ = rendered.scene(rendered.OBJECTS, 1)
    noise = np.random.default_rng(0).normal(128, 12, scene.shape).astype(np.uint8)
    assert not is_combed(scene)
    assert not is_combed(noise)
    scene[1::2] = np.roll(scene[1::2], 4, axis=1)
    assert is_combed(scene)


@pytest.mark.parametrize("lines", [3, 4, 7, 480])
def test_a_missing_line_is_the_mean_of_its_neighbours(lines):
    pixels = np.random.default_rng(lines).integers(0, 256, (lines, 5, 3), np.uint8)
    even = np.arange(0, lines, 2)
    expected = np.apply_along_axis(lambda column: np.interp(range(lines), even, column[even]), 0, pixels)
    assert np.abs(one_field(pixels) - expected).max() <= 0.5


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("flip", [None, "horizontal", "vertical"])
def test_a_frame_is_turned_clockwise_and_then_mirrored(rotation, flip):
    pixels = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
    expected = Image.fromarray(pixels).rotate(-rotation, expand=True)
    if flip:
        mirror = Image.Transpose.FLIP_LEFT_RIGHT if flip == "horizontal" else Image.Transpose.FLIP_TOP_BOTTOM
        expected = expected.transpose(mirror)
    correction = Correction(rotation=rotation, flip=flip)
    assert np.array_equal(correction(pixels), expected)
    assert correction.size((6, 4)) == expected.size


def test_a_single_field_from_a_card_fills_a_whole_frame():
    assert Correction(television=True).size((720, 240)) == (640, 480)


def test_a_phones_video_is_shown_upright(tmp_path):
    frame = np.zeros((48, 64, 3), np.uint8)
    frame[:16, :16] = 255
    stored = write_clip(tmp_path / "stored.mp4", [frame] * 3, 30)
    ffmpeg = [need("ffmpeg"), "-v", "error", "-i"]
    subprocess.run([*ffmpeg, stored, "-c", "copy", "-metadata:s:v", "rotate=90", tmp_path / "phone.MOV"], check=True)
    subprocess.run([*ffmpeg, tmp_path / "phone.MOV", "-frames:v", "1", tmp_path / "shown.png"], check=True)
    with reading(tmp_path / "phone.MOV") as reader, Image.open(tmp_path / "shown.png") as shown:
        assert shown.size == (48, 64)
        assert np.array_equal(next_rgb(reader) > 128, np.array(shown) > 128)
