"""A real RTSP server, mediamtx, and a camera that publishes its clock to it."""

import json
import signal
import socket
import subprocess
import threading
import time
from contextlib import suppress

import numpy as np

from robosight.camera.picture import scaled
from tests.programs import need

PASSWORD = "s3cret@pw"
_BITS, _TICK_S, _FPS = 16, 0.02, 15


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _ticks():
    return int(time.monotonic() / _TICK_S)


def with_counter(rgb):
    """Draw the clock along the top edge, in binary."""
    bits = (_ticks() >> np.arange(_BITS)) & 1
    stamped = rgb.copy()
    stamped[:8] = 255 * np.repeat(bits, rgb.shape[1] // _BITS)[:, None]
    return stamped


def counter_age_s(rgb):
    """Tell how long ago the counter in this picture was drawn."""
    cell = rgb.shape[1] // _BITS
    bits = rgb[3, cell // 2 :: cell, 1] > 128
    return (_ticks() - int(bits @ (1 << np.arange(_BITS)))) % (1 << _BITS) * _TICK_S


class RtspCamera:
    """Starts off. `url` stays the same however often it is started and killed."""

    def __init__(self, folder):
        self._programs = need("mediamtx"), need("ffmpeg")
        self._port = free_port()
        self._folder = folder
        self._server = None
        self.url = f"rtsp://cam:{PASSWORD.replace('@', '%40')}@127.0.0.1:{self._port}/cam"
        anyone = {"user": "any", "permissions": [{"action": "publish"}]}
        reader = {"user": "cam", "pass": PASSWORD, "permissions": [{"action": "read"}]}
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "logLevel": "error",
            "rtspAddress": f"127.0.0.1:{self._port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [anyone, reader],
            "paths": {"cam": {}},
        }
        (folder / "mediamtx.yml").write_text(json.dumps(settings))

    def start(self, rgb, size=(320, 240)):
        mediamtx, ffmpeg = self._programs
        self._server = subprocess.Popen([mediamtx, "mediamtx.yml"], cwd=self._folder)
        while self._server.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)):
                break
            time.sleep(0.05)
        arguments = (
            f"-v fatal -use_wallclock_as_timestamps 1 -probesize 32 -f rawvideo -pix_fmt rgb24 "
            f"-s {size[0]}x{size[1]} -r {_FPS} -i - -c:v libx264 -preset ultrafast -tune zerolatency "
            "-threads 1 -g 5 -crf 18 -pix_fmt yuv420p -rtsp_transport tcp "
            f"-f rtsp rtsp://127.0.0.1:{self._port}/cam"
        )
        self._encoder = subprocess.Popen([ffmpeg, *arguments.split()], stdin=subprocess.PIPE, bufsize=0)
        self._feeder = threading.Thread(target=self._feed, args=(scaled(rgb, size),))
        self._feeder.start()

    def _feed(self, rgb):
        with suppress(BrokenPipeError), self._encoder.stdin as pipe:
            while True:
                pipe.write(with_counter(rgb).tobytes())
                time.sleep(1 / _FPS - time.monotonic() % (1 / _FPS))

    def pause(self):
        """Freeze the server, with its sockets open."""
        self._server.send_signal(signal.SIGSTOP)

    def resume(self):
        self._server.send_signal(signal.SIGCONT)

    def kill(self):
        if self._server:
            for process in (self._server, self._encoder):
                process.kill()
                process.wait()
            self._feeder.join()
        self._server = None
