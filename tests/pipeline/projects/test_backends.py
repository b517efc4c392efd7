"""Any backend, and the tools that build scripts count on."""

import pytest
from pipeline.projects.making import (
    IN_SHARED_CACHE,
    SUFFIX,
    build,
    extension,
    files_in,
    module,
    proved,
    pyproject,
    record_of,
    write,
)

pytestmark = IN_SHARED_CACHE
GENERATOR = '#include <stdio.h>\nint main(void) { printf("#define SIZE %zu\\n", sizeof(long)); }\n'
COMPILE = """
import subprocess, sysconfig
from pathlib import Path

def compile_into(folder):
    get = sysconfig.get_config_var
    file = Path(folder, "m" + get("EXT_SUFFIX"))
    include = "-I" + sysconfig.get_path("include")
    subprocess.run([*get("LDSHARED").split(), "-fPIC", include, "m.c", "-o", file], check=True)
    return file
"""
HOOKED = {
    "hatchling": (
        "[tool.hatch.build.targets.wheel]\nbypass-selection = true\n[tool.hatch.build.hooks.custom]",
        "hatch_build.py",
        """
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

class Hook(BuildHookInterface):
    def initialize(self, version, data):
        file = compile_into(".")
        data.update(pure_python=False, infer_tag=True, force_include={str(file): file.name})
""",
    ),
    "poetry-core": (
        '[tool.poetry]\ninclude = [{ path = "*.so", format = "wheel" }]\n'
        '[tool.poetry.build]\nscript = "make.py"\ngenerate-setup-file = false',
        "make.py",
        'compile_into(".")',
    ),
    "pdm-backend": (
        "[tool.pdm.build]\nis-purelib = false",
        "pdm_build.py",
        "def pdm_build_initialize(context):\n    compile_into(context.ensure_build_dir())",
    ),
}


@pytest.mark.parametrize("backend", HOOKED)
def test_a_backends_own_hook_compiles_for_the_target(backend):
    more, script, code = HOOKED[backend]
    files = {"m.c": module("sizeof(long)"), script: COMPILE + code, "own/__init__.py": ""}
    project = write(backend, files | {"pyproject.toml": pyproject("own", backend, more=more)})
    wheel = proved(project, 4).artifacts[0].path
    assert wheel.match("own-1.0-cp311-cp311-manylinux_*_armv7l.whl")
    assert f"m{SUFFIX}" in files_in(wheel)


def test_meson_runs_its_checks_and_a_generator_on_the_target():
    script = """
        project('m', 'c')
        assert(host_machine.cpu_family() == 'arm')
        ran = meson.get_compiler('c').run('int main(void) { return sizeof(void *); }').returncode()
        size = custom_target(output: 'size.h', command: executable('size', 'size.c'), capture: true)
        python = import('python').find_installation(pure: false)
        python.extension_module('m', 'm.c', size, c_args: f'-DRAN=@ran@', install: true)
    """
    files = {"meson.build": script, "size.c": GENERATOR, "m.c": module("SIZE * RAN", '#include "size.h"')}
    proved(write("mesonic", files | {"pyproject.toml": pyproject("mesonic", "meson-python")}), 16)


def test_make_swig_and_a_program_that_the_build_compiles_and_runs():
    files = {
        "size.c": GENERATOR,
        "m.i": '%module m\n%{\n#include "size.h"\n%}\n%constant int value = SIZE;\n',
        "Makefile": "size.h: size\n\t./size > $@\n\ttest $$(uname -m) = armv7l\n\tg++ -x c++ -c size.c\n",
        "setup.py": """
            import subprocess
            from setuptools import Extension, setup
            subprocess.run("make && swig -python m.i", shell=True, check=True)
            setup(py_modules=["m"], ext_modules=[Extension("_m", ["m_wrap.c"])])
        """,
    }
    result = proved(write("swigged", files | {"pyproject.toml": pyproject("swigged")}), 4)
    assert "compiler" not in record_of(result)["flags"]["setuptools"]


FORTRAN = """
    integer(c_int) function forty() bind(c)
      use iso_c_binding
      character(2) :: text = "40"
      read (text, *) forty
    end
"""
FOR_GCC = {
    "nested": {
        "value": "outer()",
        "c": "int outer(void) { int a = 40; int b(void) { return a; } return b(); }",
    },
    "openmp": {
        "value": "threads()",
        "c": "int threads(void) { int n = 0;\n#pragma omp parallel num_threads(4) reduction(+:n)\n"
        "n += 10; return n; }",
        "arguments": 'extra_compile_args=["-fopenmp"], extra_link_args=["-fopenmp"]',
    },
    "fortran": {
        "value": "forty()",
        "c": "int forty(void);",
        "before": 'subprocess.run("gfortran -fPIC -c forty.f90", shell=True, check=True)',
        "arguments": 'extra_objects=["forty.o"], libraries=["gfortran"]',
        "files": {"forty.f90": FORTRAN},
    },
}


@pytest.mark.parametrize(
    ("name", "bundled"),
    [
        ("nested", []),
        pytest.param("openmp", ["libgomp.so.1"], marks=pytest.mark.slow),
        pytest.param("fortran", ["libgfortran.so.5"], marks=pytest.mark.slow),
    ],
)
def test_what_clang_cannot_compile_is_built_with_debians_gcc(name, bundled):
    result = proved(extension(name, **FOR_GCC[name]), 40)
    assert f"{name} needs GCC, and is built with that of bookworm." in result.notes
    assert [each["library"] for each in record_of(result)["bundled"]] == bundled


@pytest.mark.slow
def test_numpys_static_libraries_are_the_targets():
    project = extension(
        "halves",
        "npy_half_to_float(0x5100)",
        c="#include <numpy/halffloat.h>",
        before="import numpy; include = numpy.get_include()",
        arguments='include_dirs=[include], library_dirs=[include + "/../lib"], libraries=["npymath"]',
        requires=["setuptools", "numpy"],
    )
    proved(project, 40)


@pytest.mark.slow
def test_a_program_in_the_wheel_is_a_plain_one():
    files = {"size.c": GENERATOR, "tool/__init__.py": ""}
    project = extension("tooled", before='subprocess.run("cc size.c -o tool/size", shell=True)', files=files)
    script = project / "setup.py"
    script.write_text(
        script.read_text().replace("packages=[]", 'packages=["tool"], package_data={"": ["size"]}')
    )
    assert files_in(build(project).artifacts[0].path)["tool/size"].startswith(b"\x7fELF\x01")
