"""Whether the pieces that depth finds in one outline are objects of their own, or steps of one."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from robosight.camera.picture import ArrayPicture, Picture
from robosight.models.detection.outlines.polygon import Polygon, extents
from robosight.models.picking.relief import Mask, Relief, Spot, grown
from robosight.schemas.answering.answers import Answer
from robosight.schemas.answering.detection import DetectedObject
from robosight.schemas.base import Rectangle


def split(
    picture: Picture,
    relief: Relief,
    classify: Callable[[Picture], Answer],
    spot: Spot,
    pieces: Sequence[Mask],
) -> list[DetectedObject] | None:
    """They are objects if one of them, with the rest painted out, looks more like the label than the whole does.

    A piece that is then not recognised is kept as an unknown thing.
    """
    (found, window, mask), (height, width) = spot, relief.depth.shape
    pixels, table = picture.rgb((width, height))[window], ~relief.raised[window] & ~mask
    if not table.any():
        return None
    backdrop = np.median(pixels[table], axis=0).astype(np.uint8)

    def alone(piece: Mask) -> Answer:
        painted = np.where((table | grown(piece, 1))[..., None], pixels, backdrop)
        x, y, wide, high = cv2.boundingRect(piece.astype(np.uint8))
        margin = max(wide, high) // 5
        return classify(
            ArrayPicture(painted[max(y - margin, 0) : y + high + margin, max(x - margin, 0) : x + wide + margin])
        )

    whole, answers = alone(mask), [alone(piece) for piece in pieces]
    together = next((one.score for one in whole.candidates if one.label == found.label), 0)
    if not any(answer.label == found.label and answer.score > together for answer in answers):
        return None
    corner = window[1].start, window[0].start
    return [_object(found, answer, piece, corner, relief) for answer, piece in zip(answers, pieces, strict=True)]


def _object(
    found: DetectedObject, answer: Answer, piece: Mask, corner: tuple[int, int], relief: Relief
) -> DetectedObject:
    contours, _ = cv2.findContours(piece.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = (max(contours, key=cv2.contourArea)[:, 0] + corner + 0.5) / relief.scale
    box = Rectangle(*cv2.boundingRect(outline.astype(np.float32)))
    label = found.label if answer.label == found.label else None
    center, angle = (polygon := Polygon(outline)).pose()
    length, width = extents(outline, angle and -angle)  # A taught grip is placed by these.
    return DetectedObject(
        label=label,
        score=found.score,
        box=box,
        center=polygon.held(center),
        angle=angle,
        length=length,
        width=width,
        outline=outline.tolist(),
    )
