"""One version with the thresholds of the moment: from a sample to an answer, in a service or in process."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from robosight.camera.depth import check_aligned
from robosight.camera.picture import Depth, Picture
from robosight.errors import BadInput, Conflict
from robosight.models.classifier import Prediction
from robosight.models.dataset import Sample
from robosight.models.decision import Pair, decide, reason, thresholds_in_force
from robosight.models.detection.base import ACCEPT
from robosight.models.detection.detector import USUAL_NEEDS, Needs
from robosight.models.detection.homography import placed
from robosight.models.features.extractor import Preprocessed
from robosight.models.geometry.view import CameraView
from robosight.models.inspection.request import InspectRequest
from robosight.models.picking.planner import Planner
from robosight.models.trained_model import TrainedModel
from robosight.schemas.answering.answers import Answer, ClassifyOptions, Explanation
from robosight.schemas.answering.detection import DetectedObject, Detections, DetectOptions
from robosight.schemas.answering.inspection import Inspection, InspectOptions
from robosight.schemas.answering.picking import PickOptions, Picks
from robosight.schemas.base import Rectangle
from robosight.schemas.live.calibration import TableFit
from robosight.schemas.live.cameras import FrameInfo
from robosight.schemas.models.thresholds import Limits, Thresholds

_NEAREST = 5


class PendingRequest(NamedTuple):
    """A request whose sample has been checked and decoded."""

    preprocessed: Preprocessed
    options: ClassifyOptions
    frame: FrameInfo | None
    started: float
    warning: str | None = None


class SecondLook(NamedTuple):
    """A request that the first look left in doubt. `Predictor.look_again` answers it."""

    request: PendingRequest
    first: Prediction


@dataclass(frozen=True)
class Predictor:
    """Nothing in it changes, so every answer that it gives belongs wholly to one version."""

    name: str
    version: int
    model: TrainedModel
    thresholds: Thresholds
    """The user's."""
    stale: bool = False

    def classify(
        self, sample: Sample, options: ClassifyOptions, frame: FrameInfo | None = None, hidden: Picture | None = None
    ) -> Answer:
        """Say what a picture or vector shows. The pixels that are not black in `hidden` are not looked at."""
        (answer,) = self.answers([self.preprocess(sample, options, hidden, frame)])
        return self.look_again(answer) if isinstance(answer, SecondLook) else answer

    def classify_close_up(self, picture: Picture) -> Answer:
        """Classify all of a picture that was cut out of a frame. The model's own crop is for whole frames."""
        return self.classify(picture, ClassifyOptions(box=Rectangle(0, 0, *picture.size)))

    def preprocess(
        self, sample: Sample, options: ClassifyOptions, hidden: Picture | None, frame: FrameInfo | None
    ) -> PendingRequest:
        """Do the part of `classify` that is one request's own. Whatever is wrong with it is raised here."""
        started = time.perf_counter()
        picture = sample.read_as(self.model.decoding) if isinstance(sample, Picture) else None
        preprocessed = self.model.classifier.preprocess(sample, options.box, hidden)
        return PendingRequest(preprocessed, options, frame, started, picture.warning if picture else None)

    def answers(self, requests: Sequence[PendingRequest]) -> list[Answer | SecondLook]:
        """Take the first look for several requests at once, and answer those that it settles."""
        predictions = self.model.classifier.predict_all([request.preprocessed for request in requests])
        return [
            SecondLook(request, first) if first.doubt else self._answer(request, first)
            for request, first in zip(requests, predictions, strict=True)
        ]

    def look_again(self, second_look: SecondLook) -> Answer:
        """Do the slow rest of `classify`. Any thread may."""
        request, first = second_look
        return self._answer(request, self.model.classifier.look_again(request.preprocessed, first))

    def _answer(self, request: PendingRequest, prediction: Prediction) -> Answer:
        preprocessed, options, frame, started, warning = request
        labels = self.model.classifier.labels
        best, score = prediction.ranking[: options.top].tolist(), prediction.scores.item
        label = labels[best[0]]
        status, group = decide(prediction, labels, self.pair(label, options), self._group_of)
        fields = self.outcome(started, frame)
        fields.update(
            status=status,
            label=label if status == "match" else None,
            score=score(best[0]),
            candidates=[{"label": labels[index], "score": score(index)} for index in best],
            group=group,
            second_look=prediction.second_look,
        )
        if prediction.peak:
            fields.update(offset=prediction.peak.offset, psr=prediction.peak.psr)
        if warning:
            fields.update(status="unknown", label=None, group=None, warning=warning)
        if options.explain:
            fields["explanation"] = self._explain(preprocessed, options, prediction, [labels[index] for index in best])
        return Answer(**fields)

    def detect(
        self, picture: Picture, options: DetectOptions, frame: FrameInfo | None = None, table: TableFit | None = None
    ) -> Detections:
        """Find every taught object, and place it on the table if there is one."""
        started = time.perf_counter()
        objects = self._objects(picture, options, USUAL_NEEDS)
        if table:
            objects = [placed(table, one) for one in objects]
        count = sum(one.label is None or one.score >= self._accept(options, one.label) for one in objects)
        uncertain = objects[count:] if options.uncertain else None
        return Detections(objects=objects[:count], uncertain=uncertain, **self.outcome(started, frame))

    def _objects(self, picture: Picture, options: DetectOptions, needs: Needs) -> list[DetectedObject]:
        accept = partial(self._accept, options)
        objects = self.model.detect(picture.read_as(self.model.decoding), options, accept, needs)
        if picture.warning:  # No objects would say that there are none.
            raise BadInput(picture.warning, code="unknown_depth")
        return objects

    def _accept(self, options: DetectOptions, label: str) -> float:
        return self.thresholds.for_label(label, ACCEPT, 0)[0] if options.accept is None else options.accept

    def inspect(
        self,
        picture: Picture,
        options: InspectOptions,
        frame: FrameInfo | None = None,
        regions: Mapping[str, Rectangle] | None = None,
    ) -> Inspection:
        """Hold a part, each object or each of the `regions` against the good parts that were taught."""
        started, model, classifier = time.perf_counter(), self.model, self.model.classifier
        if model.inspector is None:
            raise Conflict('This model cannot inspect. Train it with {"inspect": true}.', code="cannot_inspect")
        picture, settings = picture.read_as(model.decoding), classifier.settings
        request = InspectRequest(
            model.inspector,
            picture,
            options,
            classifier.labels,
            options.false_reject_rate or self.thresholds.false_reject_rate or settings.false_reject_rate,
            region=options.box or (classifier.features.crop(picture, None) if settings.crop else None),
            classify=lambda box: self.classify(picture, ClassifyOptions(box=box, top=1)),
            detect=lambda: self.detect(picture, DetectOptions(box=options.box)).objects,
        )
        return Inspection(**request.answer(regions or {}), **self.outcome(started, frame))

    def pick(
        self,
        picture: Picture,
        options: PickOptions,
        view: CameraView,
        depth: Depth | None,
        frame: FrameInfo | None = None,
    ) -> Picks:
        """Find every taught object, and plan how a gripper takes each from above."""
        started, model = time.perf_counter(), self.model
        if options.label is not None and options.label not in model.classifier.labels:
            raise BadInput(f'This version was not taught "{options.label}". See GET /v1/labels.', code="no_such_label")
        if depth is not None:
            check_aligned(depth, picture.size)
        elif view.table is None:
            raise Conflict(
                "Nothing tells how far away the parts are. Send `depth`, or calibrate the camera to its table.",
                code="no_depth",
            )
        finds_unknown = bool(model.detector and model.detector.things)
        if depth is None and options.unknown and model.detector and not finds_unknown:
            raise Conflict(
                "With no depth, this version would not see an untaught thing in the gripper's way. Send `depth`, or "
                'train again with {"features": "auto"}. If there can be none, add unknown=false.',
                code="cannot_detect",
            )
        planner = Planner(picture, view, options, model.classifier.settings.parts, model.grips, self.classify_close_up)
        # With no depth, nothing else shows the objects of other sizes.
        needs = Needs(bool(model.grips), other_sizes=depth is None, surroundings=partial(planner.surroundings, depth))
        objects = self._objects(picture, options.search(finds_unknown), needs)
        return Picks(**planner.plan(objects, depth), **self.outcome(started, frame))

    def pair(self, label: str, request: Limits) -> Pair:
        """Give a label's accept and reject: the request wins, then the user's, then calibration's."""
        return request.over(*thresholds_in_force(self.model.classifier.thresholds, self.thresholds, label))

    def outcome(self, started: float, frame: FrameInfo | None) -> dict[str, Any]:
        """Give the fields that every reply from this version has. `started` is by `time.perf_counter`."""
        elapsed_ms = round((time.perf_counter() - started) * 1000, 3)
        return {
            "model": self.name,
            "version": self.version,
            "stale": self.stale,
            "elapsed_ms": elapsed_ms,
            "frame": frame and frame.model_copy(update={"age_ms": round(frame.age_ms + elapsed_ms, 1)}),
        }

    @cached_property
    def _group_of(self) -> Mapping[str, str]:
        return {label: group for group, labels in self.model.classifier.settings.groups.items() for label in labels}

    def _explain(
        self, preprocessed: Preprocessed, options: ClassifyOptions, prediction: Prediction, names: list[str]
    ) -> Explanation:
        pairs = {name: self.pair(name, options) for name in names}
        return Explanation(
            reason=reason(prediction, self.model.classifier.labels, pairs[names[0]]),
            crop=prediction.crop,
            thresholds={name: Limits(accept=accept, reject=reject) for name, (accept, reject) in pairs.items()},
            nearest=self.model.classifier.nearest(preprocessed, _NEAREST),
        )
