"""`robosight evaluate`."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from robosight.cli.evaluation.evaluate_inspection import holds_parts, say_parts, tried_on_parts
from robosight.cli.evaluation.experiment import prepare_plots
from robosight.cli.evaluation.report import say_evaluation, say_report
from robosight.cli.options import (
    FAILED,
    MODEL,
    NOT_GOOD_ENOUGH,
    URL,
    Json,
    Model,
    Url,
    Version,
    connect,
    progress_bar,
    say_json,
    warn,
)
from robosight.cli.teach import teach_labelled
from robosight.cli.train import parse_setting, train_with_progress
from robosight.errors import NotFound
from robosight.files.folders import files_in

if TYPE_CHECKING:
    from robosight.client import Client
    from robosight.schemas.models.teaching import Rejected
    from robosight.schemas.reports.evaluation import Evaluation
    from robosight.schemas.reports.report import Report


def _limit(text: str) -> Any:
    return typer.Option(min=0, max=1, metavar="SHARE", help=f"Exit with {NOT_GOOD_ENOUGH} if {text}.")


def evaluate(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="One folder for each label.")],
    untaught: Annotated[
        list[Path] | None,
        typer.Option(exists=True, file_okay=False, help="A folder of things that must not be named. Repeat for more."),
    ] = None,
    cross_validate: Annotated[
        bool, typer.Option("--cross-validate", help="Teach the folder to a passing model, and print its report.")
    ] = False,
    setting: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A training setting of the passing model.")
    ] = None,
    plots: Annotated[
        Path | None, typer.Option(file_okay=False, help="Draw confusion.png and tradeoff.png in this folder.")
    ] = None,
    max_error: Annotated[float | None, _limit("more first candidates are wrong")] = None,
    min_named_right: Annotated[float | None, _limit("fewer taught objects get their name")] = None,
    max_named_wrong: Annotated[float | None, _limit("more get another's")] = None,
    max_untaught_named: Annotated[float | None, _limit("more untaught objects get a name")] = None,
    max_good_refused: Annotated[float | None, _limit("more good parts fail inspection")] = None,
    max_bad_passed: Annotated[float | None, _limit("more bad parts pass it")] = None,
    version: Version = None,
    url: Url = URL,
    model: Model = MODEL,
    as_json: Json = False,
) -> None:
    """Measure errors, misses and false accepts on labelled pictures.

    The model is tried on FOLDER, in which a label that it was not taught must not be named. If FOLDER holds teach/
    and test/, and perhaps untaught/, a passing model is taught the first and tried on the others instead.
    Folders good/ and bad/ measure inspection, unless the model was taught those as two labels.
    """
    suite = (folder / "teach").is_dir() and (folder / "test").is_dir()
    others = [*(untaught or ()), *([folder / "untaught"] if suite and (folder / "untaught").is_dir() else ())]
    if setting and not (suite or cross_validate):
        raise typer.BadParameter("--set needs --cross-validate, or a folder with teach/ and test/")
    if untaught and cross_validate:
        raise typer.BadParameter("--cross-validate leaves out each object in turn, and takes no --untaught")
    limits = {"error": max_error, "named_right": min_named_right, "named_wrong": max_named_wrong}
    limits |= {"untaught_named": max_untaught_named}
    if cross_validate and any(limit is not None for limit in limits.values()):
        raise typer.BadParameter("limits are for new pictures, and do not go with --cross-validate")
    if version and (suite or cross_validate):
        raise typer.BadParameter("--version needs a folder of label folders, and no --cross-validate")
    part_limits = {"good_refused": max_good_refused, "bad_passed": max_bad_passed}
    if not cross_validate and _for_inspection(folder, suite, url, model):
        if plots or untaught or any(limit is not None for limit in limits.values()):
            raise typer.BadParameter("good/ and bad/ take no --plots or --untaught, and have limits of their own")
        return _evaluate_parts(folder, suite, setting or [], part_limits, url, model, version, as_json)
    if any(limit is not None for limit in part_limits.values()):
        raise typer.BadParameter("--max-good-refused and --max-bad-passed need the folders good/ and bad/")
    if plots:
        prepare_plots(plots)
    result: Report | Evaluation
    unusable: list[Rejected] = []
    if suite or cross_validate:
        with _passing_model(url) as client:
            unusable += teach_labelled(client, [folder / "teach" if suite else folder]).rejected
            report = train_with_progress(client, **{"detect": False, **dict(map(parse_setting, setting or ()))}).report
            result = report if cross_validate else _tried(client, folder / "test", others)
            accept = client.manage.thresholds().accept
    else:
        with connect(url, model) as client:
            result, accept = _tried(client, folder, others, version), client.manage.thresholds().accept
    _show(result, unusable, as_json)
    if plots:
        from robosight.cli.evaluation.charts import draw

        warn("Drew {} and {}.".format(*draw(result.confusion, result.scores, accept, plots)))
    _hold_to(limits, result)
    if unusable:
        raise typer.Exit(FAILED)
    return None


def _for_inspection(folder: Path, suite: bool, url: str, model: str) -> bool:
    if suite:
        return holds_parts(folder / "test") and not (folder / "teach" / "bad").exists()
    if not holds_parts(folder):
        return False
    with connect(url, model) as client:
        return all(one.label != "bad" for one in client.manage.labels().labels)


def _evaluate_parts(
    folder: Path,
    suite: bool,
    settings: list[str],
    limits: dict[str, float | None],
    url: str,
    model: str,
    version: int | None,
    as_json: bool,
) -> None:
    unusable: list[Rejected] = []
    with _passing_model(url) if suite else connect(url, model) as client:
        if suite:
            unusable += teach_labelled(client, [folder / "teach"]).rejected
            train_with_progress(client, **{"detect": False, "inspect": True, **dict(map(parse_setting, settings))})
        result = tried_on_parts(client, folder / "test" if suite else folder, version)
    for item in (unusable := unusable + result.unusable):
        warn(f"Left out: {item.name}: {item.reason}")
    (say_json if as_json else say_parts)(result)
    _hold_to(limits, result)
    if unusable:
        raise typer.Exit(FAILED)


def _hold_to(limits: dict[str, float | None], result: object) -> None:
    """A limit on a figure that no picture could measure is not met."""
    failed = False
    for name, limit in limits.items():
        if limit is not None:
            figure, least = getattr(result, name), name == "named_right"
            if figure is None or (figure < limit if least else figure > limit):
                found = "could not be measured" if figure is None else f"is {figure:.1%}"
                bound = f"{'least' if least else 'most'} {limit:.1%}"
                warn(f"Failed: {name.replace('_', ' ')} {found}, and must be at {bound}.")
                failed = True
    if failed:
        raise typer.Exit(NOT_GOOD_ENOUGH)


@contextmanager
def _passing_model(url: str) -> Iterator["Client"]:
    with connect(url, f"evaluate-{uuid.uuid4().hex[:12]}") as client:
        try:
            yield client
        finally:
            with suppress(NotFound):
                client.manage.delete_model()


def _tried(client: "Client", folder: Path, untaught: list[Path], version: int | None = None) -> "Evaluation":
    from robosight.client import evaluation

    with progress_bar() as bar:
        task = bar.add_task("Classifying", total=sum(len(files_in(path)) for path in (folder, *untaught)))
        return evaluation.evaluate(client, folder, untaught, partial(bar.advance, task), version)


def _show(result: "Report | Evaluation", unusable: "list[Rejected]", as_json: bool) -> None:
    """Print the result, and name the files that had no part in it, which are added to `unusable`."""
    from robosight.schemas.reports.evaluation import Evaluation

    if isinstance(result, Evaluation):
        unusable += result.unusable
    for item in unusable:
        warn(f"Left out: {item.name}: {item.reason}")
    if as_json:
        say_json(result)
    elif isinstance(result, Evaluation):
        say_evaluation(result)
    else:
        say_report(result, whole=True)
