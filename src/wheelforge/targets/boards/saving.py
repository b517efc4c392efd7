"""Write profiles. A second probe changes only what it finds to have changed, so the user's edits stay."""

import json
import re
import shutil
import tomllib
import zlib
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import tomlkit

from wheelforge._util.documents import field_name
from wheelforge._util.files import output_file, replacing
from wheelforge._util.versions import numbers
from wheelforge.errors import UsageError, cannot
from wheelforge.targets.boards import FORMAT, Board
from wheelforge.targets.boards.store import load_board, profile_of

_MARK = "# Checksums of what `probe` found, by which it tells your edits:"
_MARKED = re.compile(rf"(?m)^{re.escape(_MARK)}(.*)\n?")
_Facts = dict[tuple[str, ...], Any]  # by key, or by table and key


def profile_file(given: str | Path) -> Path:
    """Where a profile may go. One that is there must be sound, or its additions could not be kept."""
    keys = [re.compile(rb"(?im)^\W*%b\W*=" % key) for key in (b"format", b"arch")]
    file = output_file(given, "--out", "a profile", lambda start: all(key.search(start) for key in keys))
    if file.exists() and file.stat().st_size:
        load_board(file)
    return file


def save_board(board: Board, file: str | Path) -> None:
    _write(profile_file(file), tomlkit.dumps(_document(_facts(board))))


def probed_text(board: Board) -> str:
    facts = _facts(board)
    return _mark(facts) + tomlkit.dumps(_document(facts))


def save_probed(board: Board, file: Path) -> list[str]:
    """Write a probe's findings to a `profile_file`. Returns the keys whose values there it changed."""
    if not (text := file.read_text("utf-8-sig") if file.exists() else ""):
        _write(file, probed_text(board))
        return []
    document, old, found = tomlkit.parse(_MARKED.sub("", text)), _facts(load_board(file)), _facts(board)
    before = dict(re.findall(r"(\S+):(\w+)", "".join(_MARKED.findall(text))))
    changes: _Facts = {path: None for path in old if path not in found and ".".join(path) in before}
    for path, value in found.items():
        is_news = before.get(".".join(path)) != _checksum(value) and old.get(path) != value
        if path not in old or (is_news and not _says_more(path[0], old[path], value, board)):
            changes[path] = value
    for path, value in changes.items():
        _set(document, path, value)
    text = _mark(found) + tomlkit.dumps(document)
    try:
        profile_of(tomllib.loads(text), file)
    except UsageError as error:
        raise UsageError(
            f"{error} It is left as it was. For another board, give --out a new name."
        ) from error
    _write(file, text)
    return sorted(".".join(path) for path in changes if path in old)


def _says_more(key: str, old: Any, new: Any, board: Board) -> bool:
    """Whether only a person can have known the old value: a name, or the rest of a stack's release."""
    if key in board.stacks:
        return bool(numbers(new)) and numbers(old)[: len(numbers(new))] == numbers(new)
    return key == "name"


def _facts(board: Board) -> _Facts:
    """What is not known is left out."""
    facts: _Facts = {("format",): FORMAT}
    for key, value in board.model_dump(mode="json", exclude_defaults=True).items():
        facts |= {(key, name): value[name] for name in value} if isinstance(value, dict) else {(key,): value}
    return facts


def _checksum(value: Any) -> str:
    return f"{zlib.crc32(json.dumps(value).encode()):08x}"


def _mark(facts: _Facts) -> str:
    return (
        " ".join([_MARK, *(f"{'.'.join(path)}:{_checksum(value)}" for path, value in facts.items())]) + "\n"
    )


def _document(facts: _Facts) -> tomlkit.TOMLDocument:
    document = tomlkit.document()
    for path, value in facts.items():
        _set(document, path, value)
    return document


def _set(document: MutableMapping[str, Any], path: tuple[str, ...], value: Any) -> None:
    """Set a key, however the file spells it. None removes it."""
    key = next((each for each in document if field_name(each) == path[0]), path[0].replace("_", "-"))
    table, key = (document.setdefault(key, {}), path[1]) if path[1:] else (document, key)
    if value is None:
        table.pop(key, None)
    elif isinstance(value, list):
        (array := tomlkit.array()).extend(value)
        table[key] = array.multiline(len(value) > 8)
    elif isinstance(value, dict):  # a table with a heading would take in the plain keys after it
        (inline := tomlkit.inline_table()).update(value)
        table[key] = inline
    else:
        table[key] = value


def _write(file: Path, text: str) -> None:
    with cannot(f"write {file}", "Give another file with --out."), replacing(file) as partial:
        partial.write_text(text, encoding="utf-8")
        if file.exists():
            shutil.copymode(file, partial)
