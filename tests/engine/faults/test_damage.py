import os
import shutil
from pathlib import Path

import pytest

import wheelforge
from helpers import delivered, sha256
from wheelforge._util.pins import Pin
from wheelforge.engine.cache import Cache
from wheelforge.engine.context import Context
from wheelforge.engine.execute import make
from wheelforge.inputs.fetch import Download


def overwrite(file):
    """With the size and the date that it had."""
    before = file.stat()
    file.write_bytes(bytes(before.st_size))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def cache():
    cache = Cache(Path("cache").resolve())
    with cache.in_use():
        (files := cache.work / "out").mkdir()
        (files / "program").write_text("exit")
        (files / "program").chmod(0o755)
        (files / "link").symlink_to("program")
        cache.commit("tree-a", files, {"tree-a": {"seconds": 1}})
    return cache


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("files/program", overwrite),
        ("files/program", Path.unlink),
        ("files/program", lambda file: file.chmod(0o644)),
        ("files/link", Path.unlink),
        ("files", shutil.rmtree),
        ("history.json", overwrite),
        ("history.json", lambda file: file.write_text('{"tree-a": {"seconds": 2}}')),
        ("seal.json", lambda file: file.write_text("")),
    ],
)
def test_damage_is_seen(cache, name, spoil, quick):
    assert cache.damage("tree-a", quick=quick) is None
    spoil(cache.store / "tree-a" / name)
    assert cache.damage("tree-a", quick=quick)


def test_a_copied_cache_is_sound(cache):
    copy = Cache(shutil.copytree(cache.path, Path("copy"), symlinks=True, copy_function=shutil.copy))
    assert copy.damage("tree-a", quick=True) is None


def test_a_new_file_harms_only_what_gets_delivered(cache):
    (cache.files("tree-a") / ".DS_Store").touch()
    assert (cache.damage("tree-a", quick=True), cache.damage("tree-a")) == (None, ".DS_Store has changed")


def test_a_download_is_kept_until_it_is_damaged(cache, server):
    server.files["/a"] = [b"data", b"data"]
    step = Download.of(Pin.model_validate({"from": f"{server.url}/a", "sha256": sha256(b"data")}))

    def fetch():
        make([step], Context.of())
        return (cache.files(step.key) / "a").read_bytes(), len(server.files["/a"])

    fetch()
    assert fetch() == (b"data", 1)
    overwrite(cache.files(step.key) / "a")
    assert fetch() == (b"data", 0)


def test_a_damaged_lock_file_stops_neither_a_build_nor_a_prune(cache):
    (cache.root / "locks/users.db").write_text("damaged " * 100)
    cache.prune(30)
    (cache.root / "locks/users.db").write_text("damaged " * 100)
    with cache.in_use(), pytest.raises(wheelforge.WheelforgeError, match="A build is using the cache"):
        cache.prune(30)


@pytest.mark.slow
@pytest.mark.toolchain
def test_a_cache_damaged_from_end_to_end_gives_the_same_bytes(sourced, notes):
    wheelforge.build(sourced, python="3.11")
    first, cache = delivered(), Cache(Path("cache"))
    made = [entry for entry in cache.store.iterdir() if not entry.is_symlink()]
    for entry in made:
        files = [file for file in sorted((entry / "files").rglob("*")) if file.is_file()]
        overwrite(files[0] if files else entry / "history.json")
    for file in cache.ccache.glob("?/?/*"):
        file.write_bytes(file.read_bytes()[:-9])
    shutil.rmtree("dist")
    wheelforge.build(sourced, python="3.11")
    assert delivered() == first
    assert {note.split()[2] for note in notes} >= {"download", "source", "core", "pack", "bind"}
