"""`robosight train`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from robosight.cli.options import MODEL, URL, Json, Model, Url, connect, progress_bar, say, say_json

if TYPE_CHECKING:
    from robosight.client import Client
    from robosight.schemas.versions import Trained


def train(
    method: Annotated[str | None, typer.Option(help="rbfn, sdfn, hyperbf, hybrid or nearest.")] = None,
    features: Annotated[str | None, typer.Option(help="embedding, embedding-large, luminance or spectrum.")] = None,
    preset: Annotated[str | None, typer.Option(help="paper: the exact pipeline of Maciel and Peters.")] = None,
    setting: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any other setting. Repeat for more.")
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Train even a model imported without examples.")] = False,
    url: Url = URL,
    model: Model = MODEL,
    as_json: Json = False,
) -> None:
    """Train a model and activate the new version. With no settings, its last ones are kept."""
    named = {"method": method, "features": features, "preset": preset}
    settings = {name: value for name, value in named.items() if value} | dict(map(parse_setting, setting or ()))
    with connect(url, model) as client:
        trained = train_with_progress(client, replace=replace, **settings)
    if as_json:
        say_json(trained)
    else:
        from robosight.cli.report import say_report

        say(
            f"Version {trained.version} of {model} is active: {trained.settings.method} on {trained.settings.features}."
        )
        say_report(trained.report)


def train_with_progress(client: "Client", **settings: Any) -> "Trained":
    """Train under a progress bar. Ctrl-C cancels the training."""
    with progress_bar() as bar:
        task = bar.add_task("Training", total=None)
        return client.train(
            progress=lambda job: bar.update(task, description=job.stage, completed=job.done, total=job.total or None),
            **settings,
        )


def parse_setting(text: str) -> tuple[str, Any]:
    """Read a --set option. A value that is not JSON is text."""
    key, equals, value = text.partition("=")
    if not equals:
        raise typer.BadParameter("write KEY=VALUE, such as false_accept_rate=0.01", param_hint="--set")
    if key in ("replace", "progress", "client", "self"):  # They would be taken for arguments of the call.
        raise typer.BadParameter(f"{key} is not a training setting", param_hint="--set")
    try:
        return key, json.loads(value, parse_constant=str)
    except ValueError:
        return key, value
