"""`robosight ros`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from robosight.cli.options import MODEL, URL, Model, Url, connect, parse_box


class Task(StrEnum):
    """What is asked about each frame."""

    classify = "classify"
    detect = "detect"
    both = "both"


def ros(
    topic: Annotated[str, typer.Argument(help="The camera's topic.")] = "/image_raw",
    compressed: Annotated[
        bool | None,
        typer.Option(
            "--compressed/--raw", help="CompressedImage or Image. By default, told by /compressed at the end."
        ),
    ] = None,
    task: Annotated[Task, typer.Option(help="What to ask about each frame.")] = Task.classify,
    namespace: Annotated[str, typer.Option(help="Where classification and detections are published.")] = "/robosight",
    box: Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="Look only at this region.")] = None,
    accept: Annotated[float | None, typer.Option(min=0, max=1, help="Name objects from this score on.")] = None,
    file: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Answer from an exported model, with no service.")
    ] = None,
    domain: Annotated[int, typer.Option(envvar="ROS_DOMAIN_ID", min=0, max=232, help="The ROS domain.")] = 0,
    url: Url = URL,
    model: Model = MODEL,
) -> None:
    """Answer a ROS 2 image topic with vision_msgs."""
    import logging
    from contextlib import nullcontext

    import robosight
    from robosight.extras import needing

    with needing("ros"):
        from robosight.service.bridges.ros import RosBridge

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("robosight").setLevel(logging.INFO)
    with nullcontext(robosight.load(file)) if file else connect(url, model) as seer:
        RosBridge(
            seer,
            {"box": parse_box(box), "accept": accept},
            topic=topic,
            compressed=topic.endswith("/compressed") if compressed is None else compressed,
            tasks=("classify", "detect") if task is Task.both else (task.value,),
            namespace=namespace,
            domain=domain,
        ).run()
