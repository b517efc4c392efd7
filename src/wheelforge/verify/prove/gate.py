"""Hold a runtime's source to what the user's models need, before anything is compiled."""

import json
import runpy
from pathlib import Path

from wheelforge.engine.step import Job, Phase, Step
from wheelforge.errors import WheelforgeError
from wheelforge.runtimes.model_files import Needs
from wheelforge.verify.verification import Verification


class CheckModels(Verification):
    """Refuses models that no build of the source can run."""

    phase = Phase.FETCH
    kind = "check"
    gate = True

    checker: Path  # a folder with a check.py
    source: Step | None
    models: tuple[tuple[str, Needs], ...]  # by name

    def run(self, job: Job) -> None:
        check = runpy.run_path(str(job.copy_in(self.checker) / "check.py"))["check"]
        verdicts = [check(needs, self.source and job.path(self.source)) for _, needs in self.models]
        problems = [
            f"{name}: {problem}"
            for (name, _), (found, _) in zip(self.models, verdicts, strict=True)
            for problem in found
        ]
        if problems:
            raise WheelforgeError("\n  ".join(["no build of this source can run these models.", *problems]))
        (job.out / "foreign.json").write_text(json.dumps([each for _, each in verdicts]), encoding="utf-8")

    def foreign(self, job: Job) -> list[list[str]]:
        """For each model, the operators that only a vendor's library or the user's own code can run."""
        names: list[list[str]] = json.loads(job.file(self).read_bytes())
        return names
