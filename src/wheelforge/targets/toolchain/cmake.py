"""Write CMake code in which every value stays text."""

from collections.abc import Mapping, Sequence
from pathlib import Path

Value = str | bool | int | Path | Sequence[str | Path]


def quote(value: Value) -> str:
    if isinstance(value, bool):
        return "ON" if value else "OFF"
    text = str(value) if isinstance(value, str | int | Path) else ";".join(map(str, value))
    for special in '\\"$':
        text = text.replace(special, f"\\{special}")
    return '"' + text.replace("\r", "\\r").replace("\n", "\\n") + '"'


def cache_script(variables: Mapping[str, Value]) -> str:
    """Set variables as cache entries, since an old project's `option()` overrides a plain one."""
    return "".join(f'set({name} {quote(value)} CACHE STRING "" FORCE)\n' for name, value in variables.items())
