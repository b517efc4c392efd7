"""test_planning.py changes a recipe's own files. These are the inputs that lie further off."""

import json
import os
import shutil

import pytest

from helpers import CHECKOUT, add_source, append, cli, edit, sha256
from wheelforge.inputs import catalog

LATER = {"pack", "bind", "audit", "prove"}


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """The engine and a recipe with a patched source, and the steps that they plan."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("src", "toolchains", "recipes", "tests/tiny"):
        shutil.copytree(CHECKOUT / name, folder / name)
    (folder / "tests/tiny/a.patch").touch()
    add_source(folder / "tests/tiny", "http://127.0.0.1:1/a.tar.gz", b"", 'patches = ["a.patch"]')
    return folder, steps(folder)


def steps(folder):
    env = os.environ | {"PYTHONPATH": str(folder / "src")}
    done = cli("build", folder / "tests/tiny", "--python=3.11", "--dry-run", "--json", env=env)
    return {step["key"] for step in json.loads(done.stdout)["steps"]}


@pytest.mark.parametrize(
    ("name", "change", "kinds"),
    [
        ("tests/tiny/a.patch", None, {"source", "core", *LATER}),
        ("tests/tiny/recipe.toml", (sha256(b""), "0" * 64), {"download", "source", "core", *LATER}),
        ("toolchains/targets.toml", ("-march=armv8-a", "-march=armv8.1-a"), {"core", *LATER}),
        (
            "toolchains/pins.json",
            (catalog.tree("qemu-x86_64").pins[0].sha256, "0" * 64),
            {"download", "tree", "prove"},
        ),
        ("src/wheelforge/targets/toolchain/cmake.py", None, {"audit", "prove"}),
        ("src/wheelforge/cli/reports/builds.py", None, set()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_change_reaches_just_the_steps_that_depend_on_it(copy, name, change, kinds):
    folder, before = copy
    original = (file := folder / name).read_bytes()
    edit(file, *change) if change else append(file, "# changed")
    try:
        assert {key.partition("-")[0] for key in steps(folder) - before} == kinds
    finally:
        file.write_bytes(original)
