"""The record of a bundle. docs/bundle.md describes it."""

import json
from pathlib import Path
from typing import Literal, Self

from packaging.utils import parse_wheel_filename
from packaging.version import Version
from pydantic import model_validator

from wheelforge._util.documents import Stored
from wheelforge.errors import UsageError, cannot
from wheelforge.pipeline.record import Record, RecordedProof
from wheelforge.release import index

FORMAT = 1
NAME = "bundle.json"
MARK = "Written by `wheelforge bundle`"  # in each other file that is not a wheel
PackageSource = Literal["site", "index", "file", "recipe", "sdist", "project"]


class RecordedPackage(Stored):
    name: index.FileName
    version: str
    source: PackageSource
    origin: str  # what it was taken or built from, with no path and no password
    origin_sha256: str | None = None
    requires: list[str] = []  # as its metadata has them
    depends_on: list[str] = []  # the packages of the bundle that meet those
    imports: list[str] = []
    libraries: list[str] = []  # that it takes from the system
    license: str = ""
    was_there: bool = False  # the folder had this very file, so no later bundle removes it
    record: Record  # for a wheel that wheelforge did not build, just what is known

    @model_validator(mode="after")
    def _names_a_wheel(self) -> Self:
        file = self.record.file
        if Path(file).name != file or parse_wheel_filename(file)[:2] != (self.name, Version(self.version)):
            raise ValueError(f"{file!r} is not the wheel of {self.name} {self.version}")
        return self


class BundleRecord(Stored):
    format: int
    name: index.FileName
    board: str
    arch: str
    python: str
    system_packages: list[str] = []
    proof: RecordedProof
    packages: list[RecordedPackage]

    def to_json(self) -> bytes:
        return json.dumps(self.model_dump(by_alias=True, exclude_unset=True), indent=1).encode() + b"\n"

    def requirements(self) -> str:
        """The text of its requirements.txt."""
        head = f"# {MARK}.\n# pip install --no-index --no-deps --find-links . -r requirements.txt\n"
        lines = (
            f"{each.name}=={each.version} --hash=sha256:{each.record.sha256}\n" for each in self.packages
        )
        return head + "".join(lines)

    def record_of(self, file: str) -> Record | None:
        """A wheel's own record. The bundle's proof stands for that of a wheel that has none."""
        for record in (each.record for each in self.packages if each.record.file == file):
            proved = record.proof.status == "passed"
            return record if proved else record.model_copy(update={"proof": self.proof})
        return None


def read_bundle(folder: Path) -> BundleRecord | None:
    file, advice = folder / NAME, "Move it away, and make the bundle again."
    if not file.exists():
        return None
    try:
        with cannot("read", advice):
            return index.load(BundleRecord, index.chunks_of(file), file, FORMAT)
    except ValueError as error:
        raise UsageError(f"{file} is not a bundle's record: {index.describe(error)}. {advice}") from error
