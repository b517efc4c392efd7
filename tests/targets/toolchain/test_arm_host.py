"""The tools pinned for aarch64 hosts, run under QEMU. Needs Linux 6.7, for a binfmt_misc of its own."""

import json
import shlex
import sys
from pathlib import Path

import pytest

import pinned
from wheelforge.inputs.unpack import Tree
from wheelforge.targets.emulator import Emulator
from wheelforge.targets.target import find_target

pytestmark = [pytest.mark.toolchain, pytest.mark.slow]
AS_ARM = """
import platform, sys
platform.machine, platform.libc_ver = lambda: "aarch64", lambda: ("glibc", "2.41")
from wheelforge.cli import main
main(sys.argv[1:])
"""


def test_they_build_and_prove_a_wheel(tiny, tmp_path):
    qemu = pinned.folder_of(Emulator.of(find_target("aarch64"), "x86_64").qemu) / "usr/bin/qemu-aarch64"
    names = ("ld-*", "libc.*", "libm.*", "libdl.*", "libpthread.*", "librt.*", "libutil.*", "libresolv.*")
    glibc = Tree.named("python-root-3.13-aarch64", *(f"usr/*/{name}" for name in names))
    emulator = tmp_path / "emulator"
    emulator.write_text(
        f'#!/bin/sh\nexec {shlex.join(map(str, [qemu, "-L", pinned.folder_of(glibc)]))} "$@"\n'
    )
    emulator.chmod(0o755)
    Path("binfmt").mkdir()
    rule = rf":aarch64:M:18:\xb7\x00::{emulator}:"  # e_machine is EM_AARCH64
    script = 'mount -t binfmt_misc none binfmt && printf %s "$0" > binfmt/register && exec "$@"'
    build = [sys.executable, "-c", AS_ARM, "build", tiny, "--arch=armhf", "--python=3.11", "--json"]
    report = json.loads(
        pinned.run(["unshare", "--map-root-user", "--mount", "sh", "-c", script, rule, *build])
    )
    records = [json.loads(Path(artifact["record"]).read_text()) for artifact in report["artifacts"]]
    assert [(record["proof"]["status"], "tools-aarch64" in record["tools"]) for record in records] == [
        ("passed", True)
    ] * 2
