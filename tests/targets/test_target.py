import json
import os
import shutil
from pathlib import Path

import pytest

import wheelforge
from helpers import CHECKOUT, append, cli
from wheelforge.inputs import catalog
from wheelforge.targets.tags import accepted_platforms

ROW = """
[rdm]
arch = "aarch64"
aliases = []
title = "ARMv8.1"
cpu-flags = ["-march=armv8.1-a"]
cpu = "cortex-a76"
libc-version = "2.31"
portable = false
"""


@pytest.mark.toolchain
def test_a_new_target_is_data(tiny, shared_cache):
    for name in ("src", "recipes", "toolchains"):
        shutil.copytree(CHECKOUT / name, Path("copy", name))
    append(Path("copy/toolchains/targets.toml"), ROW)
    pins = json.loads((file := Path("copy/toolchains/pins.json")).read_bytes())
    pins |= {f"{tree}-rdm": pins[f"{tree}-aarch64"] for tree in ("sysroot", "python-root-3.11")}
    file.write_text(json.dumps(pins))
    env = os.environ | {"PYTHONPATH": str(Path("copy/src").resolve()), "WHEELFORGE_CACHE": str(shared_cache)}
    done = cli("build", tiny, "--arch", "rdm", "--python", "3.11", "--json", env=env)
    assert done.returncode == 0, done.stderr
    record = json.loads(Path(json.loads(done.stdout)["artifacts"][1]["record"]).read_bytes())
    assert (record["proof"]["status"], record["proof"]["cpu"]) == ("passed", "cortex-a76")
    assert (record["audit"]["platform"], record["flags"]["compile"][1]) == (
        "linux_aarch64",
        "-march=armv8.1-a",
    )


@pytest.mark.parametrize(
    ("facts", "first"),
    [
        ({"arch": "armv6", "glibc": "2.36"}, "linux_armv6l"),
        ({"arch": "armv6", "musl": "1.2"}, "musllinux_1_2_armv6l"),
        ({"arch": "armhf", "glibc": "2.36"}, "manylinux_2_36_armv7l"),
        ({"arch": "armhf", "glibc": "2.36", "pip": "20.0"}, "manylinux2014_armv7l"),
    ],
)
def test_a_boards_tags_follow_its_target_and_its_libc(facts, first):
    assert next(accepted_platforms(wheelforge.Board(name="board", **facts))) == first


@pytest.mark.parametrize(
    ("name", "advice"),
    [("host-python-3.8-aarch64", "It is pinned for x86_64"), ("swgi-x86_64", "Check the name")],
)
def test_a_missing_pin_gets_advice_that_fits(name, advice):
    with pytest.raises(wheelforge.UsageError, match=advice):
        catalog.tree(name)
