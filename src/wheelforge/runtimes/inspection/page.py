"""Write a model's report as one self-contained page."""

from pathlib import Path

from wheelforge._util import templates
from wheelforge.errors import UsageError
from wheelforge.models import ModelInfo
from wheelforge.runtimes.inspection import Inspection, drawing
from wheelforge.runtimes.inspection import text as words


def write_page(given: str | Path, found: Inspection, model: ModelInfo) -> None:
    if (file := templates.page_path(given)).exists() and file.samefile(model.file):
        raise UsageError(f"The page would overwrite the model {file}. Give --html another name.")
    environment = templates.environment(Path(__file__).parent)
    environment.globals.update(words=words, draw=drawing.draw)
    parts = environment.get_template("page.html").generate(found=found, model=model)
    templates.write_page(file, parts)
