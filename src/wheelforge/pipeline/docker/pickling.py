"""Hand planned steps to the container, with copies of the recipe's files that they name, and hear back."""

import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wheelforge._util.files import copy_files
from wheelforge.engine.context import Outcome


@dataclass
class Ending(Outcome):
    """The container's last message."""

    failures: list[tuple[str, str, str | None]] = field(default_factory=list)  # step, cause, log's name


def pack(value: object, folder: Path) -> None:
    names: dict[Path, str] = {}

    class Packer(pickle.Pickler):
        def persistent_id(self, value: object) -> str | None:
            return names.setdefault(value, f"{len(names)}/{value.name}") if isinstance(value, Path) else None

    folder.mkdir()
    with (folder / "steps.pickle").open("wb") as stream:
        Packer(stream, protocol=5).dump(value)
    for number, path in enumerate(names):
        copy_files(path, folder / str(number))


def unpack(folder: Path) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, name: str) -> Path:
            return folder / name

    with (folder / "steps.pickle").open("rb") as stream:
        return Unpacker(stream).load()
