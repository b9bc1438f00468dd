"""Learning one label's standard from its good parts, and from any bad ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from robosight.camera.picture import Picture, Pixels, Size
from robosight.models.inspection import cut
from robosight.models.inspection.framing import CELL, Framing, View
from robosight.models.inspection.framing_fit import fit_framings
from robosight.models.inspection.gauge import FEWEST_SIZES, Gauge
from robosight.models.inspection.memory import Memory, farthest_first
from robosight.models.inspection.patches import PATCH_SPEC, PatchProjection, patch_blocks
from robosight.models.inspection.specks import Specks, contrasts, zoom_for
from robosight.models.inspection.standard import Standard, worst_mean
from robosight.models.maths.arrays import Features, Floats, Indices
from robosight.models.maths.sampling import spaced
from robosight.models.training.context import TrainingContext
from robosight.models.training.parallel import mapped
from robosight.schemas.base import Rectangle

_SLOTS = 32
_SEARCHED_SLOTS = 6
_SURVEYED = 40
_PROJECTED = 16
_MOST_VIEWS = 600
_NUDGES = ((5, 5), (-5, -5))
"""In pixels of a view. With few pictures, these show how an edge looks when it falls elsewhere in its patch."""
_REPEAT = 0.08
_DEFECT_PATCHES = 4
_GROSS = 10


@dataclass(frozen=True)
class Part:
    """One taught part."""

    id: int
    name: str
    digest: str
    load: Callable[[], Picture]
    box: Rectangle | None
    scene: bool = False
    defect: Rectangle | None = None


class Fitted(NamedTuple):
    """A standard, and what it made of its own parts. Scores are in deviations."""

    standard: Standard
    views: int
    good: Floats
    """Each with its near-duplicates held out."""
    bad: Floats


class _Seen(NamedTuple):
    patches: Features
    """(variants, places, d). The first is the view itself."""
    on_part: NDArray[np.bool_]
    marked: NDArray[np.bool_]
    size: Floats | None
    contrasts: Features | None


class _Remembered(NamedTuple):
    """The memory of one framing, and the (parts, 2) log distances from it. The good parts' are held out."""

    framing: Framing
    projection: PatchProjection
    memory: Memory
    gauge: Gauge | None
    specks: Specks | None
    groups: Indices
    good: Floats
    bad: Floats


def fit_standard(good: Sequence[Part], bad: Sequence[Part], context: TrainingContext) -> Fitted:
    """Take at least three good parts."""
    whole, *others = fit_framings([(part.load, part.box) for part in _some(good, _SURVEYED)])
    first = _remembered(whole, good, bad, context)
    # Lined up, different parts may pass for repeats, so the whole view alone tells those.
    fits = [first, *(_remembered(framing, good, bad, context, first.groups) for framing in others)]
    views = int(first.groups.max()) + 1
    good_logs = cut.as_if_new(np.hstack([fit.good for fit in fits]), views)
    bad_logs = np.hstack([fit.bad for fit in fits])
    counted = cut.representative(good_logs)
    level, spread = cut.level_and_spread(good_logs[counted])
    good_scores, bad_scores = (((some - level) / spread).max(axis=1) for some in (good_logs, bad_logs))
    cuts = np.array([cut.RATES, cut.cuts(good_scores[counted], bad_scores, views)])
    unboxed = 2 * sum(part.box is None for part in good) > len(good)

    def standard_of(loose: Standard | None, number: int) -> Standard:
        framing, projection, memory, gauge, specks = fits[number][:5]
        scale, whole_frames = np.array([level, spread])[:, 2 * number :][:, :2], unboxed and framing.following is None
        return Standard(
            framing, projection, memory, PATCH_SPEC.worst, whole_frames, scale.copy(), cuts, gauge, specks, loose
        )

    loose = reduce(standard_of, range(len(fits) - 1, 0, -1), None)
    return Fitted(standard_of(loose, 0), views, good_scores, bad_scores)


def _some(parts: Sequence[Part], most: int) -> list[Part]:
    return [parts[row] for row in spaced(np.arange(len(parts)), most)]


def _remembered(
    framing: Framing, good: Sequence[Part], bad: Sequence[Part], context: TrainingContext, groups: Indices | None = None
) -> _Remembered:
    def blocks(pixels: Pixels) -> list[Features]:
        return patch_blocks(PATCH_SPEC, context.networks, pixels)

    def first_look(part: Part) -> tuple[list[View], list[Features]]:
        views = framing.views(part.load(), part.box)[: max(_MOST_VIEWS // len(good), 1)]
        return views, blocks(views[0].pixels)

    def look(part: Part) -> list[_Seen]:
        views, first = early.get(part) or first_look(part)
        nudges = _NUDGES[: max(_SLOTS // (len(good) * len(views)) - 1, 0)] if part in good else ()
        seen = []
        for view, marked in zip(views, _marked(views, part.defect), strict=True):
            variants = [first if view is views[0] else blocks(view.pixels)]
            variants += [blocks(_nudged(view.pixels, *by)) for by in nudges]
            fine = contrasts(part.load(), view, zoom) if zoom else None
            seen.append(_Seen(np.array([*map(projection, variants)]), view.on_part, marked, view.size, fine))
        return seen

    some = _some(good, _PROJECTED)
    early = dict(zip(some, mapped(first_look, some, "good parts", context), strict=True))
    projection = PatchProjection.fit([first for _, first in early.values()])
    zoom = min(zoom_for(views[0]) for views, _ in early.values())
    seen = list(mapped(look, [*good, *bad], "inspection", context))
    if groups is None:
        groups = _groups(np.array([views[0].patches[0].ravel() for views in seen[: len(good)]]))
    memory, good_logs, bad_logs = _held_out(framing.grid, groups, seen[: len(good)], seen[len(good) :])
    gauge, specks = _gauge_and_specks(zoom, groups, seen[: len(good)])
    bad_logs[[any(_gross(one, gauge, specks) for one in views) for views in seen[len(good) :]]] += _GROSS
    return _Remembered(framing, projection, memory, gauge, specks, groups, good_logs, bad_logs)


def _gauge_and_specks(zoom: int, groups: Indices, good: list[list[_Seen]]) -> tuple[Gauge | None, Specks | None]:
    every = [one for views in good for one in views]
    sizes = [one.size for one in every if one.size is not None]
    fine, on_part = np.array([one.contrasts for one in every]), np.array([one.on_part for one in every])
    specks = Specks.fit(zoom, fine, on_part, groups.repeat([*map(len, good)])) if zoom else None
    return Gauge.fit(np.array(sizes)) if len(sizes) >= FEWEST_SIZES else None, specks


def _gross(bad: _Seen, gauge: Gauge | None, specks: Specks | None) -> bool:
    """Say whether a view fails for its size or a speck. The cut then need not come down for it."""
    if gauge and bad.size is not None and gauge.fault(bad.size, 1):
        return True
    return bool(specks and bad.contrasts is not None and specks.excesses(bad.contrasts, bad.on_part).max() > 0)


def _held_out(
    grid: Size, groups: Indices, good: list[list[_Seen]], bad: list[list[_Seen]]
) -> tuple[Memory, Floats, Floats]:
    """Take each picture's views. As in a request, a picture scores as its worst view does."""
    patches = np.concatenate([one.patches for views in good for one in views])
    kept = farthest_first(patches, _SLOTS)
    owners = groups.repeat([sum(len(one.patches) for one in views) for views in good])[kept]
    centres = patches[kept, np.arange(len(kept))[:, None]].astype(np.float16)
    memory = Memory(grid, _SEARCHED_SLOTS, centres, centres[0, :0])
    if bad:
        memory = replace(memory, bad=np.concatenate([_defect_patches(memory, one) for one in bad]).astype(np.float16))

    def logs(views: list[_Seen], hidden: NDArray[np.bool_] | None = None) -> Floats:
        distances = np.array([memory.distances(one.patches[0], hidden) * one.on_part.ravel() for one in views])
        return np.asarray(np.log(worst_mean(distances, PATCH_SPEC.worst).max(axis=0)))

    good_logs = np.array([logs(views, owners == own) for views, own in zip(good, groups, strict=True)])
    return memory, good_logs, np.array([*map(logs, bad)]).reshape(-1, 2)


def _groups(rows: Features) -> Indices:
    """Number the pictures so that repeats of one share a number. Held out alone, a repeat would look too easy."""
    products = rows @ rows.T
    squares = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
    repeats = squares < _REPEAT * np.median(squares[np.triu_indices(len(rows), 1)])
    count, groups = scipy.sparse.csgraph.connected_components(repeats)
    return np.asarray(groups if count >= 3 else np.arange(len(rows)), np.intp)


def _defect_patches(memory: Memory, bad: Sequence[_Seen]) -> Features:
    """Give the patches of a bad part that are least like good ones, from its marked region."""
    patches = np.concatenate([one.patches[0, one.marked] for one in bad])
    distances = np.concatenate([memory.distances(one.patches[0])[1, one.marked] for one in bad])
    return np.asarray(patches[np.argsort(-distances)[:_DEFECT_PATCHES]])


def _marked(views: Sequence[View], box: Rectangle | None) -> NDArray[np.bool_]:
    """(views, places): the patches that touch a box in the picture. With no box, those on the part."""
    if box is None:
        return np.array([view.on_part.ravel() for view in views])
    touching = np.array([_touching(view, box) for view in views])
    return touching if touching.any() else _marked(views, None)


def _touching(view: View, box: Rectangle) -> NDArray[np.bool_]:
    cells = np.argwhere(np.ones_like(view.on_part))[:, ::-1]
    centres = ((cells + 0.5) * CELL - 0.5) @ view.to_source[:, :2].T + view.to_source[:, 2]
    reach = np.divide(box[2:], 2) + CELL / 2 * np.linalg.norm(view.to_source[:, :2], axis=1)
    return np.asarray((np.abs(centres - box[:2] - np.divide(box[2:], 2)) <= reach).all(axis=1))


def _nudged(pixels: Pixels, right: int, down: int) -> Pixels:
    padded = np.pad(pixels, ((CELL, CELL), (CELL, CELL), (0, 0)), mode="reflect")
    return padded[CELL - down :, CELL - right :][: pixels.shape[0], : pixels.shape[1]]
