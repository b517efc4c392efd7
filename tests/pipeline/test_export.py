import io
import json
import subprocess
import zipfile
from pathlib import Path

import pytest

import pinned
import wheelforge
from helpers import WHEELFORGE, cli, delivered
from wheelforge.engine.cache import Cache
from wheelforge.engine.sharing import entries
from wheelforge.pipeline.export import cache_export, cache_import

NO_NETWORK = ["unshare", "--map-root-user", "--net", *WHEELFORGE]


@pytest.mark.toolchain
def test_an_export_holds_the_downloads_and_what_is_compiled(sourced, fetched, monkeypatch):
    wheelforge.build(sourced, python="3.11")
    done = cli("cache", "export", sourced, "--python=3.11", "--to", "à part.zip", "--json")
    written = json.loads(done.stdout)["entries"]
    assert written.keys() == {"download", "core", "pack", "bind"}

    monkeypatch.setenv("WHEELFORGE_CACHE", "other")
    assert cache_import("à part.zip").entries == written
    plan = wheelforge.plan(sourced, python="3.11")
    assert {step.step.split()[0] for step in plan.steps if step.will_run} == {"tree", "audit", "prove"}
    fetched("aarch64", "3.11", kinds=["tree"])  # the slow test below unpacks them
    pinned.run([*NO_NETWORK, "build", sourced, "--python=3.11", "--offline", "--out=there"])
    assert delivered("there") == delivered()


@pytest.mark.slow
@pytest.mark.toolchain
def test_an_empty_machine_with_no_network_builds_from_an_export(sourced, monkeypatch):
    assert cache_export(sourced, python="3.11").entries.keys() == {"download"}
    wheelforge.build(sourced, python="3.11")

    monkeypatch.setenv("WHEELFORGE_CACHE", "other")
    build = [*NO_NETWORK, "build", sourced, "--python=3.11", "--out=there"]
    assert "is offline" in subprocess.run([*build, "--offline"], capture_output=True, text=True).stderr
    pinned.run([*NO_NETWORK, "cache", "import", "wheelforge-cache.zip"])
    pinned.run([*build, "--offline"])
    assert delivered("there") == delivered()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["export", "tiny", "--offline"], 1, "not in the cache, and this build is offline"),
        (["export", "tiny", "--host=armv7l"], 2, "It is pinned for x86_64 and aarch64"),
        (["export", "tiny", "--to=no/such/folder.zip"], 2, "Cannot write no/such/folder.zip"),
        (["export", "tiny", "--to=tiny"], 2, "tiny is not a regular file"),
        (["export", "tiny", "--to=tiny/recipe.toml"], 2, "recipe.toml, which is not an export"),
        (["export", "tiny", "--to=tiny/photos.zip"], 2, "photos.zip, which is not an export"),
        (["import", "absent.zip"], 2, "Cannot read absent.zip"),
        (["import", "wheelforge-cache.zip"], 2, "not from wheelforge"),
    ],
)
def test_a_failure_says_why_and_keeps_the_earlier_export(tiny, arguments, status, message):
    entries.write(stream := io.BytesIO(), Cache(Path("cache")), [])
    Path("wheelforge-cache.zip").write_bytes(earlier := stream.getvalue()[:-10])
    with zipfile.ZipFile(tiny / "photos.zip", "w") as archive:
        archive.writestr("cat.jpg", "A cat")
    done = cli("cache", *(tiny if word == "tiny" else word for word in arguments))
    assert (done.returncode, message in done.stderr) == (status, True), done.stderr
    assert [file.read_bytes() for file in Path().iterdir() if file.is_file()] == [earlier]


def test_an_export_for_another_host_asks_for_that_hosts_tools(tiny):
    events, settings = [], wheelforge.load_settings(offline=True)
    with pytest.raises(wheelforge.StepError):
        cache_export(tiny, host="arm64", python="3.11", settings=settings, observer=events.append)
    assert any(event.step.startswith("download clang") and "arm64" in event.step for event in events)
    assert not list(Cache(settings.cache).store.iterdir())
