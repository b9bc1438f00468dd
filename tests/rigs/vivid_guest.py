"""Runs in the virtual machine: works a service on vivid as a user would, and prints what it saw as JSON."""

import json
import os
import subprocess
import time
from contextlib import closing
from pathlib import Path

from robosight.camera.decode import EncodedPicture
from robosight.camera.sources.base import Link
from robosight.camera.sources.device import capture
from robosight.errors import Unavailable
from robosight.schemas.live.cameras import CameraConfig
from tests.running import Service, command, eventually

NODE, LINK = Path("/dev/video0"), Path("/dev/v4l/by-id/card")
PATTERNS = {"bars": 0, "squares": 4, "ramp": 20}
FORMATS = "RGB3 BGR3 YUYV UYVY YVYU NV12 NV21 YU12 YV12 XR24 AB24 RGGB BA81 GBRG GRBG RG10 BA12 BYR2 GREY Y10 Y16 RGBP"
SETTINGS = f"""
cameras.card = {{ source = "{LINK}", standard = "NTSC", input = "S-Video" }}
cameras.wrong = "/dev/video1"

[cameras.webcam]
source = 4
input = 0
width = 640
height = 360
fps = 2
gain = 50
pixel_format = "MJPG"
exposure = 100

[cameras.planar]
source = 8
input = 0
fps = 2
"""


class EmulatedService(Service):
    """Under emulation, importing alone can take minutes."""

    def _port(self):
        return eventually(super()._port, 900)


def control(setting):
    subprocess.run(["v4l2-ctl", "-d", LINK, "-c", setting], check=True)


def tell(name, value):
    print(f"\nseen {json.dumps([name, value])}")


def ask(service):
    reply = service.http.post("/v1/classify?camera=card")
    told = reply.json()
    return {
        "status": reply.status_code,
        "said": told.get("label") or told.get("code"),
        "s": reply.elapsed.total_seconds(),
    }


def fault(service, name, cause, cure):
    cause()
    time.sleep(0.2)
    during = [ask(service) for _ in range(3)]
    cure()
    tell(name, {"during": during, "after": eventually(lambda: (now := ask(service))["status"] == 200 and now)})


def card(folder):
    (folder / "card.toml").write_text(SETTINGS)
    with EmulatedService(folder, "--config", folder / "card.toml") as service:
        client = service.client("default")
        eventually(lambda: [each.status for each in client.cameras.all()] == ["live", "fault", "live", "live"])
        tell("cameras", service.http.get("/v1/cameras").json()["cameras"])
        tell("driver", subprocess.check_output(["v4l2-ctl", "-S", "-I", "-V"], text=True))
        tell("size", EncodedPicture(client.cameras.snapshot("card")).size)
        for label, pattern in PATTERNS.items():
            control(f"test_pattern={pattern}")
            for brightness in (118, 138, 128):
                control(f"brightness={brightness}")
                eventually(lambda label=label: service.http.post(f"/v1/images?camera=card&label={label}").is_success)
        client.train(preset="paper", progress=lambda job: time.sleep(1))
        labels = {}
        for label, pattern in PATTERNS.items():
            control(f"test_pattern={pattern}")
            labels[label] = eventually(lambda: (now := ask(service))["status"] == 200 and now)["said"]
        tell("labels", labels)

        drop, signal = "percentage_of_dropped_buffers", "standard_signal_mode"
        fault(service, "stall", lambda: control(f"{drop}=100"), lambda: control(f"{drop}=0"))
        fault(service, "no signal", lambda: control(f"{signal}=1"), lambda: control(f"{signal}=0"))

        # vivid stays unplugged for as long as anyone holds it open. It then comes back under another number.
        held = os.open(NODE, os.O_RDWR)

        def plug_in():
            NODE.rename("/dev/video19")
            LINK.unlink()
            LINK.symlink_to("/dev/video19")
            os.close(held)

        fault(service, "unplug", lambda: control("disconnect=1"), plug_in)
    tell("log", service.log)


def formats():
    """Read the colour bars in each pixel format, on a device of either kind, and at a size that it was left at."""
    for source in ("4", "8"):
        subprocess.run(["v4l2-ctl", "-d", source, "-i", "0", "-v", "width=320,height=180"], check=True)
    wanted = [("4", name) for name in FORMATS.split()] + [("8", "NV12"), ("8", "RGGB"), ("4", None)]
    seen = {}
    for source, name in wanted:
        link = Link(CameraConfig(source=source, pixel_format=name, fps=2), max_age_s=60, wait_s=60)
        with closing(capture.frames(link)) as frames:
            try:
                rgb = next(frames).shot.rgb()
            except Unavailable as fault:
                seen[f"{source} {name}"] = fault.detail
                continue
            if name is None:
                try:
                    next(capture.frames(link))
                except Unavailable as fault:
                    tell("busy", fault.detail)
        seen[f"{source} {name}"] = {"shape": rgb.shape, "bars": rgb[-20, 20::40].tolist(), "warnings": link.warnings}
    tell("formats", seen)


if __name__ == "__main__":
    LINK.parent.mkdir(parents=True)
    LINK.symlink_to(NODE)
    tell("listing", command("cameras").stdout)
    formats()
    card(Path("/tmp"))
