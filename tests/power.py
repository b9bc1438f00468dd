"""A disk whose power can be cut: ext4 on a loop device. It needs root."""

import fcntl
import os
import struct
import subprocess

from tests.programs import need
from tests.running import eventually

_SHUT_DOWN, _WITHOUT_FLUSHING = 0x8004587D, 2  # EXT4_IOC_SHUTDOWN and EXT4_GOING_FLAGS_NOLOGFLUSH


class Disk:
    """Mounted on `path` inside a `with` block."""

    def __init__(self, folder):
        self.path, self._image = folder / "disk", folder / "disk.img"
        self.path.mkdir()
        subprocess.run([need("mkfs.ext4"), "-q", self._image, "1G"], check=True, stdout=subprocess.DEVNULL)

    def __enter__(self):
        # ext4's own kindnesses are off: a commit every 5 s, and a flush of a file that is renamed or rewritten.
        subprocess.run([need("mount"), "-o", "loop,commit=600,noauto_da_alloc", self._image, self.path], check=True)
        return self

    def __exit__(self, *error):
        eventually(lambda: subprocess.run([need("umount"), self.path], capture_output=True).returncode == 0)
        # A mount namespace that began meanwhile has a copy of the mount, and mounting again would only join it.
        eventually(lambda: not subprocess.check_output([need("losetup"), "--associated", self._image]), 300)

    def cut(self):
        """Drop all that has not reached the device. Once nothing uses the disk, mount it again, as at a boot."""
        folder = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.ioctl(folder, _SHUT_DOWN, struct.pack("I", _WITHOUT_FLUSHING))
        finally:
            os.close(folder)
        self.__exit__()
        self.__enter__()
