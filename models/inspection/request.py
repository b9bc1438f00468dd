"""One request to inspect: which parts there are, what each is, and the verdict on them all."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from robosight.camera.decode import encode
from robosight.camera.drawing import Drawing
from robosight.camera.picture import Picture
from robosight.errors import BadInput
from robosight.models.inspection.inspector import NO_PART, Finding, Inspector, refusal
from robosight.schemas.answering.answers import Answer
from robosight.schemas.answering.detection import DetectedObject
from robosight.schemas.answering.inspection import InspectOptions, PartVerdict
from robosight.schemas.base import Rectangle

_WIDEST_DRAWING = 1920
_EDGE = 0.005

_Parts = list[tuple[Finding, PartVerdict]]


@dataclass(frozen=True)
class InspectRequest:
    """A picture, and what the rest of the model can say about it."""

    inspector: Inspector
    picture: Picture
    options: InspectOptions
    labels: tuple[str, ...]
    false_reject_rate: float
    region: Rectangle | None
    """The request's box, or else the model's crop."""
    classify: Callable[[Rectangle | None], Answer]
    detect: Callable[[], list[DetectedObject]]

    def answer(self, regions: Mapping[str, Rectangle]) -> dict[str, Any]:
        """Give the fields of an `Inspection` that are not those of every reply."""
        if self.options.label not in (None, *self.labels):
            raise BadInput(
                f'This version has no label "{self.options.label}". See GET /v1/labels.', code="no_such_label"
            )
        if self.options.each is None:
            findings = [(self._one(self.region), self.region)]
            fields = dict(findings[0][0].verdict)
        else:
            parts = self._objects() if self.options.each == "object" else self._regions(regions)
            findings = [(finding, part.box) for finding, part in parts]
            findings = findings or [(refusal(None, NO_PART), self.region)]
            fields = dict(max((finding.verdict for finding, _ in findings), key=lambda verdict: verdict.anomaly))
            fields["parts"] = [part for _, part in parts]
        if self.picture.warning:
            raise BadInput(self.picture.warning, code="unknown_depth")
        return fields | {"picture": self._drawn(findings) if self.options.annotate else None}

    def _one(self, box: Rectangle | None, label: str | None = None) -> Finding:
        if label := self.options.label or label or (self.labels[0] if len(self.labels) == 1 else None):
            return self.inspector.inspect(self.picture, box, label, self.false_reject_rate)
        answer = self.classify(box)
        closest = answer.candidates[0].label
        finding = self.inspector.inspect(self.picture, box, closest, self.false_reject_rate)
        if answer.label is not None:
            return finding
        # The defects against the closest label still show why it was not recognised.
        changes = {"status": "fail", "label": None, "anomaly": (1 + finding.verdict.anomaly) / 2}
        reason = f'It was not recognised. The closest label is "{closest}".'
        return finding._replace(verdict=finding.verdict.model_copy(update=changes | {"reason": reason}))

    def _regions(self, regions: Mapping[str, Rectangle]) -> _Parts:
        if not regions:
            raise BadInput("each=region inspects the saved regions of a camera: add camera=NAME.", code="no_regions")
        findings = {name: self._one(box) for name, box in regions.items()}
        return [(one, PartVerdict(**dict(one.verdict), box=regions[name], name=name)) for name, one in findings.items()]

    def _objects(self) -> _Parts:
        found: list[tuple[Rectangle, str | None]] = [(one.box, one.label) for one in self.detect()]
        found += [(box, None) for box in self.inspector.strays(self.picture, self.options.box, [b for b, _ in found])]
        parts = []
        for box, label in found:
            standard = self.inspector.standards.get(self.options.label or label or "")
            whole = True
            if standard and standard.whole_frames and len(found) == 1:
                finding = self._one(self.region, label)
            elif whole := in_view(box, self.picture.inside(self.options.box or Rectangle(0, 0, *self.picture.size))):
                finding = self._one(box, label)
            else:
                finding = refusal(label, "It is not wholly in view.")
            parts.append((finding, PartVerdict(**dict(finding.verdict), box=box, whole=whole)))
        return parts

    def _drawn(self, findings: list[tuple[Finding, Rectangle | None]]) -> str:
        drawing = Drawing(self.picture, _WIDEST_DRAWING)
        for finding, _ in findings:
            for heat in finding.heats:
                drawing.heat(*heat.anomalies())
        for finding, box in findings:
            drawing.verdict(finding.verdict, box)
        return base64.b64encode(encode(drawing.pixels)).decode()


def in_view(box: Rectangle, region: Rectangle) -> bool:
    """Say whether a part keeps clear of a region's edges, so that none of it is cut off."""
    x, y, width, height = region
    gaps = (box.x - x, box.y - y, x + width - box.x - box.width, y + height - box.y - box.height)
    return min(gaps) > _EDGE * max(width, height)
