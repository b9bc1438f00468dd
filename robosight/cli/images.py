"""`robosight images`, with which single pictures are found, relabelled and deleted."""

from typing import TYPE_CHECKING, Annotated

import typer

from robosight.cli.options import MODEL, URL, Json, Model, Url, connect, say, say_json, say_table
from robosight.errors import NotFound

if TYPE_CHECKING:
    from robosight.client import Client
    from robosight.schemas.models.teaching import ImageInfo

_PAGE = 5000


def images(
    names: Annotated[
        list[str] | None, typer.Argument(help="Only these pictures or folders, by the names that are listed.")
    ] = None,
    ids: Annotated[list[int] | None, typer.Option("--id", help="Only this picture. It can be repeated.")] = None,
    label: Annotated[str | None, typer.Option("--label", "-l", help="Only pictures of this label.")] = None,
    relabel: Annotated[str | None, typer.Option(metavar="LABEL", help="Give them this label.")] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete them.")] = False,
    url: Url = URL,
    model: Model = MODEL,
    as_json: Json = False,
) -> None:
    """List a model's pictures, or relabel or delete some."""
    from robosight.schemas.models.teaching import ImagePage

    if delete and relabel is not None:
        raise typer.BadParameter("give either --relabel or --delete")
    if (delete or relabel is not None) and not (names or ids):
        raise typer.BadParameter("name the pictures, or give --id. `robosight labels` changes a whole label")
    with connect(url, model) as client:
        chosen = _chosen(_listed(client, label), names or [], ids or [])
        if relabel is not None:
            chosen = [client.manage.relabel(one.id, relabel, if_match=one.etag) for one in chosen]
        if delete:
            for one in chosen:
                client.manage.delete_image(one.id)
    if as_json:
        say_json(ImagePage(images=chosen, total=len(chosen)))
        return
    say_table(["id", "kind", "label", "name"], [[one.id, one.kind, _labels(one), one.name] for one in chosen])
    if delete or relabel is not None:
        say(f"{'Deleted' if delete else 'Relabelled'} {len(chosen)}. Answers change after `robosight train`.")


def _listed(client: "Client", label: str | None) -> list["ImageInfo"]:
    listed: list[ImageInfo] = []
    while page := client.manage.images(label, offset=len(listed), limit=_PAGE).images:
        listed += page
    return listed


def _chosen(listed: list["ImageInfo"], names: list[str], ids: list[int]) -> list["ImageInfo"]:
    """Keep those that were asked for. A name or an id that fits none is an error, before anything is changed."""
    wanted: list[str | int] = [*(name.rstrip("/") for name in names), *ids]
    if not wanted:
        return listed
    fitting: dict[str | int, list[ImageInfo]] = {key: [] for key in wanted}
    for one in listed:
        steps = one.name.split("/")
        keys: list[str | int] = [one.id, *("/".join(steps[: depth + 1]) for depth in range(len(steps)))]
        for key in fitting.keys() & keys:
            fitting[key].append(one)
    for key, found in fitting.items():
        if not found:
            what = f"has the id {key}" if isinstance(key, int) else f'is called "{key}", or is in such a folder'
            raise NotFound(f"No picture {what}. `robosight images` lists them.", code="no_such_image")
    return sorted({one.id: one for found in fitting.values() for one in found}.values(), key=lambda one: one.id)


def _labels(image: "ImageInfo") -> str:
    return image.label or ", ".join(sorted({one.label for one in image.boxes or ()}))
