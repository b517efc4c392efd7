"""The reports of `list boards`, `check` and `bench`, as text for people."""

import itertools
from collections.abc import Iterator, Sequence

from wheelforge._util.printing import counted, printable, table
from wheelforge.targets.boards import Board
from wheelforge.verify.audit.findings import Finding
from wheelforge.verify.benching import BenchResult, Row, text
from wheelforge.verify.checking import CheckResult


def boards(found: Sequence[Board]) -> str:
    rows = [["Board", "Arch", "CPU", "Python", "libc", "Description"]]
    for each in found:
        libc = f"{each.libc.name} {each.libc_version}" if each.libc else "?"
        rows.append([each.name, each.arch, each.cpu or "?", each.python or "?", libc, each.description])
    return "\n".join(table(rows))


def verdicts(result: CheckResult) -> str:
    lines = []
    for each in result.files:
        lines.append(f"{each.file}: {each.verdict} on {result.board}")
        lines += findings(each.findings)
        if each.ran:
            lines.append(f"  under QEMU: {'; '.join(each.ran)}")
    return "\n".join(map(printable, lines))


def findings(found: Sequence[Finding]) -> Iterator[str]:
    """Two lines for each finding. One that many files share is told once."""
    groups: dict[tuple[str, str, str], list[str]] = {}
    for each in found:
        groups.setdefault((each.level, each.cause, each.remedy), []).append(each.subject or "It")
    for (level, cause, remedy), subjects in groups.items():
        others = f" (and {len(subjects) - 1} more)" if subjects[1:] else ""
        yield f"  {level}: {subjects[0]}{others} {cause}"
        yield f"      {remedy}"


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
