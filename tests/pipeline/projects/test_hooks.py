"""cibuildwheel's `before-` commands, and what a build leaves of a project's folder."""

import ctypes
import os
import shutil
import signal
import subprocess
import tempfile
import time
import uuid
import zipfile
from pathlib import Path

import pytest
from pipeline.projects.making import (
    IN_SHARED_CACHE,
    build,
    extension,
    failure,
    files_in,
    proved,
    record_of,
    write,
)

import wheelforge
from helpers import WHEELFORGE, append
from wheelforge.engine.cache import Cache
from wheelforge.engine.contents import Contents

pytestmark = IN_SHARED_CACHE
LIBRARY = {
    "lib/own.c": "int own(void) { return 40; }",
    "lib/own.h": "int own(void);",
    "lib/Makefile": (
        "install:\n"
        "\t$(CC) -shared -fPIC -Wl,-soname,libown.so.1 own.c -o libown.so.1\n"
        "\tinstall -D own.h $(PREFIX)/include/own.h\n"
        "\tinstall -D libown.so.1 $(PREFIX)/lib/libown.so.1\n"
        "\tln -s libown.so.1 $(PREFIX)/lib/libown.so\n"
        "\trm libown.so.1 own.h\n"
    ),
}
HOOKS = """
    [tool.cibuildwheel]
    before-all = ["sudo make -C lib install PREFIX=$WHEELFORGE_PREFIX", "echo all > order"]
    before-build = "test $(cat order) = all && echo '#define MORE 2' > {project}/more.h"
    before-test = "python -c 'import struct; print(struct.calcsize(\\"P\\"))' > size"
    test-command = "test $(cat {project}/size) = 4 && python -c 'import m; assert m.value == 42'"
"""


def test_hooks_run_in_order_in_the_copy_and_what_they_install_is_bundled():
    c, arguments = '#include <own.h>\n#include "more.h"', 'libraries=["own"]'
    project = extension("hooked", "own() + MORE", c=c, arguments=arguments, more=HOOKS, files=LIBRARY)
    before, result = Contents.of(project), build(project)
    assert Contents.of(project) == before
    record = record_of(result)
    assert {"model": "test-command"} in record["proof"]["runs"]
    assert record["flags"]["setuptools"]["hooks"] == "before-all before-build before-test"
    assert record["bundled"] == [{"library": "libown.so.1", "package": None, "version": None}]
    assert any(name.startswith("hooked.libs/libown-") for name in files_in(result.artifacts[0].path))


@pytest.mark.parametrize(
    ("hook", "command", "said"),
    [
        ("before-all", "sudo -E apt-get install -y libyaml-dev", "calls apt-get.*--system-package"),
        ("before-all", "yum install a || dnf install a || true", "calls dnf.*--system-package"),
        ("before-build", "python -m pip install a", r"calls pip.*\[build-system\]"),
        ("before-test", "pip install a", "calls pip.*test-requires"),
        ("before-build", "echo no such luck; exit 3", r"(?s)status 3.*no such luck.*Mend the hook"),
    ],
)
def test_a_hook_that_installs_or_fails_stops_the_build(hook, command, said, monkeypatch):
    variable = f"CIBW_{hook.upper().replace('-', '_')}"
    monkeypatch.setenv(variable, command)
    monkeypatch.setenv("CIBW_TEST_COMMAND", "true")
    with pytest.raises(wheelforge.BuildError, match=f"{said}.*{variable}=''"):
        build(extension("plain"))


def test_a_hook_is_skipped_on_request_and_in_an_sdist(monkeypatch):
    project = extension("skipped", more='[tool.cibuildwheel]\nbefore-all = "yum install a"')
    result = build(shutil.make_archive("skipped-1.0", "gztar", ".", "skipped"), prove=False)
    assert record_of(result)["flags"]["setuptools"]["hooks-skipped"] == "before-all"
    assert "An sdist's hooks are skipped, as pip skips them: before-all." in result.notes
    monkeypatch.setenv("CIBW_BEFORE_ALL", "exit 7")
    assert "before-all exited with status 7" in failure("skipped-1.0.tar.gz")
    monkeypatch.setenv("CIBW_BEFORE_ALL", "")
    assert "hooks" not in record_of(build(project, prove=False))["flags"]["setuptools"]


@pytest.mark.skipif(not os.access("/opt", os.W_OK), reason="the system itself refuses this user")
@pytest.mark.skipif(ctypes.CDLL(None).syscall(444, None, 0, 1) < 1, reason="this kernel has no Landlock")
def test_a_hook_cannot_write_to_the_system(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/opt") as folder:
        write(folder, {"kept": "kept"})
        monkeypatch.setenv("CIBW_BEFORE_ALL", f"rm {folder}/kept; echo > {folder}/kept; mkdir {folder}/lib")
        assert "Install to $WHEELFORGE_PREFIX" in failure(extension("plain"))
        assert {file.name: file.read_text() for file in Path(folder).iterdir()} == {"kept": "kept"}


@pytest.fixture
def secretive(shared_cache):
    """A project with a secret, and a function that finds copies of it in the cache."""
    name, cache = f".env-{uuid.uuid4().hex}", Cache(shared_cache)
    project = extension("secretive", files={name: "TOKEN=1", ".gitignore": ".env*"})

    def copies():
        folders = [*cache.work.glob("*-secretive-*"), *cache.work.glob("copy-*")]
        folders += [each for kind in ("copy", "bind", "prove") for each in cache.store.glob(f"{kind}-*")]
        return [top for folder in folders for top, _, names in os.walk(folder) if name in names]

    return project, copies


def test_no_copy_of_the_folder_stays_in_the_cache(secretive, monkeypatch):
    project, copies = secretive
    proved(project, 1)
    assert copies() == []
    monkeypatch.setenv("CIBW_TEST_COMMAND", "false")
    assert ("not delivered" in failure(project), copies()) == (True, [])
    append(project / "m.c", "#error stop")
    assert ("error: stop" in failure(project), copies()) == (True, [])


@pytest.mark.slow
def test_no_copy_of_the_folder_is_exported(secretive):
    project, copies = secretive
    build(project)
    export = wheelforge.cache_export(project, arch="armhf", python="3.11")
    with zipfile.ZipFile(export.file) as archive:
        assert not any(".env" in name for name in archive.namelist())
    assert ("bind" in export.entries, "copy" in export.entries, copies()) == (True, False, [])


@pytest.mark.parametrize("ending", [signal.SIGINT, pytest.param(signal.SIGKILL, marks=pytest.mark.slow)])
def test_no_copy_outlasts_an_interrupted_build(secretive, ending, tmp_path):
    (project, copies), started = secretive, tmp_path / "started"
    env = os.environ | {"CIBW_BEFORE_ALL": f"touch {started}; while test -e {started}; do sleep 0.1; done"}
    command = [*WHEELFORGE, "build", project, "--arch", "armhf", "--python", "3.11"]
    with subprocess.Popen(command, env=env, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)) as process:
        while not started.exists():
            assert process.poll() is None
            time.sleep(0.05)
        during = copies()
        process.send_signal(ending)
    started.unlink()
    if ending == signal.SIGKILL:  # the next build tidies up
        build(project, prove=False)
    assert (len(during), copies()) == (2, [])


def test_two_libraries_of_one_name_are_not_chosen_between():
    link = "for n in 1 2; do mkdir l$n; echo 'int own = '$n';' | cc -shared -xc - -o l$n/libown.so; done"
    arguments, more = 'libraries=["own"], library_dirs=["l1"]', f'[tool.cibuildwheel]\nbefore-all = "{link}"'
    project = extension("twice", "own", c="extern int own;", arguments=arguments, more=more)
    assert "2 different files of that name" in failure(project)
