"""Find why a project's command failed. Its log also has the errors of probes, which are meant to fail."""

import re
from collections.abc import Sequence

from wheelforge.engine import logs
from wheelforge.errors import CommandError

_COMPILING = re.compile(r"(\S*[/-])?(g?cc|[cg]\+\+|clang|gfortran)\S* .* -o ")
_FAILED = re.compile(r"FAILED: |CMake Error|\S*meson\.build:[\d:]+ ERROR|configure: error")
_TRACEBACK = "Traceback (most recent call last)"
_PASSED_ON = re.compile(r"(\w+\.)*(CalledProcessError|CompileError|LinkError|(Distutils)?ExecError)\b")
_EXCEPTION = re.compile(r"[\w.]+(Error|Exception)\b|[\w.]+: ")
_LACKS_A_LIBRARY = re.compile(
    r"\.h(pp)?('? file not found|: No such file)|(cannot find|unable to find library) -l"
    r"|[-_]config\b.*not found|Could NOT find|package configuration file|Dependency .* not found"
)


def explain(name: str, error: CommandError, lines: Sequence[str]) -> CommandError:
    lines = [line.rstrip() for line in lines if line.strip()]
    start = _start_of_failure(lines)
    text = logs.explain(name, error.status, lines[start:])
    last = lines[-1][:500] if lines else ""
    if last.startswith("strace: "):
        text += "\nA project is built under strace. Allow ptrace here, and run wheelforge under no debugger."
    elif (
        last not in text and not re.match(r"ninja: |error: command |\s", last) and not _PASSED_ON.match(last)
    ):
        text += f"\n  {last}"  # a script that gives up says why last
    if re.search(r"\b(cargo|rustc)\b|Rust compiler", text):
        text += "\nwheelforge has no Rust compiler. Use a release that needs none, or one that has a wheel."
    elif _LACKS_A_LIBRARY.search(text):
        text += "\nIf it needs a library of the system's, give Debian's -dev package with --system-package."
    return CommandError(text, error.status, disk_full=error.disk_full)


def _start_of_failure(lines: Sequence[str]) -> int:
    def places(pattern: re.Pattern[str] | str, start: int = 0) -> list[int]:
        return [number for number in range(start, len(lines)) if re.match(pattern, lines[number])]

    if failed := places(_FAILED):
        # A probe may have shown a whole run of Ninja.
        earlier = [number for number in places("ninja: build stopped") if number < failed[-1]]
        return places(_FAILED, max(earlier, default=0))[0]
    last_command = max(places(_COMPILING), default=0)
    for traceback in reversed(places(re.escape(_TRACEBACK), last_command)):
        raised = places(_EXCEPTION, traceback + 1)
        if raised and not _PASSED_ON.match(lines[raised[0]]):
            return raised[0]
    return last_command
