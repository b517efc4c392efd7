"""Programs that the user has already, named by a recipe's environment variables."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from wheelforge._util.files import sha256_of
from wheelforge.engine import host
from wheelforge.engine.step import Job, Step
from wheelforge.errors import UsageError
from wheelforge.inputs.local import OwnFiles
from wheelforge.runtimes.recipe import ExistingTable
from wheelforge.settings import Settings


@dataclass(frozen=True, eq=False)
class OwnTool(OwnFiles):
    """Links to the user's program, which finds its own data from where it lies."""

    path: str

    def run(self, job: Job) -> None:
        (job.out / "usr/bin").mkdir(parents=True)
        (job.out / "usr/bin" / self.label).symlink_to(self.path)


def own_tools(table: ExistingTable, settings: Settings) -> dict[str, Step]:
    tools: dict[str, Step] = {}
    for name, variable in table.tools_from.items():
        if not (given := os.environ.get(variable, "").strip()):
            continue
        if not (found := shutil.which(given)):
            raise UsageError(f"{variable} names {given}, which is no program. Correct it, or unset it.")
        if host.runner_name(settings.runner) != "local":
            raise UsageError(
                f"A container cannot run the program in {variable}. Unset it for the pinned one."
            )
        tools[name] = OwnTool(name, sha256_of(Path(found)), str(Path(found).absolute()))
    return tools
