"""Whether a wheel can run the user's models, as far as its files tell."""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelforge.errors import UsageError, WheelforgeError
from wheelforge.models import Graph, ModelInfo, Tensor
from wheelforge.runtimes.adapters import Runtimes
from wheelforge.runtimes.model_files import checked_file, function_in, needs_of, read_files
from wheelforge.verify.audit.findings import Finding
from wheelforge.verify.checking.board_system import BoardSystem
from wheelforge.verify.checking.subjects import Subject
from wheelforge.verify.checking.vendor import opened_findings
from wheelforge.verify.prove.cases import Case, Shapes, users_cases

_TRY = "Try it with --run."
_function_in = functools.cache(function_in)


@dataclass(frozen=True)
class Model:
    info: ModelInfo
    suffix: str  # of its format, whatever the file is called
    cases: tuple[Case, ...]  # one for each signature

    @property
    def case(self) -> Case:
        return self.cases[0]

    @property
    def branches(self) -> bool:
        """Whether a run may leave out some of its operators."""
        return any(
            re.fullmatch(r"if|loop|scan|(\w+_)?(case|while)", each.name, re.IGNORECASE)
            for each in self.info.operators
        )

    def is_for(self, subject: Subject) -> bool:
        return bool(subject.runtime and self.suffix in subject.runtime.suffixes)

    def delegates(self, subject: Subject) -> list[str]:
        """The vendors' libraries that it cannot run without."""
        operators = {each.name for each in self.info.operators}
        opens = subject.runtime.opens if subject.runtime else {}
        return [name for name, opened in opens.items() if operators & set(opened.operators)]


def read_all(given: Sequence[str | Path], runtimes: Runtimes, shapes: Shapes | None = None) -> list[Model]:
    """Read models of any runtime, and folders of them."""
    suffixes = [suffix for runtime in runtimes.all for suffix in runtime.suffixes]
    read = read_files(given, {suffix: runtimes.readers.get(suffix, _from_arrays) for suffix in suffixes})
    cases = itertools.groupby(users_cases([info for _, info in read], shapes), lambda case: case.checked)
    return [Model(info, suffix, tuple(own)) for (suffix, info), (_, own) in zip(read, cases, strict=True)]


def _from_arrays(file: Path) -> ModelInfo:
    """For a format with no reader: the arrays beside the model say what goes in and what comes out."""
    from wheelforge.verify.prove.arrays import Arrays, type_of  # slow to import

    try:
        arrays = Arrays.load(checked_file(file.with_suffix(".npz")))
    except WheelforgeError as error:
        raise UsageError(
            f"{file} has no reader, so it needs its inputs in a .npz beside it. {error}"
        ) from error
    tensors = tuple(
        Tensor("", type_of(each), each.shape, (), None, 0) for each in arrays.inputs + arrays.outputs
    )
    places, inputs = tuple(range(len(tensors))), len(arrays.inputs)
    return ModelInfo(file, (Graph("", places[:inputs], places[inputs:], tensors, ()),), ())


def model_findings(model: Model, subject: Subject, system: BoardSystem) -> Iterator[Finding]:
    runtime = subject.runtime
    if not runtime:
        cause = "is not judged: this is no wheel of a known runtime."
        yield Finding("not known", "format", cause, "Give that wheel, or its recipe with --recipe.")
        return
    if not model.is_for(subject):
        cause = f"is a {model.suffix} model, which {runtime.name} does not read."
        yield Finding("no", "format", cause, "`wheelforge inspect` says which build it needs.")
        return
    for name in model.delegates(subject):
        yield from opened_findings(name, system)
    script = runtime.folder / "models.py"
    if not script.exists() or not subject.version:
        yield Finding(
            "not known", "model", f"may need what {runtime.name} lacks, which only a run shows.", _TRY
        )
        return
    vendors = {operator for opened in runtime.opens.values() for operator in opened.operators}
    needs = [need for need in needs_of([model.info]) if need["name"] not in vendors]
    yield from (Finding(*each) for each in _function_in(script, "judge")(needs, subject))
    if "trim" in subject.label.split("."):
        yield Finding("not known", "model", "may not be among those that the wheel is trimmed to.", _TRY)
