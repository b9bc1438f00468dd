"""Deciding whether cropping to the object suits the examples of a fixed camera, and how to crop."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from robosight.camera.picture import Pixels
from robosight.models.dataset import Example
from robosight.models.features.background.cropping import Background, Backgrounds, framed, look_of
from robosight.models.features.background.regions import cells_of, grown, major, mask_of, on_plain_ground, union
from robosight.models.features.background.scenes import Scenes
from robosight.models.features.background.subtraction import SAME_LAYOUT, Subtractor, layout, layout_distance
from robosight.models.methods.rbfn import MOST_CENTRES
from robosight.models.training.background.estimation import (
    estimate,
    is_steady,
    islands,
    longest,
    median,
    within_plain_rim,
)
from robosight.models.training.background.twins import Sighting, contexts
from robosight.models.training.background.views import (
    LEAST_FRAME,
    SAMPLE,
    Frame,
    fixed_views,
    frame_of,
    sampled_frames,
    shows,
)
from robosight.models.training.context import TrainingContext
from robosight.schemas.base import Rectangle

_NEARLY_ALL = 0.9
_LEAST_PICTURES = 3
_ENOUGH_PICTURES = 5
_LEAST_PROMINENCE = 0.1
"""An object's mass, as a share of the faint differences around it. Less is the grain of a texture."""
_CLOSE_UP = 0.65
"""Objects as long as this share of the frame's shorter side need no help."""
_PLAIN_MASS = 36
"""Objects of this mass differ from the background too clearly for it to be one of them."""


def fit_backgrounds(examples: Sequence[Example], context: TrainingContext) -> Backgrounds:
    """Find the fixed backgrounds before which examples with no box show a small object. Their order changes nothing."""
    # A picture with no centre of its own is not learned by heart, background and all.
    every = sampled_frames([example for example in examples if not example.box], context, MOST_CENTRES)
    frames = every[:SAMPLE]
    totals = Counter(frame.example.label for frame in frames)
    places, placed, fixed, judged = [], set[Frame](), set[str](), []
    for view in fixed_views(frames):
        # A few pictures may agree by chance, or in a pause of a video. Not so if the label has a fixed camera already.
        enough = {label: 2 if label in fixed else min(_ENOUGH_PICTURES, total / 2) for label, total in totals.items()}
        if len(view) < min(_LEAST_PICTURES, len(frames)) and not fixed:
            continue
        if fitted := _background(view, enough, totals):
            places.append(fitted[0])
            placed.update(view)
            fixed |= fitted[1]
        # Many pictures of a label before one background have shown whether its object is small.
        counts = Counter(frame.example.label for frame in view)
        if fitted or any(count >= max(_ENOUGH_PICTURES, totals[label] / 3) for label, count in counts.items()):
            judged.append(view)
    always_small = bool(places) and len(placed) >= _NEARLY_ALL * len(frames)
    few = {label for label, count in Counter(e.label for e in examples).items() if label and count < _ENOUGH_PICTURES}
    alone = _alone(every, judged)
    lone = {f: place for f in alone if f.example.label in few and f in frames and (place := _on_plain_ground(f))}
    found = Backgrounds([*places, *lone.values()], always_small, len(lone))
    scenes = [
        frame
        for frame in alone
        if frame not in lone and (not _is_bare(frame.pixels) if frame.example.label in few else _is_whole(frame, found))
    ]
    return _with_scenes(found, scenes, [frame for frame in every if frame.example.label and frame not in placed])


def _with_scenes(found: Backgrounds, scenes: Sequence[Frame], others: Sequence[Frame]) -> Backgrounds:
    """Add the scenes, and with them any other frame that would be cropped to how it differs from one."""
    tried, known = replace(found, scenes=Scenes.of([frame.pixels for frame in scenes])), set(scenes)
    alike = (frame for frame in others if frame not in known and tried.scenes.like(frame.pixels))
    more = [frame for frame in alike if not _is_whole(frame, tried) and _is_whole(frame, found)]
    return replace(found, scenes=Scenes.of([frame.pixels for frame in (*scenes, *more)])) if more else tried


def _is_whole(frame: Frame, backgrounds: Backgrounds) -> bool:
    return backgrounds.crop_of(frame.pixels, frame.size)[2:] == frame.size


def _alone(frames: Sequence[Frame], views: Sequence[Sequence[Frame]]) -> list[Frame]:
    """Give the labelled frames that show none of some views, which were sought among the first of them only."""
    seen = {frame for view in views for frame in view}
    alone = [f for f in frames if f.example.label and max(f.size) >= LEAST_FRAME and f not in seen]
    later = {frame: layout(frame.pixels) for frame in frames[SAMPLE:]}
    for first in (view[0].pixels for view in views if later):
        subtractor, steps = Subtractor(first), layout(first)
        alike = (f for f in alone if f in later and layout_distance(later[f][None], steps) < SAME_LAYOUT)
        seen.update(f for f in alike if f.pixels.shape == first.shape and shows(subtractor, f))
    return [frame for frame in alone if frame not in seen]


def _on_plain_ground(frame: Frame) -> Background | None:
    """Give the background of a single picture that shows a small object on a plain ground."""
    alone = {frame.example.label: 1}
    fitted = _background([frame], alone, alone) if on_plain_ground(frame.pixels) else None
    return fitted[0] if fitted and fitted[1] else None


def _is_bare(pixels: Pixels) -> bool:
    """Say whether a picture is a close-up on a plain ground, whose next view would pass for a change in it."""
    return _shows_a_close_up(pixels) or len(major(on_plain_ground(pixels))) == len(islands(pixels)) == 1


def object_box(example: Example, backgrounds: Backgrounds, context: TrainingContext) -> Rectangle | None:
    """Give an example's own box, or else what `backgrounds.crop` would, without decoding. None is the whole frame."""
    if example.box or not (backgrounds.places or backgrounds.scenes) or not (frame := frame_of(example, context)):
        return example.box
    crop = backgrounds.crop_of(frame.pixels, frame.size, occupied=example.label is not None)
    return None if crop[2:] == frame.size else crop


def background_advice(backgrounds: Backgrounds) -> list[str]:
    """Give the lines that the report has on what was found."""
    lines = []
    if any(len(place.looks) for place in backgrounds.fixed):
        lines.append(
            "The examples come from a fixed camera, so each picture is cropped to what differs from its background. "
            "To look at a region of your own instead, set crop."
        )
    if not all(len(place.looks) for place in backgrounds.fixed):
        lines.append(
            "Nothing moves between the pictures of a fixed camera, so the object cannot be told from its surroundings, "
            "and only this very scene will be named: teach it in other positions, or the empty place as background."
        )
    return lines


def _background(
    view: Sequence[Frame], enough: Mapping[str | None, float], totals: Mapping[str | None, int]
) -> tuple[Background, set[str]] | None:
    """Give the background of one view, and the labels that are small before it. None if all fill the frame anyway."""
    counts = Counter(frame.example.label for frame in view)
    relit = _in_one_light(view)
    place = estimate([[rgb for rgb, f in zip(relit, view, strict=True) if f.example.label == k] for k in counts])
    steady = is_steady(place.pixels, [frame.pixels for frame in view], list(place.hidden))
    sightings = [one for frame in view if frame.example.label is not None and (one := _sighting(place, frame))]
    # A large thing on a plain ground is a tray if it stays put and is there in most pictures, and else an object.
    if _shows_a_close_up(place.pixels) and not (steady and 2 * sum(not one.small for one in sightings) < len(view)):
        return None
    found = Counter(one.label for one in sightings)
    blank = {label: count - found[label] for label, count in counts.items() if label is not None}

    def typical(label: str, count: int) -> bool:
        return 2 * count > counts[label] and count >= enough[label]

    small = [one for one in sightings if one.small]
    shown = {label for label, count in Counter(one.label for one in small).items() if typical(label, count)}
    if not shown:
        # An object that never moves cannot be found. But any change to the picture can, and is then not the object.
        still = len(counts) == 1 and any(typical(k, n) and 3 * n >= totals[k] for k, n in blank.items())
        return (place, shown) if still and steady else None
    masses = [one.mass for one in sightings]
    gone = Counter(one.label for one in sightings if one.mass and place.has_vanished(one.box, one.change))
    if any(count and 2 * (count + gone[label]) > counts[label] for label, count in blank.items()):
        # A label such as "empty" gets a crop too. As the only whole frame it would attract every other whole frame.
        place = replace(place, resting=small[0].box[None])
    elif min(masses) > 0 and np.median(masses) > _PLAIN_MASS:
        # Every object stands out from the background, so that a picture which does not is of the empty place.
        place = replace(place, resting=place.resting[:0])
    looks = np.array([one.look for one in sightings])
    least_sides, spans = contexts(sightings)
    return replace(place, looks=looks, least_sides=least_sides, spans=spans), shown


def _shows_a_close_up(pixels: Pixels) -> bool:
    return any(
        0 < len(things) <= 2 and longest(union(things)) >= _CLOSE_UP * min(pixels.shape[:2])
        for things in (major(within_plain_rim(pixels)), islands(pixels))
    )


def _in_one_light(view: Sequence[Frame]) -> list[Pixels]:
    """Align and relight the thumbnails, to the median of a few, which has less of any one object than the first."""
    first = _reference(view[0].pixels)
    subtractor = _reference(median([first.compare(frame.pixels).relit for frame in view[:9]]))
    return [subtractor.compare(frame.pixels).relit for frame in view]


def _reference(pixels: Pixels) -> Subtractor:
    """Leave out a lone thing on a plain ground: it may be the object, and aligning that would hide its movement."""
    things = islands(pixels)
    return Subtractor(pixels, mask_of(things if len(things) <= 2 else [], pixels))


def _sighting(place: Background, frame: Frame) -> Sighting | None:
    change = place.subtractor.compare(frame.pixels)
    found = place.changed(change)
    if not found and not len(place.resting):
        return None
    box, mass = (place.widened(union(major(found))), found[0].mass) if found else (place.resting[0], 0)
    faint = np.clip(change.strength - 0.5, 0, 1)
    faint[cells_of(grown(box, 2))] = 0
    distinct = not found or mass > _LEAST_PROMINENCE * faint.sum()
    close_up = longest(box) >= _CLOSE_UP * min(frame.pixels.shape[:2]) or framed(box, frame.size)[2:] == frame.size
    small = bool(distinct) and not close_up
    return Sighting(str(frame.example.label), change, box, look_of(change.relit, box), mass, small)
