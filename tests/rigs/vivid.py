"""A real V4L2 driver: the kernel's vivid, in a virtual machine that runs this checkout's code.

Nothing is loaded into the host's kernel. The host must be Debian 12 on x86-64 with Python 3.11, since the
guest runs the packages of the host's virtual environment.
"""

import re
import shutil
import subprocess
import sysconfig
import zlib
from pathlib import Path

from tests.programs import ROOT, need
from tests.rigs.debian import debian_base, made_once

_TOOLS = ("v4l-utils", "libv4l-0", "libv4l2rds0", "libv4lconvert0", "libjpeg62-turbo")
_INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev; mount -t proc proc /proc; mount -t sysfs sys /sys
options='n_devs=3 multiplanar=1,1,2'
for module in /modules/*; do case $module in *vivid*) insmod $module $options;; *) insmod $module;; esac; done
ip link set lo up
share() { mount -t 9p -o trans=virtio,version=9p2000.L,ro,cache=loose,msize=512000 $1 $2; }
share base /guest
for each in dev proc sys; do mount --bind /$each /guest/$each; done
mkdir /guest/dev/shm
for each in tmp mnt dev/shm; do mount -t tmpfs tmp /guest/$each; done
for each in checkout rig; do mkdir /guest/mnt/$each; share $each /guest/mnt/$each; done
packages=/guest/tmp/.local/lib/python3.11/site-packages
mkdir -p $packages; share packages $packages
export PATH=/usr/bin:/bin:/mnt/rig/root/usr/bin LD_LIBRARY_PATH=/mnt/rig/root/usr/lib/x86_64-linux-gnu
export PYTHONPATH=/mnt/checkout PYTHONUNBUFFERED=1 HOME=/tmp LANG=C.UTF-8 COLUMNS=200
/bin/chroot /guest /usr/bin/python3 -m $job
echo "guest exit status $?"
/bin/poweroff -f
"""


def run_in_guest(module):
    """Boot, run `python -m module` beside vivid, and give what it printed."""
    # The boot script is baked in, so another script needs another build.
    rig = made_once(f"vivid-{zlib.crc32(_INIT.encode()):08x}", _build)
    shares = {"base": debian_base(), "checkout": ROOT, "packages": sysconfig.get_path("purelib"), "rig": rig}
    command = [need("qemu-system-x86_64"), "-accel", "tcg", "-cpu", "max", "-m", "1536", "-nic", "none"]
    # The guest's clock counts its instructions, so a busy host cannot make frames or replies late.
    command += ["-icount", "shift=0,sleep=off"]
    command += ["-nographic", "-no-reboot", "-kernel", next(rig.glob("root/boot/vmlinuz-*"))]
    command += ["-initrd", rig / "initrd.cpio", "-append", f"console=ttyS0 quiet panic=-1 job={module}"]
    for tag, path in shares.items():
        command += ["-virtfs", f"local,path={path},mount_tag={tag},security_model=none,readonly=on"]
    ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=1500, check=True)
    return ran.stdout.decode(errors="replace")


def _build(folder):
    def run(program, *arguments, cwd=folder, **options):
        return subprocess.check_output([need(program), *arguments], cwd=cwd, **options)

    kernel = re.search(r"Depends: (\S+)", run("apt-cache", "depends", "linux-image-amd64", text=True))[1]
    run("apt-get", "download", kernel, *_TOOLS)
    for package in folder.glob("*.deb"):
        run("dpkg-deb", "-x", package, "root")
        package.unlink()
    version = kernel.removeprefix("linux-image-")
    run("depmod", "-b", "root", version)
    wanted = ("virtio_pci", "9pnet_virtio", "9p", "vivid")
    plan = run("modprobe", "-d", folder / "root", "-S", version, "--show-depends", "-a", *wanted, text=True)

    disk = folder / "disk"
    for name in ("bin", "dev", "proc", "sys", "guest", "modules"):
        (disk / name).mkdir(parents=True)
    for order, module in enumerate(dict.fromkeys(re.findall(r"^insmod (\S+)", plan, re.MULTILINE))):
        shutil.copy(module, disk / "modules" / f"{order:02}-{Path(module).name}")
    shutil.copy(need("busybox"), disk / "bin")
    (disk / "init").write_text(_INIT)
    (disk / "init").chmod(0o755)
    names = "\n".join(str(path.relative_to(disk)) for path in sorted(disk.rglob("*")))
    (folder / "initrd.cpio").write_bytes(run("cpio", "-o", "-H", "newc", cwd=disk, input=names.encode()))
    shutil.rmtree(folder / "root/lib/modules")
