"""`robosight serve`."""

from pathlib import Path
from typing import Annotated

import typer


def serve(
    host: Annotated[str | None, typer.Option(help="Beyond 127.0.0.1, requests need an API key.")] = None,
    port: Annotated[int | None, typer.Option(help="8000 by default.")] = None,
    data: Annotated[Path | None, typer.Option(help="The data folder.")] = None,
    workers: Annotated[int | None, typer.Option(help="Processes that answer. 1 by default.")] = None,
    camera: Annotated[
        list[str] | None, typer.Option(metavar="NAME=SOURCE", help="A device, URL, video or folder. Repeat for more.")
    ] = None,
    follow: Annotated[str | None, typer.Option(metavar="URL", help="Be a read-only copy of that service.")] = None,
    mqtt: Annotated[str | None, typer.Option(metavar="URL", help="A broker for events and requests.")] = None,
    config: Annotated[Path | None, typer.Option(envvar="ROBOSIGHT_CONFIG", help="A TOML file of settings.")] = None,
) -> None:
    """Run the service."""
    from robosight.service.config import load_config
    from robosight.service.serve import serve as run

    cameras = {}
    for text in camera or ():
        name, equals, source = text.partition("=")
        if not equals or name in cameras:
            raise typer.BadParameter("give each camera its own name: wrist=/dev/video0", param_hint="--camera")
        cameras[name] = {"source": source}
    flags = {"host": host, "port": port, "data": data, "workers": workers, "follow": follow, "mqtt": mqtt}
    run(load_config(config, cameras=cameras or None, **flags))
