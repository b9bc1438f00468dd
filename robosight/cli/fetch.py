"""`robosight fetch`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from robosight.cli.options import Json, say
from robosight.errors import BadInput


def fetch(
    features: Annotated[
        Literal["auto", "embedding", "embedding-large"],
        typer.Option(help="Fetch what these features need. `embedding` does without DINOv2 (88 MB)."),
    ] = "auto",
    large: Annotated[bool, typer.Option("--large", help="Short for --features embedding-large.")] = False,
    to: Annotated[
        Path | None,
        typer.Option(
            envvar="ROBOSIGHT_WEIGHTS",
            help="A folder to copy to a robot and name in its `weights` setting. By default the hub's cache.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Download the pretrained weights now, for use where there is no network."""
    from robosight.models.features import weights
    from robosight.models.features.networks.backbones import weights_of
    from robosight.models.features.specs import ALIASES, SPECS

    try:
        paths = weights.fetch(weights_of(SPECS[ALIASES["embedding-large" if large else features]].all_streams), to)
    except OSError as error:
        raise BadInput(f"{to} cannot be written: {error.strerror}.", code="unwritable_folder") from None
    if as_json:
        typer.echo(json.dumps({"files": list(map(str, paths))}))
    else:
        for path in paths:
            say(f"Ready: {path}")
