"""What a model holds, in terms that fit any runtime. A recipe's reader fills these in."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Quantization:
    scale: float  # of the first channel, where there are several
    zero_point: int
    channels: int


@dataclass(frozen=True)
class Tensor:
    name: str
    type: str  # NumPy's name for it, where it has one; text is "string"
    shape: tuple[int, ...]  # as loaded, before any resizing
    resizable: tuple[int, ...]  # the axes that may take another length
    quantization: Quantization | None
    constant_bytes: int
    scheme: str = ""  # how it is quantized, such as "per-channel" or "blockwise", if the reader says


@dataclass(frozen=True)
class Operator:
    name: str
    kind: Literal["built-in", "flex", "custom"]
    version: int
    inputs: tuple[int, ...]  # places in the graph's tensors
    outputs: tuple[int, ...]
    details: str = ""  # what else the recipe's build must know to keep the right kernel


@dataclass(frozen=True)
class Graph:
    name: str
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    tensors: tuple[Tensor, ...]
    operators: tuple[Operator, ...]


@dataclass(frozen=True)
class Signature:
    """A named way into the model. Its tensors have the names that a caller uses."""

    name: str
    graph: int
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    # Of its inputs, and of its outputs, in the graph's tensors.
    places: tuple[tuple[int, ...], ...] = ((), ())


@dataclass(frozen=True)
class Official:
    """The runtime whose outputs count as right for a model."""

    name: str  # of its pinned trees, official-NAME-HOST
    script: Path  # a proof script with a `Session` that runs on it
    backend: str
    widening: tuple[str, ...] = ()  # the operators that turn weights into floats, with no loss


@dataclass(frozen=True)
class ModelInfo:
    file: Path
    graphs: tuple[Graph, ...]  # the first is the one that runs
    variants: tuple[str, ...]  # those of the recipe that the model needs
    data_files: tuple[Path, ...] = ()  # in or under the file's folder, with weights that it refers to
    problems: tuple[str, ...] = ()  # why the recipe's own release will not load it, each with the way out
    unused: tuple[
        Operator, ...
    ] = ()  # named in the file and in no graph; the runtime wants them all the same
    signatures: tuple[Signature, ...] = ()
    provided: tuple[str, ...] = ()  # the custom operators that the recipe's own release has
    official: Official | None = None

    @property
    def operators(self) -> Iterator[Operator]:
        return (each for graph in self.graphs for each in graph.operators)

    @property
    def foreign(self) -> set[str]:
        """The operators that are a vendor's or the user's own."""
        return {each.name for each in self.operators if each.kind == "custom"} - set(self.provided)
