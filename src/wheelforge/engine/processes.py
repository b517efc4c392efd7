"""Run commands on this machine, and stop them all on request."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

_GRACE_SECONDS = 3
# Its input ends only if this process dies.
_GUARD = f'read group || exit; read _; kill -TERM -"$group" && sleep {_GRACE_SECONDS} && kill -KILL -"$group"'


class Cancelled(Exception):
    """The build is stopping."""


class Processes:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._children: set[subprocess.Popen[str]] = set()
        self._lock = threading.Lock()

    def run(
        self, command: Sequence[str], env: Mapping[str, str], cwd: Path, on_line: Callable[[str], None]
    ) -> int:
        """Run with exactly `env`, and return the exit status."""
        with _guard() as watch:
            child, drained = self._start(command, env, cwd), threading.Event()
            try:
                watch(child.pid)
                threading.Thread(target=_end_leftovers, args=(child, drained), daemon=True).start()
                assert child.stdout
                with child.stdout:
                    for line in child.stdout:
                        on_line(line)
                return child.wait()
            except BaseException:
                _end([child])
                raise
            finally:
                drained.set()
                with self._lock:
                    self._children.discard(child)

    def _start(self, command: Sequence[str], env: Mapping[str, str], cwd: Path) -> subprocess.Popen[str]:
        with self._lock:
            if self.stopping.is_set():
                raise Cancelled
            child = subprocess.Popen(
                command,
                env=env,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                umask=0o022,
                start_new_session=True,
            )
            self._children.add(child)
            return child

    def stop(self) -> None:
        with self._lock:
            self.stopping.set()
            children = list(self._children)
        _end(children)


@contextlib.contextmanager
def _guard() -> Iterator[Callable[[int], object]]:
    """Start a watchdog, which ends the process group that it is given if SIGKILL takes us first.

    Compilers that lived on would write into the next run's scratch folder.
    """
    if sys.platform == "win32":
        yield lambda group: None
        return
    with subprocess.Popen(
        ["/bin/sh", "-c", _GUARD],
        bufsize=0,
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as guard:
        try:
            pipe = guard.stdin
            assert pipe
            yield lambda group: pipe.write(b"%d\n" % group)
        finally:
            guard.kill()


def _end_leftovers(child: subprocess.Popen[str], drained: threading.Event) -> None:
    """End what a finished child left running, as in `server & pytest`, which holds its output open."""
    child.wait()
    if not drained.wait(_GRACE_SECONDS):
        _end([child])


def _end(children: list[subprocess.Popen[str]]) -> None:
    """End the children. SIGTERM comes first, for Ninja to pass on to its compilers' groups."""
    if sys.platform == "win32":  # no groups there, and git is the only child
        for child in children:
            child.kill()
        return
    living = _signal(children, signal.SIGTERM)
    deadline = time.monotonic() + _GRACE_SECONDS
    while living and time.monotonic() < deadline:
        time.sleep(0.02)
        living = _signal(living, 0)
    _signal(living, signal.SIGKILL)


def _signal(children: list[subprocess.Popen[str]], number: int) -> list[subprocess.Popen[str]]:
    """Signal each child's process group, and return those that still have members."""
    living = []
    for child in children:
        child.poll()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, number)
            living.append(child)
    return living
