"""The ChArUco board: its pattern, and its corners in a picture.

The board's frame has its origin at mark 1, the print's lower left corner. x runs to mark 2, y to mark 4, and z out of
the paper.
"""

from typing import NamedTuple, cast

import cv2
import numpy as np
import scipy

from robosight.camera.picture import Picture, Pixels, fitted
from robosight.errors import BadInput
from robosight.models.geometry.poses import Points
from robosight.schemas.live.calibration_sessions import Board

_SEARCH_SIDES = (1280, 2560)
"""A picture is searched at these sizes. A small one is enlarged, which makes markers of 15 pixels legible."""
_FEWEST_CORNERS, _FEWEST_MARKERS = 8, 4
_WINDOW = np.mgrid[-6:7, -6:7].reshape(2, -1).T[:84] / 6 * 0.24
"""Half of the offsets, in squares, within which a corner looks the same turned by 180 degrees: the markers' black
borders belong to it, and their bits do not."""
_WORST_ASYMMETRY = 0.2


class Sighting(NamedTuple):
    """The inner corners that one picture shows."""

    points: Points
    """(n, 3) metres in the board's frame."""
    pixels: Points
    """(n, 2), with (0, 0) at the picture's corner."""


def pattern(board: Board, pixels_per_square: int) -> Pixels:
    """Draw the squares and their markers, with no margin."""
    size = (board.columns * pixels_per_square, board.rows * pixels_per_square)
    return cast("Pixels", _layout(board).generateImage(size))


def marks(board: Board) -> Points:
    """Give the four outer corners, (4, 3), in the order of their numbers."""
    corners = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]) * (board.columns, board.rows, 0)
    return np.asarray(corners * board.square_mm / 1000)


def outline(board: Board, seen: Sighting) -> Points:
    """Give the pixels of the four outer corners, without regard to distortion."""
    return _through(cv2.findHomography(seen.points[:, :2], seen.pixels)[0], marks(board)[:, :2])


def find_board(board: Board, picture: Picture) -> Sighting:
    """Find the corners to a fraction of a pixel, or say why there are too few."""
    grey, legible = picture.grey(), False
    for side in _SEARCH_SIDES:
        squares, pixels = _detected(board, _resized(picture, side), picture.size[0])
        if _enough(squares):
            squares, pixels, legible = *_refined(grey, *_completed(board, squares, pixels)), True
        if _enough(squares):
            return Sighting(np.column_stack([squares * board.square_mm / 1000, np.zeros(len(squares))]), pixels)
        if max(picture.size) * 2 <= side:
            break
    raise BadInput(_why_not(board, picture, legible), code="no_board")


def _why_not(board: Board, picture: Picture, legible: bool) -> str:
    if legible:
        return "Too few of the board's corners are clear. Uncover it, hold it still and out of glare, and focus."
    mirrored = cast("Pixels", cv2.flip(_resized(picture, _SEARCH_SIDES[0]), 1))
    if _enough(_detected(board, mirrored, picture.size[0])[0]):
        return "The board is mirrored in this picture. Turn off the mirroring in the camera, or change its `flip`."
    return (
        "No board can be seen. Show half of it or more, sharp, out of glare, and near enough that a square is "
        f"20 pixels wide. It must have {board.columns}x{board.rows} squares and {board.dictionary} markers."
    )


def _layout(board: Board) -> cv2.aruco.CharucoBoard:
    """The shorter dictionaries begin the longer, and their markers differ more, so a bit or two may be misread."""
    length = next(length for length in (50, 100, 250, 1000) if length >= board.columns * board.rows // 2)
    dictionary = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{board.dictionary.upper()}_{length}"))
    return cv2.aruco.CharucoBoard((board.columns, board.rows), 1.0, board.marker_ratio, dictionary)


def _resized(picture: Picture, side: int) -> Pixels:
    if max(picture.size) * 2 <= side:
        return cast("Pixels", cv2.resize(picture.grey(), None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC))
    return picture.grey(fitted(picture.size, side))


def _detected(board: Board, grey: Pixels, width: int) -> tuple[Points, Points]:
    """Give corners as (n, 2) squares of the board, and as rough pixels of a picture that is `width` wide."""
    options, markers = cv2.aruco.CharucoParameters(), cv2.aruco.DetectorParameters()
    options.tryRefineMarkers, options.minMarkers = True, 1
    layout = _layout(board)
    pixels, ids, markers_found, _ = cv2.aruco.CharucoDetector(layout, options, markers).detectBoard(grey)
    if ids is None or not len(ids):
        return np.empty((0, 2)), np.empty((0, 2))
    # OpenCV counts from the upper left, with y down.
    squares = np.array(layout.getChessboardCorners(), np.float64)[ids.ravel().astype(int), :2].round() * (1, -1) + (
        0,
        board.rows,
    )
    places = (np.asarray(pixels, np.float64).reshape(-1, 2) + 0.5) * width / grey.shape[1]
    # A chessboard looks the same shifted or turned, so a few misread markers could name every corner wrongly.
    if not _enough(squares) or len(markers_found) < _FEWEST_MARKERS:
        return squares[:0], places[:0]
    _, agree = cv2.findHomography(places, squares, cv2.RANSAC, 0.3)
    kept = np.zeros(len(squares), bool) if agree is None else agree.ravel() > 0
    return (squares[kept], places[kept]) if kept.mean() > 0.6 else (squares[:0], places[:0])


def _enough(squares: Points) -> bool:
    """A homography needs them off one line, with some to spare."""
    if len(squares) < _FEWEST_CORNERS:
        return False
    return bool(np.linalg.svd(squares - squares.mean(axis=0), compute_uv=False)[1] > 1.2)


def _completed(board: Board, squares: Points, pixels: Points) -> tuple[Points, Points, Points]:
    """Give every inner corner, its likely pixel, and the pixels (n, 2, 2) of a step along x and y from there."""
    every = np.mgrid[1 : board.columns, 1 : board.rows].reshape(2, -1).T.astype(np.float64)
    homography, _ = cv2.findHomography(squares, pixels)
    if homography is None:
        return every[:0], every[:0], np.empty((0, 2, 2))
    guess = _through(homography, every)
    steps = np.stack(
        [_through(homography, every + half) - _through(homography, every - half) for half in np.eye(2) / 2]
    )
    # A lens bends the board, so each takes the offset of the nearest corner that was found.
    nearest = np.linalg.norm(every[:, None] - squares, axis=2).argmin(axis=1)
    return every, guess + (pixels - _through(homography, squares))[nearest], steps.transpose(1, 0, 2)


def _refined(grey: Pixels, squares: Points, pixels: Points, steps: Points) -> tuple[Points, Points]:
    """Move each corner c to where sum (I(c + d) - I(c - d))^2 is least, and keep those that are then symmetric.

    Blur, bloom and gamma keep that symmetry. OpenCV's own refinement is drawn towards the markers of a small board.
    """
    if not len(squares):
        return squares, pixels
    offsets, start = _WINDOW @ steps, pixels
    square_px = np.linalg.norm(steps, axis=2).min(axis=1)
    spacing = max(float(np.median(square_px)) * 0.03, 0.7)
    smooth = cv2.GaussianBlur(grey if spacing > 2 else grey.astype(np.float32), (0, 0), spacing)

    def sides(centres: Points) -> Points:
        places = centres[:, None] + np.stack([offsets, -offsets]) - 0.5
        return np.asarray(
            scipy.ndimage.map_coordinates(smooth, [places[..., 1], places[..., 0]], float, order=1, mode="nearest")
        )

    def asymmetry(centres: Points) -> Points:
        return np.asarray(np.subtract(*sides(centres)))

    for _ in range(8):
        slopes = np.stack([asymmetry(pixels + h) - asymmetry(pixels - h) for h in np.eye(2) * spacing / 2], 2) / spacing
        pixels = pixels - (np.linalg.pinv(slopes) @ asymmetry(pixels)[..., None])[..., 0]
    values = sides(pixels)
    # The black squares are those whose lower left corner has an even sum, or an odd one: the same for all corners.
    contrast = (values.mean(axis=0) * np.sign(_WINDOW.prod(axis=1))).mean(axis=1) * (-1) ** squares.sum(axis=1)
    contrast *= np.sign(np.median(contrast))
    reach = np.abs(offsets).max(axis=1)
    kept = (
        (contrast > max(0.3 * np.median(contrast), 1))
        & (np.subtract(*values).std(axis=1) < _WORST_ASYMMETRY * 2 * values.std(axis=(0, 2)))
        & (np.linalg.norm(pixels - start, axis=1) < 0.2 * square_px)
        & ((pixels >= reach) & (pixels <= grey.shape[::-1] - reach)).all(axis=1)
    )
    return squares[kept], pixels[kept]


def _through(homography: cv2.typing.MatLike, points: Points) -> Points:
    return np.asarray(cv2.perspectiveTransform(np.ascontiguousarray(points)[None], homography)[0], np.float64)
