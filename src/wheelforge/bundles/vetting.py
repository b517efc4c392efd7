"""What `check` says of one wheel on the board. The verdict is kept, so that a second run reads no wheel."""

import functools
import posixpath
import uuid
from dataclasses import field
from pathlib import Path

from wheelforge._util.documents import Stored
from wheelforge._util.files import hashes_under
from wheelforge.engine import keys
from wheelforge.engine.context import Context
from wheelforge.engine.step import Job, Phase
from wheelforge.errors import WheelforgeError
from wheelforge.inputs import catalog
from wheelforge.runtimes import recipe
from wheelforge.targets.boards import Board
from wheelforge.verify.verification import Verification

# A bundle chooses its own NumPy, names the libraries that it needs, and hides none of the board's packages.
_SETTLED_ELSEWHERE = ("NumPy", "NumPy API", "library", "shadow")


class Vetted(Stored):
    refusal: str  # why it does not load, or empty
    numpy: str  # the releases that its modules load with
    imports: list[str]
    extensions: list[str]
    provides: list[str]  # the names of its libraries
    libraries: list[str]  # that it needs from elsewhere
    unsure: list[str]  # of those, the ones that the board may lack
    runtime: str | None
    license: str


class BoardVerdict(Verification):
    on_host = True

    profile: str  # as JSON, since a step would hash all of a board's `root`

    @property
    def board(self) -> Board:
        return Board.model_validate_json(self.profile)

    def instructions(self, job: Job) -> str:
        # Nothing tells whether a copy of the board's root has changed, so that verdict serves one run.
        return super().instructions(job) + _data() + (_this_run() if self.board.root else "")


@functools.cache
def _data() -> str:
    """The pins of what stands in for a board, and the recipes' knowledge of runtimes."""
    return keys.digest(
        [
            hashes_under(folder)
            for folder in (
                catalog.FOLDER,
                *sorted(path for name in ("board", "proof") for path in recipe.FOLDER.glob(f"*/{name}")),
            )
        ]
    )


@functools.cache
def _this_run() -> str:
    return uuid.uuid4().hex


class Vet(BoardVerdict):
    phase = Phase.FETCH  # it is short, and shares that line of the progress
    kind = "vet"

    file: str = field(compare=False)
    sha256: str
    models: tuple[Path, ...]

    def run(self, job: Job) -> Vetted:
        # Slow to import.
        from wheelforge.runtimes.adapters import Runtimes
        from wheelforge.verify.checking.judge import Judge
        from wheelforge.verify.checking.models import read_all
        from wheelforge.verify.checking.numpy_abi import numpy_needed
        from wheelforge.verify.checking.stand_in import CachedTrees
        from wheelforge.verify.checking.subjects import read_subjects

        board, runtimes = self.board, Runtimes()
        (wheel,) = read_subjects([self.file], runtimes)
        binaries = wheel.libraries_for(board)
        provides = {posixpath.basename(path) for path in binaries} | {
            e.soname or "" for e in binaries.values()
        }
        needed = sorted(
            {name for elf in binaries.values() for name in elf.needed if "/" not in name} - provides
        )
        with CachedTrees(Context.of(job.settings)) as trees:
            judge = Judge(board, [wheel], read_all(self.models, runtimes), runtimes, trees)
            findings, unsure = judge.examine(wheel, alone=True), list(filter(judge.lacks, needed))
            if trees.trouble:  # the verdict would be kept with a gap in it
                raise WheelforgeError(f"the data of {board.name} is missing: {trees.trouble}")
        noes = [each for each in findings if each.level == "no" and each.kind not in _SETTLED_ELSEWHERE]
        return Vetted(
            refusal=f"{noes[0].subject or 'it'} {noes[0].cause}" if noes else "",
            numpy=numpy_needed(wheel),
            imports=wheel.imports,
            extensions=wheel.extensions_for(board),
            provides=sorted(provides - {""}),
            libraries=needed,
            unsure=unsure,
            runtime=wheel.runtime.name if wheel.runtime else None,
            license=wheel.metadata.get("License-Expression", "").strip(),
        )
