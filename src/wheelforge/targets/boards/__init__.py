"""Board profiles: what is known of a device and the system on it."""

from wheelforge.targets.boards.profile import Board, Delegate
from wheelforge.targets.boards.store import list_boards, load_board, profile_text, save_board

__all__ = ["Board", "Delegate", "list_boards", "load_board", "profile_text", "save_board"]
