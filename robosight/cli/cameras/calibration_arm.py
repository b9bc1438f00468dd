"""`robosight calibrate-arm`."""

import csv
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from robosight.cli.cameras.calibration import (
    AROUND,
    Camera,
    Maker,
    MakerOption,
    Square,
    Thickness,
    calls_for,
    read_pose,
    say_result,
    skipping,
)
from robosight.cli.options import URL, Json, Url, say, warn
from robosight.errors import BadInput

if TYPE_CHECKING:
    from robosight.client.calibration import CalibrationCalls
    from robosight.schemas.live.calibration import Pose
    from robosight.schemas.live.calibration_sessions import SessionState


def calibrate_arm(
    camera: Camera,
    poses: Annotated[
        Path | None,
        typer.Argument(exists=True, dir_okay=False, help="A CSV file: on each line a picture, then the tool's pose."),
    ] = None,
    mounting: Annotated[Literal["fixed", "wrist"] | None, typer.Option(help="Where the camera is.")] = None,
    touch: Annotated[bool, typer.Option("--touch", help="Touch the board's corners, as a four-axis arm must.")] = False,
    maker: MakerOption = None,
    square_mm: Square = None,
    thickness_mm: Thickness = None,
    off_table: Annotated[bool, typer.Option("--off-table", help="The board does not lie on the table.")] = False,
    only_open: Annotated[bool, typer.Option("--open", help="Only open the session, for an arm to fill.")] = False,
    only_finish: Annotated[bool, typer.Option("--finish", help="Only finish the session that is open.")] = False,
    url: Url = URL,
    as_json: Json = False,
) -> None:
    """Find where a camera is on the robot. With no file, type a pose for each frame of the camera."""
    if sum(map(bool, (poses, only_open, only_finish))) > 1:
        raise typer.BadParameter("give only one of a file, --open and --finish")
    if mounting is None and not only_finish:
        raise typer.BadParameter("say whether the camera is fixed or on the wrist", param_hint="--mounting")
    with calls_for(url, camera) as calls:
        if only_finish:
            result = calls.finish(square_mm=square_mm, mounting=mounting, on_table=False if off_table else None)
            return say_result(result, as_json)
        rows = [*_rows(poses, maker, touch)] if poses else []
        kind: Literal["touch", "hand_eye"] = "touch" if touch else "hand_eye"
        state = calls.open(kind, mounting, on_table=not off_table, square_mm=square_mm, thickness_mm=thickness_mm)
        if only_open:
            return say(f"The session is open for an hour. {state.advice}")
        for line, picture, pose in rows:
            with skipping(f"line {line}"):
                if picture:
                    warn(f"View {calls.add_view(picture, arm=pose).views[-1].number}: line {line}")
                elif pose:
                    warn(f"Touch {calls.add_touch(pose.position).touches[-1].number}: line {line}")
        if not poses:
            _converse(calls, state, maker)
        try:
            return say_result(calls.finish(), as_json)
        except BadInput as error:
            hint = " The session stays open: `robosight calibrate-arm --finish` tries again."
            raise BadInput(error.detail + hint, code=error.code) from None


def _converse(calls: "CalibrationCalls", state: "SessionState", maker: Maker | None) -> None:
    if (state.settings.kind, state.settings.mounting) == ("touch", "fixed"):
        warn("Press Enter for a view of the board, type the tip's position for a touch, and type `done` to finish.")
    else:
        warn("With the arm at rest, type the tool's pose. Type `done` to finish.")
    warn(state.advice)
    for line in sys.stdin:
        if line.strip() == "done":
            break
        with skipping("that"):
            touched = sum(touch.view == view.number for view in state.views[-1:] for touch in state.touches)
            if state.settings.kind == "touch" and line.strip() and state.views and touched < 4:
                state = calls.add_touch(read_pose(line, maker, position_alone=True).position)
            else:
                state = calls.add_view(arm=read_pose(line, maker) if line.strip() else None)
            warn(f"That was number {len(state.views) + len(state.touches)}. {state.advice}")


def _rows(file: Path, maker: Maker | None, touch: bool) -> Iterator[tuple[int, Path | None, "Pose | None"]]:
    """Give each line's number, its picture and its pose. A heading is passed over."""
    try:
        data = file.read_bytes()
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise BadInput(f"{file} cannot be read as UTF-8 text: {error}.", code="unreadable_file") from None
    # Where a comma marks decimals, a spreadsheet parts its columns by semicolons.
    delimiter = next((mark for mark in ";\t" if mark in text), ",")
    for line, cells in enumerate(csv.reader(text.splitlines(), delimiter=delimiter, skipinitialspace=True), 1):
        name, *rest = [cell.strip() for cell in cells] or [""]
        numbers = [cell.strip(AROUND).replace(",", ".") for cell in rest if cell]
        heading = line == 1 and numbers and not re.match(r"[-+.\d]", numbers[0])
        if heading or not (name or numbers):
            continue
        try:
            if not (name or touch):
                raise BadInput("It names no picture.")
            pose = read_pose(" ".join(numbers), maker, position_alone=not name) if numbers or not touch else None
        except BadInput as error:
            raise error.about(f"{file}, line {line}") from None
        yield line, file.parent / name if name else None, pose
