"""The board on a sheet of paper, at true size, with a ruler to check the print by."""

import io
from functools import cache
from typing import Literal

from PIL import Image, ImageDraw, ImageFont

from robosight.models.geometry.board import pattern
from robosight.schemas.live.calibration_sessions import Board, Paper

_SHEETS_MM = {"a4": (297, 210), "letter": (279.4, 215.9)}
_DOTS_A_MM = 16
"""With it, a square, a marker and each of its bits are whole dots."""
_RULER_MM = 200


@cache
def sheet(paper: Paper, file_format: Literal["pdf", "png"]) -> bytes:
    """Give the file. All ink is 6 mm or more from the paper's edges, within what printers reach."""
    board = Board()
    width, height = (round(side * _DOTS_A_MM) for side in _SHEETS_MM[paper])
    page, squares = Image.new("L", (width, height), 255), pattern(board, round(board.square_mm * _DOTS_A_MM))
    left, top = (width - squares.shape[1]) // 2, (height - squares.shape[0]) // 2
    right, bottom = left + squares.shape[1], top + squares.shape[0]
    page.paste(Image.fromarray(squares), (left, top))
    draw = ImageDraw.Draw(page)

    def write(text: str, x: float, y: float, size_mm: float, anchor: str = "mm") -> None:
        draw.text((x, y), text, fill=0, font=ImageFont.load_default(size_mm * _DOTS_A_MM), anchor=anchor)

    gap = 7 * _DOTS_A_MM
    corners = [(left - gap, bottom), (right + gap, bottom), (right + gap, top), (left - gap, top)]
    for number, (x, y) in enumerate(corners, 1):
        write(str(number), x, y, 7)
    write("x", right + gap, bottom - gap, 4)
    write("y", left - gap, top + gap, 4)
    words = (
        f"robosight board. Print at actual size (100%), and glue it to something flat. {board.columns} squares "
        f"of {board.square_mm:g} mm make {board.columns * board.square_mm:g} mm. The origin is corner 1."
    )
    write(words, width / 2, top - gap, 3.2)
    for mm in range(_RULER_MM + 1):
        x, length_mm = left + (10 + mm) * _DOTS_A_MM, 3 if mm % 10 == 0 else 2.2 if mm % 5 == 0 else 1.5
        base = bottom + 11 * _DOTS_A_MM
        draw.rectangle((x - 1, base - length_mm * _DOTS_A_MM, x, base), fill=0)
        if mm % 10 == 0:
            write(f"{mm}{' mm' * (mm == _RULER_MM)}", x, base - 3.5 * _DOTS_A_MM, 2.6, "ms")
    file, dpi = io.BytesIO(), _DOTS_A_MM * 25.4
    page.convert("1", dither=Image.Dither.NONE).save(file, file_format, dpi=(dpi, dpi))
    return file.getvalue()
