"""How the taught pictures look, which drift is measured against."""

from collections import defaultdict
from typing import cast

from robosight.camera.appearance import appearance, typical
from robosight.camera.picture import Picture
from robosight.models.dataset import Dataset, Example, Scene
from robosight.models.training.context import TrainingContext
from robosight.models.training.parallel import mapped
from robosight.schemas.live.drift import Appearance, TaughtAppearance

_MOST_PICTURES = 500


def taught_appearance(dataset: Dataset, context: TrainingContext) -> TaughtAppearance | None:
    """Measure some pictures of each label, and some scenes. None for vectors."""
    by_label: dict[str | None, list[Example | Scene]] = defaultdict(list, {None: [*dataset.scenes]})
    for example in dataset.examples:
        if example.label is not None:
            by_label[example.label].append(example)
    each = max(2, _MOST_PICTURES // len(by_label))
    chosen = [(label, one) for label, own in by_label.items() for one in sorted(own, key=lambda e: e.digest)[:each]]
    if dataset.examples and not isinstance(dataset.examples[0].load(), Picture):
        return None
    measured: dict[str | None, list[Appearance]] = defaultdict(list)
    figures = list(mapped(lambda pair: _measured(pair[1], context), chosen, "appearance", context))
    for (label, _), one in zip(chosen, figures, strict=True):
        measured[label].append(one)
    labels = {label: (typical(own, 0), typical(own, 1)) for label, own in measured.items() if label is not None}
    return TaughtAppearance(**dict(typical(figures)), labels=labels)


def _measured(image: Example | Scene, context: TrainingContext) -> Appearance:
    box = image.box if isinstance(image, Example) else None
    if (stored := context.cache.get(image.digest, recipe := f"appearance 1 {box}")) is None:
        stored = appearance(cast("Picture", image.load()), box)[0].model_dump_json().encode()
        context.cache.put(image.digest, recipe, stored)
    return Appearance.model_validate_json(stored)
