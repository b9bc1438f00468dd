"""The lines themselves. A request is a verb and numbers, and every reply has the same count of fixed-point numbers."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass

from robosight.schemas.answering.picking import Pick
from robosight.schemas.controllers import Maker
from robosight.service.bridges.pose_formats import POSE_FORMATS

LONGEST_LINE = 256
LARGEST_REQUEST = 99999

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?"
_SEPARATORS = re.compile(r"(?:p\[|[ \t,\[\]()])+")
_VERBS = {"look": (2, None), "next": (1, False), "calibrate": (2, True), "finish": (2, False)}
"""How many whole numbers each takes, and whether a pose follows. None: it may."""


@dataclass(frozen=True)
class _Style:
    brackets: str
    length_decimals: int
    turn_decimals: int


_STYLES: dict[Maker, _Style] = {
    "ur": _Style("()", 5, 5),  # What socket_read_ascii_float reads.
    "abb": _Style("[]", 1, 4),  # What StrToVal reads, within the 80 characters of a RAPID string.
    "kuka": _Style("", 2, 3),
    "fanuc": _Style("", 2, 3),
    "yaskawa": _Style("", 2, 3),
}


class BadLine(ValueError):
    """It is no request. `request` is the number to echo, if it has one."""

    def __init__(self, cause: str, request: int = 0) -> None:
        super().__init__(cause)
        self.request = request


@dataclass(frozen=True)
class Request:
    verb: str
    number: int
    job: int = 0
    pose: Sequence[float] = ()


async def read_line(stream: asyncio.StreamReader) -> bytes:
    """Give the next line that is not empty. It may end with LF, CR or both, which `readline` cannot take."""
    line = bytearray()
    for _ in range(LONGEST_LINE + 2):
        if (byte := await stream.readexactly(1)) not in b"\r\n":
            line += byte
        elif line:
            return bytes(line)
    raise BadLine(f"a line has at most {LONGEST_LINE} characters")


def parse(line: bytes, maker: Maker) -> Request:
    """Read a request. Brackets and commas count as spaces, so a pose can be sent as the controller prints it."""
    text = line.decode("ascii", "replace").lower()
    verb, *words = _SEPARATORS.sub(" ", text).split() or [""]
    if verb not in _VERBS or not all(re.fullmatch(_NUMBER, word) for word in words):
        raise BadLine(f"a line is one of {', '.join(_VERBS)}, and then numbers")
    (count, takes_pose), numbers = _VERBS[verb], [float(word) for word in words]
    whole = [int(one) for one in numbers[:count] if one.is_integer() and 0 <= one <= LARGEST_REQUEST]
    if len(whole) < count:
        wanted = "a request number and a job" if count == 2 else "a request number"
        raise BadLine(f"{verb} takes {wanted}, from 0 to {LARGEST_REQUEST}")
    pose, size = numbers[count:], 3 + POSE_FORMATS[maker].turns
    if len(pose) not in {None: (0, size), False: (0,), True: (size,)}[takes_pose]:
        wanted = "no pose" if takes_pose is False else f"a pose of {size} numbers"
        raise BadLine(f'with arm_maker = "{maker}", {verb} takes {wanted}', whole[0])
    if "p[" in text and maker != "ur":
        raise BadLine(f'p[...] is a pose of Universal Robots, and arm_maker is "{maker}"', whole[0])
    return Request(verb, whole[0], whole[-1] if count == 2 else 0, pose)


def reply(
    maker: Maker, status: int, request: int, label: int = 0, count: int = 0, pick: Pick | None = None, length: float = 0
) -> bytes:
    """Give status, request, label, count, a pose, and a length that is given in metres. What is absent is 0."""
    style, poses = _STYLES[maker], POSE_FORMATS[maker]
    pose = poses.write(pick.position, pick.orientation) if pick else [0] * (3 + poses.turns)
    fields = [
        *(f"{whole:d}" for whole in (status, request, label, count)),
        *(f"{value:z.{style.length_decimals}f}" for value in pose[:3]),
        *(f"{value:z.{style.turn_decimals}f}" for value in pose[3:]),
        f"{length * poses.per_metre:z.{style.length_decimals}f}",
    ]
    return f"{style.brackets[:1]}{','.join(fields)}{style.brackets[1:]}\n".encode()
