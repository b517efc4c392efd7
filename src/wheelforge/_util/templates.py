"""Render HTML pages, in which users' text stays text."""

import os
from collections.abc import Iterable
from pathlib import Path

import jinja2
from rich.filesize import decimal

from wheelforge._util.files import replacing
from wheelforge._util.paths import user_path
from wheelforge._util.printing import printable
from wheelforge.errors import UsageError, cannot


def environment(*folders: Path | str) -> jinja2.Environment:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(printable=printable, size=decimal)
    return pages


def page_path(given: str | Path) -> Path:
    """Where --html may go. Only a page is replaced, since `--html *.model` names the first model."""
    file = Path(os.path.realpath(user_path(given)))
    if os.path.lexists(file) and not file.is_file():
        raise UsageError(f"{file} is not a regular file. Give --html a name that ends in .html.")
    if os.path.lexists(file) and file.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"The page would overwrite {file}. Give --html a name that ends in .html.")
    if not (os.path.isdir(file.parent) and os.access(file.parent, os.W_OK)):  # noqa: PTH112 (Path's own can raise)
        raise UsageError(f"Cannot write {given}. Give --html a file in a folder that you may write to.")
    return file


def write_page(file: Path, parts: Iterable[str]) -> None:
    writing = cannot(f"write {file}", "Give another file with --html.")
    with writing, replacing(file) as partial, partial.open("w", encoding="utf-8") as stream:
        stream.writelines(parts)
