"""The whole way through, on a recipe that builds in seconds."""

import json
import os
import signal
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

import wheelforge
from helpers import (
    WHEELFORGE,
    add_endless_command,
    add_source,
    append,
    cli,
    delivered,
    edit,
    processes_in,
    sha256,
    tarball,
    wait_until_started,
)
from wheelforge.engine.cache import Cache

pytestmark = pytest.mark.toolchain
WHEEL = "tiny-1.0-cp311-cp311-manylinux_2_17_aarch64.whl"
ARCHIVE = "tiny-1.0-linux-aarch64.tar.gz"


@pytest.fixture
def ready(tiny, fetched):
    fetched("aarch64", "3.11")
    return tiny


def test_files_records_and_summary(tiny, fetched, tmp_path):
    fetched("aarch64", "3.8,3.11")
    fetched("armhf", "3.11")
    done = cli("build", tiny, "--python", "3.8,3.11", "--offline")
    assert done.returncode == 0, done.stderr
    assert "proved on cortex-a53 (python 3.11" in done.stdout
    assert "proof not run: no Python 3.8 interpreter for aarch64" in done.stdout
    assert f"pip install ./{WHEEL}" in done.stdout
    assert "core tiny aarch64: done" in done.stderr

    text = Path(f"dist/{WHEEL}.record.json").read_text()
    record = json.loads(text)
    assert record["sha256"] == delivered()[WHEEL]
    assert (record["format"], record["proof"]["status"]) == (1, "passed")
    assert record["inputs"]["recipe"]["core/tiny.c"] == sha256((tiny / "core/tiny.c").read_bytes())
    assert {"core", "bind", "audit", "prove"} < {step["step"] for step in record["steps"]}
    assert "-march=armv8-a" in record["flags"]["compile"]
    assert "cmake" in record["tools"]["tools-x86_64"]
    assert str(tmp_path) not in text
    unproved = json.loads(Path(f"dist/{WHEEL.replace('311', '38')}.record.json").read_text())
    assert unproved["proof"]["status"] == "not run"

    steps = cli("build", tiny, "--arch", "armhf", "--python", "3.11").stdout
    assert "apt install python3-venv python3-numpy" in steps
    assert "venv --system-site-packages" in steps


def test_an_unchanged_rebuild_runs_nothing_and_a_damaged_wheel_is_made_again(ready, tmp_path):
    wheelforge.build(ready, python="3.11")
    first, events = delivered(), []
    Path("dist", WHEEL).unlink()
    wheelforge.build(ready, python="3.11", observer=events.append)
    assert (delivered(), events) == (first, [])

    (stored,) = Cache(tmp_path / "cache").store.glob(f"audit-*/files/{WHEEL}")
    stored.write_bytes(b"damaged")
    wheelforge.build(ready, python="3.11")
    assert delivered() == first


def test_another_cache_path_umask_and_environment_give_the_same_bytes(ready, fetched, tmp_path, monkeypatch):
    wheelforge.build(ready, python="3.11")
    monkeypatch.setenv("WHEELFORGE_CACHE", str(tmp_path / "Zoë's cache (new)"))
    fetched("aarch64", "3.11", kinds=["download"])
    (tmp_path / "math.h").write_text("#error the host's header")
    hostile = {
        name: str(tmp_path) for name in ("CPATH", "C_INCLUDE_PATH", "LIBRARY_PATH", "CMAKE_PREFIX_PATH")
    }
    hostile |= dict.fromkeys(("CFLAGS", "CXXFLAGS", "LDFLAGS", "CMAKE_ARGS"), "--no-such-flag")
    hostile |= {"CC": "false", "TZ": "Asia/Tokyo", "LC_ALL": "C", "SOURCE_DATE_EPOCH": "1700000000"}
    recipe = ready.rename(tmp_path / "ma recette à moi")
    done = cli(
        "build", recipe, "--python=3.11", "--out=é out", "--offline", env=os.environ | hostile, umask=0o077
    )
    assert done.returncode == 0, done.stderr
    assert delivered("é out") == delivered()


def test_an_edit_during_the_build_never_enters_the_cache(ready):
    def edit_once_planned(event):
        if (event.step, event.state) == ("core tiny aarch64", "waiting"):
            append(ready / "core/tiny.c", "int later;")

    with pytest.raises(wheelforge.BuildError, match="changed during the build"):
        wheelforge.build(ready, python="3.11", observer=edit_once_planned)
    assert not list(Cache(Path("cache")).store.glob("core-*"))


def test_a_proof_cannot_read_files_outside_its_key(ready):
    (ready / "beside.txt").touch()
    append(ready / "infer.py", 'Path(__file__).with_name("beside.txt").read_text()')
    with pytest.raises(wheelforge.BuildError, match=r"FileNotFoundError.*beside\.txt"):
        wheelforge.build(ready, python="3.11")


def test_nothing_is_found_on_the_host(ready):
    append(
        ready / "core/CMakeLists.txt",
        """
        find_program(shell sh)
        find_path(header stdio.h)
        find_library(library m)
        if(shell OR NOT header MATCHES "/sysroot/" OR NOT library MATCHES "/sysroot/")
          message(FATAL_ERROR "found ${shell} ${header} ${library}")
        endif()
        """,
    )
    assert len(wheelforge.build(ready, python="3.11").artifacts) == 2


def test_a_generator_is_built_for_the_host_and_run(ready, fetched):
    fetched("x86_64", "3.11")
    edit(ready / "recipe.toml", '"core"', '"core"\nhost-programs = true\ninclude = ["generator"]')
    (ready / "generator").mkdir()
    (ready / "generator/main.c").write_text('#include <stdio.h>\nint main() { puts("#define MADE 1"); }')
    (ready / "generator/CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.28)\nproject(generator C)\nadd_executable(generator main.c)"
    )
    append(
        ready / "core/CMakeLists.txt",
        """
        execute_process(COMMAND cmake -S "${WHEELFORGE_RECIPE}/generator" -B host
          --toolchain "${WHEELFORGE_HOST_TOOLCHAIN_FILE}")
        execute_process(COMMAND cmake --build host)
        execute_process(COMMAND host/generator OUTPUT_FILE "${CMAKE_BINARY_DIR}/made.h")
        include_directories("${CMAKE_BINARY_DIR}")
        """,
    )
    append(ready / "core/tiny.c", '#include "made.h"\n_Static_assert(MADE, "");')
    assert len(wheelforge.build(ready, python="3.11").artifacts) == 2


def test_a_compile_error_shows_the_step_the_error_and_the_log(ready):
    append(ready / "core/tiny.c", "#warning not this\nint broken = missing;")
    done = cli("build", ready, "--python", "3.11")
    assert done.returncode == 1
    error = done.stderr[done.stderr.index("error: core tiny aarch64 failed") :]
    assert "undeclared identifier 'missing'" in error
    assert "not this" not in error
    assert "not this" in Path(error.partition("Full log: ")[2].strip()).read_text()
    assert delivered() == {}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("tiny_apply(weight, value)", "tiny_apply(weight, value) + 1e-6", "prove .* from the reference"),
        ("tiny_apply", "tiny_gone", "(?s)audit .* undefined symbols: tiny_gone"),
        # A dot product, which a Cortex-A53 lacks.
        ("{ return PyModule", '{ asm(".inst 0x4e809400"); return PyModule', "prove .* SIGILL"),
    ],
)
def test_a_bad_wheel_is_not_delivered_and_the_rest_is(ready, old, new, message):
    edit(ready / "bind/module.c", old, new)
    with pytest.raises(wheelforge.BuildError, match=message) as caught:
        wheelforge.build(ready, python="3.11")
    assert [artifact.path.name for artifact in caught.value.result.artifacts] == [ARCHIVE]
    assert sorted(file.name for file in Path("dist").iterdir()) == [ARCHIVE, f"{ARCHIVE}.record.json"]


def test_a_wheel_that_the_targets_numpy_does_not_satisfy_fails_its_proof(ready):
    edit(ready / "bind/pyproject.toml", '"numpy"', '"numpy>=2"')
    with pytest.raises(wheelforge.BuildError, match=r"needs numpy>=2, and the target has 1\."):
        wheelforge.build(ready, python="3.11")


SOURCE = tarball({"top/COPYING": b"Use it freely.", "top/extra.h": b"#define EXTRA 1\n"})
PATCH = "--- a/extra.h\n+++ b/extra.h\n@@ -1 +1 @@\n-#define EXTRA 1\n+#define EXTRA 2\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_source_is_fetched_patched_and_credited(ready, server, newline):
    server.files = {"/extra.tar.gz": SOURCE}
    (ready / "two.patch").write_text(PATCH, newline=newline)
    add_source(ready, f"{server.url}/extra.tar.gz", SOURCE, 'patches = ["two.patch"]')
    append(ready / "core/CMakeLists.txt", 'include_directories("${WHEELFORGE_SOURCES}/extra")')
    append(ready / "core/tiny.c", '#include "extra.h"\n_Static_assert(EXTRA == 2, "not patched");')
    wheelforge.build(ready, python="3.11")
    with zipfile.ZipFile(f"dist/{WHEEL}") as wheel:
        assert wheel.read("tiny-1.0.dist-info/licenses/third-party/extra/COPYING") == b"Use it freely."
    with tarfile.open(f"dist/{ARCHIVE}") as archive:
        assert "tiny-1.0-linux-aarch64/share/licenses/extra/COPYING" in archive.getnames()


def test_two_licence_files_of_one_name_are_both_kept(ready, server):
    source = tarball({"top/COPYING": b"Ours.", "top/zlib/COPYING": b"Theirs.", "top/doc/NOTICE": b"Note."})
    server.files = {"/extra.tar.gz": source}
    add_source(ready, f"{server.url}/extra.tar.gz", source)
    edit(ready / "recipe.toml", '["COPYING"]', '["COPYING", "zlib/COPYING", "doc/NOTICE"]')
    wheelforge.build(ready, python="3.11")
    with zipfile.ZipFile(f"dist/{WHEEL}") as wheel:
        found = {
            name.partition("/extra/")[2]: wheel.read(name) for name in wheel.namelist() if "/extra/" in name
        }
    assert found == {"COPYING": b"Ours.", "zlib-COPYING": b"Theirs.", "NOTICE": b"Note."}


def test_a_build_opens_the_cache_once(ready, monkeypatch):
    opened, original = [], Cache.__init__
    monkeypatch.setattr(Cache, "__init__", lambda self, path: opened.append(path) or original(self, path))
    wheelforge.build(ready, python="3.11")
    assert opened == [Path("cache").resolve()]


def test_a_patch_that_does_not_apply_names_itself_and_the_file(ready, server):
    server.files = {"/extra.tar.gz": SOURCE}
    (ready / "stale.patch").write_text(PATCH.replace("EXTRA 1", "OTHER 1"))
    add_source(ready, f"{server.url}/extra.tar.gz", SOURCE, 'patches = ["stale.patch"]')
    with pytest.raises(wheelforge.BuildError, match=r"(?s)stale\.patch does not apply.*extra\.h"):
        wheelforge.build(ready, python="3.11")


def test_a_wrong_hash_names_the_file_and_leaves_the_cache_clean(ready, server):
    server.files = {"/extra.tar.gz": b"other bytes"}
    add_source(ready, f"{server.url}/extra.tar.gz", SOURCE)
    done = cli("build", ready, "--python", "3.11")
    assert done.returncode == 1
    assert "extra.tar.gz: wrong hash" in done.stderr
    cache = Cache(Path("cache"))
    assert [entry for entry in cache.store.iterdir() if not entry.is_symlink()] == []
    assert list(cache.work.iterdir()) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_every_child(ready, tmp_path, number):
    add_endless_command(ready)
    with subprocess.Popen(
        [*WHEELFORGE, "build", ready, "--python=3.11"], stderr=subprocess.PIPE, text=True
    ) as build:
        wait_until_started(build)
        assert processes_in(tmp_path / "cache")
        build.send_signal(number)
        assert "Interrupted." in build.communicate(timeout=60)[1]
    assert build.returncode == 130
    assert processes_in(tmp_path / "cache") == []


def test_two_builds_share_one_cache(ready):
    command = [*WHEELFORGE, "build", ready, "--python=3.11", "--json", "--out"]
    builds = [subprocess.Popen([*command, out], stdout=subprocess.PIPE) for out in "ab"]
    reports = [json.loads(build.communicate()[0]) for build in builds]
    assert [len(report["artifacts"]) for report in reports] == [2, 2]
    assert delivered("a") == delivered("b")
