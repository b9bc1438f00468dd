"""`robosight train`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from robosight.cli.evaluation.compare import say_comparison
from robosight.cli.options import (
    MODEL,
    NOT_GOOD_ENOUGH,
    URL,
    Json,
    Model,
    Url,
    connect,
    progress_bar,
    say,
    say_json,
    warn,
)

if TYPE_CHECKING:
    from robosight.client import Client
    from robosight.schemas.models.versions import Trained


def train(
    method: Annotated[str | None, typer.Option(help="rbfn, sdfn, hyperbf, hybrid or nearest.")] = None,
    features: Annotated[
        str | None, typer.Option(help="auto, embedding, embedding-large, luminance or spectrum.")
    ] = None,
    preset: Annotated[str | None, typer.Option(help="paper: the exact pipeline of Maciel and Peters.")] = None,
    inspect: Annotated[bool | None, typer.Option(help="Take the examples as good parts, for `inspect`.")] = None,
    setting: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any other setting. Repeat for more.")
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Train even a model imported without examples.")] = False,
    reset: Annotated[bool, typer.Option("--reset", help="Start from the default settings.")] = False,
    activate: Annotated[
        bool | None, typer.Option(help="By default, the version is activated unless it is clearly worse.")
    ] = None,
    url: Url = URL,
    model: Model = MODEL,
    as_json: Json = False,
) -> None:
    """Train a model, with the given settings of its active version changed and the rest kept."""
    named = {"method": method, "features": features, "preset": preset, "inspect": inspect}
    settings = {name: value for name, value in named.items() if value not in (None, "")} | dict(
        map(parse_setting, setting or ())
    )
    with connect(url, model) as client:
        trained = train_with_progress(client, replace=replace, reset=reset, activate=activate, **settings)
    if as_json:
        say_json(trained)
    else:
        from robosight.cli.evaluation.report import say_report

        state = "active" if trained.active else "kept, but not active"
        used = trained.settings
        say(f"Version {trained.version} of {model} is {state}: {used.method} on {used.features}.")
        say_report(trained.report)
        if trained.comparison and trained.comparison.source == "check pictures":
            say_comparison(trained.comparison, most_labels=10)
    if activate is None and not trained.active and trained.comparison and trained.comparison.worse:
        warn(
            f"Version {trained.version} is held back, and version {trained.comparison.before} goes on answering. "
            "Mend the examples with `robosight images` and train again, "
            f"or activate it anyway with `robosight rollback {trained.version}`."
        )
        raise typer.Exit(NOT_GOOD_ENOUGH)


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
    if key in (
        "replace",
        "reset",
        "activate",
        "progress",
        "client",
        "self",
    ):  # They would be taken for arguments of the call.
        raise typer.BadParameter(f"{key} is not a training setting", param_hint="--set")
    try:
        return key, json.loads(value, parse_constant=str)
    except ValueError:
        return key, value
