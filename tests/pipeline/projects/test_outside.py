"""What a project learns of the machine is the target's, or is watched."""

import json
import subprocess
from pathlib import Path

import pytest
from pipeline.projects.making import (
    IN_SHARED_CACHE,
    build,
    extension,
    failure,
    files_in,
    module,
    proved,
    pyproject,
    record_of,
    write,
)

import wheelforge
from helpers import edit
from wheelforge.engine.cache import Cache
from wheelforge.pipeline.projects import outside

pytestmark = IN_SHARED_CACHE
PROBES = """
    import glob, pathlib, tempfile
    from distutils import ccompiler, sysconfig
    from distutils.command.config import config
    from setuptools import Distribution

    sysconfig.customize_compiler(compiler := ccompiler.new_compiler())
    assert compiler.has_function("clock_gettime") and not compiler.has_function("no_such_function")
    probe = config(Distribution())
    assert probe.try_link("int main(void) { __sync_synchronize(); return 0; }")  # as cffi asks
    assert not probe.try_link("int absent(void); int main(void) { return absent(); }")

    assert os.readlink("alias") == "real" and not os.path.islink("real/file")
    assert "__GLIBC_MINOR__\\t31" in open("/usr/include/features.h").read()
    assert "__GLIBC_MINOR__\\t31" in pathlib.Path("/usr/include/features.h").read_text()
    assert os.path.isdir("/usr/include/arm-linux-gnueabihf") and not glob.glob("/usr/include/x86_64*")
    subprocess.run("test -f /usr/include/stdio.h && ! test -f /usr/include/nowhere.h", shell=True, check=True)
"""


def test_probes_and_system_headers_answer_for_the_target(shared_cache):
    project = extension("probes", "sizeof(long)", before=PROBES, files={"real/file": "x"})
    (project / "alias").symlink_to(project / "real")
    record = record_of(proved(project, 4))
    # Nothing that only this machine has is watched, or no other could use the build.
    (key,) = (step["key"] for step in record["steps"] if step["step"] == "bind")
    states = json.loads((Cache(shared_cache).files(key) / outside.STATES).read_bytes())
    assert set(states.values()) <= {"gone"}, states


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("grep MINOR /usr/include/features.h", "read this machine's /usr/include/features.h"),
        ("make -f look.mk", "looked for this machine's /usr/include/arm-linux-gnueabihf/fpu_control.h"),
        ("cmake -P look.cmake", "read this machine's /usr/include/features.h"),
        ("test -f /usr/include/x86_64-linux-gnu/fpu_control.h", "looked for this machine's /usr/include/x86"),
    ],
    ids=["sh", "make", "cmake", "test"],
)
def test_a_script_that_this_machines_headers_would_steer_stops_the_build(command, said):
    files = {
        "look.mk": "all: ; @echo $(wildcard /usr/include/arm-linux-gnueabihf/fpu_control.h)",
        "look.cmake": "file(READ /usr/include/features.h text)",
    }
    project = extension("steered", before=f"subprocess.run({command!r}, shell=True)", files=files)
    assert said in (message := failure(project))
    assert "$WHEELFORGE_SYSROOT" in message


def test_an_edit_to_a_header_outside_the_project_gives_a_new_wheel():
    first, second = Path("first é").resolve(), write("second é", {"value.h": "#define VALUE 1"})
    first.mkdir()
    arguments = f"include_dirs={[str(first), str(second)]!r}"
    project = extension("headers", "VALUE", c='#include "value.h"', arguments=arguments)

    def binary():
        files = files_in(build(project, prove=False).artifacts[0].path)
        return next(data for name, data in files.items() if name.endswith(".so"))

    one = binary()
    write(project, {"README": "The next compile is a hit in ccache."})
    assert binary() == one
    edit(second / "value.h", "1", "2")
    assert (two := binary()) != one
    write(first, {"value.h": "#define VALUE 3"})  # it was looked for, and now hides the other
    assert binary() not in (one, two)
    (first / "value.h").unlink()
    assert (binary(), build(project, prove=False).seconds.keys()) == (two, {"total"})


def test_an_edit_to_a_test_script_outside_the_project_is_tested(monkeypatch):
    checks = write("checks", {"check.py": "import helper", "helper.py": ""})
    monkeypatch.setenv("CIBW_TEST_COMMAND", f"python {checks}/check.py")
    assert build(project := extension("plain")).artifacts[0].proof == "passed"
    write(checks, {"helper.py": "raise ValueError('now it fails')"})
    assert "ValueError: now it fails" in failure(project)


@pytest.mark.slow
def test_a_file_that_keeps_changing_ends_the_build():
    counter = write("outside", {"count": ""}) / "count"
    project = extension("changing", before=f"open({str(counter)!r}).read()")
    with subprocess.Popen(["sh", "-c", 'while echo >>"$0"; do sleep 0.01; done', counter]) as writer:
        try:
            with pytest.raises(wheelforge.WheelforgeError, match="count, which keeps changing"):
                build(project)
        finally:
            writer.kill()


BROKEN = module(before="int wrong = the_real_error;")
FAILING = {
    "setuptools": {
        "setup.py": """
            from distutils.command.config import config
            from setuptools import Distribution, Extension, setup
            config(Distribution()).try_compile("int a = harmless;")
            setup(ext_modules=[Extension("m", ["m.c"])])
        """
    },
    "scikit-build-core": {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.25)
            project(m C)
            try_compile(works SOURCE_FROM_CONTENT a.c "int a = harmless;" OUTPUT_VARIABLE said)
            message("${said}")
            find_package(Python COMPONENTS Interpreter Development.Module REQUIRED)
            python_add_library(m MODULE m.c)
        """
    },
    "meson-python": {
        "meson.build": """
            project('m', 'c')
            meson.get_compiler('c').compiles('int a = harmless;')
            import('python').find_installation(pure: false).extension_module('m', 'm.c', install: true)
        """
    },
}
GIVING_UP = {
    "setup.py": ("setup(ext", "raise RuntimeError('the_real_error')\nsetup(ext"),
    "CMakeLists.txt": ("find_package", "message(FATAL_ERROR the_real_error)\nfind_package"),
    "meson.build": ("import(", "error('the_real_error')\nimport("),
}


@pytest.mark.parametrize("backend", FAILING)
@pytest.mark.parametrize("gives_up", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_summary_has_the_real_error_and_not_a_probes(backend, gives_up):
    files = FAILING[backend] | {"m.c": BROKEN, "pyproject.toml": pyproject("failing", backend)}
    project = write("failing", files)
    if gives_up:
        (script,) = FAILING[backend]
        edit(project / script, *GIVING_UP[script])
    message = failure(project)
    assert ("the_real_error" in message, "harmless" in message) == (True, False), message
