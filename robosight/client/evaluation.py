"""Trying a model on folders of pictures whose labels are known."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from robosight.client.uploads import Progress, label_folders
from robosight.errors import BadInput, TooLarge, Unsupported
from robosight.files.folders import NO_FOLDER, files_in
from robosight.files.tree import file_name
from robosight.schemas.base import clean_label
from robosight.schemas.models.teaching import Rejected
from robosight.schemas.reports.evaluation import Evaluation, Trial

if TYPE_CHECKING:
    from robosight.client import Client


def evaluate(
    client: "Client",
    folder: Path,
    untaught: Sequence[Path] = (),
    progress: Progress = lambda files: None,
    version: int | None = None,
) -> Evaluation:
    """Classify a folder of label folders. A label that the model lacks, and all in `untaught`, must not be named."""
    taught = {info.label for info in client.manage.labels().labels if info.trained}
    taught = set(client.manage.version(version).labels) if version else taught
    trials: list[Trial] = []
    unusable: list[Rejected] = []

    def ask(truth: str | None, files: Iterable[Path]) -> None:
        for file in files:
            try:
                answer = client.classify(file, top=1, version=version)
                trials.append(Trial(truth, answer.candidates[0].label, answer.score, answer.label is not None))
            except (BadInput, TooLarge, Unsupported) as error:
                unusable.append(Rejected(name=file_name(file), reason=error.detail))
            progress(1)

    for name, files in label_folders(folder).items():
        if name is None:
            unusable += [Rejected(name=file_name(file), reason=NO_FOLDER) for file in files]
        else:
            label = _spelt(name)
            ask(label if label in taught else None, files)
    for other in untaught:
        ask(None, files_in(other))
    if not trials:
        cause = f"{unusable[0].name}: {unusable[0].reason}" if unusable else "It holds no pictures."
        raise BadInput(f"Nothing in {folder} could be evaluated. {cause}", code="no_pictures")
    return Evaluation.of(trials, unusable)


def _spelt(name: str) -> str | None:
    """Give a folder's name as teaching spells it: macOS, for one, writes accents apart."""
    try:
        return clean_label(name)
    except ValueError:
        return None
