"""Write the rows as one self-contained page, with charts."""

from pathlib import Path

from rich.filesize import decimal

from wheelforge._util import templates
from wheelforge._util.printing import printable
from wheelforge.runtimes import inspection
from wheelforge.verify.benching import BenchResult, text


def write_page(file: Path, result: BenchResult) -> None:
    environment = templates.environment(Path(__file__).parent, *inspection.__path__)  # for its style
    environment.finalize = lambda value: printable(value) if type(value) is str else value
    parts = environment.get_template("bench.html").generate(result=result, text=text, size=decimal)
    templates.write_page(file, parts)
