"""How well a knocked camera is noticed, on real pictures.

    python -m benchmarks.landmarks FIXED_CAMERA.mp4 PHOTOS/ [MORE/ ...]

A video must be of a camera that stands still: two of its frames are the calibration's and the request's. A photograph
stands for both, with other light, noise, and pieces of other photographs laid over up to 40% of it. A knock turns the
second picture about a random axis, as a camera with a focal length of its width would see it.
"""

import sys
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from robosight.camera.picture import ArrayPicture
from robosight.models.geometry.landmarks import landmarks_of, shift_of, suffice

TRIALS = 40
KNOCKS = (0.25, 0.5, 1, 3, 10)
"""Degrees."""
MARGIN = 0.1
"""Cut from each side, so that a turned camera has something to see there."""


def seen(pixels, random, degrees=0.0):
    """Give the middle of a picture as a JPEG gives it, after a turn."""
    height, width = pixels.shape[:2]
    focal, axis = width * (1 - 2 * MARGIN), random.normal(size=3)
    lens = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
    turn = cv2.Rodrigues(axis / np.linalg.norm(axis) * np.radians(degrees))[0]
    turned = cv2.warpPerspective(pixels, lens @ turn @ np.linalg.inv(lens), (width, height))
    top, left = round(height * MARGIN), round(width * MARGIN)
    return ArrayPicture(cv2.imdecode(cv2.imencode(".jpg", turned[top:-top, left:-left])[1], cv2.IMREAD_GRAYSCALE))


def relit(pixels, random):
    """Give it under a light of 0.5 to 1.3 times the strength, with a shadow's edge across it, and with noise."""
    rows, columns = np.indices(pixels.shape, np.float32)
    angle, (y, x) = random.uniform(0, 2 * np.pi), random.uniform(0.2, 0.8, 2) * pixels.shape
    shadow = 1 - 0.4 * np.clip(((columns - x) * np.cos(angle) + (rows - y) * np.sin(angle)) / 10, 0, 1)
    noise = 2 * random.standard_normal(pixels.shape, np.float32)
    return (pixels * shadow * random.uniform(0.5, 1.3) + noise).clip(0, 255).astype(np.uint8)


def cluttered(pixels, others, random):
    height, width = pixels.shape
    pixels = pixels.copy()
    for _ in range(4):
        top, left = random.integers(height * 3 // 4), random.integers(width * 3 // 4)
        piece = cv2.resize(others[random.integers(len(others))], (width // 4, height // 4))
        pixels[top : top + height // 4, left : left + width // 4] = piece
    return pixels


def with_tray(pixels, tray, share, shift):
    """Give it with another photograph over this share of what is seen, so many pixels right of the middle."""
    height, width = (round(side * (1 - 2 * MARGIN) * share**0.5) for side in pixels.shape)
    top, left = (pixels.shape[0] - height) // 2, (pixels.shape[1] - width) // 2 + shift
    pixels = pixels.copy()
    pixels[top : top + height, left : left + width] = cv2.resize(tray, (width, height), interpolation=cv2.INTER_AREA)
    return pixels


def read(path):
    if path.is_dir():
        files = [file for file in sorted(path.rglob("*")) if file.suffix in (".jpg", ".png")]
        return [cv2.imread(str(file), cv2.IMREAD_GRAYSCALE) for file in files[:: -(-len(files) // TRIALS)]]
    video, frames = cv2.VideoCapture(str(path)), []
    while (frame := video.read()[1]) is not None:
        frames.append(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))
    return frames


def trials(path):
    """Give the share of alarms, and the median milliseconds, for each kind of trial."""
    pictures, random, results = read(path), np.random.default_rng(0), defaultdict(list)

    def judge(kind, landmarks, picture):
        began = time.process_time()
        results[kind].append((shift_of(landmarks, picture) is not None, 1000 * (time.process_time() - began)))

    for _ in range(TRIALS):
        first, other = (pictures[number] for number in random.integers(len(pictures), size=2))
        later = relit(cluttered(first, pictures, random), random) if path.is_dir() else other
        landmarks = landmarks_of(seen(first, random))
        results["too plain"].append((not suffice(landmarks), 0))
        judge("still", landmarks, seen(later, random))
        for degrees in KNOCKS:
            judge(f"{degrees}°", landmarks, seen(later, random, degrees))
        for share in (0.3, 0.6):
            before, after = with_tray(first, other, share, 0), with_tray(later, other, share, random.integers(4, 20))
            judge(f"tray {share:.0%}", landmarks_of(seen(before, random)), seen(after, random))
    return {kind: (np.mean(rows, axis=0)[0], np.median(rows, axis=0)[1]) for kind, rows in results.items()}


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for source in map(Path, sys.argv[1:]):
        figures = (f"{kind} {share:.1%} ({ms:.0f} ms)" for kind, (share, ms) in trials(source).items())
        print(f"{source.name}:", ", ".join(figures))
