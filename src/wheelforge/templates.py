"""Render HTML pages, in which users' text stays text."""

from pathlib import Path

import jinja2
from rich.filesize import decimal

from wheelforge.printing import printable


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
