"""Make the references of users' models, with the official runtimes for this machine."""

import dataclasses
import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from wheelforge.engine.step import Job, Phase
from wheelforge.inputs import catalog
from wheelforge.inputs.unpack import SITE_PACKAGES, Tree
from wheelforge.models import Official
from wheelforge.verify import on_target
from wheelforge.verify.prove import traits
from wheelforge.verify.prove.cases import Case
from wheelforge.verify.verification import Verification


class MakeReferences(Verification):
    """Leaves what in_official.py writes, under each case's `id`."""

    phase = Phase.PROVE
    kind = "reference"

    runtime: Tree
    official: Official
    cases: tuple[Case, ...]

    def run(self, job: Job) -> None:
        from wheelforge.verify.prove import in_official  # slow to import
        from wheelforge.verify.prove.compare import Reference

        models = [
            {
                "model": str(case.copy_in(job)),
                "signature": case.signature,
                "inputs": Reference.of(case).save_inputs(job.work / f"inputs-{case.id}.npz"),
                "wanted": [
                    dataclasses.asdict(each) | {"tokens": tokens}
                    for each, tokens in zip(case.inputs, case.vocabularies, strict=True)
                ],
                "grain": case.grain,
                "quantized": case.grain == traits.QUANTIZED,
                "to": str(job.out / case.id),
                "backend": self.official.backend,
                "threads": 1,
                "official": True,
            }
            for case in self.cases
        ]
        request, root = job.work / "request.json", job.path(self.runtime)
        script = str(job.copy_in(self.official.script))
        request.write_text(json.dumps({"script": script, "models": models}), encoding="utf-8")
        program, _ = (job.copy_in(Path(each.__file__ or ""), ".") for each in (in_official, on_target))
        environment = {
            "PYTHONPATH": str(root / SITE_PACKAGES),
            "PYTHONPYCACHEPREFIX": str(job.cache.bytecode),
            "OPENBLAS_NUM_THREADS": "1",  # it forks
        }
        job.run([root / "usr/bin/python3", "-s", program, request], environment)


def reference_steps(cases: Iterable[Case], host: str) -> tuple[MakeReferences, ...]:
    """One step for each official runtime that the cases need."""
    groups = defaultdict[Official, list[Case]](list)
    for case in cases:
        if case.official and catalog.has_tree(f"official-{case.official.name}-{host}"):
            groups[case.official].append(case)
    return tuple(
        MakeReferences(each.name, Tree.named(f"official-{each.name}-{host}"), each, tuple(group))
        for each, group in groups.items()
    )
