"""What a training makes, and a version stores: a classifier and its optional heads."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from robosight.camera.picture import Decoding, Picture
from robosight.errors import Conflict
from robosight.models.classifier import Classifier
from robosight.models.detection.base import ACCEPT
from robosight.models.detection.detector import USUAL_NEEDS, Detector, Needs
from robosight.models.inspection.inspector import Inspector
from robosight.models.picking.grips import Grip
from robosight.schemas.answering.detection import DetectedObject, DetectOptions
from robosight.schemas.trainings.training import TrainSettings


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A head may use the classifier, and the classifier knows of no head. It never changes."""

    classifier: Classifier
    detector: Detector | None = None
    inspector: Inspector | None = None
    decoding: Decoding = field(default_factory=Decoding, kw_only=True)
    """How every picture is read, for the classifier and for each head."""
    grips: Mapping[str, Grip] = field(default_factory=dict, kw_only=True)

    def detect(
        self,
        picture: Picture,
        options: DetectOptions,
        accept: Callable[[str], float] = lambda label: ACCEPT,
        needs: Needs = USUAL_NEEDS,
    ) -> list[DetectedObject]:
        """Find the objects whose score reaches their label's `accept`, best first."""
        if self.detector is None:
            raise Conflict(f"This model cannot detect. {_remedy(self.classifier.settings)}", code="cannot_detect")
        return self.detector.detect(self.classifier, picture, options, accept, needs)


def _remedy(settings: TrainSettings) -> str:
    if settings.features == "vector":
        return "It was taught vectors. Teach another model pictures of each object, or scenes with boxes."
    if not settings.detect:
        return 'It was trained with {"detect": false}. Train it again without that.'
    return (
        f'The method "{settings.method}" on "{settings.features}" cannot search a frame. Teach pictures of each '
        'object, or scenes with boxes, and train with {"features": "auto"} or {"method": "sdfn"}.'
    )
