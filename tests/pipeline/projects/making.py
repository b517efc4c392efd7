"""Tiny projects, and their wheels: ours, and those of a native `python -m build`."""

import json
import os
import textwrap
import zipfile
from pathlib import Path

import pytest

import pinned
import wheelforge
from wheelforge.engine.cache import Cache
from wheelforge.inputs.unpack import Tree

IN_SHARED_CACHE = [pytest.mark.toolchain, pytest.mark.usefixtures("with_shared_cache")]
SUFFIX = ".cpython-311-arm-linux-gnueabihf.so"
BACKENDS = {
    "setuptools": "setuptools.build_meta",
    "scikit-build-core": "scikit_build_core.build",
    "meson-python": "mesonpy",
    "hatchling": "hatchling.build",
    "poetry-core": "poetry.core.masonry.api",
    "pdm-backend": "pdm.backend",
}


def write(folder, files):
    for name, text in files.items():
        (file := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text))
        file.chmod(0o755 if text.startswith("#!") else 0o644)
    return Path(folder).resolve()


def pyproject(name, *requires, version="1.0", more=""):
    """The first requirement is the backend."""
    requires = requires or ["setuptools"]
    lines = ["[build-system]", f"requires = {json.dumps(requires)}"]
    lines += [f'build-backend = "{BACKENDS[requires[0]]}"', "[project]", f'name = "{name}"']
    lines += [f'version = "{version}"' if version else 'dynamic = ["version"]']
    return "\n".join([*lines, textwrap.dedent(more)])


def module(value="1", before="", name="m"):
    """An extension in C, whose `value` is that expression."""
    return f"""#include <Python.h>
{before}
static struct PyModuleDef def = {{PyModuleDef_HEAD_INIT, "{name}"}};
PyMODINIT_FUNC PyInit_{name}(void) {{
  PyObject *made = PyModule_Create(&def);
  PyModule_AddIntConstant(made, "value", {value});
  return made;
}}
"""


def setup_py(arguments="", before="", name="m"):
    start = "import os, subprocess\nfrom setuptools import Extension, setup\n"
    extension = f'Extension("{name}", ["m.c"], {arguments})'
    return f"{start}{textwrap.dedent(before)}\nsetup(py_modules=[], packages=[], ext_modules=[{extension}])\n"


def extension(name, value="1", *, c="", arguments="", before="", more="", files=(), requires=()):
    """A setuptools project with one module, `m`."""
    own = {"m.c": module(value, c), "setup.py": setup_py(arguments, before)}
    return write(name, own | {"pyproject.toml": pyproject(name, *requires, more=more)} | dict(files))


def build(project, **options):
    return wheelforge.build(project, **{"arch": "armhf", "python": "3.11"} | options)


def proved(project, value, **options):
    """Build a project whose `m.value` must be `value` on the target."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CIBW_TEST_COMMAND", f"python -c 'import m; assert m.value == {value}, m.value'")
        result = build(project, **options)
    assert {"model": "test-command"} in result.artifacts[0].proof_details["runs"]
    return result


def failure(project, **options):
    with pytest.raises(wheelforge.BuildError) as caught:
        build(project, **options)
    assert caught.value.result.artifacts == []
    return str(caught.value)


def record_of(result):
    return json.loads(result.artifacts[0].record.read_bytes())


def files_in(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


def native(project, *requires):
    """The wheel of `python -m build`, which leaves its litter in the folder."""
    python = pinned.folder_of(Tree.named("host-python-3.11-x86_64")) / "usr/bin/python3.11"
    env = os.environ | {"PYTHONPATH": str(pinned.installed("build", *requires, options=()))}
    env["PYTHONPYCACHEPREFIX"] = str(Cache(pinned.SETTINGS.cache).bytecode)
    pinned.run([python, "-s", "-m", "build", "--no-isolation", "--outdir", "native", project], env=env)
    return next(Path("native").glob("*.whl"))


def git(folder, *arguments):
    settings = ["-c", "user.name=a", "-c", "user.email=a@b", "-c", "protocol.file.allow=always"]
    return pinned.run(["git", *settings, *arguments], cwd=folder)


def commit_and_tag(folder, tag):
    for arguments in (["init"], ["add", "."], ["commit", "--allow-empty", "-m", tag], ["tag", tag]):
        git(folder, *arguments)
