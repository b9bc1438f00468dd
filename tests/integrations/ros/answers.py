"""One answer of each kind."""

from robosight.schemas.answering.answers import Answer
from robosight.schemas.answering.detection import DetectedObject
from robosight.schemas.answering.inspection import Defect, Inspection
from robosight.schemas.answering.picking import Pick, Picks, Skipped
from robosight.schemas.live.calibration import Lens
from robosight.service.bridges.ros.results import Results

LENS = Lens(size=(640, 480), fx=600, fy=610, cx=322, cy=245, distortion=(0.1, -0.2, 0.001, 0.002, 0.05))
BOX = (10, 20, 30, 50)
ANSWER = Answer.model_construct(label="mug", score=0.75)
FOUND = DetectedObject(label="bolt\0s", score=0.5, box=BOX, center=(0, 0), angle=30, id=4)
FAILED = Inspection.model_construct(status="fail", label="can", anomaly=0.9, defects=[Defect(box=BOX, anomaly=0.8)])
PICKS = Picks.model_construct(
    frame_id="camera",
    picks=[
        Pick.model_construct(label="nut", score=0.7, position=(1, 2, 3), orientation=(0, 0.6, 0, 0.8), opening=0.02)
    ],
    skipped=[Skipped(label="bolt", score=0.6, reason="covered", box=BOX)],
)


def every_result(types, header):
    results = Results(types, header)
    return (
        results.classification(ANSWER)
        | results.detections([FOUND])
        | results.inspection(FAILED)
        | results.picks(PICKS, "base")
    )
