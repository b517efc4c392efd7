"""The steps that run a bundle's install.sh in a bare root, and then its packages, its models and its test."""

import json
import re
import shutil
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wheelforge.bundles.vetting import BoardVerdict
from wheelforge.engine.context import Context
from wheelforge.engine.step import Job, Phase, Step
from wheelforge.errors import CommandError, WheelforgeError
from wheelforge.verify import on_target
from wheelforge.verify.prove.cases import Case
from wheelforge.verify.prove.official import MakeReferences
from wheelforge.verify.results import NotRun, Proof, Run

if TYPE_CHECKING:
    from wheelforge.bundles.proving.root import BareRoot

_WAYS_OUT = (
    "Add what is missing, with --system-package for a system's library. Or replace the package with "
    "--override, build it with --no-binary, or give --no-import if it needs the board's hardware."
)
# The loader and NumPy give only text.
_OF_BINARIES = re.compile(
    r"undefined symbol|shared object|version `.*' not found|\bELF\b|static TLS|(?i:numpy)"
)
_LAST_LINES = 20


@dataclass(frozen=True)
class Modules:
    package: str
    imports: tuple[str, ...]
    extensions: tuple[str, ...]


@dataclass(frozen=True)
class ModelRun:
    case: Case
    wheel: str
    runtime: str
    foreign: tuple[str, ...]  # the operators that need a delegate or the user's code


class _InBareRoot(BoardVerdict):
    phase = Phase.PROVE
    kind = "prove"

    folder: str = field(compare=False)
    installer: str  # the hash of install.sh, which holds those of the wheels
    libraries: tuple[str, ...]  # that the wheels take from the system
    added: tuple[Step, ...]  # a root with the system packages that the user named, if any

    def run(self, job: Job) -> Proof:
        # Slow to import.
        from wheelforge.bundles.proving.root import BareRoot
        from wheelforge.verify.checking.stand_in import CachedTrees, CannotEmulate

        with CachedTrees(Context.of(job.settings)) as trees:
            try:
                root = BareRoot(self.board, trees, job, list(map(job.path, self.added)), self.libraries)
            except CannotEmulate as reason:
                if trees.trouble:
                    raise WheelforgeError(trees.trouble) from reason
                return Proof(runs=[], reason=str(reason))
            try:
                root.install(Path(self.folder, "install.sh"))
            except CommandError as error:
                raise WheelforgeError(f"install.sh ran on a bare system, and {error}\n{_WAYS_OUT}") from error
            return self.examine(job, root)

    @abstractmethod
    def examine(self, job: Job, root: "BareRoot") -> Proof:
        """Try the environment that the script has made."""


class ProveBundle(_InBareRoot):
    modules: tuple[Modules, ...]
    models: tuple[ModelRun, ...]
    made: tuple[MakeReferences, ...]

    def examine(self, job: Job, root: "BareRoot") -> Proof:
        names = [name for each in self.modules for name in each.imports]
        names += [name for each in self.modules for name in each.extensions]
        (exchange := job.work / "imports.json").write_text(json.dumps(names), encoding="utf-8")
        try:
            root.python(shutil.copy(on_target.__file__, job.work), "attempts", exchange)
        except CommandError as error:
            last = re.findall(r"(?m)^import \S+$", job.log.read_text("utf-8", "replace"))[-1:]
            ending = str(error).splitlines()[0]
            raise WheelforgeError(f"at `{''.join(last)}`, {ending}.\n{_WAYS_OUT}") from error
        report = json.loads(exchange.read_bytes())
        results: list[Run | NotRun] = [Run(model="install.sh")]
        for each in self.modules:
            results += _judge_imports(each, report["failures"], root.absent)
        results += (self._run_model(job, root, each) for each in self.models)
        return Proof(
            cpu=self.board.own_target.cpu,
            system=report["system"],
            runs=[each for each in results if isinstance(each, Run)],
            not_run=[each for each in results if isinstance(each, NotRun)],
        )

    def _run_model(self, job: Job, root: "BareRoot", run: ModelRun) -> Run | NotRun:
        # Slow to import.
        from wheelforge.runtimes.adapters import Runtimes
        from wheelforge.verify.checking import trials
        from wheelforge.verify.checking.references import excuse
        from wheelforge.verify.checking.subjects import Subject
        from wheelforge.verify.prove.arrays import Arrays
        from wheelforge.verify.prove.compare import Reference

        case = run.case
        if run.foreign:
            return case.not_run(f"it needs a delegate or your own code for {', '.join(run.foreign)}")
        runtime = next(each for each in Runtimes().all if each.name == run.runtime)
        wheel = Subject(Path(run.wheel), "wheel", runtime=runtime)
        trials.add_scripts(job.work, [wheel])
        made = (job.path(step) for step in self.made if step.official == case.official)
        reference = Reference.of(case, next(made, None))
        request = {"model": str(case.copy_in(job)), "inputs": reference.save_inputs(job.work / "inputs.npz")}
        arguments = trials.measure_arguments(wheel, signature=case.signature, sites=[], threads=2, **request)
        try:
            output = root.python(job.work / trials.SCRIPT, *arguments)
        except CommandError as error:
            raise WheelforgeError(f"{run.wheel} ran {case.name}, and {error}") from error
        if isinstance(report := trials.read_report("".join(output).encode(), b"", 0), trials.Failure):
            if why := report.message if report.untried else excuse(reference, report):
                return case.not_run(why)
            raise WheelforgeError(f"{case.name} fails with {run.wheel}: {report.message}")
        return reference.hold(run.wheel, Arrays.load(job.work / on_target.OUTPUTS).outputs)


def _judge_imports(modules: Modules, failures: dict[str, Any], absent: set[str]) -> Iterator[Run | NotRun]:
    """A part of a package may fail by itself, as long as the package imports, and no binary is at fault."""
    own = [name for name in modules.imports if name.lower() == modules.package.replace("-", "_")]
    for names, main in ((modules.imports, own or modules.imports), (modules.extensions, modules.extensions)):
        has_core = not all(failures[name] for name in main)
        for name in (name for name in names if failures[name]):
            message, missing = _without_paths(failures[name]["message"]), failures[name]["missing"]
            if lacking := sorted(library for library in absent if library in message):
                message, is_excused = f"it needs the system's {lacking[0]}", has_core
            elif missing or re.search(on_target.OF_ORDER, message):
                # Even a package's only compiled module may be for those who have another package.
                is_excused = has_core or (names is modules.extensions and name not in modules.imports)
            else:
                is_excused = has_core and not _OF_BINARIES.search(message)
            if not is_excused:
                raise WheelforgeError(f"`import {name}`, of {modules.package}, fails: {message}\n{_WAYS_OUT}")
            yield NotRun(model=f"import {name}", reason=message)
    yield from (Run(model=f"import {name}") for name in modules.imports if not failures[name])


def _without_paths(message: str) -> str:
    """A record holds no path of this machine, and so is the same on each."""
    return re.sub(r"(?<![\w.])/[^:()'\"]*/", "", message.partition("\n")[0])


class TestBundle(_InBareRoot):
    """The user's command may read any file, so its verdict serves one run."""

    command: str
    cwd: str
    this_run: str

    def examine(self, job: Job, root: "BareRoot") -> Proof:
        output = root.run("/bin/sh", "-c", self.command, cwd=Path(self.cwd))
        (job.out / "output").write_text("".join(output[-_LAST_LINES:]), encoding="utf-8")
        return Proof(runs=[Run(model="--test")])
