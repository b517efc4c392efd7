"""How tools name a system: pip's wheel tags and markers, and cibuildwheel's identifiers and selectors."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from packaging import tags
from packaging.version import Version

from wheelforge.errors import UsageError
from wheelforge.targets.boards import Board
from wheelforge.targets.target import Target

_KERNELS = {"aarch64": "20.1", "armv8l": "24.1"}


def accepted_tags(board: Board) -> list[tags.Tag]:
    """The tags that pip is sure to take, best first. An unknown Python or libc adds none."""
    platforms = list(accepted_platforms(board))
    if not board.python:
        return [tags.Tag("py3", "none", platform) for platform in (*platforms, "any")]
    version = Version(board.python).release
    interpreter = f"cp{version[0]}{version[1]}"
    abi = f"{interpreter}m" if version < (3, 8) else interpreter
    return [
        *tags.cpython_tags(version, [abi], platforms),
        *tags.compatible_tags(version, interpreter, platforms),
    ]


def accepted_platforms(board: Board) -> Iterator[str]:
    target = board.target
    # pip goes by the kernel's name for the machine, and older ones take no other.
    machines = [target.machine] if sees_past_kernel(board) else []
    if board.kernel == "armv8l" or (first_pip_for_kernel(board) and has_pip(board, _KERNELS["armv8l"])):
        machines.insert(0, "armv8l")
    for machine in machines:
        if board.libc and board.libc_version and (machine != "armv8l" or sees_past_kernel(board)):
            platforms = board.libc.platforms(board.libc_version, target.oldest_tag, machine)
            yield from (tag for tag, first_pip in platforms if has_pip(board, first_pip))
        yield f"linux_{machine}"


def first_pip_for_kernel(board: Board) -> str | None:
    """The first pip that takes the wheels of a 32-bit system under this board's 64-bit kernel."""
    return _KERNELS.get(board.kernel or "") if board.target.bits == 32 else None


def sees_past_kernel(board: Board) -> bool:
    return has_pip(board, first_pip_for_kernel(board) or "0")


def has_pip(board: Board, release: str) -> bool:
    """A pip that is not known is taken to be new."""
    return not board.pip or Version(board.pip) >= Version(release)


def markers(python: str, machine: str) -> dict[str, str]:
    """The value of every marker, so that none is this machine's. `python` has its micro version."""
    return {
        "implementation_name": "cpython",
        "implementation_version": python,
        "os_name": "posix",
        "platform_machine": machine,
        "platform_python_implementation": "CPython",
        "platform_release": "",
        "platform_system": "Linux",
        "platform_version": "",
        "python_full_version": python,
        "python_version": python.rpartition(".")[0],
        "sys_platform": "linux",
    }


def marker_facts(board: Board) -> tuple[str, str]:
    """A board's Python and machine, for `markers`. A Python that is not known is taken to be new."""
    return f"{board.python or '3.99'}.0", board.kernel or board.target.machine


def identifier(python: str, target: Target) -> str:
    return f"cp{python.replace('.', '')}-{target.libc.tag}_{target.machine}"


def matches(name: str, selectors: Sequence[str]) -> bool:
    """Whether a selector matches. Each is shell patterns, which may have braces, between spaces."""
    import bracex  # most commands select nothing

    try:
        patterns = [pattern for word in " ".join(selectors).split() for pattern in bracex.expand(word)]
    except bracex.ExpansionLimitException as error:
        raise UsageError("A selector's braces give over 1,000 patterns. Use * or ? instead.") from error
    return any(fnmatchcase(name, pattern.lower()) for pattern in patterns)
