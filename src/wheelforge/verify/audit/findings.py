"""What an analysis finds about a file."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

Level = Literal["no", "not known", "warning"]
_MACHINES = {"EM_AARCH64": "aarch64", "EM_ARM": "32-bit ARM", "EM_X86_64": "x86-64", "EM_386": "32-bit x86"}


@dataclass(frozen=True)
class Finding:
    level: Level
    kind: str  # docs/boards.md lists them
    cause: str  # goes on from the subject's name
    remedy: str
    subject: str = ""  # a file in the package, or a model


def listed(names: Collection[str], most: int = 5) -> str:
    return ", ".join(sorted(names)[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def machine_name(machine: str) -> str:
    return _MACHINES.get(machine, machine.removeprefix("EM_"))
