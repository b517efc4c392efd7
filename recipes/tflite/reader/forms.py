"""Put into words how an operator's weights are quantized, as patches/refuse-unknown-forms.patch does."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from flatbuffers.number_types import Int32Flags, Uint32Flags

from wheelforge.models import Tensor

# The places, among the inputs, of the weights, the data and the bias. None is the output.
_PLACES = dict.fromkeys(("FULLY_CONNECTED", "BATCH_MATMUL", "CONV_2D", "DEPTHWISE_CONV_2D"), (1, 0, 2)) | {
    "TRANSPOSE_CONV": (1, 2, 3),
    "EMBEDDING_LOOKUP": (1, None, None),
    "DEQUANTIZE": (0, None, None),
}
_IN_A_BYTE = {"int4": 2, "uint4": 2, "int2": 4}
# The `tflite` package is older than these parts of the schema.
_BLOCKWISE, _MULTI_AXIS = 2, 3
_ZERO_POINTS_FIELD, _BLOCK_SIZE_FIELD, _BLOCK_SHAPE_FIELD, _EXTERNAL_BUFFER_FIELD = 6, 8, 10, 24


def scheme(tensor: Any) -> str:
    """Of a table in the file. Empty if it is not quantized."""
    if tensor._tab.GetSlot(_EXTERNAL_BUFFER_FIELD, 0, Uint32Flags):
        return "external"
    if not (table := tensor.Quantization()):
        return ""
    if (details := table.DetailsType()) >= _MULTI_AXIS:
        return "multi-axis"
    if details == _BLOCKWISE:
        blocks = table.Details()
        size = blocks.GetSlot(_BLOCK_SIZE_FIELD, 0, Int32Flags) if blocks else 0
        if size <= 0 or blocks.Offset(_BLOCK_SHAPE_FIELD):
            return "block-shaped"
        return "asymmetric " * (blocks.GetSlot(_ZERO_POINTS_FIELD, 0, Int32Flags) > 0) + "blockwise"
    if not (scales := table.ScaleLength()):
        return ""
    asymmetric = bool(table.ZeroPointLength() and table.ZeroPointAsNumpy().any())
    return "asymmetric " * asymmetric + ("per-channel" if scales > 1 else "per-tensor")


def forms(name: str, inputs: Sequence[Tensor | None], output: Tensor) -> Iterator[str]:
    """Leaves out what every kernel can take."""
    weights_at, data_at, bias_at = _PLACES.get(name, (None, None, None))
    given = {place: tensor for place, tensor in enumerate(inputs) if tensor}
    data = output if data_at is None else given.get(data_at)
    for place, tensor in given.items():
        if place == weights_at and data:
            yield from _form(name, tensor, data, given.get(bias_at), output)
        elif not _is_plain(tensor) or tensor.type in _IN_A_BYTE:
            yield f"{name} with {_words(tensor.scheme, tensor.type)}"


def _form(name: str, weights: Tensor, data: Tensor, bias: Tensor | None, output: Tensor) -> Iterator[str]:
    how, lookup = weights.scheme, name == "EMBEDDING_LOOKUP"
    if _is_plain(weights) and data.type == weights.type and (lookup or not how or data.type == "float32"):
        return
    if (name, how, weights.shape[3:]) == ("DEPTHWISE_CONV_2D", "per-tensor", (1,)):
        how = "per-channel"  # of its one channel
    int16 = data.type == "int16"
    row = math.prod(length % 4 for length in weights.shape[1:8])
    extras = {
        "rows that split a byte": lookup and row % _IN_A_BYTE.get(weights.type, 1),
        "an int32 bias": int16 and bias and bias.type == "int32",
        "more than 2 axes": int16 and name == "FULLY_CONNECTED" and len(output.shape) > 2,
    }
    yield ", ".join([f"{name} on {data.type} with {_words(how, weights.type)}", *filter(extras.get, extras)])


def _is_plain(tensor: Tensor) -> bool:
    return not tensor.scheme or "per-" in tensor.scheme


def _words(how: str, type: str) -> str:
    return f"{how} {type} weights".lstrip()
