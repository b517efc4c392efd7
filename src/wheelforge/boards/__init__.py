"""Board profiles: what is known of a device and the system on it."""

from pathlib import Path

from wheelforge.boards.profile import Board, Delegate
from wheelforge.boards.store import list_boards, load_board, profile_text, save_board
from wheelforge.boards.tags import accepted_tags

__all__ = [
    "Board",
    "Delegate",
    "accepted_tags",
    "list_boards",
    "load_board",
    "probe",
    "profile_text",
    "save_board",
    "this_machine",
]


def probe(source: str | Path, *, python: str | None = None, ssh_config: str | Path | None = None) -> Board:
    """Make a profile of the board at an ssh:// URL, or of a root folder. `python` is the board's."""
    from wheelforge.boards import probing, shell  # slow to import

    if "://" not in str(source):
        return probing.probe_root(source, python)
    with shell.connect(str(source), ssh_config) as board:
        return probing.probe_shell(board, python)


def this_machine() -> Board:
    """With the Python that is running. Raises UsageError where that is not on Linux."""
    from wheelforge.boards import probing

    return probing.probe_here()
