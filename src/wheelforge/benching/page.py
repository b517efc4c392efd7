"""Write the rows as one self-contained page, with charts."""

import os
from pathlib import Path

from rich.filesize import decimal

from wheelforge import inspection, templates
from wheelforge.benching import words
from wheelforge.benching.results import BenchResult
from wheelforge.errors import UsageError
from wheelforge.printing import printable


def checked_path(given: str | Path) -> Path:
    """Checked before the runs, so that a slip costs no measurements."""
    file = Path(os.path.expanduser(given))  # noqa: PTH111 (Path's own can raise)
    # `--html *.model` makes the first model the page.
    if file.exists() and not (file.is_file() and file.suffix.lower() in (".html", ".htm")):
        raise UsageError(f"The page would overwrite {file}. Give --html a name such as bench.html.")
    if not (file.parent.is_dir() and os.access(file if file.exists() else file.parent, os.W_OK)):
        raise UsageError(f"Cannot write {file}. Give --html a file in a folder that you may write to.")
    return file


def write_page(file: Path, result: BenchResult) -> None:
    environment = templates.environment(Path(__file__).parent, *inspection.__path__)  # for its style
    environment.finalize = lambda value: printable(value) if type(value) is str else value
    page = environment.get_template("bench.html").render(result=result, words=words, size=decimal)
    file.write_text(page, encoding="utf-8")
