import numpy as np
import pytest

from robosight.camera.drawing import Drawing
from robosight.camera.picture import ArrayPicture
from robosight.schemas.answering.answers import Answer
from robosight.schemas.answering.detection import DetectedObject
from robosight.schemas.base import Rectangle
from tests.labels import ODD_LABELS

LABELS = [
    *ODD_LABELS,
    "7",
    "2",
    "Kase",
    "K?se",
    "관",
    "?",
    "Ω",
    "🙂",
    "🙃",
    "a\nb",
    "a\0b",
    "a b",
    "x" * 200,
]


def drawn(label, size=(320, 240), width=None, angle=None):
    black = np.zeros((size[1], size[0], 3), np.uint8)
    drawing = Drawing(ArrayPicture(black), width)
    box = Rectangle(100, 100, 120, 100)
    drawing.objects([DetectedObject(label=label, score=0.9, box=box, center=(160, 150), angle=angle)])
    assert not black.any()
    return drawing.pixels


def test_no_two_labels_look_the_same():
    def written(label):
        drawing = Drawing(ArrayPicture(np.zeros((60, 640, 3), np.uint8)))
        drawing.regions({label: Rectangle(0, 40, 9, 9)})
        return drawing.pixels.tobytes()

    assert len({written(label) for label in LABELS}) == len(LABELS)


def test_an_object_named_unknown_is_not_drawn_as_an_unknown_object_even_in_grey():
    def length(status, label):
        drawing = Drawing(ArrayPicture(np.zeros((60, 640, 3), np.uint8)))
        drawing.answer(Answer(status=status, label=label, score=0.5, candidates=[], model="m", version=1, elapsed_ms=1))
        return np.nonzero(drawing.pixels.any(axis=2))[1].max()

    assert length("match", "unknown") != length("unknown", None)


def test_a_box_is_drawn_where_the_object_is_on_a_smaller_copy():
    rows, columns = np.nonzero(drawn("a", (640, 480), 320)[60:].any(axis=2))
    assert (columns.min(), columns.max(), 60 + rows.max()) == (50, 109, 99)


def test_a_regions_caption_stays_out_of_its_neighbours():
    drawing = Drawing(ArrayPicture(np.zeros((480, 640, 3), np.uint8)))
    answer = Answer(status="match", label="hex nut", score=0.5, candidates=[], model="m", version=1, elapsed_ms=1)
    drawing.answer(answer, Rectangle(200, 100, 80, 80), "slot 12")
    rows, columns = np.nonzero(drawing.pixels.any(axis=2))
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == pytest.approx((200, 100, 279, 179), abs=1)


def test_the_long_axis_rises_to_the_right_at_45_degrees():
    pixels = drawn("a", angle=45)
    assert pixels[130, 180].any()
    assert not pixels[170, 180].any()


@pytest.mark.parametrize("size", [(1, 1), (8, 300), (300, 8)])
def test_a_long_label_fits_any_picture(size):
    assert drawn("곽" * 200, size).any()
