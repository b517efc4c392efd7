"""Read tools' output: how far a build has come, and what a person needs of a failure."""

import itertools
import os
import re
import signal
from collections.abc import Sequence

from wheelforge.engine.cache import NO_ROOM
from wheelforge.errors import CommandError

_ERRORS = (
    re.compile(
        r"\berror:|^CMake Error|^\w+Error\b|^Error( in \w+)?:|^qemu:|Check failed|Killed|No space left"
    ),
    # Bazel's own. They come second, because it says that a command failed before the command says why.
    re.compile(r"^(ERROR|FATAL):"),
)
# What each tool says when SIGKILL, which is how Linux frees memory, ends it or its child.
_KILLED = re.compile(
    r"^\[exit status -9\]$"  # `Job.run`
    r"|^FAILED: \[code=137\]"  # Ninja
    r"|^FAILED: \[code=255\].*\n.*/ccache\b"  # ccache, which prints nothing
    r"|^Killed$|: Killed\b|\(Killed\)"  # a shell, a compiler driver, Bazel
    r"|^LLVM ERROR: out of memory",
    re.MULTILINE,
)
_MAX_LINES = 8
_LINE = re.compile(r"\[(\d+)/(\d+)\] (.*)")
# Rough costs. Counting files alone would promise the end while all the heavy ones are still to do.
_COSTS = ((r"/Unity/|\.pch$", 80), (r"^Building CXX", 8), (r"^Building C ", 4), ("", 1))


def shows_a_kill(log: str) -> bool:
    """Whether a tool's child was killed. It may have gone on, as after an optional extension."""
    return bool(_KILLED.search(log))


def failure(program: str, status: int, lines: Sequence[str]) -> CommandError:
    """The error for a failed command. Only its output tells of a full disk."""
    disk_full = any(os.strerror(number) in line for number in NO_ROOM for line in lines)
    return CommandError(explain(program, status, lines), status, disk_full=disk_full)


def explain(program: str, status: int, lines: Sequence[str]) -> str:
    """How the program ended, then the first real error with its indented details, or else the last lines."""
    ending = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
    lines = [line.rstrip()[:500] for line in lines if line.strip() and not finished_file(line)]
    found = (number for error in _ERRORS for number, line in enumerate(lines) if error.search(line))
    first = next(found, None)
    if first is None:
        shown = lines[-_MAX_LINES:]
    else:
        details = itertools.takewhile(lambda line: line[0] in " >", lines[first + 1 : first + _MAX_LINES])
        shown = [lines[first], *details]
    return "\n  ".join([f"{program} {ending}", *shown])


def finished_file(line: str) -> tuple[int, int, int] | None:
    """The files done, the files in all, and this file's cost, if the line reports a finished file."""
    if not (match := _LINE.match(line)):
        return None
    return (
        int(match[1]),
        int(match[2]),
        next(cost for pattern, cost in _COSTS if re.search(pattern, match[3])),
    )
