"""Whether pip on the board takes a wheel, and whether Python there sees its modules."""

import re
from collections.abc import Iterator
from contextlib import suppress

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from wheelforge.targets.boards import Board, cores
from wheelforge.targets.libc import LIBCS
from wheelforge.targets.tags import accepted_platforms, accepted_tags, first_pip_for_kernel, sees_past_kernel
from wheelforge.verify.audit.findings import Finding
from wheelforge.verify.checking.advice import how_to_build
from wheelforge.verify.checking.subjects import Subject

_BY_TAG = {libc.tag: libc for libc in LIBCS.values()}
_PLATFORM = re.compile(rf"(?:({'|'.join(_BY_TAG)})(?:_(\d+_\d+)|\d+)|linux)_(.+)")
_MODULE = re.compile(r"(.+)\.(cpython-(\d+)([a-z]*)-([a-z0-9]+(?:_64)?)[\w-]*|abi3)\.so")
_PROBE = "Make a profile of the board with `wheelforge probe`."
_UPGRADE = "Make a virtual environment there, and first run `python3 -m pip install --upgrade pip` in it."


def tag_findings(wheel: Subject, board: Board) -> Iterator[Finding]:
    if wheel.tags and wheel.tags.isdisjoint(accepted_tags(board)):
        parts = [_python_fault(wheel, board), _platform_fault(wheel, board)]
        whole = Finding("no", "tag", "has a tag whose parts do not go together.", _other_wheel(wheel, board))
        yield from [each for each in parts if each] or [whole]
    elif board.kernel == "armv8l" and not board.pip and all(tag.platform != "any" for tag in wheel.tags):
        yield Finding("not known", "tag", f"has a tag that an old pip {_by_kernel(board)}", _UPGRADE)
    with suppress(InvalidSpecifier):  # pip overlooks it too
        wanted = SpecifierSet(wheel.metadata.get("Requires-Python", ""))
        if board.python and not any(f"{board.python}.{micro}" in wanted for micro in range(40)):
            cause = f"requires Python {wanted}, and {board.name} has {board.python}."
            yield Finding("no", "tag", cause, "Get a release that supports that Python.")
        elif board.python and not all(f"{board.python}.{micro}" in wanted for micro in range(2, 40)):
            # No system ships a release before the second fix.
            cause = f"requires Python {wanted}, and no profile says which {board.python} a board has."
            yield Finding("not known", "tag", cause, "Compare that with `python3 --version` there.")


def _by_kernel(board: Board) -> str:
    return f"refuses where `uname -m` says {board.kernel}. pip {first_pip_for_kernel(board)} takes it."


def _other_wheel(wheel: Subject, board: Board, libc: str = "") -> str:
    python = f"for Python {board.python} " if board.python else ""
    remedy = f"Get a wheel {python}on {board.target.machine}{libc}"
    return f"{remedy}{how_to_build(wheel, board)}."


def _python_fault(wheel: Subject, board: Board) -> Finding | None:
    own = {(tag.interpreter, tag.abi) for tag in wheel.tags}
    if own & {(tag.interpreter, tag.abi) for tag in accepted_tags(board)}:
        return None
    interpreter, abi = min(own)
    cause = f"has the Python tag {interpreter}-{abi}"
    if found := re.fullmatch(r"cp(\d)(\d+)", interpreter):
        kind = "free-threaded Python" if abi.endswith("t") else "Python"
        cause += f", which is for {kind} {found[1]}.{found[2]}"
        if abi == "abi3":
            cause += " or later"
    if not board.python:
        return Finding("not known", "tag", f"{cause}, and the Python of {board.name} is not known.", _PROBE)
    cause += f", and {board.name} has Python {board.python}."
    return Finding("no", "tag", cause, _other_wheel(wheel, board))


def _platform_fault(wheel: Subject, board: Board) -> Finding | None:
    platforms = sorted({tag.platform for tag in wheel.tags})
    if set(platforms) & {"any", *accepted_platforms(board)}:
        return None
    if set(platforms) & set(accepted_platforms(board.model_copy(update={"pip": None}))):
        cause = f"has the platform tag {platforms[0]}, which the board's pip {board.pip} is too old to know."
        if not sees_past_kernel(board):
            cause = (
                f"has the platform tag {platforms[0]}, which the board's pip {board.pip} {_by_kernel(board)}"
            )
        return Finding("no", "tag", cause, _UPGRADE)
    start, remedy = f"has the platform tag {platforms[0]}", _other_wheel(wheel, board)
    target, found = board.target, _PLATFORM.fullmatch(platforms[0])
    if not found:
        return Finding("no", "tag", f"{start}, which is not for Linux.", remedy)
    family, release, machine = found.groups()
    if machine != target.machine:
        return Finding("no", "tag", f"{start}, {_other_machine(machine, board)}", remedy)
    libc = _BY_TAG[family]
    if libc == target.libc and not target.oldest_tag:
        return Finding("no", "tag", f"{start}, and on {target.title} pip takes only linux_{machine}.", remedy)
    needs = f"{start}, which needs {libc.name} {(release or '2_17').replace('_', '.')}"
    if not board.libc or (board.libc == libc and "." not in str(board.libc_version)):
        return Finding("not known", "tag", f"{needs}, and the libc of {board.name} is not known.", _PROBE)
    has = f"{board.libc.name} {board.libc_version}"
    remedy = _other_wheel(wheel, board, f" with {has}")
    return Finding("no", "tag", f"{needs}, and {board.name} has {has}.", remedy)


def _other_machine(machine: str, board: Board) -> str:
    if machine in ("armv71", "armv61"):
        return "which ends in the digit 1 where pip wants the letter l, so its name was typed by hand."
    if machine.startswith(board.target.machine):
        return "so its name was changed, as a browser does for a second download."
    systems = {"x86_64": "an x86-64 PC", "i686": "a 32-bit PC", "aarch64": "a 64-bit ARM system"}
    cause = f"which is for {systems.get(machine, machine)}, and {board.name} is {board.target.machine}."
    may_be_wide = (not board.cpu or machine in cores()[board.cpu].model) and board.kernel in (None, machine)
    if machine == "aarch64" and board.target.bits == 32 and may_be_wide:
        cause += " Its system is 32-bit, even if `uname -m` says aarch64: that is only the kernel."
    return cause


def unseen_modules(wheel: Subject, board: Board) -> dict[str, Finding | None]:
    """The modules that Python passes over, each with its fault. None if the wheel has another that fits."""
    modules = [found for found in map(_MODULE.fullmatch, wheel.contents.names) if found]
    processor = board.target.triple.partition("-")[0]
    python = board.python and board.python.replace(".", "")

    def fits(found: re.Match[str]) -> bool:
        return not found[3] or (
            python in (None, found[3]) and found[4] in ("", "m") and found[5] == processor
        )

    seen = {found[1] for found in modules if fits(found)}
    seen |= {name.removesuffix(".so") for name in wheel.contents.names if name.endswith(".so")}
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
