"""Board profiles: what is known of a device and the system on it."""

from wheelforge.boards.profile import Board, Delegate
from wheelforge.boards.store import list_boards, load_board
from wheelforge.boards.tags import accepted_tags

__all__ = ["Board", "Delegate", "accepted_tags", "list_boards", "load_board"]
