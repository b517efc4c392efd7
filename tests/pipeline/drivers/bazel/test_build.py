"""The whole way through, with real Bazel."""

import base64
import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import pinned
import wheelforge
from helpers import WHEELFORGE, append, cli, delivered, edit, processes_in, sha256, tarball
from wheelforge.engine.cache import Cache
from wheelforge.inputs.unpack import Tree

pytestmark = pytest.mark.toolchain


@pytest.fixture
def lend(recipe):
    """lend(arch) gives the test's cache all that the recipe fetches."""

    def lend(arch="aarch64"):
        cache = wheelforge.load_settings().cache
        pinned.lend(recipe, cache, arch, "3.11", ("download", "tree", "source"), pinned.link_with_bytecode)

    return lend


def log(step):
    return (Cache(wheelforge.load_settings().cache).logs / f"{step}.log").read_text()


def failure(recipe):
    with pytest.raises(wheelforge.BuildError) as caught:
        wheelforge.build(recipe, python="3.11")
    (only,) = caught.value.failures
    return str(only)


@pytest.mark.parametrize("arch", ["armhf", pytest.param("x86_64", marks=pytest.mark.slow)])
def test_a_bazel_recipe_is_built_audited_and_proved(recipe, lend, tmp_path, arch):
    lend(arch)
    events = []
    settings = wheelforge.load_settings(offline=True, bazel_disk_cache=tmp_path / "disk")
    result = wheelforge.build(recipe, arch=arch, python="3.11", settings=settings, observer=events.append)
    assert [artifact.proof for artifact in result.artifacts] == ["passed", "passed"]
    record = json.loads(Path(f"{result.artifacts[1].path}.record.json").read_text())
    assert record["tools"]["bazel-6.6.0-x86_64"] == {"bazel": "6.6.0"}
    assert any(event.total for event in events if event.step == f"bazel tiny {arch}")
    # For the wheel, only module.c is compiled and linked.
    assert re.search(r"cache hit, \d+ internal, 2 local\.", log(f"bazel-tiny-{arch}-3.11"))
    assert list((tmp_path / "disk/cas").iterdir())
    assert processes_in(tmp_path / "cache") == []


@pytest.fixture
def remote_cache(server):
    """The URL of a cache that, like bazel-remote, takes GET and PUT from those who give the password."""
    stored = {}

    def answer(request):
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        if request.headers["Authorization"] != f"Basic {base64.b64encode(b'me:open@sesame').decode()}":
            return request.send_error(401)
        if request.command == "PUT":
            stored[request.path], body = body, b""
        elif (body := stored.get(request.path)) is None:
            return request.send_error(404)
        request.send_response(200)
        request.send_header("Content-Length", len(body))
        request.end_headers()
        return request.wfile.write(body)

    handler = server.RequestHandlerClass
    handler.do_GET = handler.do_PUT = answer
    handler.protocol_version = "HTTP/1.1"
    return server.url.replace("://", "://me:open%40sesame@")


def lose_bazels_dates(cache):
    """As a plain copy of the cache does. The lent tree is shared, so this makes a copy of its own."""
    entry = cache.store / Tree.named("bazel-6.6.0-x86_64").key
    lent = entry.resolve()
    entry.unlink()
    shutil.copytree(
        lent / "files/usr/share/bazel", entry / "files/usr/share/bazel", copy_function=shutil.copy
    )
    for name in ("history.json", "files/usr/bin", "files/usr/lib"):
        (entry / name).symlink_to(lent / name)


def test_a_remote_cache_serves_a_copied_cache_at_another_path(
    recipe, lend, remote_cache, tmp_path, monkeypatch
):
    monkeypatch.setenv("WHEELFORGE_BAZEL_REMOTE_CACHE", remote_cache)
    lend()
    wheelforge.build(recipe, python="3.11")

    other = tmp_path / "Zoe's-cache(new)"
    monkeypatch.setenv("WHEELFORGE_CACHE", str(other))
    lend()
    lose_bazels_dates(Cache(other))
    done = cli("build", recipe, "--python=3.11", "--out=again", env=os.environ | {"CC": "false"})
    assert done.returncode == 0, done.stderr
    assert delivered("again") == delivered()
    for step in ("bazel-tiny-aarch64", "bazel-tiny-aarch64-3.11"):
        assert re.search(r"remote cache hit, \d+ internal\.", log(step))
    assert not any("sesame" in file.read_text() for file in Path("again").glob("*.json"))


def test_a_compile_error_is_shown_and_leaves_no_process_or_password(
    recipe, lend, remote_cache, tmp_path, monkeypatch
):
    monkeypatch.setenv("WHEELFORGE_BAZEL_REMOTE_CACHE", remote_cache)
    lend()
    append(recipe / "workspace/print_one.c", "int broken = missing;")
    assert "error: use of undeclared identifier 'missing'" in failure(recipe).splitlines()[1]
    cache = Cache(tmp_path / "cache")
    assert processes_in(cache.root) == []
    files = [file for folder in (cache.logs, cache.work) for file in folder.rglob("*") if file.is_file()]
    assert any(file.name.startswith("java.log") for file in files)
    assert [file for file in files if re.search(b"open(@|%40)sesame", file.read_bytes())] == []


def test_bazel_downloads_nothing(recipe, lend, server):
    lend()
    archive = tarball({"BUILD": b'cc_library(name = "extra", visibility = ["//visibility:public"])'})
    server.files = {"/extra.tar.gz": archive}
    (recipe / "workspace/WORKSPACE").write_text(
        'load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")\n'
        f'http_archive(name = "extra", url = "{server.url}/extra.tar.gz", sha256 = "{sha256(archive)}")\n'
    )
    edit(recipe / "workspace/BUILD", 'deps = [":core"]', 'deps = [":core", "@extra"]')
    assert re.search("extra.*download is disabled", failure(recipe))


def test_the_sources_own_bazelversion_is_checked(recipe, lend):
    lend()
    (recipe / "workspace/.bazelversion").write_text("7.4.1\n# a comment\n")
    assert "asks for Bazel 7.4.1, which 6.6.0 cannot stand in for" in failure(recipe)


@pytest.mark.parametrize("character", " ë")
def test_a_cache_path_that_bazel_cannot_take_is_refused(recipe, tmp_path, monkeypatch, character):
    monkeypatch.setenv("WHEELFORGE_CACHE", str(tmp_path / f"a{character}b"))
    with pytest.raises(wheelforge.UsageError, match=f"because of the {character!r} in it"):
        wheelforge.build(recipe)


def test_an_interrupt_stops_bazel_and_its_commands(recipe, lend, tmp_path):
    lend()
    edit(recipe / "workspace/BUILD", 'cmd = "', f'cmd = "touch {tmp_path}/started; sleep 600; ')
    command = [*WHEELFORGE, "build", recipe, "--python=3.11"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as build:
        while not (tmp_path / "started").exists():
            assert build.poll() is None
            time.sleep(0.05)
        assert processes_in(tmp_path / "cache")
        build.send_signal(signal.SIGINT)
        assert "Interrupted." in build.communicate(timeout=60)[1]
    assert processes_in(tmp_path / "cache") == []
