"""What the audit and the proof report. Build records hold these, as docs/outputs.md describes."""

from pydantic import BaseModel, ConfigDict


class Result(BaseModel):
    """Written with just the fields that were given."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Audited(Result):
    file: str
    sha256: str
    platform: str
    needs: dict[str, list[str]]  # the libraries that each binary loads


class Run(Result):
    model: str  # for a project, an import or its test command
    way: str = ""
    error: float | None = None  # both None with no reference
    tolerance: float | None = None


class NotRun(Result):
    model: str
    reason: str


class Proof(Result):
    cpu: str = ""
    system: dict[str, str] = {}
    runs: list[Run]
    not_run: list[NotRun] = []
    reason: str = ""  # why there are no runs
