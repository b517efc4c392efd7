"""Which imports of a wheel's extensions the proof takes as passed."""

from pipeline.projects.making import IN_SHARED_CACHE, build, failure, module, pyproject, write

from helpers import edit

pytestmark = IN_SHARED_CACHE
FAILS = """#include <Python.h>
PyMODINIT_FUNC PyInit_m(void) { return PyErr_Format(PyExc_ImportError, "broken"); }
"""
IN_A_CYCLE = """#include <Python.h>
static int start(PyObject *m) {
  return PyImport_ImportModule("outer.wrapper") ? PyModule_AddIntConstant(m, "a", 1) : -1;
}
static PyModuleDef_Slot slots[] = {{Py_mod_exec, start}, {0}};
static PyModuleDef def = {PyModuleDef_HEAD_INIT, "m", .m_slots = slots};
PyMODINIT_FUNC PyInit_m(void) { return PyModuleDef_Init(&def); }
"""


def package(name, source, files):
    setup = 'from setuptools import *\nsetup(packages=["outer"], ext_modules=[Extension("outer.m", ["m.c"])])'
    return write(name, {"pyproject.toml": pyproject(name), "setup.py": setup, "m.c": source} | files)


def test_an_extension_that_its_package_loads_under_another_name_passes():
    loads = """
        import sys
        sys.path[:0], own = __path__, sys.modules.pop("outer")
        from outer import value
        sys.modules["outer"], __path__ = own, []
    """
    project = package("renaming", module(name="outer"), {"outer/__init__.py": loads})
    edit(project / "setup.py", "outer.m", "outer.outer")
    assert build(project).artifacts[0].proof_details["runs"] == [{"model": "import outer.outer"}]


def test_an_extension_that_fails_behind_a_fallback_fails():
    hides = "try:\n    from . import m\nexcept ImportError:\n    pass"
    assert "ImportError: broken" in failure(package("hiding", FAILS, {"outer/__init__.py": hides}))


def test_an_extension_in_a_cycle_with_its_wrapper_is_not_run():
    files = {"outer/__init__.py": "", "outer/wrapper.py": "from .m import a"}
    (wheel,) = build(package("cycling", IN_A_CYCLE, files)).artifacts
    assert {"model": "import outer.m", "reason": "it is in a cycle of imports"} in wheel.proof_details[
        "not_run"
    ]


def test_a_cycle_that_stops_the_package_itself_fails():
    files = {"outer/__init__.py": "from . import m", "outer/wrapper.py": "from .m import a"}
    assert "partially initialized" in failure(package("knotted", IN_A_CYCLE, files))
