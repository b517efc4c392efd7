"""wheelforge itself on a 32-bit board with no compiler: Debian 12's Python 3.11, under QEMU.

Needs Linux 6.7, for a binfmt_misc of its own.
"""

import json
import os
import shutil
import zipfile
from pathlib import Path

import pytest

import pinned
from helpers import CHECKOUT
from release.samples import archive, wheel
from wheelforge import publish
from wheelforge.inputs.unpack import Tree
from wheelforge.targets.emulator import Emulator
from wheelforge.targets.target import find_target

pytestmark = pytest.mark.slow
REGISTER = 'mount -t binfmt_misc none binfmt && printf %s "$0" > binfmt/register && exec "$@"'
ENTER = 'mount --rbind /proc root/proc && mount --rbind /dev root/dev && exec chroot root "$@"'
# QEMU names only 32-bit kernels to a 32-bit program.
UNAME = """
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
long syscall(long, ...);
int uname(struct utsname *names) {
  syscall(SYS_uname, names);
  strcpy(names->machine, MACHINE);
  return 0;
}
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


def with_arm(*command, env):
    """Run a command that may start ARM programs."""
    qemu = pinned.folder_of(Emulator.of(find_target("armhf"), "x86_64").qemu) / "usr/bin/qemu-arm"
    rule = rf":arm:M:18:\x28\x00::{qemu}:F"  # e_machine is EM_ARM
    env = {"PATH": "/usr/sbin:/usr/bin:/bin", "QEMU_CPU": "cortex-a9", **env}
    return pinned.run(
        ["unshare", "--map-root-user", "--mount", "sh", "-ec", REGISTER, rule, *command], env=env
    )


def inside(*command):
    return with_arm("sh", "-ec", ENTER, "sh", *command, env={"PYTHONPATH": "/installed", "HOME": "/"})


def python_outside(root, *arguments):
    """The board's Python, with this machine's index and certificates."""
    env = {
        name: value
        for name, value in os.environ.items()
        if name.startswith("PIP_") or "PROXY" in name.upper()
    }
    env |= {"QEMU_LD_PREFIX": root, "PYTHONHOME": root / "usr", "HOME": Path.cwd()}
    return with_arm(root / "usr/bin/python3.11", *arguments, env=env)


def pip_install(root, *arguments):
    (pip,) = pinned.folder_of(Tree.named("pip-bookworm")).rglob("pip-*.whl")
    zipfile.ZipFile(pip).extractall(root / "usr/lib/python3/dist-packages")
    options = ["--no-compile", "--only-binary", ":all:", "--target", root / "installed"]
    python_outside(root, "-m", "pip", "install", *options, *arguments)


@pytest.mark.parametrize("kernel", ["armv7l", "aarch64"])
def test_a_plain_install_downloads_for_the_board_that_it_is_on(root, site, kernel):
    compiler = ["arm-linux-gnueabihf-gcc", "-shared", "-nostdlib", f'-DMACHINE="{kernel}"', "-xc", "-"]
    pinned.run([*compiler, "-o", root / "usr/lib/uname.so"], input=UNAME)
    (root / "etc/ld.so.preload").write_text("/usr/lib/uname.so")
    ask = "-c", "import platform; print(platform.machine(), end='')"
    assert inside("python3.11", *ask) == python_outside(root, *ask) == kernel
    pip_install(root, CHECKOUT)
    assert list(root.glob("installed/pydantic_core/*arm-linux-gnueabihf.so"))

    expected = [wheel(arch="armhf").name, archive(arch="armhf").name]
    wheel(), wheel(arch="armhf", python="3.13"), wheel(arch="x86_64"), archive()
    publish("dist", to="site")
    report = inside("python3.11", "-m", "wheelforge", "download", "demo", "--from", site.url, "--json")
    assert [Path(each["path"]).name for each in json.loads(report)["files"]] == expected
    pip_install(root, "--no-index", root / "dist" / expected[0])
    assert "armv7l" in inside("python3.11", "-c", "import demo; print(demo.BUILD)")
