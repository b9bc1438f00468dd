import asyncio
import io
import logging
import ssl
import subprocess
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from robosight.camera.decode import EncodedPicture, encode
from robosight.camera.rendered import close_up
from robosight.camera.sources import files
from robosight.camera.sources.base import Link
from robosight.camera.sources.mjpeg import Splitter
from robosight.camera.sources.rtsp import StreamClock
from robosight.errors import Unavailable
from robosight.schemas.live.cameras import CameraConfig
from tests.camera.clips import fault_of, next_frame, next_rgb, reading, until, write_clip
from tests.programs import need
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


@pytest.mark.parametrize("suffix", ["mov", "mkv", "ts", "h264"])
def test_every_loop_of_a_video_is_whole_in_any_container(tmp_path, suffix):
    clip = write_clip(
        tmp_path / f"clip.{suffix}", [flat(level) for level in (50, 100, 150, 200)], 20, "null", "-g", "2"
    )
    assert played(clip, 12, fps=1000)[0] == [5, 10, 15, 20] * 3


def test_a_video_is_opened_once_for_all_its_loops_until_it_is_replaced(tmp_path, monkeypatch):
    """Opening an HDR video takes seconds, which would be a stall at each loop."""
    clip, opens, real = write_clip(tmp_path / "clip.mov", [flat(50), flat(100)], 20), [], files.opened
    monkeypatch.setattr(files, "opened", lambda *given: opens.append(given) or real(*given))
    with closing(files.frames(Link(CameraConfig(source=str(clip), fps=1000)))) as frames:
        assert [round(next(frames).shot.rgb().mean() / 10) for _ in range(6)] == [5, 10] * 3
        assert len(opens) == 1
        write_clip(tmp_path / "new.mov", [flat(200)], 20).replace(clip)
        assert next(frames).shot.rgb().mean() == pytest.approx(200, abs=3)


def test_a_folder_of_16_bit_files_is_played_at_one_depth(tmp_path):
    for name, level in {"1.png": 50, "2.png": 200}.items():
        Image.fromarray(np.full((8, 8), level * 16, np.uint16)).save(tmp_path / name)
    assert played(tmp_path, 3, fps=100)[0] == [5, 20, 5]
    assert played(tmp_path / "1.png", 1, bit_depth=12)[0] == [5]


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


@pytest.mark.parametrize("stray", [b"\0", b"\x12\x34\x56", b"\xff\0", b"\xff"])
@pytest.mark.parametrize("before", [b"\xff\xe0", b"\xff\xdb", b"\xff\xc4", b"\xff\xda"])
def test_an_mjpeg_frame_with_stray_bytes_in_its_header_is_found_and_read(stray, before):
    clean = encode(close_up("mug", 0, (64, 48)))
    sent = clean.replace(before, stray + before, 1)
    assert Splitter().newest(b"--frame\r\n\r\n" + sent + b"\r\n") == sent
    assert np.array_equal(EncodedPicture(sent).rgb(), EncodedPicture(clean).rgb())


@pytest.mark.parametrize(
    ("sent", "cause"),
    [(b"\0\0\0\1 some video", "no JPEG frame"), (b"\xff\xd8\xff\xda\0\2abc\xff\xd9", "cannot be read")],
)
def test_a_stream_of_something_else_does_not_blame_the_cable(sent, cause):
    with MjpegCamera(sent) as camera, reading(camera.url) as reader:
        assert cause in fault_of(reader).detail


def certificate(folder, name, *options):
    """Give a new certificate's file, and a server's context that shows it."""
    file, key = folder / f"{name}.pem", folder / f"{name}.key"
    command = [need("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    subprocess.run([*command, "-subj", f"/CN={name}", "-keyout", key, "-out", file, *options], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file, key)
    return file, context


def test_an_https_camera_is_trusted_by_its_own_certificate_and_no_other(tmp_path):
    (own, tls), (other, _) = certificate(tmp_path, "factory"), certificate(tmp_path, "other")
    with MjpegCamera(flat(80), tls=tls) as camera:
        for file, cause in [(None, "set the camera's `certificate`"), (other, "not the one"), (tmp_path, "be read")]:
            with reading(camera.url, certificate=file) as reader:
                assert cause in fault_of(reader).detail
        assert camera.connections == 0
        with reading(camera.url, certificate=own) as reader:
            assert next_rgb(reader).mean() == pytest.approx(80, abs=2)


@pytest.mark.parametrize(("address", "status"), [("127.0.0.1", "live"), ("192.0.2.1", "fault")])
def test_an_authority_vouches_only_for_the_address_in_the_certificate(tmp_path, address, status):
    authority, _ = certificate(tmp_path, "plant")
    signed = ["-CA", authority, "-CAkey", tmp_path / "plant.key", "-addext", f"subjectAltName=IP:{address}"]
    _, tls = certificate(tmp_path, "camera", *signed)
    with MjpegCamera(flat(80), tls=tls) as camera, reading(camera.url, certificate=authority) as reader:
        assert until(lambda: (now := reader.state().status) != "starting" and now) == status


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
