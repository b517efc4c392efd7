"""Read a TFLite model with the code that flatc generates from its schema."""

import functools
import json
import mmap
import re
import runpy
import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from wheelforge.errors import UsageError
from wheelforge.models import Graph, ModelInfo, Official, Operator, Quantization, Signature, Tensor
from wheelforge.runtimes.model_files import needs_of

try:
    import tflite
    from flatbuffers import flexbuffers, number_types
except ImportError as error:
    raise UsageError(
        f"Reading a TFLite model needs the Python package {error.name!r}. Run `pip install tflite`. "
        "On 32-bit ARM, first install the system's python3-numpy and use a venv with --system-site-packages."
    ) from error

MAX_ITEMS = 500_000  # subgraphs, operators, tensors and buffers together
MAX_DESCRIPTION_BYTES = 256 << 20  # names, shapes and connections, as held in memory; weights do not count

_forms = runpy.run_path(str(Path(__file__).parent / "reader/forms.py"))
_limits = runpy.run_path(str(Path(__file__).parent / "operators/limits.py"))
_DEFAULT = _limits["pinned"]("2.22")

_CONVERT = "Convert it with tf.lite.TFLiteConverter, and give the .tflite file."
_OTHER_FORMATS = {
    rb"PK\x03\x04.{26}(metadata\.json|config\.json|model\.weights\.h5)": f"a Keras model. {_CONVERT}",
    rb"(\0\0)?PK\x03\x04": "a zip archive. Unpack it, and give the .tflite file if it holds one.",
    rb"\x1f\x8b": "a gzip archive. Unpack it, and give the .tflite file if it holds one.",
    rb"\x89HDF": f"an HDF5 file, such as a Keras .h5 model. {_CONVERT}",
    rb"\x08\x01\x12": f"a SavedModel. {_CONVERT}",
    rb"\x08[\x03-\x1f][\x12\x1a\x22\x28\x32\x3a]": "an ONNX model. Use the onnxruntime recipe for it.",
}
_TYPES = {number: name.lower() for name, number in vars(tflite.TensorType).items() if name.isupper()}
# What LiteRT 2.5.1's schema has beyond the package's.
_TYPES |= {19: "int2", 20: "uint4", 21: "float8_e4m3fn", 22: "float8_e5m2"}
_OPERATORS = tflite.BUILTIN_OPCODE2NAME | {209: "STABLEHLO_CASE"}
_OPTIONS = [
    {number: getattr(tflite, name, None) for name, number in vars(union).items() if name[0].isupper()}
    for union in (tflite.BuiltinOptions, tflite.BuiltinOptions2)
]
# The generated code verifies nothing. These are what it raises when it follows a bad offset.
_DAMAGE = (struct.error, LookupError, TypeError, ValueError, OverflowError)
# The fields of TensorFlow's NodeDef that matter here. Types are numbers of its enum DataType.
_NODE_DEF = """
name: "node.proto" syntax: "proto3"
message_type { name: "NodeDef"
  field { name: "attr" number: 5 label: LABEL_REPEATED type_name: ".Attribute" } }
message_type { name: "Attribute"
  field { name: "key" number: 1 type: TYPE_STRING } field { name: "value" number: 2 type_name: ".Value" } }
message_type { name: "Value" field { name: "list" number: 1 type_name: ".List" }
  field { name: "type" number: 6 type: TYPE_INT32 } field { name: "func" number: 10 type: TYPE_BYTES } }
message_type { name: "List" field { name: "type" number: 6 label: LABEL_REPEATED type: TYPE_INT32 }
  field { name: "func" number: 9 label: LABEL_REPEATED type: TYPE_BYTES } }
"""


class _File(mmap.mmap):
    """Refuses a slice past its end, where the generated code would take what is left of a string."""

    name: Path
    taken = 0

    def __getitem__(self, part: Any) -> Any:
        self.reaches(part.stop + 1)  # with the string's closing zero
        self.take(part.stop - part.start)
        return super().__getitem__(part)

    def reaches(self, end: int) -> None:
        if end > len(self):
            raise IndexError(end)

    def take(self, size: int) -> None:
        """Tables may share their data, so a small damaged file could fill any memory."""
        self.taken += size
        if self.taken > MAX_DESCRIPTION_BYTES:
            raise _too_large(self.name, f"{MAX_DESCRIPTION_BYTES >> 20} MiB of names, shapes and connections")

    def scattered(self, tables: list[Any]) -> Iterator[Any]:
        """Tables that lie among the weights. Reading one maps up to megabytes around it, so let those go."""
        for number, table in enumerate(tables):
            if number % 16 == 0 and hasattr(self, "madvise"):  # Windows has none
                self.madvise(mmap.MADV_RANDOM)
                self.madvise(mmap.MADV_DONTNEED)
            yield table

    def numbers(self, vector: Any) -> list[int]:
        if isinstance(vector, int):  # the generated code gives 0 for an absent vector
            return []
        self.take(len(vector) * 32)
        return list(vector.tolist())


def read(file: Path) -> ModelInfo:
    with file.open("rb") as stream:
        if not tflite.Model.ModelBufferHasIdentifier(start := stream.read(64), 0):
            kinds = (kind for pattern, kind in _OTHER_FORMATS.items() if re.match(pattern, start, re.DOTALL))
            unknown = "something else: it lacks the mark TFL3. Check the path, or download it again."
            raise UsageError(f"{file} is not a TFLite model but {next(kinds, unknown)}")
        # It is unmapped with its last view, which an exception may still hold.
        data = _File(stream.fileno(), 0, access=mmap.ACCESS_READ)
    data.name = file
    try:
        model = tflite.Model.GetRootAs(data)
        graphs = _graphs(model, data)
        codes = {(each.name, each.version): each for each in map(_code, _tables(model, "OperatorCodes"))}
        signatures = tuple(_signature(each, graphs) for each in _tables(model, "SignatureDefs"))
    except _DAMAGE as error:
        raise UsageError(
            f"{file} is a truncated or damaged TFLite model: it refers to data that is not in its "
            f"{len(data):,} bytes. Download or convert it again."
        ) from error
    operators = [operator for graph in graphs for operator in graph.operators]
    used = {(each.name, each.version) for each in operators}
    unused = tuple(code for key, code in codes.items() if key not in used and code.kind == "built-in")
    flex = any(operator.kind == "flex" for operator in operators)
    info = ModelInfo(file, graphs, ("flex",) if flex else (), unused=unused, signatures=signatures)
    problems = tuple(f"It {cause} {way}" for cause, way in _limits["lacks"](needs_of([info]), _DEFAULT))
    script = Path(__file__).parent / "proof/infer.py"
    official = Official("tensorflow" if flex else "ai-edge-litert", script, "xnnpack", ("DEQUANTIZE",))
    return replace(info, problems=problems, provided=tuple(_DEFAULT["custom"]), official=official)


def _signature(table: Any, graphs: Sequence[Graph]) -> Signature:
    tensors = graphs[table.SubgraphIndex()].tensors
    sides = [_tables(table, field) for field in ("Inputs", "Outputs")]
    inputs, outputs = (
        tuple(replace(tensors[each.TensorIndex()], name=_text(each.Name())) for each in side)
        for side in sides
    )
    places = tuple(tuple(each.TensorIndex() for each in side) for side in sides)
    return Signature(_text(table.SignatureKey()), table.SubgraphIndex(), inputs, outputs, places)


def _too_large(file: Path, limit: str) -> UsageError:
    return UsageError(f"{file} is damaged, or over the limit of {limit}. Convert it again, or split it.")


def _graphs(model: Any, data: _File) -> tuple[Graph, ...]:
    def within_limit(count: int) -> int:
        data.reaches(4 * count)  # each has an offset
        if count > MAX_ITEMS:
            raise _too_large(data.name, f"{MAX_ITEMS:,} operators, tensors and buffers")
        return count

    lists = model.SubgraphsLength() + model.BuffersLength() + model.OperatorCodesLength()
    within_limit(lists + model.MetadataLength() + model.SignatureDefsLength())
    subgraphs = _tables(model, "Subgraphs")
    within_limit(lists + sum(each.OperatorsLength() + each.TensorsLength() for each in subgraphs))
    if not subgraphs:
        raise ValueError("no subgraph")
    sizes = [_buffer_size(each, data) for each in data.scattered(_tables(model, "Buffers"))] or [0]
    codes = [_code(each) for each in _tables(model, "OperatorCodes")]
    model.Description()
    model.MetadataBufferAsNumpy()
    for table in _tables(model, "Metadata") + _tables(model, "SignatureDefs"):
        _visit(table, data)
    return tuple(_graph(each, codes, sizes, data) for each in subgraphs)


def _graph(graph: Any, codes: Sequence[Operator], sizes: Sequence[int], data: _File) -> Graph:
    tensors, operators = _tables(graph, "Tensors"), _tables(graph, "Operators")

    def places(vector: Any) -> tuple[int, ...]:
        found = tuple(place for place in data.numbers(vector) if place != -1)  # an optional one, left out
        if not all(0 <= place < len(tensors) for place in found):
            raise IndexError("no such tensor")
        return found

    def operator(table: Any) -> Operator:
        code = codes[table.OpcodeIndex()]
        details = _attributes(_node_def(table, data)) if code.kind == "flex" else ""
        inputs, outputs = places(given := table.InputsAsNumpy()), places(table.OutputsAsNumpy())
        if code.kind == "built-in" and inputs and outputs:
            in_place = [None if place == -1 else described[place] for place in given.tolist()]
            details = "\n".join(sorted(set(_forms["forms"](code.name, in_place, described[outputs[0]]))))
        return Operator(code.name, code.kind, code.version, inputs, outputs, details)

    # A flatbuffer is written backwards, so a cut tail takes the fields of the first or last of a list.
    for table in tensors[:1] + tensors[-1:] + operators[:1] + operators[-1:]:
        _visit(table, data)
    described = tuple(_tensor(each, sizes, data) for each in data.scattered(tensors))
    return Graph(
        _text(graph.Name()),
        places(graph.InputsAsNumpy()),
        places(graph.OutputsAsNumpy()),
        described,
        tuple(map(operator, operators)),
    )


def _code(code: Any) -> Operator:
    # The package's BuiltinCode() is edited to ignore this field below 127. The runtime takes the larger.
    number = max(code._tab.GetSlot(10, 0, number_types.Int32Flags), code.DeprecatedBuiltinCode())
    custom, version = _text(code.CustomCode()), code.Version()
    if number != tflite.BuiltinOperator.CUSTOM:
        name = _OPERATORS.get(number, f"BUILTIN_{number}")
        return Operator(name, "built-in", version, (), ())
    return Operator(
        custom.removeprefix("Flex"), "flex" if custom.startswith("Flex") else "custom", version, (), ()
    )


def _node_def(operator: Any, data: _File) -> bytes:
    if (offset := operator.LargeCustomOptionsOffset()) > 1:
        data.take(size := operator.LargeCustomOptionsSize())
        data.reaches(offset + size)
        options = bytes(memoryview(data)[offset : offset + size])
    else:
        data.take(operator.CustomOptionsLength())
        options = bytes(operator.CustomOptionsAsNumpy())
    return bytes(flexbuffers.GetRoot(options).AsVector[1].AsStringBytes)


def _attributes(node_def: bytes) -> str:
    """What picks a flex operator's kernel. The bytes themselves differ from one conversion to the next."""
    from google.protobuf.message import DecodeError  # slow to import

    try:
        attributes = {each.key: each.value for each in _node_class().FromString(node_def).attr}
    except DecodeError as error:
        raise ValueError("not a NodeDef") from error
    types = {name: sorted({value.type, *value.list.type} - {0}) for name, value in attributes.items()}
    calls = any(value.func or value.list.func for value in attributes.values())
    return json.dumps(
        {"types": {name: each for name, each in types.items() if each}, "calls": calls}, sort_keys=True
    )


@functools.cache
def _node_class() -> Any:
    from google.protobuf import descriptor_pb2, message_factory, text_format

    file = text_format.Parse(_NODE_DEF, descriptor_pb2.FileDescriptorProto())
    return message_factory.GetMessages([file])["NodeDef"]


def _tensor(tensor: Any, sizes: Sequence[int], data: _File) -> Tensor:
    quantization = None
    if (table := tensor.Quantization()) and (channels := table.ScaleLength()):
        data.take(table.ZeroPointLength() // 8)  # all are looked at
        zero_point = int(table.ZeroPointAsNumpy()[0]) if table.ZeroPointLength() else 0
        quantization = Quantization(float(table.ScaleAsNumpy()[0]), zero_point, channels)
    kind, signature = tensor.Type(), data.numbers(tensor.ShapeSignatureAsNumpy())
    return Tensor(
        _text(tensor.Name()),
        _TYPES.get(kind, f"type_{kind}"),
        tuple(data.numbers(tensor.ShapeAsNumpy())),
        tuple(axis for axis, length in enumerate(signature) if length == -1),
        quantization,
        sizes[tensor.Buffer()],
        _forms["scheme"](tensor),
    )


def _buffer_size(buffer: Any, data: _File) -> int:
    if (offset := buffer.Offset()) > 1:  # weights after the flatbuffer, as in a model over 2 GB
        data.reaches(offset + buffer.Size())
        return int(buffer.Size())
    weights = buffer.DataAsNumpy()  # a view, which checks the bounds and loads nothing
    return 0 if isinstance(weights, int) else len(weights)


def _visit(table: Any, data: _File) -> None:
    """Read every field under `table`, to fail if one lies outside the file."""
    data.take(1024)  # so that shared tables cannot keep this going
    fields = vars(type(table))
    for name, getter in fields.items():
        if f"{name}Length" in fields and f"{name}AsNumpy" not in fields:
            found = _tables(table, name)
        elif callable(getter) and getter.__code__.co_argcount == 1:
            found = [getter(table)]
        else:
            continue
        for child in found:
            if hasattr(child, "_tab"):
                _visit(child, data)
    if isinstance(table, tflite.Operator):
        unions = [
            (table.BuiltinOptionsType(), table.BuiltinOptions()),
            (table.BuiltinOptions2Type(), table.BuiltinOptions2()),
        ]
        for classes, (number, union) in zip(_OPTIONS, unions, strict=True):
            if union and (kind := classes.get(number)):
                options = kind()
                options.Init(data, union.Pos)
                _visit(options, data)


def _tables(parent: Any, field: str) -> list[Any]:
    count = getattr(parent, f"{field}Length")()
    parent._tab.Bytes.take(count * 128)
    return list(map(getattr(parent, field), range(count)))


def _text(raw: bytes | None) -> str:
    return (raw or b"").decode(errors="replace")
