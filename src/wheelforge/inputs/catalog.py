"""The pinned trees of tools, sysroots and Pythons, from toolchains/pins.json."""

import datetime
import functools
import json
import re
from typing import Any

from packaging.version import Version

from wheelforge._util.documents import DATA, Document, validate
from wheelforge._util.pins import Pin
from wheelforge.errors import UsageError

FOLDER = DATA / "toolchains"


class TreePins(Document):
    """Packages that unpack into one folder."""

    versions: dict[str, str]  # of the packages that were asked for by name
    pins: tuple[Pin, ...]


@functools.cache
def _lock() -> dict[str, Any]:
    return dict(json.loads((FOLDER / "pins.json").read_bytes()))


def index_dates() -> dict[str, datetime.date]:
    """By Debian suite, the day of the indexes that its pins are from."""
    return {suite: datetime.date.fromisoformat(day) for suite, day in _lock()["dates"].items()}


def tree_names() -> list[str]:
    return [name for name in _lock() if name != "dates"]


def has_tree(name: str) -> bool:
    return name in _lock()


def tree(name: str) -> TreePins:
    if has_tree(name):
        return validate(TreePins, _lock()[name], FOLDER / "pins.json", FOLDER)
    # Trees are named for the machine that they run on, last.
    kind = name.rpartition("-")[0]
    others = [each.rpartition("-")[2] for each in _lock() if each.rpartition("-")[0] == kind]
    advice = "Check the name, or add it to toolchains/trees.toml and run scripts/update_pins.py."
    if others:
        advice = f"It is pinned for {' and '.join(others)}: build on or for one of those."
    raise UsageError(f"This build needs {name}, which has no pin. {advice}")


def versions(kind: str, arch: str) -> list[str]:
    """The versions for which a tree named KIND-VERSION-ARCH is pinned, oldest first."""
    found = (re.fullmatch(rf"{kind}-([\d.]+)-{arch}", name) for name in _lock())
    return sorted((match[1] for match in found if match), key=Version)
