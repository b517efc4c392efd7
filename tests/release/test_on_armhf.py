"""wheelforge itself on a 32-bit board with no compiler: Debian 12's Python 3.11, under QEMU.

Needs Linux 6.7, for a binfmt_misc of its own.
"""

import json
import os
import shutil
import sys
from pathlib import Path

import pip
import pytest

import pinned
from helpers import CHECKOUT
from release.samples import archive, wheel
from wheelforge import publish
from wheelforge.inputs.unpack import Tree
from wheelforge.targets.emulator import Emulator
from wheelforge.targets.target import find_target

pytestmark = pytest.mark.slow
ENTER = """
mount -t binfmt_misc none binfmt && printf %s "$0" > binfmt/register
mount --rbind /proc root/proc && mount --rbind /dev root/dev && exec chroot root "$@"
"""


@pytest.fixture
def root(tmp_path):
    """Python, a shell, and nothing else."""
    root = tmp_path / "root"
    for name in ("busybox-armhf", "python-root-3.11-armhf"):
        shutil.copytree(pinned.folder_of(Tree.named(name)), root, symlinks=True, dirs_exist_ok=True)
    for folder in ("bin", "proc", "dev", "../binfmt"):
        (root / folder).mkdir(exist_ok=True)
    for command in ("sh", "cat"):
        (root / "bin" / command).symlink_to(Path("/", next(root.rglob("bin/busybox")).relative_to(root)))
    return root


def inside(*command):
    qemu = pinned.folder_of(Emulator.of(find_target("armhf"), "x86_64").qemu) / "usr/bin/qemu-arm"
    rule = rf":arm:M:18:\x28\x00::{qemu}:F"  # e_machine is EM_ARM
    env = {
        "PATH": "/usr/sbin:/usr/bin:/bin",
        "PYTHONPATH": "/installed",
        "HOME": "/",
        "QEMU_CPU": "cortex-a9",
    }
    return pinned.run(["unshare", "--map-root-user", "--mount", "sh", "-ec", ENTER, rule, *command], env=env)


def pip_install(root, *arguments):
    """The board's Python runs pip from outside the root, where this machine's index and certificates are."""
    shutil.copytree(Path(pip.__file__).parent, "tools/pip", dirs_exist_ok=True)
    env = {
        name: value
        for name, value in os.environ.items()
        if name.startswith("PIP_") or "PROXY" in name.upper()
    }
    env |= {"PYTHONHOME": str(root / "usr"), "PYTHONPATH": "tools", "PATH": ""}
    options = ["--no-compile", "--only-binary", ":all:", "--target", root / "installed"]
    command = [root / "usr/bin/python3.11", "-S", "-m", "pip", "install", *options, *arguments]
    pinned.emulate("armhf", root, command, env=env)


def test_a_plain_install_downloads_for_the_board_that_it_is_on(root, site):
    pinned.run([sys.executable, "-m", "build", "--wheel", "--outdir", "built", CHECKOUT])
    pip_install(root, *Path("built").glob("*.whl"))
    assert list(root.glob("installed/pydantic_core/*arm-linux-gnueabihf.so"))

    expected = [wheel(arch="armhf").name, archive(arch="armhf").name]
    wheel(), wheel(arch="armhf", python="3.13"), wheel(arch="x86_64"), archive()
    publish("dist", to="site")
    report = inside("python3.11", "-m", "wheelforge", "download", "demo", "--from", site.url, "--json")
    assert [Path(each["path"]).name for each in json.loads(report)["files"]] == expected
    pip_install(root, "--no-index", root / "dist" / expected[0])
    assert "armv7l" in inside("python3.11", "-c", "import demo; print(demo.BUILD)")
