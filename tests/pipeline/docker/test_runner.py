import json
import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest
from docker.types import Mount
from pipeline.projects import making

import onnx_models
import pinned
import wheelforge
from helpers import CHECKOUT, WHEELFORGE, add_endless_command, append, cli, delivered, wait_until_started
from wheelforge._util.files import remove
from wheelforge.engine.cache import Cache
from wheelforge.engine.step import Phase
from wheelforge.inputs.fetch import apt

pytestmark = [pytest.mark.docker, pytest.mark.toolchain]
IN_DOCKER = ["--python", "3.11", "--runner", "docker"]
NOBODY = 54321  # a user whom neither the host nor the image knows


def copy_fetched(recipe, cache):
    pinned.lend(recipe, cache, "aarch64", "3.11", ["tree"], pinned.copy_with_bytecode)


@pytest.fixture(scope="module")
def copied_once(tmp_path_factory):
    copy_fetched(CHECKOUT / "tests/tiny", folder := tmp_path_factory.mktemp("cache"))
    yield Cache(folder)
    remove(folder)


@pytest.fixture
def cache(copied_once):
    """The test's cache has just the tiny recipe's tools. They are a gigabyte, so tests take turns."""
    for entry in copied_once.store.iterdir():
        if not entry.name.startswith("tree"):
            copied_once.discard(entry.name)
    for folder in (copied_once.work, copied_once.logs, copied_once.ccache):
        remove(folder)
    Path("cache").symlink_to(copied_once.path)
    return copied_once


def test_a_container_with_an_empty_cache_gives_the_local_runners_bytes(
    engine, tiny, fetched, tmp_path, monkeypatch
):
    # As on a host without apt, where the image says where Debian's archive is.
    with monkeypatch.context() as patch:
        patch.setattr(apt, "mirrors", list)
        events = []
        settings = wheelforge.load_settings(runner="docker", out="docker", cache=tmp_path / "the other cache")
        wheelforge.build(tiny, arch="armhf", python="3.11", settings=settings, observer=events.append)
    assert ("prove tiny armhf 3.11", "done") in [(event.step, event.state) for event in events]
    fetched("armhf", "3.11")
    assert (
        cli("build", tiny, "--arch=armhf", "--python=3.11", "--runner=local", "--out=local").returncode == 0
    )
    assert len(delivered("local")) == 2
    assert delivered("docker") == delivered("local")

    # The local runner finds the container's work done.
    local = wheelforge.load_settings(cache=settings.cache)
    assert not any(
        step.will_run for step in wheelforge.plan(tiny, arch="armhf", python="3.11", settings=local).steps
    )


def test_the_image_is_reused_until_an_input_changes(engine, monkeypatch):
    tag = cli("image").stdout.strip()
    again = cli("image")
    assert (again.stdout.strip(), again.stderr) == (tag, "")

    # The same layers under another ID, with no network to build on them.
    base = engine.containers.create(os.environ["WHEELFORGE_BASE_IMAGE"], "true")
    monkeypatch.setenv("WHEELFORGE_BASE_IMAGE", base.commit().id)
    base.remove()
    monkeypatch.setenv("WHEELFORGE_DOCKER_NETWORK", "none")
    failed = cli("image")
    assert failed.returncode == 1
    assert tag not in failed.stderr
    assert "WHEELFORGE_DOCKER_NETWORK" in failed.stderr


def test_a_failure_is_reported_as_it_is_locally(engine, tiny, cache):
    append(tiny / "core/tiny.c", "int broken = missing;")
    done = cli("build", tiny, *IN_DOCKER)
    assert done.returncode == 1
    assert "undeclared identifier 'missing'" in done.stderr
    assert "missing" in Path(done.stderr.partition("Full log: ")[2].strip()).read_text()


def test_progress_is_live_and_an_interrupt_leaves_no_container(engine, tiny, cache):
    add_endless_command(tiny)
    with subprocess.Popen(
        [*WHEELFORGE, "build", tiny, *IN_DOCKER], stderr=subprocess.PIPE, text=True
    ) as build:
        try:
            wait_until_started(build)
            (container,) = engine.containers.list()
            options = container.attrs["HostConfig"]
            assert (options["NetworkMode"], options["Privileged"]) == ("none", False)
            assert "Configuring done" in next(Path("cache").glob("*/logs/core-*")).read_text()
        finally:
            build.send_signal(signal.SIGINT)
        assert "Interrupted." in build.communicate()[1]
    assert build.returncode == 130
    assert engine.containers.list(all=True) == []


def test_a_container_that_dies_is_explained(engine, tiny, cache):
    add_endless_command(tiny)
    with subprocess.Popen(
        [*WHEELFORGE, "build", tiny, *IN_DOCKER], stderr=subprocess.PIPE, text=True
    ) as build:
        wait_until_started(build)
        engine.containers.list()[0].kill()
        assert "The build container stopped early: it was killed" in build.communicate()[1]
    assert build.returncode == 1


# That user keeps the right to read, since this Python may lie in root's home.
AS_NOBODY = [
    "setpriv",
    *(f"--{name}={NOBODY}" for name in ("reuid", "regid")),
    *(f"--{name}-caps=+dac_read_search" for name in ("inh", "ambient")),
    "--clear-groups",
]


def test_files_belong_to_the_caller_who_needs_the_socket(engine, tiny, monkeypatch):
    wheelforge.build_image()
    socket = Path(engine.address.removeprefix("unix://"))
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        shutil.copytree(tiny, home / "tiny")
        copy_fetched(tiny, home / "cache")
        pinned.run(["chown", "-R", f"{NOBODY}:{NOBODY}", home])
        env = os.environ | {"WHEELFORGE_CACHE": str(home / "cache"), "HOME": name}
        command = [*AS_NOBODY, *WHEELFORGE, "build", "./tiny", *IN_DOCKER]

        refused = subprocess.run(command, cwd=home, env=env, capture_output=True, text=True)
        assert refused.stderr.splitlines() == [
            "error: You may not use the Docker engine's socket. Join the `docker` group and log in again."
        ]
        os.chown(socket, 0, NOBODY)
        pinned.run(command, cwd=home, env=env)
        assert len(delivered(home / "dist")) == 2
        assert {path.lstat().st_uid for path in home.rglob("*")} == {NOBODY}


def test_the_image_works_by_itself(engine, tiny, cache, tmp_path):
    (cache.bytecode / "cache").symlink_to(cache.path.relative_to("/"))  # it is filed by the cache's path
    mounts = [
        Mount("/work", str(tmp_path), type="bind"),
        Mount("/cache", str(cache.path), type="bind"),
    ]
    options = {"mounts": mounts, "network_mode": "none", "remove": True}
    output = engine.containers.run(wheelforge.build_image(), "build ./tiny --python 3.11 --json", **options)
    assert [artifact["proof"] for artifact in json.loads(output)["artifacts"]] == ["passed"] * 2
    assert b"tflite" in engine.containers.run(wheelforge.build_image(), "list recipes", **options)


@pytest.mark.slow
def test_bazel_runs_in_the_image(engine, tmp_path, monkeypatch):
    recipe = CHECKOUT / "tests/tiny-bazel"
    copy_fetched(recipe, tmp_path / "cache")
    monkeypatch.setenv("WHEELFORGE_BAZEL_DISK_CACHE", str(tmp_path / "disk"))
    done = cli("build", recipe, *IN_DOCKER)
    assert done.returncode == 0, done.stderr
    assert len(delivered()) == 2
    assert list((tmp_path / "disk/cas").iterdir())


@pytest.mark.slow
@pytest.mark.tflite
def test_tflite_is_the_same_from_both_runners(engine, tmp_path):
    for runner in ("docker", "local"):
        settings = wheelforge.load_settings(
            runner=runner, out=runner, cache=tmp_path / f"jesse's {runner} cäche"
        )
        wheelforge.build("tflite", python="3.11", settings=settings)
    assert len(delivered("local")) == 2
    assert delivered("docker") == delivered("local")


@pytest.mark.slow
@pytest.mark.alone
@pytest.mark.parametrize("recipe", ["onnxruntime", "tflite"])
def test_a_trimmed_build_is_the_same_from_both_runners(engine, shared_cache, recipe):
    """Each runner runs every step after the fetch, but they share ccache."""
    flex = CHECKOUT / "recipes/tflite/proof/flex_strings.tflite"
    model = flex if recipe == "tflite" else onnx_models.save(onnx_models.encoder)
    request = {"python": "3.11", "model": model, "trim": True}
    for runner in ("docker", "local"):
        settings = wheelforge.load_settings(runner=runner, out=runner, cache=shared_cache)
        for step in wheelforge.plan(recipe, settings=settings, **request).steps:
            if step.phase is not Phase.FETCH or step.step == "check models":
                Cache(shared_cache).discard(step.key)
        assert "core" in wheelforge.build(recipe, settings=settings, **request).seconds
    assert len(delivered("local")) == 2
    assert delivered("docker") == delivered("local")


@pytest.mark.slow
@pytest.mark.alone
@pytest.mark.parametrize(
    "what", ["pyarmnn", CHECKOUT / "tests/pipeline/projects/with_setuptools"], ids=["pyarmnn", "project"]
)
def test_setuptools_builds_are_the_same_from_both_runners(engine, shared_cache, what, monkeypatch):
    """Each runner runs every step after the fetch, but they share ccache."""
    monkeypatch.setenv("VISITOR", "x")
    arch = "aarch64" if what == "pyarmnn" else "armhf"  # the project's tests are written for armhf
    for runner in ("docker", "local"):
        settings = wheelforge.load_settings(runner=runner, out=runner, cache=shared_cache)
        for step in wheelforge.plan(what, arch=arch, python="3.11", settings=settings).steps:
            if step.phase is not Phase.FETCH:
                Cache(shared_cache).discard(step.key)
        assert "bind" in wheelforge.build(what, arch=arch, python="3.11", settings=settings).seconds
    assert delivered("docker") == delivered("local") != {}


@pytest.mark.slow
@pytest.mark.tflite
def test_a_reference_is_made_in_the_container(engine, shared_cache):
    model = CHECKOUT / "tests/recipes/tflite/today/cases/two_signatures.tflite"
    own = shutil.copy(model, f"{uuid.uuid4().hex}.tflite")  # a name that no cached proof has
    settings = wheelforge.load_settings(runner="docker", cache=shared_cache)
    wheel = wheelforge.build("tflite", python="3.11", model=own, settings=settings).artifacts[1]
    assert {own, f"{own} (b_dec)"} < {run["model"] for run in wheel.proof_details["runs"]}


@pytest.mark.slow
def test_a_project_with_git_and_a_hook_is_built_in_a_container(engine, shared_cache, monkeypatch):
    monkeypatch.setenv("WHEELFORGE_CACHE", str(shared_cache))
    monkeypatch.setenv("WHEELFORGE_RUNNER", "docker")
    hook = 'test -e /.dockerenv && echo "#define VALUE $(git describe --tags)" > value.h'
    monkeypatch.setenv("CIBW_BEFORE_ALL", hook)
    making.commit_and_tag(project := making.extension("contained", "VALUE", c='#include "value.h"'), "7")
    assert making.proved(project, 7).jobs
    assert making.proved(project, 7).jobs is None  # so no container started
    monkeypatch.setenv("CIBW_BEFORE_ALL", f"{hook}; test -f /usr/include/stdio.h || true")
    assert "looked for this machine's /usr/include/stdio.h" in making.failure(project)
