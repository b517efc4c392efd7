"""The models that a proof runs: each signature, with its inputs' shapes and what its outputs are made of."""

import functools
import math
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from wheelforge.engine import keys
from wheelforge.engine.step import Job
from wheelforge.errors import UsageError, WheelforgeError, unknown
from wheelforge.models import Graph, ModelInfo, Official, Signature, Tensor
from wheelforge.runtimes.model_files import checked_file
from wheelforge.runtimes.recipe import ProofModel
from wheelforge.targets.target import architectures
from wheelforge.verify.prove import traits
from wheelforge.verify.results import NotRun

Shapes = Mapping[str, Sequence[int]]  # by an input's name
_MAX_VALUES = 1 << 28  # in an input that we make up


@dataclass(frozen=True)
class Case:
    """One way into one model."""

    name: str
    file: Path
    reference: Path | None  # the .npz that came with it
    tolerance: float | None  # None: each value gets its own
    ways: dict[str, tuple[str, ...]] = field(default_factory=dict)  # that a proof must take, by architecture
    # The rest are for users' models.
    checked: int | None = None  # the model's place in the check
    id: str = ""  # tells it from all the others, and can name a file
    signature: str | None = None  # None for the first graph
    inputs: tuple[Tensor, ...] = ()  # in the shapes to run with
    resized: bool = False  # whether those differ from the shapes that the model loads with
    vocabularies: tuple[int, ...] = ()  # how many tokens each input has, or 0
    steps: tuple[float, ...] = ()  # of each output's quantization
    grain: float = traits.SINGLE
    random: tuple[int, ...] = ()  # the outputs that follow from random numbers
    containers: bool = False  # whether an output is a sequence or a map
    official: Official | None = None
    data_files: tuple[Path, ...] = ()

    @classmethod
    def of(cls, model: ProofModel) -> Self:
        ways = model.ways if isinstance(model.ways, dict) else dict.fromkeys(architectures(), model.ways)
        return cls(model.file.name, model.file, model.reference, model.tolerance, ways=ways)

    @property
    def npz_name(self) -> str:
        return ".".join(filter(None, [self.file.stem, self.signature, "npz"]))

    @property
    def ask_for_inputs(self) -> str:
        advice = f"Put real inputs in {self.npz_name}"
        free = next((each for each in self.inputs if each.resizable), None)
        if not free or self.reference:
            return f"{advice}."
        return f"{advice}, or give each N a length in --shape {shlex.quote(f'{free.name}={_lengths(free)}')}."

    def not_run(self, reason: str) -> NotRun:
        return NotRun(model=self.name, reason=reason)

    def copy_in(self, job: Job) -> Path:
        """Copy the model into the scratch folder, with its data files beside it."""
        folder = f"model-{keys.digest(str(self.file))}"
        for file in self.data_files:
            job.copy_in(file, str(folder / file.parent.relative_to(self.file.parent)))
        return job.copy_in(self.file, folder)


def users_cases(models: Sequence[ModelInfo], shapes: Shapes | None = None) -> list[Case]:
    """A case for each signature. References are checked now, so that a wrong one costs no build."""
    counts, cases = Counter(name for model in models for name in _names(model.file)), []
    listing, given = functools.cache(_listing), _GivenShapes(shapes or {})
    for place, model in enumerate(models):
        file, grain = model.file, traits.grain(model)
        name = next(each for each in _names(file) if counts[each] == 1)
        for number, (signature, graph) in enumerate(_entries(model)):
            case = Case(
                f"{name} ({signature.name})" if number else name,
                file,
                None,
                None,
                checked=place,
                id=f"{place}-{number}",
                signature=signature.name if number else None,
                vocabularies=traits.vocabularies(graph),
                steps=traits.steps(graph),
                grain=grain,
                random=traits.random_outputs(model, graph),
                containers=any(graph.tensors[n].type in ("sequence", "map") for n in graph.outputs),
                official=model.official,
                data_files=model.data_files,
            )
            loaded, found = [graph.tensors[n] for n in graph.inputs], listing(file.parent)
            if beside := found.get(case.npz_name) or found.get(case.npz_name.lower()):
                case, wanted = _with_reference(case, beside, graph)
            else:
                aliases = dict(zip(signature.places[0], signature.inputs, strict=True))
                wanted = [given.of(name, graph.tensors[n], aliases.get(n)) for n in graph.inputs]
            inputs = [replace(each, shape=shape) for each, shape in zip(loaded, wanted, strict=True)]
            cases.append(replace(case, inputs=tuple(inputs), resized=inputs != loaded))
    given.require_all_used()
    return cases


class _GivenShapes:
    """Each goes to all the inputs of its name that can take it."""

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, self._unused = shapes, set(shapes)
        self._seen: dict[str, str] = {}  # what each input takes, in words
        for name, shape in shapes.items():
            if min(shape, default=1) < 1 or math.prod(shape) > _MAX_VALUES:
                raise UsageError(f"Give {name} lengths of 1 or more, and at most {_MAX_VALUES:,} values.")

    def of(self, model: str, tensor: Tensor, alias: Tensor | None) -> tuple[int, ...]:
        for name in (tensor.name, (alias or tensor).name):
            self._seen[name] = f"{model} takes {name} as {_lengths(tensor)}"
            if name in self._shapes and _fits(shape := tuple(self._shapes[name]), tensor):
                self._unused.discard(name)
                return shape
        return tensor.shape

    def require_all_used(self) -> None:
        for name in sorted(self._unused):
            if name in self._seen:
                raise UsageError(f"{self._seen[name]}, where N is any length. Give --shape one that fits.")
            way_out = unknown("input", name, self._seen) if self._seen else "Leave it out."
            raise UsageError(f"--shape sets an input of a model that has no .npz beside it. {way_out}")


def _lengths(tensor: Tensor) -> str:
    return ",".join("N" if axis in tensor.resizable else str(n) for axis, n in enumerate(tensor.shape))


def _names(file: Path) -> list[str]:
    """Ever longer ends of its path."""
    parts = file.absolute().parts
    return ["/".join(parts[start:]) for start in reversed(range(len(parts)))]


def _listing(folder: Path) -> dict[str, Path]:
    """The files by name, and by name in lower case."""
    files = sorted(folder.iterdir())
    return {each.name.lower(): each for each in files} | {each.name: each for each in files}


def _entries(model: ModelInfo) -> Iterator[tuple[Signature, Graph]]:
    """The first graph, then that of each other signature, whose inputs and outputs go by their names."""
    first = next((each for each in model.signatures if each.graph == 0), Signature("", 0, (), ()))
    yield first, model.graphs[0]
    for signature in (each for each in model.signatures if each.graph):
        graph = model.graphs[signature.graph]
        inputs, outputs = (
            tuple(place for _, place in sorted(zip((each.name for each in side), places, strict=True)))
            for side, places in zip((signature.inputs, signature.outputs), signature.places, strict=True)
        )
        yield signature, replace(graph, inputs=inputs, outputs=outputs)


def _with_reference(case: Case, file: Path, graph: Graph) -> tuple[Case, list[tuple[int, ...]]]:
    """The case with the user's arrays, and the shapes of their inputs."""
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
    # With the outputs and their limit given, the official runtime would add nothing.
    official = None if arrays.outputs and arrays.tolerance is not None else case.official
    case = replace(case, reference=file, tolerance=arrays.tolerance, official=official)
    return case, [each.shape for each in arrays.inputs]


def _fits(shape: tuple[int, ...], tensor: Tensor) -> bool:
    if not tensor.shape:  # a scalar, or of unknown rank
        return True
    return len(shape) == len(tensor.shape) and all(
        length == tensor.shape[axis] or axis in tensor.resizable for axis, length in enumerate(shape)
    )
