"""Write a model's report as one self-contained page."""

import os
import tempfile
from pathlib import Path

import jinja2
from rich.filesize import decimal

from wheelforge.errors import UsageError
from wheelforge.inspection import Inspection, drawing, words
from wheelforge.models import ModelInfo
from wheelforge.printing import printable


def write_page(given: str | Path, found: Inspection, model: ModelInfo) -> None:
    file = Path(os.path.realpath(os.path.expanduser(given)))  # noqa: PTH111 (Path's own can raise)
    try:
        if file.exists():
            _check_replaceable(file, model.file)
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".") as folder:
            partial = Path(folder, "page")
            with partial.open("w", encoding="utf-8") as stream:
                stream.writelines(_template().generate(found=found, model=model))
            partial.replace(file)
    except OSError as error:
        raise UsageError(f"Cannot write {given}: {error.strerror}. Give another file with --html.") from error


def _check_replaceable(file: Path, model: Path) -> None:
    if not file.is_file():
        raise UsageError(f"{file} is not a regular file. Give --html a name such as model.html.")
    # `--html *.model` makes the first model the page.
    if file.samefile(model) or file.suffix.lower() == model.suffix.lower() != "":
        raise UsageError(f"The page would overwrite the model {file}. Give --html a name such as model.html.")


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(printable=printable, size=decimal)
    environment.globals.update(words=words, draw=drawing.draw)
    return environment.get_template("page.html")
