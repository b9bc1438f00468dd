"""`robosight labels`, `models`, `versions`, `rollback` and `thresholds`."""

from typing import Annotated

import typer

from robosight.cli.options import MODEL, URL, Json, Model, Url, connect, say, say_json, say_table


def labels(
    rename: Annotated[tuple[str, str] | None, typer.Option(metavar="OLD NEW", help="Rename or merge a label.")] = None,
    delete: Annotated[str | None, typer.Option(metavar="LABEL", help="Delete a label's pictures.")] = None,
    url: Url = URL,
    model: Model = MODEL,
    as_json: Json = False,
) -> None:
    """List a model's objects, or rename or delete one."""
    with connect(url, model) as client:
        if rename:
            client.manage.rename_label(*rename)
        if delete is not None:
            client.manage.delete_label(delete)
        listing = client.manage.labels()
    if as_json:
        say_json(listing)
        return
    rows: list[list[object]] = [
        [item.label, item.images, item.boxes, _yes(item.trained), item.number] for item in listing.labels
    ]
    say_table(["label", "pictures", "boxes", "trained", "number"], rows)
    if listing.images["background"]:
        say(f"{listing.images['background']} distractors.")
    if checks := listing.images.get("check"):
        say(f"{checks} check pictures.")
    if listing.stale or listing.version is None:
        say("These examples are not trained yet. Run `robosight train`.")


def models(url: Url = URL, as_json: Json = False) -> None:
    """List the service's models."""
    from robosight.schemas.models.teaching import Models

    with connect(url, MODEL) as client:
        listing = client.manage.models()
    if as_json:
        say_json(Models(models=listing))
        return
    rows: list[list[object]] = [
        [item.name, sum(item.images.values()), item.version or "none", _yes(item.stale)] for item in listing
    ]
    say_table(["model", "images", "version", "examples changed"], rows)


def versions(url: Url = URL, model: Model = MODEL, as_json: Json = False) -> None:
    """List a model's versions."""
    from robosight.schemas.models.versions import Versions

    with connect(url, model) as client:
        listing = client.manage.versions()
    if as_json:
        say_json(Versions(versions=listing))
        return
    rows: list[list[object]] = [
        [
            item.version,
            f"{item.created_at.astimezone():%Y-%m-%d %H:%M}",
            item.settings.method,
            item.settings.features,
            len(item.labels),
            "held back" if item.held else _yes(item.active),
        ]
        for item in listing
    ]
    say_table(["version", "trained", "method", "features", "labels", "active"], rows)


def rollback(
    to: Annotated[int | None, typer.Argument(help="A version. By default, the one that was active before.")] = None,
    url: Url = URL,
    model: Model = MODEL,
    as_json: Json = False,
) -> None:
    """Activate another version."""
    with connect(url, model) as client:
        active = client.manage.roll_back(to)
    say_json(active) if as_json else say(f"Version {active.version} of {model} is active.")


def thresholds(
    accept: Annotated[float | None, typer.Option(help="A score at or above this is a match.")] = None,
    reject: Annotated[float | None, typer.Option(help="A score below this is unknown.")] = None,
    label: Annotated[str | None, typer.Option("--label", "-l", help="Set them for this label only.")] = None,
    false_reject_rate: Annotated[float | None, typer.Option(help="The share of good parts that may fail.")] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the calibrated thresholds.")] = False,
    url: Url = URL,
    model: Model = MODEL,
    as_json: Json = False,
) -> None:
    """Show or set a model's thresholds. No training is needed."""
    named = {"accept": accept, "reject": reject, "false_reject_rate": false_reject_rate}
    given = {name: value for name, value in named.items() if value is not None}
    with connect(url, model) as client:
        if reset and label is None:
            now = client.manage.set_thresholds(accept, reject, false_reject_rate=false_reject_rate)
        elif given or reset:
            now = client.manage.change_thresholds(label, **dict.fromkeys(("accept", "reject") if reset else ()) | given)
        else:
            now = client.manage.thresholds()
    if as_json:
        say_json(now)
        return
    pairs = [("(all)", now.accept, now.reject), *((name, own.accept, own.reject) for name, own in now.labels.items())]
    say_table(
        ["label", "accept", "reject"],
        [[name, *("" if value is None else f"{value:.3f}" for value in pair)] for name, *pair in pairs],
    )
    if now.false_reject_rate:
        say(f"Inspection may refuse {100 * now.false_reject_rate:g}% of good parts.")


def _yes(value: bool) -> str:
    return "yes" if value else "no"
