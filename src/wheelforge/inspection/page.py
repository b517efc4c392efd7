"""Write a model's report as one self-contained page."""

import os
from pathlib import Path

import jinja2

from wheelforge import templates
from wheelforge.errors import UsageError
from wheelforge.files import replacing
from wheelforge.inspection import Inspection, drawing, words
from wheelforge.models import ModelInfo


def write_page(given: str | Path, found: Inspection, model: ModelInfo) -> None:
    file = Path(os.path.realpath(os.path.expanduser(given)))  # noqa: PTH111 (Path's own can raise)
    try:
        if file.exists():
            _check_replaceable(file, model.file)
        with replacing(file) as partial, partial.open("w", encoding="utf-8") as stream:
            stream.writelines(_template().generate(found=found, model=model))
    except OSError as error:
        raise UsageError(f"Cannot write {given}: {error.strerror}. Give another file with --html.") from error


def _check_replaceable(file: Path, model: Path) -> None:
    if not file.is_file():
        raise UsageError(f"{file} is not a regular file. Give --html a name such as model.html.")
    # `--html *.model` makes the first model the page.
    if file.samefile(model) or file.suffix.lower() == model.suffix.lower() != "":
        raise UsageError(f"The page would overwrite the model {file}. Give --html a name such as model.html.")


def _template() -> jinja2.Template:
    environment = templates.environment(Path(__file__).parent)
    environment.globals.update(words=words, draw=drawing.draw)
    return environment.get_template("page.html")
