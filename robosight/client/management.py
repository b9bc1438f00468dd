"""Looking after a model: its labels, images, thresholds and versions."""

from collections.abc import Iterable, Mapping
from typing import Any

from robosight.client.connection import Connection
from robosight.client.images import Image, outgoing
from robosight.schemas.base import LabelledBox
from robosight.schemas.live.drift import Drift, Drifts
from robosight.schemas.models.teaching import Deleted, Described, ImageInfo, ImagePage, Kind, Labels, ModelInfo, Models
from robosight.schemas.models.thresholds import ThresholdsInForce
from robosight.schemas.models.versions import Trained, VersionInfo, Versions
from robosight.schemas.reports.comparison import Comparison
from robosight.schemas.reports.estimate import Estimate


class Management:
    """Reached as `client.manage`."""

    def __init__(self, connection: Connection, model: str) -> None:
        self._connection, self._model = connection, {"model": model}

    def labels(self) -> Labels:
        """List the model's objects, and tell whether it needs training."""
        return self._connection.call(Labels, "GET", "/v1/labels", self._model)

    def rename_label(self, label: str, new: str) -> Labels:
        """Rename a label, or merge it into another."""
        return self._connection.call(Labels, "PATCH", "/v1/labels", self._model | {"label": label}, json={"label": new})

    def delete_label(self, label: str) -> int:
        """Delete a label's pictures and boxes, and count them."""
        return self._connection.call(Deleted, "DELETE", "/v1/labels", self._model | {"label": label}).deleted

    def images(
        self, label: str | None = None, kind: Kind | None = None, offset: int = 0, limit: int = 200
    ) -> ImagePage:
        """List images, oldest first."""
        query = {**self._model, "label": label, "kind": kind, "offset": offset, "limit": limit}
        return self._connection.call(ImagePage, "GET", "/v1/images", query)

    def taught_from(self, image: Image) -> list[ImageInfo]:
        """List what the model has been taught from this very file."""
        data = outgoing(image).data
        return self._connection.call(Described, "POST", "/v1/images/describe", self._model, content=data).stored

    def image_file(self, image: int) -> bytes:
        """Give the bytes that were uploaded."""
        return self._connection.send("GET", f"/v1/images/{image}/file", self._model).content

    def relabel(self, image: int, label: str | None, *, if_match: str | None = None) -> ImageInfo:
        """Give an image another label, or with None make it a distractor."""
        change = {"label": label, "background": label is None}
        return self._connection.call(
            ImageInfo, "PATCH", f"/v1/images/{image}", self._model, json=change, if_match=if_match
        )

    def set_boxes(self, scene: ImageInfo, objects: Iterable[LabelledBox | Mapping[str, Any]]) -> ImageInfo:
        """Replace the boxes of a scene, unless they have changed since `scene` was read."""
        body = {"boxes": [dict(one) for one in objects]}
        return self._connection.call(
            ImageInfo, "PATCH", f"/v1/images/{scene.id}", self._model, json=body, if_match=scene.etag
        )

    def delete_image(self, image: int) -> None:
        """Delete one image."""
        self._connection.send("DELETE", f"/v1/images/{image}", self._model)

    def thresholds(self) -> ThresholdsInForce:
        """Give the thresholds in force."""
        return self._connection.call(ThresholdsInForce, "GET", "/v1/thresholds", self._model)

    def set_thresholds(
        self,
        accept: float | None = None,
        reject: float | None = None,
        labels: Mapping[str, Mapping[str, float]] | None = None,
        *,
        false_reject_rate: float | None = None,
        if_match: str | None = None,
    ) -> ThresholdsInForce:
        """Replace your own thresholds. What is left out goes back to calibration.

        With the `etag` that you read as `if_match`, another client's change meanwhile raises `ChangedMeanwhile`.
        """
        body = {"accept": accept, "reject": reject, "labels": labels or {}, "false_reject_rate": false_reject_rate}
        return self._connection.call(
            ThresholdsInForce, "PUT", "/v1/thresholds", self._model, json=body, if_match=if_match
        )

    def change_thresholds(self, label: str | None = None, **limits: float | None) -> ThresholdsInForce:
        """Set `accept` or `reject`, of one label or of the model, and keep the rest. None is for calibration's."""
        return self._connection.call(
            ThresholdsInForce, "PATCH", "/v1/thresholds", {**self._model, "label": label}, json=limits
        )

    def estimate_thresholds(self, **thresholds: Any) -> Estimate:
        """Tell what `set_thresholds` with these keywords would make of the held-out pictures, and change nothing."""
        return self._connection.call(Estimate, "POST", "/v1/thresholds/estimate", self._model, json=thresholds)

    def compare(self, before: int, after: int) -> Comparison:
        """Run the check pictures through two versions."""
        query = {**self._model, "before": before, "after": after}
        return self._connection.call(Comparison, "GET", "/v1/compare", query, timeout=None)

    def drift(self) -> list[Drift]:
        """Tell how each camera's recent frames stand against what was taught."""
        return self._connection.call(Drifts, "GET", "/v1/drift", self._model).cameras

    def versions(self) -> list[VersionInfo]:
        """List the versions, newest first."""
        return self._connection.call(Versions, "GET", "/v1/versions", self._model).versions

    def version(self, number: int) -> Trained:
        """Give a version with its report."""
        return self._connection.call(Trained, "GET", f"/v1/versions/{number}", self._model)

    def roll_back(self, to: int | None = None) -> Trained:
        """Activate the given version, by default the one that was active before this one."""
        path = "/v1/rollback" if to is None else f"/v1/versions/{to}/activate"
        return self._connection.call(Trained, "POST", path, self._model)

    def drop_version(self, number: int) -> None:
        """Delete a version that is not active, such as one that was held back."""
        self._connection.send("DELETE", f"/v1/versions/{number}", self._model)

    def models(self) -> list[ModelInfo]:
        """List all models of the service."""
        return self._connection.call(Models, "GET", "/v1/models").models

    def delete_model(self) -> None:
        """Delete this model with all its images and versions."""
        self.labels()  # The service checks the name there, before it becomes part of a path.
        self._connection.send("DELETE", f"/v1/models/{self._model['model']}")
