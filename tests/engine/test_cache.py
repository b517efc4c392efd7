import os
import shutil
import time

import pytest

import wheelforge
from wheelforge.engine.cache import Cache


@pytest.fixture
def cache(tmp_path):
    cache = Cache(tmp_path / "cache")
    with cache.in_use():
        for key, days in {"core-old": 40, "core-new": 1, "tree-new": 1}.items():
            files = cache.work / key / "out"
            files.mkdir(parents=True)
            (files / "data").write_bytes(b"x" * 1000)
            cache.commit(key, files, {})
            os.utime(cache.store / key, (time.time() - days * 86400,) * 2)
    return cache


def size_of(cache, key):
    return sum(file.stat().st_size for file in (cache.store / key).rglob("*") if file.is_file())


def test_info_counts_by_kind(cache):
    usage = wheelforge.cache_info()
    size = size_of(cache, "tree-new")
    assert (usage.path, usage.bytes, usage.kinds) == (cache.path, 3 * size, {"core": 2 * size, "tree": size})


def test_prune_takes_only_what_is_old(cache):
    size = size_of(cache, "core-old")
    assert wheelforge.cache_prune().kinds == {"core": size}
    assert (cache.has("core-old"), cache.has("core-new")) == (False, True)


def test_prune_never_takes_a_users_files(cache):
    mine = cache.path / "work/notes.txt"
    mine.parent.mkdir()
    mine.write_text("mine")
    wheelforge.cache_prune(days=0)
    assert wheelforge.cache_info().bytes == 0
    assert mine.exists()


def test_prune_refuses_while_a_build_runs(cache):
    with cache.in_use(), pytest.raises(wheelforge.WheelforgeError, match="A build is using the cache"):
        wheelforge.cache_prune(days=0)
    assert cache.has("core-old")


def test_a_missing_cache_is_empty_and_stays_missing(tmp_path):
    assert wheelforge.cache_info().bytes == wheelforge.cache_prune().bytes == 0
    assert not (tmp_path / "cache").exists()


def test_an_entry_for_one_build_goes_with_it_or_with_a_prune_if_it_was_killed(tmp_path):
    cache = Cache(tmp_path / "own")
    with cache.in_use(), cache.for_now(["copy-a"]):
        (cache.store / "copy-a").mkdir()
        with cache.for_now([]):  # another build, which must leave it
            pass
        killed = Cache(shutil.copytree(cache.path, tmp_path / "killed"))
    assert [each.name for each in (*cache.store.iterdir(), *killed.store.iterdir())] == ["copy-a"]
    killed.prune(days=30)
    assert list(killed.store.iterdir()) == []
