"""Find profiles: the built-in ones, and users' files."""

import functools
from pathlib import Path
from typing import Any

from wheelforge._util.documents import check_format, field_name, read_toml, validate
from wheelforge._util.paths import user_path
from wheelforge.errors import UsageError, unknown
from wheelforge.targets.boards import FOLDER, FORMAT, Board
from wheelforge.targets.target import targets


@functools.cache
def _built_in() -> dict[str, dict[str, Any]]:
    systems, tables = read_toml(FOLDER / "systems.toml"), {}
    for device in read_toml(FOLDER / "devices.toml")["device"]:
        name, description = ("-32", ", 32-bit") if targets()[device["arch"]].bits == 32 else ("", "")
        for system in device.pop("systems"):
            facts = device | systems[system]
            facts["name"] = f"{device['name']}-{system}{name}"
            facts["description"] = f"{device['description']}, {systems[system]['description']}{description}"
            tables[facts["name"]] = facts
    return tables


def list_boards() -> list[Board]:
    """The built-in profiles."""
    return [load_board(name) for name in _built_in()]


def load_board(board: str | Path | Board) -> Board:
    """Read a profile, given a built-in name or a path. Raises UsageError."""
    if isinstance(board, Board):
        return board
    if isinstance(board, str) and (table := _built_in().get(board.strip().lower())):
        return validate(Board, table, board, FOLDER)
    file = user_path(board)
    if board and file.is_dir():
        raise UsageError(f"{file} is a folder. Make a profile of it with `wheelforge probe`, and give that.")
    if file.is_file() or len(file.parts) > 1 or file.suffix.lower() == ".toml":
        return profile_of(read_toml(file), file)
    raise UsageError(
        unknown("board", str(board), _built_in())
        + " `wheelforge list boards` shows all; a profile's path works too."
    )


def profile_of(table: dict[str, Any], file: Path) -> Board:
    check_format(table, FORMAT, file)
    unnamed = {} if "name" in map(field_name, table) else {"name": file.stem}
    return validate(Board, unnamed | table, file, file.absolute().parent)
