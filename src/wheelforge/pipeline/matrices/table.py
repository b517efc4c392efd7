"""The [matrix] table of the settings file. docs/release.md describes each key."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, StrictBool, StrictStr

from wheelforge._util.documents import Document, check_format, field_name, validate
from wheelforge.errors import UsageError
from wheelforge.runtimes.recipe import Name
from wheelforge.settings import MATRIX, PackageKeys, settings_file, split_list

FORMAT = 1


def _quoted(value: object) -> object:
    items = split_list(value)
    if any(isinstance(item, float) for item in (items if isinstance(items, list) else [items])):
        raise ValueError('Put each version in quotes, as in "3.10": without them, TOML reads it as 3.1.')
    return items


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


_Names = Annotated[tuple[str, ...], BeforeValidator(_quoted), Field(min_length=1)]
_Texts = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class Axes(Document):
    """The keys that the whole matrix and each of its entries take."""

    arch: _Names | None = None
    python: _Names | None = None
    build: _Texts = ("*",)
    skip: _Texts = ()


class MatrixEntry(Axes, PackageKeys):
    recipe: Annotated[str, Field(min_length=1)]
    name: Name | None = None
    variants: Annotated[tuple[dict[str, StrictStr | StrictBool], ...], Field(min_length=1)] = ({},)
    board: str | None = None
    version: str | None = None
    source: str | None = None
    builder: str | None = None
    model: _Texts = ()


class Table(Axes):
    format: Annotated[int, Field(ge=1, le=FORMAT)] = FORMAT
    recipes: Annotated[tuple[MatrixEntry, ...], Field(min_length=1)]


def read_table() -> tuple[str, Table]:
    """Where the table is, for messages, and the table."""
    file, settings = settings_file()
    tables = [table for key, table in settings.items() if field_name(key) == MATRIX]
    if len(tables) != 1:
        raise UsageError(
            f"{file} has [{MATRIX}] twice, in two spellings. Keep one."
            if tables
            else f"There is no [{MATRIX}] in {file} here. Name a recipe to build, or list yours there:\n"
            f'  [[{MATRIX}.recipes]]\n  recipe = "NAME"'
        )
    origin, table = f"{file} [{MATRIX}]", tables[0]
    check_format(table, FORMAT, origin, required=False)
    return origin, validate(Table, table, origin, Path())
