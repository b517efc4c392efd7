"""The report of `bench`, as text for people."""

import itertools

from wheelforge._util.printing import printable, table
from wheelforge.cli.reports.boards import findings
from wheelforge.runtimes.inspection.text import counted
from wheelforge.verify.benching import BenchResult, Row, text


def progress(row: Row) -> str:
    median = f", {text.duration(row.figures.median_ms)}" if row.figures else ""
    return printable(
        f"{row.model}, {row.backend}, {counted(row.threads, 'thread')}: {text.status(row)}{median}"
    )


def rows(result: BenchResult) -> str:
    wheels = list(dict.fromkeys(row.wheel for row in result.rows))
    lines = [f"{result.device}: {result.system}", *text.caveats(result)]
    for number, wheel in enumerate(wheels, 1):
        lines += [f"Wheel {number}: {wheel}", *findings(result.warnings.get(wheel, []))]
    remarks = list(dict.fromkeys(filter(None, map(text.remark, result.rows))))

    def cells(row: Row) -> list[str]:
        remark = text.remark(row)
        mark = f" [{remarks.index(remark) + 1}]" if remark else ""
        place = [str(wheels.index(row.wheel) + 1), row.backend, str(row.threads)]
        return [*place, *text.cells(row), text.status(row) + mark]

    for model, group in itertools.groupby(result.rows, key=lambda row: row.model):
        headings = ["Wheel", "Backend", "Threads", *text.HEADINGS, "Result"]
        lines += ["", model, *(f"  {line}" for line in table([headings, *map(cells, group)]))]
    if remarks:
        lines += ["", *(f"[{number}] {remark}" for number, remark in enumerate(remarks, 1))]
    return "\n".join(map(printable, lines))
