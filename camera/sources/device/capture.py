"""A USB camera or a capture card."""

import errno
import sys
import time
from pathlib import Path

import cv2

from robosight.camera.correction import Correction
from robosight.camera.frame import Frame, Shot
from robosight.camera.sources.base import Arrivals, Frames, Link, lost, missing, no_signal, stalled
from robosight.camera.sources.device.buffers import Stream
from robosight.camera.sources.device.formats import FrameReader
from robosight.camera.sources.device.settings import choose_signal, configure_capture, configure_node, record
from robosight.camera.sources.device.v4l2 import Node, open_node, text
from robosight.camera.sources.video import opened, retrieve
from robosight.errors import BadInput, Unsupported

_POLL_S = 0.25
_WAKING_S = 4
"""A camera may take so much longer over its first frame."""
_LIST = "`robosight cameras` lists the devices."
_LESS = "Choose MJPG, a smaller size or a lower rate, or give it a USB port of its own."
_SPOILT = f"Its frames arrive incomplete or damaged. {_LESS}"
_CAUSES = {
    errno.ENOENT: f"There is no such device. Plug it in. {_LIST}",
    errno.EACCES: 'Permission is denied. Add this user to the "video" group.',
    errno.EPERM: "It may not be opened. In a container, pass the device in.",
    errno.EBUSY: "Another program is using it.",
    errno.ENOSPC: f"Its USB bus has no bandwidth left for it. {_LESS}",
    errno.ENOMEM: "Its driver has no memory for frames of this size.",
    errno.EINVAL: "Its driver refuses to stream in this format and size. A bare sensor may need `media-ctl` first.",
    errno.ENOTTY: f"It is not a video device. {_LIST}",
}


def frames(link: Link) -> Frames:
    source = link.config.source
    if sys.platform != "linux":
        yield from _without_v4l2(link)
        return
    # A link in /dev/v4l/by-id points elsewhere once the camera has been plugged in again.
    path = Path(f"/dev/video{source}" if source.isdecimal() else source).resolve()
    try:
        with open_node(path) as node:
            yield from _from_node(node, link)
    except OSError as error:
        if error.errno in _CAUSES:
            raise missing(_CAUSES[error.errno]) from None
        raise lost(f"It was unplugged, or its driver failed ({error.strerror}).") from None


def _from_node(node: Node, link: Link) -> Frames:
    config = link.config
    if not node.captures():
        raise missing(f"This device gives no pictures. A camera often has a second one that does. {_LIST}")
    chosen = choose_signal(node, config)
    _need_signal(node)
    standard = node.standard()
    frame, settings = configure_node(node, config)
    record(link, chosen + settings)
    interlaced = frame.interlaced or (standard is None and config.standard is not None)
    read = FrameReader(frame, Correction.of(config, interlaced, television=standard is not None), config.bit_depth)
    with Stream(node).running() as stream:
        yield from _captured(stream, read, node, link)


def _captured(stream: Stream, read: FrameReader, node: Node, link: Link) -> Frames:
    arrivals, started = Arrivals(link), time.monotonic()
    deadline, spoilt = started + link.wait_s + _WAKING_S, None
    while not link.stopping.is_set():
        buffer = stream.next(_POLL_S)
        now = time.monotonic()
        _need_signal(node)  # A card with no signal goes on giving frames, of blue or of snow.
        if buffer:
            # The driver's stamp is on the monotonic clock, and shows a frame that waited in its buffers.
            captured = buffer.stamp if started - 1 < buffer.stamp <= now else arrivals.next()
            try:
                shot = read(buffer.data) if now - captured <= link.max_age_s else None
            except (BadInput, Unsupported):  # USB drops a packet now and then, which spoils only that frame.
                shot, spoilt = None, lost(_SPOILT)
            if shot:
                deadline, spoilt = now + link.wait_s, None
                yield Frame(shot, captured)
        if now > deadline:
            raise spoilt or stalled(link.wait_s)


def _without_v4l2(link: Link) -> Frames:
    config = link.config
    with opened(int(config.source) if config.source.isdecimal() else config.source, cv2.CAP_ANY) as capture:
        if not capture.isOpened():
            raise missing("There is no such device, or this program may not use it.")
        record(link, configure_capture(capture, config))
        correction, arrivals = Correction.of(config, config.standard is not None), Arrivals(link)
        while capture.grab():
            yield Frame(Shot(retrieve(capture), correction), arrivals.next())
    raise lost("It stopped giving frames.")


def _need_signal(node: Node) -> None:
    if not node.has_signal():
        raise no_signal(
            f'There is no signal on the input "{text(node.input().name)}". '
            "Check the camera's power and cable, and the settings `input` and `standard`."
        )
