"""Keys follow outputs: each test edits a copy of wheelforge, and sees which keys move."""

import ast
import contextlib
import importlib.metadata
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import pinned
from engine import step_code
from helpers import CHECKOUT, append, edit
from wheelforge.errors import WheelforgeError
from wheelforge.verify.prove.gate import CheckModels
from wheelforge.verify.verification import LIBRARIES, Verification

VERDICTS = {"finish", "audit", "prove"}
COMPILED = {"core", "bazel", "pack", "sdist", "bind"}
PLAN = """
import json, sys, wheelforge
plans = [wheelforge.plan(each, python="3.11") for each in sys.argv[1:]]
# A project's folder is copied anew for each request, and what is built from it counts it by its hash.
print(json.dumps({s.step: s.key for plan in plans for s in plan.steps if s.step != "copy folder"}))
"""
BUILDS = [CHECKOUT / "tests/tiny", "pyarmnn", CHECKOUT / "tests/pipeline/projects/with_setuptools"]
SOURCE = Path("copy/src/wheelforge")


def run_copy(program, *arguments):
    paths = [Path("copy/src").resolve(), CHECKOUT / "tests"]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths)), "PYTHONDONTWRITEBYTECODE": "1"}
    env["WHEELFORGE_CACHE"] = "empty"  # a project's plan grows with what the cache knows
    return json.loads(pinned.run([sys.executable, "-c", program, *arguments], env=env))


def copy_checkout():
    for name in ("src", "recipes", "toolchains"):
        shutil.copytree(CHECKOUT / name, Path("copy", name))


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("unedited")):
        copy_checkout()
        return run_copy(PLAN, *BUILDS)


@pytest.fixture
def moved(before):
    """moved() gives the kinds of steps whose keys differ, now that the copy has been edited."""
    copy_checkout()
    return lambda: {step.split()[0] for step, key in run_copy(PLAN, *BUILDS).items() if key != before[step]}


def unaccepted():
    now = run_copy("import json; from engine import step_code; print(json.dumps(step_code.fingerprints()))")
    return {name for name, code in step_code.fingerprints().items() if now[name] != code}


def test_comments_and_moves_recompile_nothing(moved):
    (SOURCE / "pipeline/drivers/cmake/steps.py").rename(SOURCE / "pipeline/drivers/libraries.py")
    (SOURCE / "engine/step.py").rename(SOURCE / "engine/steps.py")
    shutil.copytree(CHECKOUT / "tests/engine", "copy/src/engine", ignore=shutil.ignore_patterns("*/"))
    for file in Path("copy/src").rglob("*.py"):
        text = file.read_text().replace("cmake.steps import", "libraries import")
        file.write_text(text.replace("engine.step import", "engine.steps import") + "# A comment.\n")
    assert moved() == VERDICTS
    assert unaccepted() == set()


@pytest.mark.parametrize(
    ("file", "old", "new", "kinds"),
    [
        ("targets/toolchain/__init__.py", "-fdata-sections", "-fno-data-sections", COMPILED - {"bazel"}),
        (
            "targets/toolchain/__init__.py",
            '"PYTHONHASHSEED": "0"',
            '"PYTHONHASHSEED": "1"',
            COMPILED - {"bazel"},
        ),
        ("targets/toolchain/__init__.py", "=Release", "=Debug", COMPILED - {"bazel"}),
        ("pipeline/drivers/python.py", "--no-isolation", "-n", {"bind"}),
        ("pipeline/drivers/python.py", '"-O2"', '"-O1"', {"bind"}),
        (
            "pipeline/projects/building/cross.py",
            '"CIBUILDWHEEL": "1"',
            '"CIBUILDWHEEL": "0"',
            {"bind"},
        ),
        ("pipeline/drivers/setuptools.py", "--no-isolation", "-n", {"sdist", "bind"}),
        ("targets/toolchain/__init__.py", '"5G"', '"9G"', set()),
        ("targets/libc.py", "release version", "version", set()),
        ("pipeline/archive.py", 'kind = "pack"', 'kind = "pack"\n    revision = 99', {"pack"}),
        ("targets/target.py", "[root / folder.format", "[root.parent / folder.format", set()),
        ("../../toolchains/targets.toml", "cortex-a53", "cortex-a35", {"bind"}),  # projects run QEMU
    ],
)
def test_what_decides_an_output_moves_its_key(moved, file, old, new, kinds):
    edit(SOURCE / file, old, new)
    assert moved() == kinds | VERDICTS


def test_the_systems_that_a_file_must_load_on_move_only_its_verdicts(moved):
    edit(SOURCE / "../../toolchains/targets.toml", '["bullseye", ', "[")
    assert moved() == {"audit", "prove"}


def test_only_the_libraries_that_judge_move_a_verdict(moved):
    def upgrade(name):
        (folder := Path(f"copy/src/{name}-99.dist-info")).mkdir()
        (folder / "METADATA").write_text(f"Name: {name}\nVersion: 99\n")

    upgrade("click")
    append(SOURCE / "cli/base.py", "UNUSED = 1")
    assert moved() == set()
    upgrade("auditwheel")
    assert moved() == VERDICTS


def test_every_library_that_a_verdict_uses_is_in_its_key():
    owners = importlib.metadata.packages_distributions()
    steps = [each for each in step_code.step_classes() if issubclass(each, Verification)]
    modules = {module for step in steps for module in step_code.reached_by(step)[1]}
    owners["backports"] = ["backports.tarfile"]  # installed only on old Pythons
    used = {owners[module][0].lower().replace("_", "-") for module in modules - sys.stdlib_module_names}
    assert "auditwheel" in used
    # A bundle's verdicts fetch their own pinned trees, and never call the resolver that `check` has.
    assert used - {"filelock", "requests", "urllib3", "pypi-simple", "resolvelib"} <= set(LIBRARIES)


def test_a_change_to_a_steps_code_has_been_weighed():
    assert step_code.fingerprints() == json.loads(step_code.ACCEPTED.read_bytes()), (
        "If the change can alter a step's output, beyond its instructions, raise its `revision`. "
        "Then run tests/engine/step_code.py."
    )


def test_that_guard_sees_code_that_no_key_covers(moved):
    edit(SOURCE / "pipeline/archive.py", "compresslevel=6", "compresslevel=9")
    edit(SOURCE / "pipeline/projects/building/startup.py", "2**31 - 1", "2**63 - 1")
    edit(SOURCE / "inputs/unpack/__init__.py", "for patch in self.patches:", "for patch in self.patches[1:]:")
    assert moved() == VERDICTS
    assert unaccepted() == {"Archive", "Sdist", "Build", "SourceTree"}


@pytest.mark.parametrize(
    ("one", "other"),
    [("a[1:]", "a[:1]"), ("if c:\n a()\n b()", "if c:\n a()\nelse:\n b()"), ("a = 0", "a = None")],
)
def test_that_guard_tells_near_code_apart(one, other):
    assert step_code.shape(ast.parse(one)) != step_code.shape(ast.parse(other))


def test_a_missing_file_is_no_empty_one():
    with pytest.raises(WheelforgeError, match="gone, and check models needs it"):
        _ = CheckModels("models", Path("no-such-folder"), None, ()).key
