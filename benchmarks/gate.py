"""How often the release gate holds back harmless retrainings, and mislabelled batches, through a real service.

python -m benchmarks.gate SUITE... [--tries 20] [--train '{"features": "embedding"}']

A suite's test/ and untaught/ are the check pictures, and a fifth of teach/ is kept for later teaching.
"""

import argparse
import json
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from robosight import Client
from robosight.schemas.reports.comparison import Comparison
from tests.running import Service


def by_label(folder: Path) -> dict[str, list[Path]]:
    return {label.name: sorted(label.iterdir()) for label in sorted(folder.iterdir())}


def harmless(client: Client, spare: list[tuple[str, Path]], tries: int, choices: random.Random) -> Iterator[Comparison]:
    """Add or delete a few right examples at a time. Each version is compared with the one before."""
    for number in range(tries):
        if number % 3 == 2 or not spare:
            for image in choices.sample(client.manage.images(kind="example", limit=5000).images, 2):
                client.manage.delete_image(image.id)
        else:
            for label, path in (spare.pop() for _ in range(min(3, len(spare)))):
                client.teach(label, path)
        yield client.train(activate=True).comparison


def mislabelled(client: Client, batches: dict[str, list[Path]], choices: random.Random) -> Iterator[Comparison]:
    """Teach a batch of one object under another's label, and take it away again."""
    for label, batch in batches.items():
        added = client.teach(choices.choice(sorted(batches.keys() - {label})), *batch)
        yield client.train(activate=False).comparison
        for image in added.ids:
            client.manage.delete_image(image)


def measure(service: Service, suite: Path, options: argparse.Namespace) -> dict[str, list[Comparison]]:
    client, choices, spare, batches = service.client(suite.name), random.Random(0), [], {}
    for label, files in by_label(suite / "teach").items():
        client.teach(label, *files[len(files) // 5 :])
        spare += [(label, path) for path in files[: len(files) // 5]]
        # A batch from the same sitting: other files, with the same pictures.
        batches[label] = [path.read_bytes() + b"again" for path in files[::2]]
    for label, files in (by_label(suite / "test") | by_label(suite / "untaught")).items():
        client.teach(label, *files[: options.checks], check=True)
    client.train(detect=False, **options.train)
    choices.shuffle(spare)
    some = dict(choices.sample(sorted(batches.items()), min(len(batches), options.tries // 2)))
    return {
        "mislabelled": list(mislabelled(client, some, choices)),
        "harmless": list(harmless(client, spare, options.tries, choices)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="+", type=Path)
    parser.add_argument("--tries", type=int, default=20)
    parser.add_argument("--checks", type=int, default=10, help="check pictures of each label, at most")
    parser.add_argument("--train", type=json.loads, default={})
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
        for suite in options.suites:
            for kind, found in measure(service, suite, options).items():
                print(f"{suite.name}, {kind}: {sum(one.worse for one in found)} of {len(found)} held", flush=True)


if __name__ == "__main__":
    main()
