"""What can be checked of a device without a driver. tests/rigs/test_vivid.py has a real one."""

import ctypes
import subprocess

import numpy as np
import pytest

from robosight.camera.correction import Correction
from robosight.camera.decode import encode
from robosight.camera.sources.device import buffers, v4l2
from robosight.camera.sources.device.formats import FrameReader, choose_format
from robosight.errors import BadInput, Unavailable
from robosight.schemas.live.cameras import CameraConfig
from tests.programs import need

HD, VGA = (1280, 720), (640, 480)
WEBCAM = {"H264": {HD: 30, VGA: 30}, "MJPG": {HD: 30, VGA: 30}, "YUYV": {HD: 10, VGA: 30}}


def code_of(name):
    return int.from_bytes(name.ljust(4).encode(), "little")


class Offering:
    """A node with these rates, by pixel format and size. As a driver does, it gives another size if it must."""

    def __init__(self, modes):
        self._modes = {code_of(name): rates for name, rates in modes.items()}

    def pixel_formats(self):
        return list(self._modes)

    def set_format(self, code, size):
        return v4l2.FrameFormat(code, size if size in self._modes[code] else min(self._modes[code]), 0, False)

    def rates(self, code, size):
        return [self._modes[code][size]]


@pytest.mark.parametrize(
    ("modes", "size", "settings", "chosen"),
    [
        (WEBCAM, VGA, {}, "YUYV"),
        (WEBCAM, HD, {}, "MJPG"),
        (WEBCAM, HD, {"fps": 10}, "YUYV"),
        (WEBCAM, HD, {"pixel_format": "YUYV"}, "YUYV"),
        (WEBCAM, VGA, {"pixel_format": "NV12"}, "YUYV"),
        ({"YUYV": {VGA: 30}, "MJPG": {HD: 15}}, HD, {}, "MJPG"),
        ({"GREY": {VGA: 60}, "RGGB": {VGA: 15}}, VGA, {}, "RGGB"),
        ({"RG10": {VGA: 15}}, VGA, {}, "RG10"),
    ],
)
def test_the_format_is_the_one_that_gives_the_size_in_colour_at_the_rate(modes, size, settings, chosen):
    assert choose_format(Offering(modes), CameraConfig(source="0", **settings), size).code == code_of(chosen)


@pytest.mark.parametrize(
    ("modes", "settings", "cause"),
    [
        ({"H264": {HD: 30}}, {}, "offers only H264, compressed video.*RTSP"),
        ({"Z16": {HD: 30}}, {}, "offers only Z16, a pixel format"),
        (WEBCAM, {"pixel_format": "H264"}, "asks for H264.*one of: YUYV, MJPG"),
    ],
)
def test_a_format_that_cannot_be_read_is_named(modes, settings, cause):
    with pytest.raises(Unavailable, match=cause):
        choose_format(Offering(modes), CameraConfig(source="0", **settings), HD)


def reader(name, bit_depth=None):
    return FrameReader(v4l2.FrameFormat(code_of(name), (2, 1), 0, False), Correction(), bit_depth)


def test_a_jpeg_frame_stays_a_file_and_a_spoilt_frame_is_told():
    file = encode(np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8))
    assert reader("MJPG")(file + bytes(100)).rgb().shape == (32, 32, 3)
    assert reader("MJPG")(file).file == file
    for name, spoilt in (("MJPG", file[:-200] + bytes(9000)), ("YUYV", b"abc"), ("YUYV", b"")):
        with pytest.raises(BadInput):
            reader(name)(spoilt)


def test_a_16_bit_device_is_read_at_one_depth_and_never_as_black():
    dark, light = (np.array(samples, "<u2").tobytes() for samples in ([0, 4095], [0, 65535]))
    assert reader("Y16", 12)(dark).grey().tolist() == [[0, 255]]
    read = reader("Y16")
    with pytest.raises(Unavailable, match=r"use 12 bits.*`bit_depth`"):
        read(dark)
    assert [read(frame).grey()[0, 1] for frame in (light, dark)] == [255, 16]


def test_v4l2_structures_are_laid_out_as_the_kernels_header_says():
    checks = {
        "v4l2_capability": (v4l2.Capability, "device_caps", "device_caps"),
        "v4l2_input": (v4l2.Input, "status", "status"),
        "v4l2_fmtdesc": (v4l2.PixelFormat, "pixelformat", "pixelformat"),
        "v4l2_frmsizeenum": (v4l2.FrameSize, "size", "stepwise"),
        "v4l2_frmivalenum": (v4l2.FrameInterval, "interval", "discrete"),
        "v4l2_format": (v4l2.Format, "plane_bytesperline", "fmt.pix_mp.plane_fmt[0].bytesperline"),
        "v4l2_control": (v4l2.Control, "value", "value"),
        "v4l2_streamparm": (v4l2.StreamParameters, "timeperframe", "parm.capture.timeperframe"),
        "v4l2_requestbuffers": (buffers.RequestBuffers, "memory", "memory"),
        "v4l2_plane": (buffers.Plane, "data_offset", "data_offset"),
        "v4l2_buffer": (buffers.Buffer, "m", "m"),
    }
    source = "#include <stddef.h>\n#include <linux/videodev2.h>\n"
    for name, (ours, field, theirs) in checks.items():
        source += f'_Static_assert(sizeof(struct {name}) == {ctypes.sizeof(ours)}, "size");\n'
        source += f'_Static_assert(offsetof(struct {name}, {theirs}) == {getattr(ours, field).offset}, "at");\n'
    source += "".join(f'_Static_assert(V4L2_CID_{each.name} == {each.value}, "id");\n' for each in v4l2.Cid)
    source += "".join(f'_Static_assert(_IOC_NR(VIDIOC_{each.name}) == {each.value}, "nr");\n' for each in v4l2.Vidioc)
    ran = subprocess.run([need("gcc"), "-fsyntax-only", "-xc", "-"], input=source, text=True, capture_output=True)
    assert ran.returncode == 0, ran.stderr
