"""`robosight cameras` and `robosight snapshot`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from robosight.cli.options import MODEL, URL, Json, Model, Url, connect, say, say_json, writing

if TYPE_CHECKING:
    from robosight.camera.sources.device.listing import Device
    from robosight.schemas.live.cameras import CameraState


def cameras(
    service: Annotated[bool, typer.Option("--service", help="Tell how the service's cameras are instead.")] = False,
    url: Url = URL,
    as_json: Json = False,
) -> None:
    """List this machine's video devices, with their inputs and modes."""
    if service:
        with connect(url, MODEL) as client:
            found: list[CameraState] = client.cameras.all()
        for state in found:
            (say_json if as_json else _say_state)(state)
        if not (found or as_json):
            say("The service has no cameras. Start it with --camera NAME=SOURCE.")
        return
    from dataclasses import asdict

    from robosight.camera.sources.device.listing import list_devices

    devices = list_devices()
    for device in devices:
        if as_json:
            typer.echo(json.dumps(asdict(device)))
        else:
            _say_device(device)
    if not (devices or as_json):
        say("There is no video device in /dev. A container sees only those passed in with --device.")


def snapshot(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The .jpg or .png to write.")],
    camera: Annotated[str, typer.Option(help="A camera of the service.")],
    draw: Annotated[Literal["classify", "detect", "regions"] | None, typer.Option(help="Draw this on it.")] = None,
    url: Url = URL,
    model: Model = MODEL,
) -> None:
    """Save what a camera of the service sees."""
    with connect(url, model) as client:
        data = client.cameras.snapshot(camera, draw=draw, format="png" if file.suffix.lower() == ".png" else "jpeg")
    with writing(file):
        file.write_bytes(data)


def _say_device(device: "Device") -> None:
    say(f"{device.path}: {device.fault or device.name}")
    for path in device.stable_paths:
        say(f"  also {path}")
    for index, name in enumerate(device.inputs):
        facts = ["in use", device.standard and device.standard.upper(), not device.signal and "no signal"]
        say(
            f"  input {index}: {name}"
            + (f" ({', '.join(map(str, filter(None, facts)))})" if index == device.input else "")
        )
    for mode in device.modes:
        rates = f" at {', '.join(f'{rate:g}' for rate in mode.fps)} fps" if mode.fps else ""
        say(f"  {mode.size}{rates}: {' '.join(mode.pixel_formats)}")


def _say_state(state: "CameraState") -> None:
    rate = f" at {state.fps:g} fps" if state.fps else ""
    say(
        f"{state.name} ({state.source}): {state.status}"
        + (f", {state.width}x{state.height}{rate}" if state.width else "")
    )
    for line in [*([state.fault.detail] if state.fault else []), *state.warnings]:
        say(f"  {line}")
