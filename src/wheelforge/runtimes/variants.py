"""A recipe's variants: files under variants/ that are laid over it. docs/recipes.md describes them."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from wheelforge._util.documents import field_name, read_toml
from wheelforge.errors import UsageError, unknown

ON, TRIM = "on", "trim"
_SUPPORTED = {"architectures", "pythons"}
_PLACES = {"from", "git", "within"}
SWITCH = dict.fromkeys([ON, "true", "yes", "1"], True) | dict.fromkeys(["off", "false", "no", "0"], False)


class VariantOptions(TypedDict, total=False):
    """The arguments that choose variants. All but `option` are short for the variant of their name."""

    option: Mapping[str, str | bool]
    trim: bool
    flex: bool
    tidl: str | None


def asked_for(options: VariantOptions) -> tuple[dict[str, str], dict[str, str]]:
    """The variants that are given a value, and those that a flag turns on."""
    asked = {name.strip().lower(): str(value) for name, value in options.get("option", {}).items()}
    switches: dict[str, str] = {}
    for name in sorted(VariantOptions.__optional_keys__ - {"option"}):
        value = options.get(name)
        if not isinstance(value, str):
            switches |= {name: ON} if value else {}
        elif asked.setdefault(name, value) != value:
            raise UsageError(f"--{name} and --option name two releases. Give one.")
    return asked, switches


def require_models(chosen: Mapping[str, str | None], has_models: bool) -> None:
    if chosen.get(TRIM) and not has_models:
        raise UsageError("--trim keeps only what your models need. Name them with --model.")


def variants_of(folder: Path) -> dict[str, list[str]]:
    """Each variant of the recipe in `folder`, with the values that it takes. A switch takes none."""
    return {
        file.stem: sorted(value.stem for value in file.with_suffix("").glob("*.toml"))
        for file in sorted(folder.glob("variants/*.toml"))
    }


def choose(folder: Path, recipe: str, asked: Mapping[str, str]) -> dict[str, str | None]:
    """`asked` in the recipe's own spelling, by name. A switch is ON, or None where it was turned off."""
    known = variants_of(folder)
    chosen: dict[str, str | None] = {}
    for name, value in sorted(asked.items()):
        if name not in known:
            way_out = unknown("option", name, known) if known else "It takes no options."
            raise UsageError(f"{recipe} has no variant {name!r}. {way_out}")
        if values := {_plain(each): each for each in known[name]}:
            if _plain(value) not in values:
                # No guess: a release that is spelled alike is still the wrong one.
                raise UsageError(f"Unknown value of {name} {value!r}. Choose from: {', '.join(known[name])}.")
            chosen[name] = values[_plain(value)]
        elif value.lower() in SWITCH:
            chosen[name] = ON if SWITCH[value.lower()] else None
        else:
            raise UsageError(f"The option {name} is on or off, not {value!r}.")
    return chosen


def layers(folder: Path, chosen: Mapping[str, str]) -> list[tuple[Path, dict[str, Any]]]:
    files = []
    for name, value in sorted(chosen.items()):
        files.append(folder / f"variants/{name}.toml")
        if value != ON:
            files.append(folder / f"variants/{name}/{value}.toml")
    return [(file, _over_base(folder, file)) for file in files]


def _over_base(folder: Path, file: Path, *above: Path) -> dict[str, Any]:
    """A variant's table, laid over that of the `base` file that it names, if any."""
    if file.resolve() in above:
        raise UsageError(f"{file} is its own base. Remove a `base` line.")
    layer = read_toml(file)
    if (base := layer.pop("base", None)) is None:
        return layer
    return lay_over(_over_base(folder, folder / str(base), file.resolve(), *above), layer)


def lay_over(table: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    """Lay one table over another: tables merge, lists grow, and all else is replaced.

    So are the lists of what is supported, and a source that comes from another place.
    """
    result, spellings = dict(table), {field_name(key): key for key in table}
    for written, new in layer.items():
        old = result.get(key := spellings.get(field_name(written), written))
        if isinstance(old, dict) and isinstance(new, dict) and not _PLACES & set(map(field_name, new)):
            new = lay_over(old, new)
        elif isinstance(old, list) and isinstance(new, list) and field_name(key) not in _SUPPORTED:
            new = old + new
        result[key] = new
    return result


def label(chosen: Mapping[str, str]) -> list[str]:
    """The parts that the variants add to a version."""
    words = (word for name, value in sorted(chosen.items()) for word in (name, value) if word != ON)
    return [_plain(word) for word in words]


def _plain(value: str) -> str:
    return re.sub(r"[^a-z0-9]+", ".", value.strip().lower())
