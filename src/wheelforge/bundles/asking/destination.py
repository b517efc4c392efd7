"""The board that a bundle is for."""

from pathlib import Path

from wheelforge.errors import UsageError
from wheelforge.targets.boards import Board
from wheelforge.targets.boards.store import list_boards, load_board
from wheelforge.targets.requirements import BoardMachine
from wheelforge.targets.tags import marker_facts
from wheelforge.targets.target import find_target, python_version


def board_of(board: str | Path | Board | None, arch: str | None, python: str | None) -> Board:
    """install.sh uses neither the board's pip nor its packages, so the profile loses those."""
    if (board is None) == (arch is None) or (board is None and python is None):
        raise UsageError(
            "Give either --board, or --arch and --python. `wheelforge list boards` names the boards."
        )
    version = None if python is None else python_version(python)
    found = _oldest_with(str(arch), str(version)) if board is None else load_board(board)
    if not (version or found.python):
        raise UsageError(f"{found.name} does not say its Python. Give it with --python.")
    if not found.libc:
        raise UsageError(f"{found.name} does not say its C library. Add `glibc` or `musl` to its profile.")
    bare: dict[str, object] = {
        "python": version or found.python,
        "pip": None,
        "numpy": None,
        "runtimes": {},
        "packages": {},
    }
    return found.model_copy(update=bare)


def _oldest_with(arch: str, python: str) -> Board:
    """The oldest system and CPU that the proof has with that Python, so that the bundle suits the most."""
    target = find_target(arch)
    root = target.python_root(python)
    release = target.libc.release(root) if root else target.libc_version
    alike = (each.libstdcxx for each in list_boards() if each.libc_version == release)
    board = Board(name=f"{target.name}-python{python}", arch=target.name, libstdcxx=next(alike, None))
    return board.model_copy(update={target.libc.name: release})


def machine_of(board: Board) -> BoardMachine:
    """A profile has no last number of its Python, but a pinned root of the same release has."""
    python, machine = marker_facts(board)
    root = board.target.python_root(board.python)
    if root and board.target.libc.release(root) == board.libc_version:
        found = root.versions.get(f"python{board.python}", python).partition("-")[0]
        python = found if found.replace(".", "").isdigit() else python
    return BoardMachine(python, machine, "", board)
