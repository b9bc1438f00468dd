import numpy as np
import pytest

from robosight.camera.picture import ArrayPicture
from robosight.models.picking.planner import Planner
from robosight.schemas.answering.picking import PickOptions
from tests.models.picking.blocks import LENS, camera, detected

RADIUS, HEIGHT = 0.07, 0.05
VIEW = camera(35)


def bowl():
    """Give a cone-shaped bowl's depth, with its near wall lost as on a real sensor, and the pixels that show it."""
    columns, rows = np.meshgrid(*map(np.arange, LENS.size))
    rays = np.dstack([(columns - LENS.cx) / LENS.fx, (rows - LENS.cy) / LENS.fy, np.ones(rows.shape)])
    rays, eye = rays @ VIEW.pose[:3, :3].T, VIEW.pose[:3, 3]

    def crossing(height):
        depth = (height - eye[2]) / rays[..., 2]
        places = eye[:2] + depth[..., None] * rays[..., :2]
        return depth, np.linalg.norm(places, axis=2), places[..., 1]

    depth, shown = crossing(0)[0], crossing(HEIGHT)[1] <= RADIUS
    for height in np.linspace(0, HEIGHT, 60):
        at, radius, y = crossing(height)
        wall = shown & (np.abs(radius - (RADIUS - 0.7 * (HEIGHT - height))) < 0.002) & (y * np.sign(eye[1]) < 0.02)
        depth[wall] = at[wall]
    return np.rint(1000 * depth).astype(np.uint16), shown


def picked(depth, shown):
    picture = ArrayPicture(np.zeros((*depth.shape, 3), np.uint8))
    (pick,) = Planner(picture, VIEW, PickOptions(), {}, {}, None).plan([detected("bar", shown)], depth)["picks"]
    return pick


def test_fingers_come_down_outside_a_bowl_whose_near_wall_has_no_depth_of_its_own():
    pick = picked(*bowl())
    assert pick.opening == pytest.approx(2 * RADIUS + 0.005, abs=0.005)
    assert pick.position == pytest.approx((0, 0, HEIGHT), abs=0.005)


def test_a_part_that_is_an_arc_in_the_picture_too_is_not_made_whole():
    depth, shown = bowl()
    table = np.median(depth, axis=1, keepdims=True)
    assert picked(depth, shown & (depth < table - 5)).opening < 1.7 * RADIUS
