"""The models that a proof runs, and the step that holds a runtime's source to what the user's need."""

import json
import runpy
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from wheelforge.engine.step import Job, Phase, Step
from wheelforge.errors import UsageError, WheelforgeError
from wheelforge.models import Graph, ModelInfo, Tensor
from wheelforge.runtimes.model_files import Needs, checked_file
from wheelforge.runtimes.recipe import ProofModel
from wheelforge.targets.target import architectures
from wheelforge.verify.results import NotRun
from wheelforge.verify.verification import Verification


@dataclass(frozen=True)
class Case:
    name: str
    file: Path
    reference: Path | None  # None: the inputs are zeros, and the outputs are held to nothing
    tolerance: float | None  # None: the default for each output
    steps: tuple[float, ...] | None = None  # of each output's quantization, in a model that has any
    ways: dict[str, tuple[str, ...]] = field(default_factory=dict)  # that a proof must take, by architecture
    resized: bool = False  # whether the inputs need another shape than the model loads with
    checked: int | None = None  # a user's model's place in the check
    data_files: tuple[Path, ...] = ()

    @classmethod
    def of(cls, model: ProofModel) -> Self:
        ways = model.ways if isinstance(model.ways, dict) else dict.fromkeys(architectures(), model.ways)
        return cls(model.file.name, model.file, model.reference, model.tolerance, ways=ways)

    def not_run(self, reason: str) -> NotRun:
        return NotRun(model=self.name, reason=reason)

    def copy_in(self, job: Job, folder: str) -> Path:
        """Copy the model into the scratch folder, with its data files beside it."""
        for file in self.data_files:
            job.copy_in(file, str(folder / file.parent.relative_to(self.file.parent)))
        return job.copy_in(self.file, folder)


def users_cases(models: Sequence[ModelInfo]) -> list[Case]:
    """A case for each model. References are checked now, so that a wrong one costs no build."""
    counts, cases = Counter(model.file.name for model in models), []
    for place, model in enumerate(models):
        file, graph = model.file, model.graphs[0]
        name = file.name if counts[file.name] == 1 else f"{file.absolute().parent.name}/{file.name}"
        steps = _steps(graph) if model.quantized else None
        case = Case(name, file, None, None, steps, checked=place, data_files=model.data_files)
        wanted = f"{file.stem}.npz"
        beside = [each for each in file.parent.iterdir() if each.name.lower() == wanted.lower()]
        if beside:
            cases.append(_with_reference(case, min(beside, key=lambda each: each.name != wanted), graph))
        else:
            cases.append(replace(case, resized=any(graph.tensors[n].resizable for n in graph.inputs)))
    return cases


def _steps(graph: Graph) -> tuple[float, ...]:
    """Each output's quantization step. A float output that is made from quantized values has theirs."""
    sources = {place: each.inputs[0] for each in graph.operators if each.inputs for place in each.outputs}

    def step(place: int) -> float:
        if graph.tensors[place].quantization:
            return 1
        source = graph.tensors[sources.get(place, place)].quantization
        return source.scale if source and graph.tensors[place].type.startswith("float") else 0

    return tuple(map(step, graph.outputs))


def _with_reference(case: Case, file: Path, graph: Graph) -> Case:
    from wheelforge.verify.prove.arrays import Arrays, type_of  # slow to import

    try:
        arrays = Arrays.load(checked_file(file))
    except WheelforgeError as error:
        raise UsageError(str(error)) from error
    if len(arrays.inputs) != len(graph.inputs) or len(arrays.outputs) not in (0, len(graph.outputs)):
        raise UsageError(
            f"{file} has {len(arrays.inputs)} of in0, in1, ... and {len(arrays.outputs)} of out0, out1, ..., "
            f"but {case.name} takes {len(graph.inputs)} and gives {len(graph.outputs)}. Save it again."
        )
    for side, found, places in (("in", arrays.inputs, graph.inputs), ("out", arrays.outputs, graph.outputs)):
        for number, (array, place) in enumerate(zip(found, places, strict=False)):
            tensor = graph.tensors[place]
            # An output's shape is known only after a run.
            if type_of(array) != tensor.type or (side == "in" and not _fits(array.shape, tensor)):
                raise UsageError(
                    f"{side}{number} of {file} is {type_of(array)}{list(array.shape)}, but {case.name} has "
                    f"{tensor.type}{list(tensor.shape)} there. Save it again."
                )
    resized = [array.shape for array in arrays.inputs] != [graph.tensors[n].shape for n in graph.inputs]
    return replace(case, reference=file, tolerance=arrays.tolerance, resized=resized)


def _fits(shape: tuple[int, ...], tensor: Tensor) -> bool:
    if not tensor.shape:  # a scalar, or of unknown rank
        return True
    return len(shape) == len(tensor.shape) and all(
        length == tensor.shape[axis] or axis in tensor.resizable for axis, length in enumerate(shape)
    )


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
