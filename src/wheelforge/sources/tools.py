"""Programs that the user has already, named by a recipe's environment variables."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from wheelforge import host, keys
from wheelforge.errors import UsageError
from wheelforge.recipe import ExistingTable
from wheelforge.settings import Settings
from wheelforge.sources.local import OwnFiles
from wheelforge.step import Facts, Job, Step


@dataclass(frozen=True, eq=False)
class OwnTool(OwnFiles):
    """A link, since a program finds its own data from where it lies."""

    path: str

    def run(self, job: Job) -> Facts:
        (job.out / "usr/bin").mkdir(parents=True)
        (job.out / "usr/bin" / self.label).symlink_to(self.path)
        return {}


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
        tools[name] = OwnTool(name, keys.sha256_of(Path(found)), str(Path(found).absolute()))
    return tools
