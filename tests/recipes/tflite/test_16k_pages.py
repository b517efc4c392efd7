"""Needs qemu-system-aarch64 and cpio."""

import shlex
import shutil

import pytest

import pinned
from wheelforge._util.wheels import install
from wheelforge.inputs.unpack import SITE_PACKAGES, Tree
from wheelforge.runtimes.recipe_files import load_recipe
from wheelforge.targets.emulator import library_path
from wheelforge.targets.target import find_target

pytestmark = [pytest.mark.tflite, pytest.mark.slow]

INIT = """
import ctypes, os, runpy
libc = ctypes.CDLL(None)
for name, kind in (b"/proc", b"proc"), (b"/sys", b"sysfs"):
    os.makedirs(name, exist_ok=True)
    libc.mount(kind, name, kind, 0, None)
import numpy as np
reference = np.load("/proof/cnn_float.npz")
ways = runpy.run_path("/proof/infer.py")["infer"]("/proof/cnn_float.tflite", [reference["in0"]])
right = all(abs(outputs[0] - reference["out0"]).max() < 1e-5 for outputs in ways.values())
print("result:", os.sysconf("SC_PAGE_SIZE"), os.confstr("CS_GNU_LIBC_VERSION"), right, flush=True)
"""


def test_the_wheel_infers_on_a_kernel_with_16k_pages(tflite, tmp_path):
    root = shutil.copytree(
        pinned.folder_of(Tree.named("python-root-3.13-aarch64")), tmp_path / "root", symlinks=True
    )
    install(tflite("aarch64", "3.13").path, root / SITE_PACKAGES)
    shutil.copytree(load_recipe("tflite").proof.script.parent, root / "proof")
    (root / "init.py").write_text(INIT)
    pinned.run(["sh", "-c", "find . | cpio -o -H newc > ../initrd"], cwd=root)
    (kernel,) = pinned.folder_of(Tree.named("kernel-16k", "boot/vmlinuz*")).glob("boot/*")
    libraries = library_path(root, find_target("aarch64")).replace(str(root), "")
    boot = (
        f"console=ttyAMA0 quiet panic=-1 LD_LIBRARY_PATH={libraries} rdinit=/usr/bin/python3.13 -- /init.py"
    )
    machine = shlex.split("-M virt -cpu cortex-a76 -smp 2 -m 1024 -nographic -nic none -no-reboot")
    console = pinned.run(
        ["qemu-system-aarch64", *machine, "-kernel", kernel, "-initrd", "initrd", "-append", boot],
        input="",
        timeout=600,
    )
    assert "result: 16384 glibc 2.41 True" in console
