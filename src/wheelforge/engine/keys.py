"""Turn plain data into a cache key."""

import dataclasses
import hashlib
import json
from pathlib import Path

from pydantic import BaseModel


def digest(value: object) -> str:
    """Hash plain data. A value that has a `key` counts by that, and a path by its name alone."""
    return hashlib.sha256(json.dumps(value, default=_plain).encode()).hexdigest()[:24]


def fields_of(instance: object) -> dict[str, object]:
    """A dataclass's fields, but for those with `compare=False`, which change no output."""
    assert dataclasses.is_dataclass(instance)
    return {each.name: getattr(instance, each.name) for each in dataclasses.fields(instance) if each.compare}


def _plain(value: object) -> object:
    if isinstance(value, Path):
        return value.name
    if isinstance(value, BaseModel):
        return dict(value)
    return getattr(value, "key", None) or fields_of(value)
