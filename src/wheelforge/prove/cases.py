"""The models that a proof runs: the recipe's, and the user's with whatever lies beside them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wheelforge.errors import UsageError, WheelforgeError
from wheelforge.models import ModelInfo, Tensor
from wheelforge.recipe import Model
from wheelforge.step import Job


@dataclass(frozen=True)
class Case:
    file: Path
    reference: Path | None  # None: the inputs are zeros, and the outputs are held to nothing
    tolerance: float | None  # None: a share of each output's range
    quantized: bool = False
    ways: tuple[str, ...] = ()  # those that the proof must have taken
    resized: bool = False  # whether an input has another shape than the model loads with
    checked: int | None = None  # a user's model's place in the check
    data_files: tuple[Path, ...] = ()

    @classmethod
    def of(cls, model: Model) -> Self:
        return cls(model.file, model.reference, model.tolerance, ways=model.ways)

    @classmethod
    def of_user(cls, model: ModelInfo, place: int) -> Self:
        """Its reference is checked now, so that a wrong one costs no build."""
        wanted = f"{model.file.stem}.npz"
        beside = [file for file in model.file.parent.iterdir() if file.name.lower() == wanted.lower()]
        if not beside:
            return cls(model.file, None, None, model.quantized, checked=place, data_files=model.data_files)
        file = min(beside, key=lambda each: each.name != wanted)
        try:
            resized, tolerance = _examine(file, model)
        except WheelforgeError as error:
            raise UsageError(str(error)) from error
        return cls(
            model.file,
            file,
            tolerance,
            model.quantized,
            resized=resized,
            checked=place,
            data_files=model.data_files,
        )

    def copy_in(self, job: Job, folder: str) -> Path:
        """The model, with its data where it expects them."""
        for file in self.data_files:
            job.copy_in(file, str(folder / file.parent.relative_to(self.file.parent)))
        return job.copy_in(self.file, folder)


def _examine(file: Path, model: ModelInfo) -> tuple[bool, float | None]:
    from wheelforge.prove.compare import load_arrays, load_tolerance  # slow to import

    graph, inputs, outputs = model.graphs[0], load_arrays(file, "in"), load_arrays(file, "out")
    if len(inputs) != len(graph.inputs) or len(outputs) not in (0, len(graph.outputs)):
        raise UsageError(
            f"{file} has {len(inputs)} of in0, in1, ... and {len(outputs)} of out0, out1, ..., but "
            f"{model.file.name} takes {len(graph.inputs)} and gives {len(graph.outputs)}. Save it again."
        )
    tensors = [graph.tensors[number] for number in graph.inputs]
    for number, (array, tensor) in enumerate(zip(inputs, tensors, strict=True)):
        found = "string" if array.dtype.kind == "S" else array.dtype.name
        if found != tensor.type or not _fits(array.shape, tensor):
            raise UsageError(
                f"in{number} of {file} is {found}{list(array.shape)}, but {model.file.name} takes "
                f"{tensor.type}{list(tensor.shape)} there. Save it again."
            )
    return [array.shape for array in inputs] != [tensor.shape for tensor in tensors], load_tolerance(file)


def _fits(shape: tuple[int, ...], tensor: Tensor) -> bool:
    return len(shape) == len(tensor.shape) and all(
        length == tensor.shape[axis] or axis in tensor.resizable for axis, length in enumerate(shape)
    )
