"""Linux answers a lack of memory with SIGKILL. Here a real tool gets one, while it waits on a pipe."""

import contextlib
import os
import signal
import threading
from pathlib import Path

import pytest

import wheelforge
from helpers import append, delivered, processes_in

pytestmark = pytest.mark.toolchain


@pytest.fixture
def kill_reader(tmp_path, tiny, fetched):
    """Makes a pipe. The first process to read it is killed, and those after it find an empty file."""
    fetched("aarch64", "3.11")
    os.mkfifo(pipe := tmp_path / "pipe")

    def kill():
        with pipe.open("w"):
            victims = []
            while not victims:
                victims = [pid for pid in processes_in(tmp_path / "cache") if has_open(pid, pipe)]
            pipe.unlink()
            pipe.touch()
            os.kill(int(victims[0]), signal.SIGKILL)

    threading.Thread(target=kill, daemon=True).start()
    return pipe


def has_open(pid, file):
    with contextlib.suppress(OSError):
        return any(each.readlink() == file for each in Path("/proc", pid, "fd").iterdir())
    return False


def test_a_killed_compiler_is_run_again_with_fewer_jobs(tiny, kill_reader):
    append(tiny / "bind/module.c", f'#include "{kill_reader}"')
    events = []
    settings = wheelforge.load_settings(jobs=4)
    result = wheelforge.build(tiny, python="3.11", settings=settings, observer=events.append)
    assert (result.jobs, len(delivered())) == (2, 2)
    assert "failed" not in {event.state for event in events}
    assert result.notes == [
        "In bind tiny aarch64 3.11 a compiler was killed, as when memory runs out, "
        "so the build went on with --jobs 2."
    ]


def test_a_linker_killed_with_one_job_gets_advice(tiny, kill_reader):
    append(tiny / "core/CMakeLists.txt", f'target_link_options(tiny PRIVATE "-Wl,@{kill_reader}")')
    with pytest.raises(wheelforge.BuildError, match=r"killed even with one job.*Add memory"):
        wheelforge.build(tiny, python="3.11", settings=wheelforge.load_settings(jobs=1))
    assert delivered() == {}


def test_a_command_that_only_fails_is_not_run_again(tiny, fetched, notes):
    fetched("aarch64", "3.11")
    append(tiny / "core/CMakeLists.txt", "add_custom_target(fail ALL COMMAND exit 255)")
    with pytest.raises(wheelforge.BuildError) as caught:
        wheelforge.build(tiny, python="3.11", settings=wheelforge.load_settings(jobs=2))
    assert (caught.value.result.jobs, notes) == (2, [])
