"""`robosight classify`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from robosight.cli.options import FAILED, MODEL, URL, Json, Model, Url, connect, parse_box, say, warn

if TYPE_CHECKING:
    from robosight.schemas.answers import Answer

NO_MATCH = 3


def classify(
    paths: Annotated[list[Path] | None, typer.Argument(exists=True, help="Pictures, or folders of them.")] = None,
    camera: Annotated[str | None, typer.Option(help="Ask about this camera of the service instead.")] = None,
    box: Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="Look only at this region.")] = None,
    accept: Annotated[float | None, typer.Option(help="A score at or above this is a match.")] = None,
    reject: Annotated[float | None, typer.Option(help="A score below this is unknown.")] = None,
    top: Annotated[int | None, typer.Option(help="How many candidates --json lists.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Say why, and name the nearest examples.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help=f"Exit with {NO_MATCH} unless all are matches.")] = False,
    url: Url = URL,
    model: Model = MODEL,
    as_json: Json = False,
) -> None:
    """Say what each picture shows, one line each."""
    from robosight.client.uploads import files_in
    from robosight.errors import BadInput, TooLarge, Unsupported

    files: list[Path | None] = [file for path in paths or () for file in (files_in(path) if path.is_dir() else [path])]
    if bool(files) == bool(camera):
        raise typer.BadParameter("give either pictures or --camera")
    failed = unmatched = stale = False
    with connect(url, model) as client:
        for file in files or [None]:
            name = str(file or camera)
            try:
                answer = client.classify(
                    file,
                    camera=camera,
                    box=parse_box(box),
                    accept=accept,
                    reject=reject,
                    top=top,
                    explain=explain,
                )
            except (BadInput, TooLarge, Unsupported) as error:
                warn(f"{name}: {error.detail}")
                failed = True
                continue
            unmatched, stale = unmatched or answer.label is None, answer.stale
            if as_json:
                typer.echo(json.dumps({"name": name, **answer.model_dump(mode="json")}))
            else:
                say_answer(name, answer)
    if stale:
        warn(f"The examples have changed since {model} was trained. Run `robosight train`.")
    raise typer.Exit(FAILED if failed else NO_MATCH if strict and unmatched else 0)


def say_answer(name: str, answer: "Answer") -> None:
    """Print an answer for a person."""
    if answer.label is not None:
        say(f"{name}: {answer.label} ({answer.score:.2f})")
    else:
        group = f", but in the group {answer.group}" if answer.group else ""
        say(f"{name}: {answer.status}{group} (closest: {answer.candidates[0].label}, {answer.score:.2f})")
    if answer.explanation:
        say(f"  {answer.explanation.reason}")
        for example in answer.explanation.nearest:
            say(f"  near {example.name} ({example.label}), at {example.distance:.3f}")
