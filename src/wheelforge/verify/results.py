"""What the audit and the proof report. Build records hold these, with just the fields that were given."""

from wheelforge._util.documents import Stored


class Audited(Stored):
    file: str
    sha256: str
    platform: str
    needs: dict[str, list[str]]  # the libraries that each binary loads


class Run(Stored):
    model: str  # for a project, an import or its test command
    way: str = ""
    error: float | None = None  # both None for a project
    tolerance: float | None = None


class NotRun(Stored):
    model: str
    reason: str


class Proof(Stored):
    cpu: str = ""
    system: dict[str, str] = {}
    runs: list[Run]
    not_run: list[NotRun] = []
    reason: str = ""  # why there are no runs
