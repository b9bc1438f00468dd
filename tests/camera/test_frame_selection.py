import cv2
import numpy as np
import pytest

from robosight.camera import rendered
from robosight.camera.correction import Correction
from robosight.camera.decode import EncodedPicture
from robosight.camera.frame import Frame, Shot
from robosight.camera.frame_selection import Take


def view(seed, blur=(1, 1)):
    """Give a turned object, perhaps smeared, beside a background that is always sharp."""
    rgb = cv2.blur(rendered.close_up("brick", seed), blur)
    rgb[:, :40] = 255 * (np.indices((240, 40)).sum(axis=0) // 4 % 2)[..., None]
    return rgb


def chosen(*stretches):
    take = Take("cam")
    for number, stretch in enumerate(stretches):
        take.add([Frame(Shot(rgb[..., ::-1].copy(), Correction()), number) for rgb in stretch])
    files, skipped = take.choose()
    return [EncodedPicture(data).rgb() for _, data in files], skipped


@pytest.mark.parametrize("blur", [(13, 1), (1, 13), (9, 9)])
def test_blurred_frames_are_skipped_though_the_background_is_sharp(blur):
    pictures, skipped = chosen([view(0, blur)], [view(1)], [view(2, blur)], [view(3, blur), view(4)])
    assert np.array_equal(pictures, [view(1), view(4)])
    assert skipped == {"blurred": 2, "similar": 0}


def test_a_view_seen_before_is_skipped_whatever_the_noise():
    noisy = np.clip(view(1) + np.random.default_rng(0).normal(0, 5, (240, 320, 3)), 0, 255).astype(np.uint8)
    pictures, skipped = chosen([view(1)], [view(2)], [noisy])
    assert np.array_equal(pictures, [view(1), view(2)])
    assert skipped == {"blurred": 0, "similar": 1}


def test_an_empty_scene_gives_one_picture():
    wall = np.full((240, 320, 3), 90, np.uint8)
    assert len(chosen([wall], [wall])[0]) == 1
