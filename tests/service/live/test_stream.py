import json

import pytest
from websockets.sync.client import connect

from robosight.camera.decode import encode
from robosight.camera.rendered import close_up
from robosight.errors import BadInput, NotFound, Unsupported
from tests.running import photo


def test_a_frame_is_answered_as_over_http(trained):
    rgb = close_up("can", 0)
    with trained.stream(top=2) as stream:
        assert stream.ask(encode(rgb)).candidates == trained.classify(encode(rgb), top=2).candidates
    with trained.stream(order="bgr") as stream:
        assert stream.ask(rgb[..., ::-1]).candidates == trained.classify(rgb, order="rgb").candidates
        with pytest.raises(BadInput, match="one shape"):
            stream.send(rgb.transpose(1, 0, 2))


def test_old_frames_are_dropped_when_the_sender_is_faster_and_the_last_is_answered(trained):
    slow = encode(close_up("mug", 0, (64, 48)).repeat(30, axis=0).repeat(30, axis=1), "PNG")
    replies = []
    with trained.stream() as stream:
        for frame in [slow] * 99 + [photo("gear", 0)]:
            last = stream.send(frame)
        while not replies or replies[-1].sequence < last:
            replies.append(stream.receive())
    assert replies[-1].result.label == "gear"
    assert len(replies) < 50
    assert len(replies) + sum(reply.dropped for reply in replies) == 100


def test_a_bad_frame_is_told_and_the_stream_goes_on(service, trained):
    with trained.stream() as stream:
        with pytest.raises(Unsupported):
            stream.ask(b"no picture")
        assert stream.ask(photo("mug", 0)).label == "mug"
    with connect(f"{service.url.replace('http', 'ws')}/v1/stream?model={trained.model}", proxy=None) as socket:
        socket.send("text")
        assert json.loads(socket.recv(60))["code"] == "text_message"


def test_a_stream_that_cannot_work_is_refused_with_the_reason(service, trained):
    with service.client().stream() as stream, pytest.raises(NotFound, match="no model"):
        stream.send(photo("mug", 0))
    with trained.stream(acept=0.5) as stream, pytest.raises(BadInput, match="acept"):
        stream.send(photo("mug", 0))


def test_a_new_version_answers_the_next_frame(service):
    client = service.taught()
    with client.stream() as stream:
        assert stream.ask(photo("mug", 0)).version == 1
        client.train()
        assert stream.ask(photo("mug", 0)).version == 2
