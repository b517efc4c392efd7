import os
import subprocess
from pathlib import Path

import pytest

import pinned
import wheelforge
from helpers import cli, delivered
from wheelforge.engine.cache import Cache

pytestmark = pytest.mark.toolchain


@pytest.fixture
def disk(tmp_path):
    """The test's cache is a small disk of its own. disk(bytes) leaves that much of it free."""
    (folder := tmp_path / "cache").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", folder]).returncode:
        pytest.skip("mounting a disk needs root")

    def leave(free):
        status = os.statvfs(folder)
        size = (status.f_blocks - status.f_bfree) * status.f_bsize + free
        pinned.run(["mount", "-o", f"remount,size={max(size, 1)}", folder])

    yield leave
    pinned.run(["umount", "--lazy", folder])


def build_as_room_grows(disk, recipe, sizes):
    """Returns the steps that ran out of it."""
    cache, failed = Cache(Path("cache")), set()
    for free in sizes:
        disk(free)
        try:
            wheelforge.build(recipe, python="3.11")
        except wheelforge.BuildError as error:
            assert all("is full. Free some space" in each.cause for each in error.failures)  # noqa: PT017
            failed |= {each.step.split()[0] for each in error.failures}
        assert not list(cache.work.iterdir())
        assert not any(cache.damage(entry.name) for entry in cache.store.iterdir() if not entry.is_symlink())
    return failed


def test_a_full_disk_is_named_and_can_be_pruned(disk, sourced):
    (Cache(Path("cache")).root / "logs").mkdir()
    (Cache(Path("cache")).root / "logs/old.log").write_text("old")
    disk(0)
    done = cli("build", sourced, "--python=3.11")
    assert (done.returncode, "is full. Free some space" in done.stderr) == (1, True), done.stderr
    assert wheelforge.cache_prune().bytes
    assert "core" in build_as_room_grows(disk, sourced, [150_000])


@pytest.mark.slow
def test_whichever_step_fills_the_disk_the_next_build_is_right(disk, sourced, fetched, monkeypatch):
    sizes = [*range(4096, 50_000, 8192), *(50_000 * 2**power for power in range(8)), 100 << 20]
    assert build_as_room_grows(disk, sourced, sizes) >= {"download", "source", "core", "bind", "prove"}
    monkeypatch.setenv("WHEELFORGE_CACHE", "roomy")
    fetched("aarch64", "3.11")
    wheelforge.build(sourced, python="3.11", settings=wheelforge.load_settings(out="roomy dist"))
    assert delivered() == delivered("roomy dist")
