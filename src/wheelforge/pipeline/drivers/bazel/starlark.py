"""Write BUILD files in which every value stays text."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Glob:
    patterns: Sequence[str]


Value = str | Glob | Sequence[str] | Mapping[str, str]


def literal(value: Value) -> str:
    if isinstance(value, str):
        return '"' + re.sub(r'["\\\x00-\x1f]', lambda match: f"\\{ord(match[0]):03o}", value) + '"'
    if isinstance(value, Glob):
        return f"glob({literal(value.patterns)})"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    return "[" + ", ".join(map(literal, value)) + "]"


def call(function: str, *arguments: Value, **keywords: Value) -> str:
    parts = [*map(literal, arguments), *(f"{name} = {literal(value)}" for name, value in keywords.items())]
    return f"{function}(\n" + "".join(f"    {part},\n" for part in parts) + ")\n"
