"""What models need of a runtime, and the step that holds the runtime's source to it."""

import json
import runpy
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheelforge.errors import WheelforgeError
from wheelforge.models import ModelInfo
from wheelforge.step import Facts, Job, Phase, Step

Needs = list[dict[str, Any]]


def needs_of(models: Sequence[ModelInfo]) -> Needs:
    """The distinct operators, in an order that neither the models' order nor their weights change."""
    found: set[tuple[str, str, int, tuple[str, ...], str]] = set()
    for model in models:
        found |= {(each.kind, each.name, each.version, (), "") for each in model.unused}
    for graph in (graph for model in models for graph in model.graphs):
        for each in graph.operators:
            types = {graph.tensors[number].type for number in each.inputs + each.outputs}
            found.add((each.kind, each.name, each.version, tuple(sorted(types)), each.details))
    return [
        dict(zip(("kind", "name", "version", "types", "details"), row, strict=True)) for row in sorted(found)
    ]


@dataclass(frozen=True, eq=False)
class CheckModels(Step):
    """It belongs to the fetch, where a failure ends the build before anything is compiled."""

    phase = Phase.FETCH
    kind = "check"

    checker: Path  # a folder with a check.py
    source: Step | None
    models: tuple[tuple[str, Needs], ...]  # by name

    def run(self, job: Job) -> Facts:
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
        return {}

    def foreign(self, job: Job) -> list[list[str]]:
        """For each model, the operators that only a vendor's library or the user's own code can run."""
        names: list[list[str]] = json.loads(job.file(self).read_bytes())
        return names
