"""Drawn assemblies: a plate with five fitted pieces, and the ways in which one goes wrong."""

import cv2
import numpy as np

SIDE = 320
PLACES = [(-70, -35), (0, -35), (70, -35), (-70, 35), (70, 35)]
SPARE = (0, 35)
PIECES = ["screw", "cap", "screw", "nut", "chip"]
FAULTS = ["missing", "added", "swapped", "moved", "scratched"]


def assembly(seed, fault=None, *, turn=4, shift=8, light=0.1, bend=0, cluttered=False, backdrop=(52, 56, 60)):
    """Give RGB pixels, and the points where the fault is.

    `turn` is in degrees either way, and `shift` and `bend` are in pixels.
    """
    random = np.random.default_rng(seed)
    pieces, wrong = _fitted(random, fault)
    plate = np.zeros((2 * SIDE, 2 * SIDE, 3), np.uint8)
    mask = cv2.rectangle(np.zeros(plate.shape[:2], np.uint8), _at(-105, -70), _at(105, 70), 255, -1)
    plate[:] = np.clip(np.add((150, 155, 160), random.normal(0, 3, (2 * SIDE, 1, 1))), 0, 255)
    for place in PLACES:
        cv2.circle(plate, _at(*place), 9, (60, 60, 62), -1, cv2.LINE_AA)
    for kind, place in pieces:
        _draw(plate, kind, np.add(place, random.normal(0, 0.7, 2)), random)
    if fault == "scratched":
        wrong = [(random.uniform(-60, 60), 0)]
        cv2.line(plate, _at(wrong[0][0] - 15, -6), _at(wrong[0][0] + 15, 6), (95, 95, 98), 2, cv2.LINE_AA)
    if bend:
        y, x = np.indices(mask.shape, np.float32)
        y += 2 * random.uniform(-bend, bend) * (((x - SIDE) / 210) ** 2 - 0.4)
        plate, mask = (cv2.remap(a, x, y, cv2.INTER_LINEAR) for a in (plate, mask))
    move = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), random.uniform(-turn, turn), 1)
    move[:, 2] += random.uniform(-shift, shift, 2)
    plate, mask = (cv2.warpAffine(cv2.resize(a, None, fx=0.5, fy=0.5), move, (SIDE, SIDE)) for a in (plate, mask))
    share = mask[..., None] / 255
    pixels = share * plate + (1 - share) * (_clutter() if cluttered else np.array(backdrop))
    pixels = pixels * random.uniform(1 - light, 1 + light) + random.normal(0, 2, pixels.shape)
    return np.clip(pixels, 0, 255).astype(np.uint8), [move @ (x + SIDE / 2, y + SIDE / 2, 1) for x, y in wrong]


def row(seed, fault=None, plates=1, **how):
    """Give the pixels of plates side by side, of which the one numbered `seed % plates` has the fault."""
    faults = [fault if side == seed % plates else None for side in range(plates)]
    return np.hstack([assembly(plates * seed + side, one, **how)[0] for side, one in enumerate(faults)])


def _fitted(random, fault):
    pieces = list(zip(PIECES, PLACES, strict=True))
    one = random.integers(len(pieces))
    if fault == "missing":
        return pieces[:one] + pieces[one + 1 :], [PLACES[one]]
    if fault == "added":
        return [*pieces, (PIECES[one], SPARE)], [SPARE]
    if fault == "moved":
        pieces[one] = (PIECES[one], SPARE)
        return pieces, [PLACES[one], SPARE]
    if fault == "swapped":
        other = random.choice([n for n, kind in enumerate(PIECES) if kind != PIECES[one]])
        pieces[one], pieces[other] = (PIECES[other], PLACES[one]), (PIECES[one], PLACES[other])
        return pieces, [PLACES[one], PLACES[other]]
    return pieces, []


def _at(x, y):
    return round(2 * x + SIDE), round(2 * y + SIDE)


def _draw(plate, kind, place, random):
    def corners(count, radius, start):
        angles = start + np.arange(count) * 2 * np.pi / count
        return np.array([_at(place[0] + radius * np.cos(a), place[1] + radius * np.sin(a)) for a in angles])

    start, centre = random.uniform(0, 2 * np.pi), _at(*place)
    if kind == "screw":
        cv2.circle(plate, centre, 22, (205, 205, 210), -1, cv2.LINE_AA)
        cv2.polylines(plate, [corners(2, 8, start), corners(2, 8, start + np.pi / 2)], False, (70, 70, 75), 5)
    elif kind == "nut":
        cv2.fillPoly(plate, [corners(6, 13, start)], (190, 160, 80), cv2.LINE_AA)
        cv2.circle(plate, centre, 11, (90, 85, 75), -1, cv2.LINE_AA)
    elif kind == "cap":
        cv2.circle(plate, centre, 24, (40, 80, 170), -1, cv2.LINE_AA)
    else:
        cv2.fillPoly(plate, [corners(4, 16, np.pi / 4)], (30, 32, 30), cv2.LINE_AA)
        cv2.circle(plate, _at(place[0] - 6, place[1] - 6), 4, (200, 200, 200), -1, cv2.LINE_AA)


def _clutter():
    blocks = np.random.default_rng(0).integers(20, 200, (9, 9, 3)).astype(np.uint8)
    return cv2.resize(blocks, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)
