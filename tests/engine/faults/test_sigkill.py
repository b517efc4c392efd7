import json
import os
import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import pinned
import wheelforge
from helpers import WHEELFORGE, add_endless_command, delivered, wait_until_started
from wheelforge.engine.cache import Cache
from wheelforge.inputs.unpack import Tree

pytestmark = pytest.mark.toolchain


def finished(cache):
    """The entries made here, each with the moment at which it was."""
    entries = (entry for entry in cache.store.iterdir() if not entry.is_symlink())
    return {entry.name: (entry / "history.json").stat().st_ctime_ns for entry in entries}


def test_no_compiler_outlives_a_killed_build(tiny, fetched, until_quiet):
    fetched("aarch64", "3.11")
    add_endless_command(tiny)
    with subprocess.Popen([*WHEELFORGE, "build", tiny, "--python=3.11"]) as build:
        wait_until_started(build)
        build.kill()
    until_quiet()


@pytest.mark.slow
def test_fifty_kills_lose_no_finished_step_and_change_no_byte(sourced, until_quiet):
    """Each round is one cold build, killed once in every step. A restart does not wait for stragglers."""
    cache, chance, kills = Cache(Path("cache")), random.Random(9), []
    cache.discard(Tree.named("patch-x86_64").key)  # small enough to unpack in every round
    wheelforge.build(sourced, python="3.11")
    expected = delivered()
    pasts = [cache.history(key)[key] for key in finished(cache)]
    seconds = {f"{past['step']} {past['of']}": past["seconds"] for past in pasts}

    while len(kills) < 50:
        for key in finished(cache):
            cache.discard(key)
        for folder in (cache.ccache, "dist"):
            shutil.rmtree(folder)
        delays = {step: chance.uniform(0, 1) * seconds[step] for step in sorted(seconds)}
        while True:
            before = finished(cache)
            command = [
                sys.executable,
                Path(__file__).with_name("killed_build.py"),
                sourced,
                json.dumps(delays),
            ]
            run = subprocess.run(command, capture_output=True, text=True)
            assert run.stderr == ""
            assert before.items() <= finished(cache).items()
            assert not any(map(cache.damage, finished(cache)))
            if run.returncode == 0:
                break
            assert run.returncode == -signal.SIGKILL
            assert delivered() == {}
            kills.append(run.stdout.strip())
            del delays[kills[-1]]
        assert delivered() == expected
    assert set(kills) == set(seconds)
    until_quiet()


@pytest.mark.slow
@pytest.mark.tflite
def test_tflite_resumes_from_halfway(tflite, until_quiet):
    expected = {each.path.name: each.sha256 for each in (tflite("aarch64", "3.11"), tflite("aarch64", None))}
    pinned.lend("tflite", Path("cache"), "aarch64", "3.11", ["tree", "source"], os.symlink)
    halfway = (
        "import os, wheelforge\n"
        "def observe(event):\n"
        "    if event.phase == 'core' and event.share > 0.5:\n"
        "        os.kill(os.getpid(), 9)\n"
        "wheelforge.build('tflite', python='3.11', observer=observe)"
    )
    run = subprocess.run([sys.executable, "-c", halfway], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (-signal.SIGKILL, "")
    until_quiet()
    ccache = [
        pinned.folder_of(Tree.named("tools-x86_64")) / "usr/bin/ccache",
        "--dir",
        Cache(Path("cache")).ccache,
    ]

    def count(name):
        return int(dict(map(str.split, pinned.run([*ccache, "--print-stats"]).splitlines()))[name])

    compiled = count("cache_miss")
    pinned.run([*ccache, "--zero-stats"])
    wheelforge.build("tflite", python="3.11")
    print(f"compiled before the kill: {compiled}; of those, reused: {count('direct_cache_hit')}")
    assert count("direct_cache_hit") >= 0.9 * compiled > 0
    assert delivered() == expected
