"""With no depth, only colour shows that a part has a hole, on which a cup would not seal."""

from dataclasses import replace

import cv2
import numpy as np

from robosight.camera.picture import Picture
from robosight.models.detection.outlines.matting import window_of
from robosight.models.picking.part import Part, Raster
from robosight.models.picking.relief import grown
from robosight.models.picking.table import LevelFrame

_ALIKE = 12
"""Grey levels by which a place may differ from a plain table, and be the table."""
_SQUARE = np.ones((3, 3), np.uint8)


def without_holes(picture: Picture, frame: LevelFrame, part: Part, margin: float) -> Part:
    """Take from a part's surface the places where the picture has the table's colour, and `margin` round them."""
    window, size = window_of(np.array(part.found.box, np.float64), picture)
    step, pixels = np.divide(window[2:], size), cv2.blur(picture.rgb(size, window), (3, 3))
    corners = np.rint((np.array(part.found.outline) - window[:2]) / step).astype(np.int32)
    inside = cv2.fillPoly(np.zeros(size[::-1], np.uint8), [corners], [1])
    if inside.all():
        return part
    off = np.abs(pixels - np.median(pixels[inside == 0], axis=0)).max(axis=2)
    bare = (off < _ALIKE + 2 * np.median(off[inside == 0])) & (cv2.erode(inside, _SQUARE, iterations=2) > 0)
    holes = cv2.dilate(cv2.morphologyEx(bare.view(np.uint8), cv2.MORPH_OPEN, _SQUARE), _SQUARE, iterations=2)
    places, height = part.surface[:, :2], part.surface[0, 2]
    raster = Raster(places, part.spacing)
    solid, steps = raster.points(places), round(margin / raster.cell)
    for edge in cv2.findContours(holes, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        hole = raster.polygon(frame.at_height(window[:2] + (edge[:, 0] + 0.5) * step, height))
        solid[grown(hole > 0, steps)] = 0
    places = raster.places(solid)
    return replace(part, surface=np.c_[places, np.full(len(places), height)])
