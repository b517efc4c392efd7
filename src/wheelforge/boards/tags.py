"""The wheel tags that pip accepts on a board."""

from collections.abc import Iterator

from packaging import tags
from packaging.version import Version

from wheelforge.boards.profile import ARMV6, Board

# The older spellings, by the glibc 2.N that each stands for, with the first pip that knows it.
LEGACY = {17: ("manylinux2014", "19.3"), 12: ("manylinux2010", "19.0"), 5: ("manylinux1", "8.1")}
FIRST_PIP = {"manylinux": "20.3", "musllinux": "21.2"}  # to know the numbered tags


def accepted_tags(board: Board) -> list[tags.Tag]:
    """Best first. Only those that are sure: an unknown Python or libc adds none. An unknown pip is new."""
    platforms = list(accepted_platforms(board))
    if not board.python:
        return [tags.Tag("py3", "none", platform) for platform in (*platforms, "any")]
    version = Version(board.python).release
    interpreter = f"cp{version[0]}{version[1]}"
    abi = interpreter + "m" * (version < (3, 8))
    return [
        *tags.cpython_tags(version, [abi], platforms),
        *tags.compatible_tags(version, interpreter, platforms),
    ]


def accepted_platforms(board: Board) -> Iterator[str]:
    def pip_knows(first: str) -> bool:
        return not board.pip or Version(board.pip) >= Version(first)

    if board.glibc and board.arch != ARMV6:  # manylinux has no ARMv6
        yield from (tag for tag, pip in manylinux_platforms(board.glibc, board.machine) if pip_knows(pip))
    if board.musl and pip_knows(FIRST_PIP["musllinux"]):
        for minor in range(Version(board.musl).minor, -1, -1):
            yield f"musllinux_1_{minor}_{board.machine}"
    yield f"linux_{board.machine}"


def manylinux_platforms(glibc: str, machine: str) -> Iterator[tuple[str, str]]:
    """Best first, each with the first pip that knows it."""
    for minor in range(Version(glibc).minor, 4 if machine == "x86_64" else 16, -1):
        yield f"manylinux_2_{minor}_{machine}", FIRST_PIP["manylinux"]
        if minor in LEGACY:
            yield f"{LEGACY[minor][0]}_{machine}", LEGACY[minor][1]
