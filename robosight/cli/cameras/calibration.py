"""`robosight calibrate-camera`, `calibrate-table` and `calibration`."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from robosight.cli.options import MODEL, URL, Json, Url, connect, refuse_videos, say, say_json, warn, writing
from robosight.errors import BadInput, RobosightError, TooLarge, Unsupported

if TYPE_CHECKING:
    from robosight.client.calibration import CalibrationCalls
    from robosight.schemas.live.calibration import Pose
    from robosight.schemas.live.calibration_sessions import Calibrated, SessionState

Camera = Annotated[str, typer.Option(help="A camera of the service, or any name for pictures that you upload.")]
Square = Annotated[float | None, typer.Option(help="A square's side as measured on the print, if it is not 35.")]
Thickness = Annotated[float | None, typer.Option(help="How far the print lies above the table.")]
Maker = Literal["ur", "abb", "kuka", "fanuc", "yaskawa"]
MakerOption = Annotated[
    Maker | None, typer.Option(help="Poses are as this maker writes them, not x,y,z,qx,qy,qz,qw in metres.")
]

AROUND = "p[](){} \t\r\n"
"""What a controller prints round its numbers."""
_PAUSE_S = 0.4
_OF_ONE_PICTURE = (BadInput, TooLarge, Unsupported)


def calibrate_camera(
    paths: Annotated[
        list[Path] | None, typer.Argument(exists=True, help="Pictures of the board. By default, the camera's frames.")
    ] = None,
    camera: Annotated[str | None, typer.Option(help="A camera of the service, or any name for pictures.")] = None,
    board: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Only write the board to this .pdf or .png, for printing.")
    ] = None,
    paper: Annotated[Literal["a4", "letter"], typer.Option(help="The board's paper.")] = "a4",
    square_mm: Square = None,
    views: Annotated[int, typer.Option(min=8, max=100, help="Gather at least so many from the camera.")] = 15,
    seconds: Annotated[float, typer.Option(min=0, help="Gather them for no longer than this.")] = 300,
    url: Url = URL,
    as_json: Json = False,
) -> None:
    """Write the board to print, or measure a camera's lens from views of it."""
    if board:
        if paths or camera:
            raise typer.BadParameter("--board only writes the board. Print it, then calibrate without --board")
        return _write_board(board, paper)
    if camera is None:
        raise typer.BadParameter("print the board with --board board.pdf, then show it with --camera NAME")
    refuse_videos(paths)
    with calls_for(url, camera) as calls:
        state = calls.open("lens", square_mm=square_mm)
        try:
            result = _from_files(calls, paths) if paths else _from_camera(calls, state, views, seconds)
        except (RobosightError, KeyboardInterrupt):
            calls.cancel()
            raise
    return say_result(result, as_json)


def calibrate_table(
    camera: Camera,
    picture: Annotated[
        Path | None, typer.Argument(exists=True, dir_okay=False, help="By default, a frame of the camera.")
    ] = None,
    square_mm: Square = None,
    thickness_mm: Thickness = None,
    arm: Annotated[str | None, typer.Option(metavar="POSE", help="The tool's pose, for a wrist camera.")] = None,
    maker: MakerOption = None,
    url: Url = URL,
    as_json: Json = False,
) -> None:
    """Take the table's frame from one picture of the board lying on it."""
    pose = read_pose(arm, maker) if arm else None
    with calls_for(url, camera) as calls:
        say_result(calls.table_from_board(picture, arm=pose, square_mm=square_mm, thickness_mm=thickness_mm), as_json)


def calibration(
    camera: Camera,
    picture: Annotated[
        Path | None, typer.Argument(exists=True, dir_okay=False, help="For --landmarks. By default, a fresh frame.")
    ] = None,
    landmarks: Annotated[
        bool, typer.Option("--landmarks", help="The camera has not moved: take its landmarks anew.")
    ] = False,
    url: Url = URL,
    as_json: Json = False,
) -> None:
    """Tell how a camera is calibrated. With --json, print what `robosight.load` takes."""
    if picture and not landmarks:
        raise typer.BadParameter("a picture is for --landmarks")
    with calls_for(url, camera) as calls:
        saved = calls.take_landmarks(picture) if landmarks else calls.get()
    if as_json:
        return say_json(saved)
    lens, table, arm = saved.lens, saved.table, saved.hand_eye
    optics = lens and "{}x{}, focal length {:.1f} pixels".format(*lens.intrinsics.size, lens.intrinsics.fx)
    marks = table and f"{len(table.points)} points, at most {max(table.errors):.2g} {table.units} from the fit"
    place = arm and f"{arm.mounting}" + ("" if arm.error_mm is None else f", {arm.error_mm:.1f} mm on held-out poses")
    if arm and arm.table and not table:
        marks = "its plane is known in the base frame"
    for name, part, words in (("Lens", lens, optics), ("Table", table, marks), ("Hand-eye", arm, place)):
        say(f"{name}: {words or 'none'}")
        if part and part.outdated:
            say(f"  Outdated. {part.outdated}")
    if table or (arm and arm.mounting == "fixed"):
        most = max((kept.count for kept in saved.landmarks.values()), default=0)
        say(f"Landmarks: {most or 'none, so a knock to the camera is not noticed. Take some with --landmarks.'}")
    return None


@contextmanager
def calls_for(url: str, camera: str) -> Iterator["CalibrationCalls"]:
    with connect(url, MODEL) as client:
        yield client.cameras.calibration(camera)


@contextmanager
def skipping(name: object) -> Iterator[None]:
    """Around the adding of one view: if it cannot be used, say so and go on."""
    try:
        yield
    except _OF_ONE_PICTURE as error:
        warn(f"Skipped {name}: {error.detail}")


def read_pose(text: str, maker: Maker | None, position_alone: bool = False) -> "Pose":
    """Read a pose as it is typed or pasted, such as `p[0.4, 0.1, 0.3, 0, 3.14, 0]`."""
    from pydantic import ValidationError

    from robosight.schemas.base import describe
    from robosight.schemas.live.calibration import Pose
    from robosight.service.bridges.pose_formats import POSE_FORMATS

    try:
        numbers = [float(word) for word in re.findall(r"[^\s,;\[\]]+", text.strip(AROUND))]
        written = POSE_FORMATS[maker] if maker else None
        if position_alone and len(numbers) == 3:
            return Pose.model_validate([*(n / (written.per_metre if written else 1) for n in numbers), 0, 0, 0, 1])
        return written.read(numbers) if written else Pose.model_validate(numbers)
    except ValueError as error:
        cause = describe(error) if isinstance(error, ValidationError) else str(error)
        raise BadInput(f"{cause}.{'' if maker else ' For poses as a controller writes them, give --maker.'}") from None


def say_result(result: "Calibrated", as_json: bool) -> None:
    if as_json:
        return say_json(result)
    for line in (result.summary, *result.notes):
        say(line)
    return None


def _write_board(file: Path, paper: Literal["a4", "letter"]) -> None:
    from robosight.models.geometry.printing import sheet

    if file.suffix.lower() not in (".pdf", ".png"):
        raise typer.BadParameter("give the name of a .pdf or .png file", param_hint="--board")
    with writing(file):
        file.write_bytes(sheet(paper, "pdf" if file.suffix.lower() == ".pdf" else "png"))
    say(f"Print {file} at actual size, check its ruler against a real one, and glue it to something flat.")


def _from_files(calls: "CalibrationCalls", paths: list[Path]) -> "Calibrated":
    from robosight.files.folders import files_among

    for file in files_among(paths):
        with skipping(file):
            warn(f"View {calls.add_view(file).views[-1].number}: {file}")
    return calls.finish()


def _from_camera(calls: "CalibrationCalls", state: "SessionState", views: int, seconds: float) -> "Calibrated":
    deadline, said = time.monotonic() + seconds, {""}
    warn(f"Hold the board still for a second at each place. {state.advice}")
    while time.monotonic() < deadline:
        try:
            if not (more := _held_still(calls)):
                continue
            said.clear()
            short = views - len(more.views)
            advice = f"Add {short} more, at other tilts." if more.ready and short > 0 else more.advice
            warn(f"View {len(more.views)}. {advice}")
            if more.ready and short <= 0:
                return calls.finish()
        except BadInput as error:
            if error.code not in ("no_board", "same_view", "too_little_variety"):
                raise
            if error.code != "same_view" and error.detail not in said:
                said.add(error.detail)
                warn(error.detail)
            time.sleep(_PAUSE_S)
    return calls.finish()


def _held_still(calls: "CalibrationCalls") -> "SessionState | None":
    """Add a view, and keep it if the board is still there a moment later. A rolling shutter skews one that moves."""
    state = calls.add_view()
    time.sleep(_PAUSE_S)
    try:
        calls.remove(calls.add_view().views[-1].number)
    except BadInput as error:
        if error.code == "same_view":
            return state
    calls.remove(state.views[-1].number)
    return None
