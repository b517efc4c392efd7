"""Prove a bundle before it is delivered."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelforge._util.files import sha256_of
from wheelforge.bundles.building import well_known
from wheelforge.bundles.gathering import Gathered
from wheelforge.bundles.proving import ModelRun, Modules, ProveBundle, TestBundle
from wheelforge.bundles.runtimes import Ours
from wheelforge.bundles.writing.documents import SCRIPT
from wheelforge.bundles.writing.script import install_script
from wheelforge.engine import host
from wheelforge.engine.context import Context
from wheelforge.engine.execute import execute
from wheelforge.engine.step import Step
from wheelforge.errors import UsageError
from wheelforge.pipeline.record import RecordedProof
from wheelforge.release.bundle_record import BundleRecord
from wheelforge.verify.prove.official import reference_steps
from wheelforge.verify.results import NotRun, Proof


@dataclass(frozen=True)
class Prover:
    context: Context
    ours: Ours
    no_import: Sequence[str]  # packages and modules
    test: str | None

    def modules(self, wheel: Gathered) -> Modules:
        """What the proof imports of a wheel."""
        name, vetted = wheel.distribution.name, wheel.vetted
        if _needs_hardware(wheel):
            return Modules(name, (), ())
        imports, extensions = (
            tuple(module for module in names if not self._skips(name, module))
            for names in (vetted.imports, vetted.extensions)
        )
        return Modules(name, imports, extensions)

    def _skips(self, package: str, module: str) -> list[str]:
        return [
            word
            for word in self.no_import
            if canonicalize_name(word) == package or f"{module}.".startswith(f"{word}.")
        ]

    def _skipped(self, wheels: Sequence[Gathered]) -> list[NotRun]:
        pairs = [(w.distribution.name, m) for w in wheels for m in (*w.vetted.imports, *w.vetted.extensions)]
        used = {word for pair in pairs for word in self._skips(*pair)}
        if unused := [word for word in self.no_import if word not in used]:
            raise UsageError(
                f"--no-import names {unused[0]}, and the bundle has no such module. Leave it out."
            )
        reasons = {
            each.distribution.name: "it needs the board's hardware"
            for each in filter(_needs_hardware, wheels)
        }
        reasons |= dict.fromkeys(sorted(used), "--no-import names it")
        return [NotRun(model=f"import {name}", reason=reason) for name, reason in reasons.items()]

    def prove(
        self, record: BundleRecord, wheels: Sequence[Gathered], added: tuple[Step, ...], folder: Path
    ) -> tuple[RecordedProof, str]:
        """The proof, and the last lines that the test printed. `added` are roots with more libraries."""
        skipped, cache = self._skipped(wheels), self.context.cache
        if not host.runs_pinned_tools():
            return RecordedProof(status="not run", reason="the pinned QEMU needs a recent Linux"), ""
        (folder / SCRIPT).write_text(install_script(record, self.ours.board), encoding="utf-8")
        for wheel in wheels:
            (folder / wheel.file.name).symlink_to(wheel.file)
        steps = self._steps(record, wheels, added, folder)
        try:
            if failures := execute(steps, self.context, jobs=min(len(steps), host.cores())):
                raise min(failures, key=lambda failure: failure.step != steps[0].title)
            proof, *tested = (cache.facts(step.key, Proof) for step in steps)
            output = (
                (cache.files(steps[1].key) / "output").read_text("utf-8") if tested and proof.runs else ""
            )
        finally:
            for step in steps[1:]:
                cache.discard(step.key)
        if not proof.runs:
            return RecordedProof(status="not run", reason=proof.reason), ""
        runs, not_run = (
            [*proof.runs, *(run for each in tested for run in each.runs)],
            [*proof.not_run, *skipped],
        )
        return RecordedProof(
            status="passed", cpu=proof.cpu, system=proof.system, runs=runs, not_run=not_run
        ), output

    def _steps(
        self, record: BundleRecord, wheels: Sequence[Gathered], added: tuple[Step, ...], folder: Path
    ) -> list[Step]:
        label, profile = f"{record.name} {record.arch} {record.python}", self.ours.board.model_dump_json()
        libraries = tuple(sorted({name for each in record.packages for name in each.libraries}))
        shared = profile, str(folder), sha256_of(folder / SCRIPT), libraries, added
        models = tuple(
            ModelRun(case, wheel.file.name, str(wheel.vetted.runtime), tuple(model.info.foreign))
            for wheel in wheels
            for model in self.ours.models_for(wheel.distribution.name)
            for case in model.cases
        )
        made = reference_steps([each.case for each in models], host.architecture())
        steps: list[Step] = [
            ProveBundle(f"{label} bundle", *shared, tuple(map(self.modules, wheels)), models, made)
        ]
        if self.test is not None:
            steps.append(TestBundle(f"{label} --test", *shared, self.test, str(Path.cwd()), uuid.uuid4().hex))
        return steps


def _needs_hardware(wheel: Gathered) -> bool:
    return bool(well_known(wheel.distribution.name).get("needs-hardware"))
