"""How accurate a calibration is, and how often a mistake is caught, in a simulated cell whose truth is known."""

import argparse
from collections import Counter
from functools import partial

import numpy as np

from robosight.camera.decode import EncodedPicture, encode
from robosight.errors import BadInput
from robosight.models.detection.homography import fit_table
from robosight.models.geometry.board import find_board
from robosight.models.geometry.hand_eye.from_poses import fit_poses
from robosight.models.geometry.lens import rays
from robosight.schemas.live.calibration import TablePoints
from robosight.schemas.live.calibration_sessions import Board, SessionSettings
from tests.models.geometry.cell import DOWN, LENS, Cell, carried, motion, picture, pixels_of, shown

FIRST_SEED = 1000
"""The tests' seeds are lower."""


def solve(cell, taken, lens=LENS):
    return fit_poses(taken, SessionSettings(kind="hand_eye", mounting=cell.mounting), LENS.size, lens)


def accuracy(trials, poses):
    """Render each view as a JPEG, and find the board in it."""
    print("| Camera | Lens | Refused | Median, mm | Worst, mm | Worst, degrees | Reported, mm |")
    for mounting in ("fixed", "wrist"):
        rows = {"stored": [], "from the views": []}
        for seed in range(FIRST_SEED, FIRST_SEED + trials):
            cell, taken = Cell(mounting, seed), {}
            for number in range(1, poses + 1):
                arm = cell.arm_for(shown(cell.random, tilt=30))
                file = encode(picture(cell.seen_at(arm), blur=0.8, noise=4, seed=number))
                taken[number] = (cell.reported(arm), find_board(Board(), EncodedPicture(file)))
            for found, lens in zip(rows.values(), (LENS, None), strict=True):
                try:
                    fit = solve(cell, taken, lens)
                except BadInput:
                    continue
                turn = np.arccos(min((np.trace(cell.camera[:3, :3].T @ fit.pose[:3, :3]) - 1) / 2, 1))
                reported = np.sqrt(np.mean([row.error_mm**2 for row in fit.errors if row.used]))
                found.append((cell.error_mm(fit.pose, partial(rays, fit.lens)), np.degrees(turn), reported))
        for name, found in rows.items():
            mm, degrees, reported = np.transpose(found)
            figures = f"{np.median(mm):.1f} | {mm.max():.1f} | {degrees.max():.2f} | {np.median(reported):.1f}"
            print(f"| {mounting} | {name} | {trials - len(found)} of {trials} | {figures} |")


def mistakes(trials, poses):
    """Project the corners, with 0.1 pixels of noise."""

    def one_pose_off(cell, metres):
        taken = cell.taken(poses, tilt=30)
        return taken | {4: (taken[4][0] @ motion(shift=(metres, 0, 0)), taken[4][1])}

    def board_slips(cell, metres):
        taken, cell.board = cell.taken(poses // 2, tilt=30), cell.board @ motion(shift=(metres, 0, 0))
        return taken | {len(taken) + n: pair for n, pair in cell.taken(poses - len(taken), tilt=30).items()}

    cases = {
        "no mistake": lambda cell: cell.taken(poses, tilt=30),
        "printed at 98%": lambda cell: cell.taken(poses, tilt=30, printed=0.98),
        **{f"pose 4 is {mm} mm off": partial(one_pose_off, metres=mm / 1000) for mm in (5, 10)},
        **{f"the board slips {mm} mm": partial(board_slips, metres=mm / 1000) for mm in (5, 10)},
    }
    for name, make in cases.items():
        outcomes = Counter()
        for seed in range(FIRST_SEED, FIRST_SEED + trials):
            cell = Cell(("fixed", "wrist")[seed % 2], seed)
            try:
                outcomes[f"left out {[row.number for row in solve(cell, make(cell)).errors if not row.used]}"] += 1
            except BadInput as refusal:
                outcomes[refusal.code] += 1
        print(f"{name}: {dict(outcomes)}")


def typed_marks(trials):
    """Put four marks at the corners of 400 x 300 mm, and the rest anywhere between. Mistype a corner by 20 mm."""
    random = np.random.default_rng(FIRST_SEED)
    for count in (6, 9):
        counts = Counter()
        for _ in range(trials):
            marks = np.vstack([[(0, 0), (400, 0), (400, 300), (0, 300)], random.uniform(0, (400, 300), (count - 4, 2))])
            k1, corner = random.choice([0, -0.1, -0.25]), random.integers(4)
            pose = motion((*random.uniform(-12, 12, 2), 0), (0, 0, 560)) @ DOWN @ motion(shift=(-200, -150, 0))
            lens = LENS.model_copy(update={"distortion": (k1, k1 * k1, 0, 0)})
            pixels = pixels_of(carried(pose, np.pad(marks, [(0, 0), (0, 1)])), lens) + random.normal(0, 1, marks.shape)
            counts["honest and refused"] += blamed(pixels, marks) is not None
            marks[corner, random.integers(2)] += random.choice([-20, 20])
            pairs = blamed(pixels, marks)
            counts.update(caught=int(pairs is not None), named=int(corner + 1 in (pairs or ())))
        print(f"{count} marks, of {trials}: {dict(counts)}")


def blamed(pixels, marks):
    points = [{"pixel": pixel, "table": mark} for pixel, mark in zip(pixels.tolist(), marks.tolist(), strict=True)]
    try:
        fit_table("top", TablePoints(points=points), LENS.size)
    except BadInput as refusal:
        return refusal.more.get("pairs", [])
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--poses", type=int, default=20)
    options = parser.parse_args()
    accuracy(options.trials, options.poses)
    mistakes(options.trials, options.poses)
    typed_marks(10 * options.trials)


if __name__ == "__main__":
    main()
