"""A simulated arm calibrates itself, is taught four parts, and sorts them into bins.

python examples/cell/run.py --mounting wrist --layouts 5
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from parts import TAUGHT
from PIL import Image
from program import Program
from world import World

from robosight import Client

_PICTURES = 8
_A4_METRES = 0.297


@contextmanager
def service() -> Iterator[Client]:
    """Run a service of our own, with nothing in it."""
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("w") as output:
        command = [sys.executable, "-m", "robosight", "serve", "--port", "0", "--data", Path(folder, "data")]
        with subprocess.Popen(command, stdout=output, stderr=output) as process:
            try:
                while not (serving := re.search(r"Serving on (http://[\d.:]+\d)\D", log.read_text())):
                    if process.poll() is not None:
                        sys.exit(log.read_text())
                    time.sleep(0.1)
                with Client(serving[1], timeout=300) as client:
                    yield client
            finally:
                process.terminate()


def set_up(world: World, program: Program, client: Client) -> None:
    world.bring_board(client.cameras.calibration("cell").board(paper="a4", format="png"), _A4_METRES)
    print(program.calibrate())
    world.lay_board_down()
    program.find_table()
    world.take_board_away()
    program.remember_table()
    for label in [*TAUGHT] * _PICTURES:
        world.lay_out([label])
        program.learn(label)
    client.train(parts={label: {"height": kind.height} for label, kind in TAUGHT.items()})
    print(f"Taught {', '.join(TAUGHT)} from {_PICTURES} pictures each.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--mounting", choices=["fixed", "wrist"], default="fixed")
    parser.add_argument("--gripper", choices=["fingers", "suction"], default="fingers")
    parser.add_argument("--layouts", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-depth", action="store_true", help="use the table's plane and each part's height")
    parser.add_argument("--out", type=Path, default=Path("cell"), help="for the film, the picks and the figures")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    world, random = World(options.mounting, options.seed), np.random.default_rng(options.seed)
    fates, errors = Counter(), []
    with service() as client:
        program = Program(world.arm, world.camera, client, options.mounting, options.gripper)
        set_up(world, program, client)
        for layout in range(options.layouts):
            world.lay_out([None, *random.choice(list(TAUGHT), 4, replace=layout > 0).tolist()])
            world.film = None if layout else []
            errors += [world.error_of(pick.position, pick.orientation) for pick in program.sort(not options.no_depth)]
            now = Counter(fate(*thing) for thing in world.whereabouts())
            now.update({f"seen as {reason}": count for reason, count in program.left_out.items() if now["left"]})
            fates += now
            print(f"Layout {layout + 1}: {', '.join(f'{count} {name}' for name, count in now.items())}", flush=True)
            if world.film:
                (options.out / "picks.jpg").write_bytes(program.picture)
                first, *rest = map(Image.fromarray, world.film)
                first.save(options.out / "cell.gif", save_all=True, append_images=rest, duration=120, loop=0)
    figures = dict(fates)
    for name, values in zip(("millimetres", "degrees"), zip(*filter(None, errors), strict=True), strict=False):
        known = [value for value in values if value is not None]
        figures[name] = dict(
            zip(("median", "p95", "worst"), np.percentile(known, (50, 95, 100)).round(2).tolist(), strict=True)
        )
    (options.out / "figures.json").write_text(json.dumps(figures))
    print(json.dumps(figures), f"See {options.out / 'cell.gif'}.", sep="\n")


def fate(label: str | None, in_bin: str | None) -> str:
    if label is None:
        return "untaught taken" if in_bin else "untaught left"
    return "left" if in_bin is None else "in the right bin" if in_bin == label else "in a wrong bin"


if __name__ == "__main__":
    main()
