import asyncio
import io
import logging

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from robosight.camera.decode import encode
from robosight.camera.sources import files
from robosight.camera.sources.base import Link
from robosight.camera.sources.mjpeg import Splitter
from robosight.camera.sources.rtsp import StreamClock
from robosight.errors import Unavailable
from robosight.schemas.cameras import CameraConfig
from tests.camera.clips import fault_of, next_frame, next_rgb, reading, until, write_clip
from tests.rigs.mjpeg import MjpegCamera


def flat(level):
    return np.full((48, 64, 3), level, np.uint8)


def played(source, count, **options):
    """Give the grey level and the time of the first frames. No frame is missed, however slow the machine."""
    frames = files.frames(Link(CameraConfig(source=str(source), **options)))
    taken = [next(frames) for _ in range(count)]
    frames.close()
    return [round(frame.shot.picture().rgb().mean() / 10) for frame in taken], [f.captured for f in taken]


def test_a_video_plays_in_a_loop_no_faster_than_its_own_rate(tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", [flat(level) for level in (50, 100, 150)], 20)
    levels, times = played(clip, 7)
    assert levels == [5, 10, 15, 5, 10, 15, 5]
    assert np.diff(times).min() == pytest.approx(0.05, abs=1e-4)


def test_a_folder_plays_in_natural_order_and_passes_over_what_is_no_picture(tmp_path):
    (tmp_path / "__MACOSX").mkdir()
    for name, level in {"10.JPG": 150, "2.jpg": 100, "1.png": 50, "__MACOSX/1.png": 0, "._1.png": 0}.items():
        (tmp_path / name).write_bytes(encode(flat(level), "PNG" if name.endswith("png") else "JPEG"))
    (tmp_path / "3.jpg").write_bytes(encode(flat(200))[:-30])
    (tmp_path / "notes.txt").write_text("not a picture")
    assert played(tmp_path, 4, fps=100)[0] == [5, 10, 15, 5]
    with reading(tmp_path, fps=100) as reader:
        (warning,) = until(lambda: reader.state().warnings)
    assert "3.jpg" in warning
    assert "truncated" in warning


def test_a_file_that_is_absent_at_first_is_played_once_it_is_there(tmp_path):
    with reading(tmp_path / "late.png") as reader:
        assert fault_of(reader).code == "camera_missing"
        (tmp_path / "late.png").write_bytes(encode(np.full((8, 8, 3), (200, 0, 0), np.uint8), "PNG"))
        assert next_rgb(reader)[0, 0].tolist() == [200, 0, 0]
        assert reader.state().status == "live"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{}/text.mp4", "not a video"),
        ("{}", "no picture"),
        ("/dev/v4l/by-id/robosight-absent", "robosight cameras"),
    ],
)
def test_a_source_that_cannot_be_read_says_why(tmp_path, source, cause):
    (tmp_path / "text.mp4").write_text("not a video")
    with reading(source.format(tmp_path)) as reader:
        assert cause in fault_of(reader).detail


def test_a_fresh_frame_was_captured_after_the_request_and_another_need_not_be():
    async def ask(reader):
        first = await reader.frame()
        return first, await reader.frame(fresh=False), await reader.frame()

    with MjpegCamera(flat(80)) as camera, reading(camera.url) as reader:
        asked = [until(lambda: asyncio.run(ask(reader))) for _ in range(8)]
    assert all(fresh.captured > newest.captured >= first.captured for first, newest, fresh in asked)
    assert any(newest is first for first, newest, _ in asked)


def test_the_frame_that_a_stall_held_up_is_never_served():
    with MjpegCamera(flat(80)) as camera, reading(camera.url) as reader:
        until(lambda: reader.state().frames > 20)
        camera.flowing.clear()
        until(lambda: not (frame := reader.state().frame) or frame.age_ms > 1300)
        camera.picture = flat(160)

        async def ask_then_resume():
            asking = asyncio.ensure_future(reader.frame(fresh=False))
            await asyncio.sleep(0.01)
            camera.flowing.set()
            await asking

        with pytest.raises(Unavailable) as fault:
            asyncio.run(ask_then_resume())
        assert fault.value.code == "camera_stalled"
        assert next_rgb(reader).mean() == pytest.approx(160, abs=2)


@pytest.mark.parametrize("digest", [False, True])
def test_an_mjpeg_camera_is_logged_into_and_its_password_is_told_to_nobody(caplog, digest):
    caplog.set_level(logging.DEBUG)
    with MjpegCamera(flat(80), login="admin:s3cret@/", digest=digest) as camera:
        with reading(f"http://admin:s3cret%40%2F@{camera.address}/stream?pwd=s3cret") as reader:
            assert next_frame(reader).shot.file == encode(flat(80))
        with reading(f"http://admin:s3cret@{camera.address}/stream?pwd=s3cret") as reader:
            assert "401" in fault_of(reader).detail
            assert "s3cret" not in reader.state().model_dump_json()
    assert "401" in caplog.text
    assert "s3cret" not in caplog.text


def jpeg_with_thumbnail(seed):
    file = io.BytesIO()
    pixels = np.random.default_rng(seed).integers(0, 256, (16, 16, 3), np.uint8)
    Image.fromarray(pixels).save(file, "JPEG", comment=encode(flat(9)), progressive=bool(seed % 2))
    return file.getvalue()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 600), st.binary(max_size=30).filter(lambda gap: b"\xff" not in gap))
def test_jpegs_are_found_whole_however_the_stream_is_cut(step, gap):
    sent = [jpeg_with_thumbnail(seed) for seed in range(3)]
    stream = gap.join([b"", sent[0], sent[0][:-40], *sent[1:]])
    splitter = Splitter()
    found = [splitter.newest(stream[at : at + step]) for at in range(0, len(stream), step)]
    assert [file for file in found if file] == sent


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([b"\xff\xd8\xff", b"\xff\xd9", b"\xff", b"\xda", b"\0\0", b"\xe0\0\2", b"x"])))
def test_junk_gives_nothing_but_what_begins_and_ends_as_a_jpeg(chunks):
    splitter = Splitter()
    found = [splitter.newest(chunk) for chunk in chunks]
    assert all(file[:2] + file[-2:] == b"\xff\xd8\xff\xd9" for file in found if file)


def test_frames_that_queued_are_dated_as_they_were_sent():
    sent = 1000 + np.arange(300) / 30
    # The first second's frames queue while the stream opens, and the network stops from second 5 to 6.5.
    read = np.where((sent > 1005) & (sent < 1006.5), 1006.5, np.maximum(sent, 1001))
    clock = StreamClock()
    dated = [clock.arrival(at - 1000, now) for at, now in zip(sent, read, strict=True)]
    assert dated[:30] == [None] * 30
    assert dated[60:] == pytest.approx(sent[60:], abs=0.01)


def test_a_camera_whose_clock_runs_slow_does_not_seem_to_fall_behind():
    clock = StreamClock()
    for now in np.arange(0, 3600, 0.2):
        dated = clock.arrival(now * 0.999, now)
    assert dated == pytest.approx(now, abs=0.01)
