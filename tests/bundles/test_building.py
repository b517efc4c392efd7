"""Packages that have no wheel for the board: sdists, and the user's own project."""

import json
from pathlib import Path

import pytest

import pinned
import wheelforge
from bundles.made import BOARD, contents, plan, saved, sdist, wheel
from verify.audit.compiling import compiled

# A backend in the project itself, which needs nothing from the index.
PYPROJECT = """build-system = {{ requires = [], build-backend = "backend", backend-path = ["."] }}
project = {{ name = "{}", version = "1" }}"""
BACKEND = "def build_wheel(out, *_):\n    open(out + '/' + {0!r}, 'wb').write({1!r})\n    return {0!r}\n"
SETUP = (
    "from setuptools import *\nsetup(name='fast', version='1', ext_modules=[Extension('fast', ['fast.c'])])"
)
MODULE = """#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", "compiled"};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }"""


def project(name, *requires):
    """The files of a project that says what it requires only in its wheel."""
    return {
        "pyproject.toml": PYPROJECT.format(name),
        "backend.py": BACKEND.format(*wheel(f"{name}-1", *requires)),
    }


def test_a_recent_wheel_comes_before_an_sdist_and_an_ancient_one_does_not(index):
    index("a-1")
    index("b-1")
    index.add(sdist("a-2", {"setup.py": ""}))
    assert plan("a")[0]["a"].origin == "a-1-py3-none-any.whl"
    for version in range(3, 13):
        index.add(
            sdist(
                f"a-{version}",
                {
                    "setup.py": "",
                    "a.egg-info/PKG-INFO": "Name: a",
                    "a.egg-info/requires.txt": "b\n[more]\nc\n",
                },
            )
        )
    packages, _ = plan("a")
    assert [(each.origin, bool(each.likely_seconds)) for each in packages.values()] == [
        ("pypi:a==12", True),
        ("b-1-py3-none-any.whl", False),
    ]
    Path("r.txt").write_text("a\n--only-binary :all:")
    assert plan(requirement_file="r.txt")[0]["a"].version == "1"


def test_rust_is_refused_before_anything_is_built(index):
    rust = '[build-system]\nrequires = ["maturin"]\nbuild-backend = "maturin"\n[project]\nname = "core"'
    index("app-1", "core", "other")
    index.add(sdist("core-2", {"pyproject.toml": rust}))
    index.add(sdist("other-1", project("other")))
    events = []
    with pytest.raises(wheelforge.NoFitError, match=r"app 1 -> core\n(.|\n)*written in Rust"):
        wheelforge.bundle("app", board=BOARD, observer=events.append)
    assert {event.phase for event in events} == {"fetch"}


@pytest.mark.toolchain
def test_a_project_and_an_sdist_are_built_and_what_they_then_require_is_added(index, shared_cache):
    index("late-1")
    index.add(sdist("lib-1", project("lib", "late")))
    for name, text in project("app", "lib").items():
        saved((name, text.encode()), "app")
    settings = wheelforge.load_settings(cache=shared_cache, out="app/bundle")
    result = wheelforge.bundle("./app", board=BOARD, settings=settings)
    assert [(each.name, each.source) for each in result.packages] == [
        ("app", "project"),
        ("late", "index"),
        ("lib", "sdist"),
    ]
    index("late-2")
    first, events = contents("app/bundle"), []
    wheelforge.bundle("./app", board=BOARD, settings=settings, observer=events.append)
    assert (contents("app/bundle"), {event.phase for event in events} - {"fetch"}) == (first, set())
    assert (
        plan(
            "lib", settings=settings.model_copy(update={"cache": Path("empty").absolute(), "offline": True})
        )[0]["lib"].likely_seconds
        == 0
    )
    assert (
        plan("late", board="pi5-bookworm", settings=settings)[0]["late"].version == "2"
    )  # another board keeps nothing


@pytest.mark.slow
def test_an_extension_is_cross_built_and_a_failed_build_names_its_chain(shared_cache):
    settings = wheelforge.load_settings(cache=shared_cache)
    good = saved(sdist("fast-1", {"setup.py": SETUP, "fast.c": MODULE}))
    test = "python -c 'import fast; print(fast.__doc__)'"
    result = wheelforge.bundle([good], board=BOARD, test=test, settings=settings)
    assert (result.test_output, result.packages[0].path.name.endswith("armv7l.whl")) == ("compiled\n", True)
    bad = saved(sdist("fast-1", {"setup.py": SETUP, "fast.c": "#include <gone.h>"}))
    with pytest.raises(wheelforge.WheelforgeError, match=r"gone\.h(.|\n)*the command -> fast 1\n"):
        wheelforge.bundle([bad], board=BOARD, settings=settings)


@pytest.mark.slow
def test_a_system_package_gives_the_proof_its_library():
    stub = compiled(
        "int yaml_get_version_string;", "-Wl,-soname,libyaml-0.so.2", arch="armhf", name="stub.so"
    )
    library = compiled(
        "char *yaml_get_version_string(void); char *f(void) { return yaml_get_version_string(); }",
        stub,
        arch="armhf",
    )
    files = {"a/x.so": library, "a/__init__.py": "import ctypes; ctypes.CDLL(__path__[0] + '/x.so').f()"}
    files["a/__init__.py"] += "; import ctypes.util as u; assert u.find_library('yaml-0') == 'libyaml-0.so.2'"
    file = saved(wheel("a-1", tag="cp311-cp311-linux_armv7l", files=files))
    options = {"board": BOARD, "settings": pinned.SETTINGS.model_copy(update={"out": Path("dist")})}
    with pytest.raises(wheelforge.StepError, match=r"a needs libyaml-0\.so\.2"):
        wheelforge.bundle(file, **options)
    assert wheelforge.bundle(file, system_package="libyaml-0-2", **options).proof == "passed"
    assert json.loads(Path("dist/bundle.json").read_bytes())["packages"][0]["libraries"] == ["libyaml-0.so.2"]
