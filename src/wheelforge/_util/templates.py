"""Render HTML pages, in which users' text stays text."""

from collections.abc import Iterable
from pathlib import Path

import jinja2
from rich.filesize import decimal

from wheelforge._util.files import output_file, replacing
from wheelforge._util.printing import printable
from wheelforge.errors import cannot

# How the pages of `inspect` and `bench` start, in every release.
_HEAD = b"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""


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
    """Where --html may go. Only our own page is replaced, since `--html *.model` names the first model."""
    return output_file(given, "--html", "a page from wheelforge", _is_page)


def _is_page(start: bytes) -> bool:
    return start.replace(b"\r", b"").lstrip().startswith(_HEAD)


def write_page(file: Path, parts: Iterable[str]) -> None:
    writing = cannot(f"write {file}", "Give another file with --html.")
    with writing, replacing(file) as partial, partial.open("w", encoding="utf-8") as stream:
        stream.writelines(parts)
