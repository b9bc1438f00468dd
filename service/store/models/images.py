"""The taught pictures. Their original bytes are kept, once for all models."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from sqlite3 import Connection, Row

from pydantic import TypeAdapter

from robosight.errors import BadInput, Conflict, NotFound, RobosightError, StorageFault
from robosight.schemas.base import LabelledBox, Rectangle
from robosight.schemas.etags import check_etag, etag_of
from robosight.schemas.models.teaching import ImageChange, ImageInfo, ImagePage, Kind
from robosight.service.limits import ServiceLimits
from robosight.service.store.database import Database, now
from robosight.service.store.models.catalogue import ensure_model, find_model, label_counts
from robosight.service.store.models.label_numbers import number_labels
from robosight.service.store.models.thresholds import pass_on

VECTOR = "vector"
"""The format of a feature vector, whose bytes are little-endian float32 and whose width is its length."""
BOXES = TypeAdapter(list[LabelledBox])
_FITTED = ("example", "background", "scene", "bad")


@dataclass(frozen=True)
class Annotation:
    """What a picture is taught as."""

    kind: Kind
    label: str | None = None
    box: Rectangle | None = None
    boxes: Sequence[LabelledBox] | None = None

    @property
    def labels(self) -> set[str]:
        """The objects that it teaches."""
        if self.kind == "example" and self.label is not None:
            return {self.label}
        return {item.label for item in self.boxes or () if self.kind == "scene"}


@dataclass
class NewImage:
    """A picture that is known to decode."""

    name: str
    data: bytes
    format: str
    size: tuple[int, int]
    annotation: Annotation
    digest: str = field(init=False)

    def __post_init__(self) -> None:
        self.digest = hashlib.sha256(self.data).hexdigest()


def describe_image(row: Row) -> ImageInfo:
    """Give an image as it is listed."""
    etag = etag_of([row[name] for name in ("digest", "kind", "label", "boxes")])
    return ImageInfo.model_validate({**row, "boxes": row["boxes"] and json.loads(row["boxes"]), "etag": etag})


def image_rows(connection: Connection, model: Row) -> list[Row]:
    """Give a model's images in the order in which they were taught."""
    return connection.execute("SELECT * FROM images WHERE model = ? ORDER BY id", (model["id"],)).fetchall()


def file_digests(connection: Connection) -> set[str]:
    """Give the hash of every stored file."""
    return {row["digest"] for row in connection.execute("SELECT digest FROM files")}


def read_file(connection: Connection, row: Row) -> bytes:
    """Give an image's bytes, checked against their hash."""
    data: bytes = connection.execute("SELECT data FROM files WHERE digest = ?", (row["digest"],)).fetchone()[0]
    if hashlib.sha256(data).hexdigest() != row["digest"]:
        raise StorageFault(
            f"The stored image {row['id']} ({row['name']}) is damaged. Teach the same file again, or delete it.",
            code="damaged",
        )
    return data


def boxes_text(boxes: Sequence[LabelledBox] | None) -> str | None:
    """Give a scene's boxes as they are stored."""
    return None if boxes is None else BOXES.dump_json(list(boxes)).decode()


class ImageWriter:
    """Puts images into one model, inside the caller's transaction, within the model's limits."""

    def __init__(
        self, connection: Connection, model: int, limits: ServiceLimits, labels: set[str] | None = None
    ) -> None:
        self._connection, self._model, self._limits = connection, model, limits
        self.labels = set(label_counts(connection, model) if labels is None else labels)
        """Those that are taught. Finding them out means reading every scene."""
        self._count = connection.execute("SELECT count(*) FROM images WHERE model = ?", (model,)).fetchone()[0]
        first = connection.execute("SELECT * FROM images WHERE model = ? LIMIT 1", (model,)).fetchone()
        self._holds = _sort_of(first["format"], first["width"]) if first else None

    def put(self, image: NewImage) -> int | None:
        """Give the image's id, or None if the model has it already. A scene sent again takes the new boxes."""
        annotation = image.annotation
        box, boxes = annotation.box and str(annotation.box), boxes_text(annotation.boxes)
        twin = self._connection.execute(
            "SELECT * FROM images INDEXED BY images_by_digest"
            " WHERE digest = ? AND model = ? AND box IS ? AND (boxes IS NULL) = ?",
            (image.digest, self._model, box, boxes is None),
        ).fetchone()
        if twin is None:
            return self._insert(image, box, boxes)
        same_label, kinds = twin["label"] == annotation.label, (twin["kind"], annotation.kind)
        same_label &= kinds[0].startswith("bad") == kinds[1].startswith("bad")
        if same_label and kinds[0] in _FITTED and kinds[1] not in _FITTED:
            return None  # What is fitted proves nothing, as a check or for calibration.
        if same_label and kinds[0] == "calibration" and kinds[1] in _FITTED:
            self.change(twin["id"], annotation)
            return int(twin["id"])
        if not same_label or kinds[0] != kinds[1]:
            taught_as = f'"{twin["label"]}"' if twin["kind"] == "example" else f"a {twin['kind']} picture"
            raise Conflict(
                f"The same picture is already taught as {taught_as} ({twin['name']}, image {twin['id']}). "
                "Relabel or delete that one.",
                code="conflicting_labels",
            )
        self._keep_file(image)
        if twin["boxes"] == boxes:
            return None
        self.change(twin["id"], annotation)
        return int(twin["id"])

    def change(self, image: int, annotation: Annotation) -> None:
        """Teach a stored image as something else."""
        self._admit(annotation.labels)
        self._connection.execute(
            "UPDATE images SET kind = ?, label = ?, boxes = ? WHERE id = ?",
            (annotation.kind, annotation.label, boxes_text(annotation.boxes), image),
        )

    def _insert(self, image: NewImage, box: str | None, boxes: str | None) -> int | None:
        sort = _sort_of(image.format, image.size[0])
        if self._holds not in (None, sort):
            raise BadInput(f"This model holds {self._holds}, and cannot also hold {sort}.", code="mixed_examples")
        self._limits.check_model(images=self._count + 1)
        self._admit(image.annotation.labels)
        self._keep_file(image)
        self._count, self._holds = self._count + 1, sort
        taught_as = (image.annotation.kind, image.annotation.label, box, boxes)
        return self._connection.execute(
            "INSERT INTO images VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (self._model, image.digest, image.name, *taught_as, image.format, *image.size, now()),
        ).lastrowid

    def _admit(self, labels: set[str]) -> None:
        if new := labels - self.labels:
            self._limits.check_model(labels=len(self.labels) + len(new))
            self.labels |= new
            (name,) = self._connection.execute("SELECT name FROM models WHERE id = ?", (self._model,)).fetchone()
            number_labels(self._connection, find_model(self._connection, name), sorted(new))
            for label in new:
                if label not in json.loads((model := find_model(self._connection, name))["labels"] or "[]"):
                    pass_on(self._connection, model, None, label)

    def _keep_file(self, image: NewImage) -> None:
        """Store the bytes, unless they are there already and undamaged."""
        self._connection.execute(
            "INSERT INTO files VALUES (?, ?)"
            " ON CONFLICT (digest) DO UPDATE SET data = excluded.data WHERE data IS NOT excluded.data",
            (image.digest, image.data),
        )


def _sort_of(file_format: str, width: int) -> str:
    return f"vectors of {width} numbers" if file_format == VECTOR else "pictures"


class Images:
    """Adds, lists, changes and deletes a model's images."""

    def __init__(self, database: Database, limits: ServiceLimits) -> None:
        self._database, self._limits = database, limits
        self._last: tuple[object, set[str]] = (None, set())
        """A model's id and revision after the last upload, and its labels then. Scenes come one at a time."""

    def add(self, model: str, images: Sequence[NewImage]) -> list[int | RobosightError | None]:
        """Store images in one transaction. For each, give its id, None for a duplicate, or why it was refused."""
        outcomes: list[int | RobosightError | None] = []
        with self._database.write() as connection:
            row = ensure_model(connection, model)
            known = self._last[1] if self._last[0] == (row["id"], row["revision"]) else None
            writer = ImageWriter(connection, row["id"], self._limits, known)
            for image in images:
                try:
                    outcomes.append(writer.put(image))
                except RobosightError as error:
                    outcomes.append(error)
            if all(isinstance(outcome, RobosightError) for outcome in outcomes):
                connection.rollback()  # Or a refused upload would leave an empty model behind.
                return outcomes
            after = (row["id"], find_model(connection, model)["revision"])
        self._last = after, writer.labels
        return outcomes

    def newest_id(self) -> int:
        """Give the highest id of any model's images. Those that are added get higher ones."""
        with self._database.read() as connection:
            return int(connection.execute("SELECT coalesce(max(id), 0) FROM images").fetchone()[0])

    def page(
        self, model: str, label: str | None, kind: Kind | None, offset: int, limit: int, ids: Sequence[int] = ()
    ) -> ImagePage:
        """List images, of one label or kind or with these ids, if given."""
        chosen = "FROM images WHERE model = ? AND (? IS NULL OR label = ?) AND (? IS NULL OR kind = ?)"
        chosen += f" AND id IN ({', '.join('?' * len(ids))})" if ids else ""
        with self._database.read() as connection:
            values = (find_model(connection, model)["id"], label, label, kind, kind, *ids)
            total = connection.execute(f"SELECT count(*) {chosen}", values).fetchone()[0]
            rows = connection.execute(
                f"SELECT * FROM images WHERE id IN (SELECT id {chosen} ORDER BY id LIMIT ? OFFSET ?) ORDER BY id",
                (*values, limit, offset),
            )
            return ImagePage(images=[describe_image(row) for row in rows], total=total)

    def info(self, model: str, image: int) -> ImageInfo:
        """Describe one image."""
        with self._database.read() as connection:
            return describe_image(_find(connection, model, image))

    def made_from(self, model: str, data: bytes) -> list[ImageInfo]:
        """List what a file is taught as. A model that does not exist has nothing."""
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT * FROM images INDEXED BY images_by_digest"
                " WHERE digest = ? AND model = (SELECT id FROM models WHERE name = ?) ORDER BY id",
                (hashlib.sha256(data).hexdigest(), model),
            )
            return [describe_image(row) for row in rows]

    def file(self, model: str, image: int) -> tuple[ImageInfo, bytes]:
        """Give one image with its original bytes."""
        with self._database.read() as connection:
            row = _find(connection, model, image)
            return describe_image(row), read_file(connection, row)

    def change(self, model: str, image: int, change: ImageChange, if_match: str | None = None) -> ImageInfo:
        """Relabel an image, make it a distractor, or replace a scene's boxes."""
        with self._database.write() as connection:
            row = _find_unchanged(connection, model, image, if_match)
            ImageWriter(connection, row["model"], self._limits).change(image, _changed(row, change))
            return describe_image(_find(connection, model, image))

    def delete(self, model: str, image: int, if_match: str | None = None) -> None:
        """Remove one image."""
        with self._database.write() as connection:
            _find_unchanged(connection, model, image, if_match)
            connection.execute("DELETE FROM images WHERE id = ?", (image,))


def _find(connection: Connection, model: str, image: int) -> Row:
    owner = find_model(connection, model)["id"]
    row: Row | None = connection.execute("SELECT * FROM images WHERE id = ? AND model = ?", (image, owner)).fetchone()
    if row is None:
        raise NotFound(f'"{model}" has no image {image}. See GET /v1/images.', code="no_such_image")
    return row


def _find_unchanged(connection: Connection, model: str, image: int, if_match: str | None) -> Row:
    row = _find(connection, model, image)
    check_etag(if_match, describe_image(row).etag, "The image's label or boxes have")
    return row


def _changed(row: Row, change: ImageChange) -> Annotation:
    kind = row["kind"]
    given = [change.label is not None, change.background, change.boxes is not None]
    if sum(given) != 1 or (row["boxes"] is None) != (change.boxes is None):
        raise BadInput("Give `boxes` for a scene, and either `label` or `background` for any other image.")
    if kind in ("scene", "calibration", "check") or (kind.startswith("bad") and change.label):
        return Annotation(kind, change.label, boxes=change.boxes)
    return Annotation("background" if change.background else "example", change.label)
