"""Whether pip on the board takes a wheel, and whether Python there sees its modules."""

import re
from collections.abc import Iterator
from contextlib import suppress

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from wheelforge._util.versions import numbers
from wheelforge.targets.boards import Board
from wheelforge.targets.boards.cores import cores
from wheelforge.targets.boards.profile import ARMV6
from wheelforge.targets.tags import accepted_platforms, accepted_tags
from wheelforge.verify.audit.findings import Finding
from wheelforge.verify.checking.subjects import Subject

_PLATFORM = re.compile(r"(?:(manylinux|musllinux)(?:_(\d+_\d+)|\d+)|linux)_(.+)")
_MODULE = re.compile(r"(.+)\.(cpython-(\d+)([a-z]*)-([a-z0-9]+(?:_64)?)[\w-]*|abi3)\.so")
_PROBE = "Make a profile of the board with `wheelforge probe`."


def tag_findings(wheel: Subject, board: Board) -> Iterator[Finding]:
    accepted = accepted_tags(board)
    if wheel.tags and not wheel.tags & set(accepted):
        parts = [_python_fault(wheel, board), _platform_fault(wheel, board)]
        whole = Finding("no", "tag", "has a tag whose parts do not go together.", _other_wheel(wheel, board))
        yield from [each for each in parts if each] or [whole]
    with suppress(InvalidSpecifier):  # pip overlooks it too
        wanted = SpecifierSet(wheel.metadata.get("Requires-Python", ""))
        if board.python and not any(f"{board.python}.{micro}" in wanted for micro in range(40)):
            cause = f"requires Python {wanted}, and {board.name} has {board.python}."
            yield Finding("no", "tag", cause, "Get a release that supports that Python.")


def _other_wheel(wheel: Subject, board: Board, libc: str = "") -> str:
    python = f"for Python {board.python} " if board.python else ""
    build = (
        f", or make one with `wheelforge build {wheel.runtime.name} --board BOARD`" if wheel.runtime else ""
    )
    return f"Get a wheel {python}on {board.target.machine}{libc}{build}."


def _python_fault(wheel: Subject, board: Board) -> Finding | None:
    own = {(tag.interpreter, tag.abi) for tag in wheel.tags}
    if own & {(tag.interpreter, tag.abi) for tag in accepted_tags(board)}:
        return None
    interpreter, abi = min(own)
    cause = f"has the Python tag {interpreter}-{abi}"
    if found := re.fullmatch(r"cp(\d)(\d+)", interpreter):
        kind = "free-threaded " * abi.endswith("t")
        cause += f", which is for {kind}Python {found[1]}.{found[2]}" + " or later" * (abi == "abi3")
    if not board.python:
        return Finding("not known", "tag", f"{cause}, and the Python of {board.name} is not known.", _PROBE)
    return Finding(
        "no", "tag", f"{cause}, and {board.name} has Python {board.python}.", _other_wheel(wheel, board)
    )


def _platform_fault(wheel: Subject, board: Board) -> Finding | None:
    platforms = sorted({tag.platform for tag in wheel.tags})
    if set(platforms) & {"any", *accepted_platforms(board)}:
        return None
    if set(platforms) & set(accepted_platforms(board.model_copy(update={"pip": None}))):
        cause = f"has the platform tag {platforms[0]}, which the board's pip {board.pip} is too old to know."
        return Finding("no", "tag", cause, "Run `python3 -m pip install --upgrade pip` there first.")
    start, remedy = f"has the platform tag {platforms[0]}", _other_wheel(wheel, board)
    if not (found := _PLATFORM.fullmatch(platforms[0])):
        return Finding("no", "tag", f"{start}, which is not for Linux.", remedy)
    family, release, machine = found.groups()
    if machine != board.target.machine:
        return Finding("no", "tag", f"{start}, {_other_machine(machine, board)}", remedy)
    if family == "manylinux" and board.arch == ARMV6:
        return Finding("no", "tag", f"{start}, and on ARMv6 pip takes only linux_armv6l.", remedy)
    libc, own = ("musl", board.musl) if family == "musllinux" else ("glibc", board.glibc)
    needs = f"{start}, which needs {libc} {(release or '2_17').replace('_', '.')}"
    if not (board.glibc or board.musl) or (own and len(numbers(own)) < 2):
        return Finding("not known", "tag", f"{needs}, and the libc of {board.name} is not known.", _PROBE)
    has = f"glibc {board.glibc}" if board.glibc else f"musl {board.musl}"
    return Finding(
        "no", "tag", f"{needs}, and {board.name} has {has}.", _other_wheel(wheel, board, f" with {has}")
    )


def _other_machine(machine: str, board: Board) -> str:
    if machine in ("armv71", "armv61"):
        return "which ends in the digit 1 where pip wants the letter l, so its name was typed by hand."
    if machine.startswith(board.target.machine):
        return "so its name was changed, as a browser does for a second download."
    what = {"x86_64": "an x86-64 PC", "i686": "a 32-bit PC", "aarch64": "a 64-bit ARM system"}.get(
        machine, machine
    )
    cause = f"which is for {what}, and {board.name} is {board.target.machine}."
    wide_cpu = not board.cpu or cores()[board.cpu].version >= 8
    if (
        machine == "aarch64"
        and board.target.arch == "armhf"
        and wide_cpu
        and board.kernel in (None, "aarch64")
    ):
        cause += " Its system is 32-bit, even if `uname -m` says aarch64: that is only the kernel."
    return cause


def unseen_modules(wheel: Subject, board: Board) -> dict[str, Finding | None]:
    """Those that Python passes over for their suffix. That is no fault if the wheel has one that fits."""
    modules = [found for found in map(_MODULE.fullmatch, wheel.contents.names) if found]
    processor = board.target.triple.partition("-")[0]

    def fits(found: re.Match[str]) -> bool:
        python = board.python and board.python.replace(".", "")
        return not found[3] or (
            python in (None, found[3]) and found[4] in ("", "m") and found[5] == processor
        )

    seen = {found[1] for found in modules if fits(found)} | {
        name.removesuffix(".so") for name in wheel.contents.names if name.endswith(".so")
    }
    unseen: dict[str, Finding | None] = {}
    for found in modules:
        if not fits(found):
            cause = f"ends in .{found[2]}.so, so Python on {board.name} says 'No module named'."
            fault = Finding("no", "module suffix", cause, _other_wheel(wheel, board), found[0])
            unseen[found[0]] = None if found[1] in seen else fault
        elif found[0] not in (*wheel.contents.binaries, *wheel.contents.damaged):
            cause = "is not a shared library for Linux."
            unseen[found[0]] = Finding("no", "machine", cause, _other_wheel(wheel, board), found[0])
    return unseen
