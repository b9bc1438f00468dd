"""`robosight watch`."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from robosight.cli.asking.inspect import told
from robosight.cli.options import MODEL, URL, Json, Model, Url, connect, parse_box, say, say_json

if TYPE_CHECKING:
    from robosight.schemas.answering.detection import DetectedObject
    from robosight.schemas.live.events import Event


def watch(
    camera: Annotated[
        str | None, typer.Option(help="A camera of the service. Without it, follow the configured watches.")
    ] = None,
    detect: Annotated[bool, typer.Option("--detect", help="Follow every object, each with an id.")] = False,
    inspect: Annotated[bool, typer.Option("--inspect", help="Give one verdict for each part that goes by.")] = False,
    unknown: Annotated[bool, typer.Option("--unknown", help="With --detect, follow untaught things too.")] = False,
    box: Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="Watch only this region.")] = None,
    accept: Annotated[float | None, typer.Option(help="A score at or above this is a match.")] = None,
    frames: Annotated[int | None, typer.Option(help="How many frames must agree. 3 by default.")] = None,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after so many lines.")] = None,
    url: Url = URL,
    model: Model = MODEL,
    as_json: Json = False,
) -> None:
    """Print a line each time that something appears, changes or is gone, until Ctrl-C."""
    if detect and inspect:
        raise typer.BadParameter("give either --detect or --inspect")
    task = "detect" if detect else "inspect" if inspect else None
    options = {"task": task, "box": parse_box(box), "accept": accept, "frames": frames}
    options |= {"unknown": unknown or None}
    with connect(url, model) as client:
        if camera:
            events = client.cameras.watch(camera, **options)
        elif any(value is not None for value in options.values()):
            raise typer.BadParameter("--detect, --inspect, --unknown, --box, --accept and --frames go with --camera")
        elif not any(running.name for running in client.cameras.watches()):
            raise typer.BadParameter("the service's configuration has no watches, so give --camera NAME")
        else:
            events = client.cameras.events()
        for event in islice(events, count):
            if as_json:
                say_json(event)
            else:
                say(f"{event.at.astimezone():%H:%M:%S} {event.watch or event.camera}: {_told(event)}")


def _told(event: "Event") -> str:
    state = event.state
    if state.fault:
        return f"fault: {state.fault.detail}"
    if event.part:
        return f"part #{event.part.id}: {told(event.part)}"
    if event.drift:
        return f"drift: {event.drift.detail}"
    if event.type == "state":
        seen = state.label or ", ".join(map(_named, state.objects)) or "nothing that it knows"
        return "starting" if state.status == "starting" else f"sees {seen}"
    what = _named(event.object) if event.object else event.label
    if event.previous is not None:
        what = f"{event.previous} to {what}"
    score = "" if event.score is None else f" ({event.score:.2f})"
    return f"{event.type} {what}{score}" if what else event.type


def _named(found: "DetectedObject") -> str:
    return f"{found.label or 'unknown thing'} #{found.id} at {found.center[0]:.0f},{found.center[1]:.0f}"
