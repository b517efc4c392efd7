"""Read an ONNX model with the classes that protoc generates from its schema."""

import contextlib
import functools
import json
import math
import runpy
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from wheelforge.errors import UsageError
from wheelforge.models import Graph, ModelInfo, Official, Operator, Quantization, Tensor

try:
    import onnx
    from google.protobuf.message import DecodeError
except ImportError as error:
    raise UsageError(
        f"Reading an ONNX model needs the Python package {error.name!r}. Run `pip install onnx`, or read the "
        "model on a 64-bit machine: PyPI has no onnx wheel for 32-bit ARM."
    ) from error

MAX_BYTES = 2**31 - 1  # protobuf's own limit
_HERE = Path(__file__).parent
_OFFICIAL = Official("onnxruntime", _HERE / "proof/infer.py", "CPUExecutionProvider")
_DEFAULT = "ai.onnx"
_OWN_DOMAINS = (_DEFAULT, "ai.onnx.ml", "com.microsoft", "com.microsoft.nchwc", "com.ms.internal.nhwc")
_TYPES = {number: name.lower() for name, number in onnx.TensorProto.DataType.items()}
_TYPES |= {onnx.TensorProto.FLOAT: "float32", onnx.TensorProto.DOUBLE: "float64"}
# For each quantized tensor of an operator: its place among the inputs, or None for the output, and the
# place of its scale. The zero point follows the scale.
_TWO_INPUTS = ((0, 1), (3, 4), (None, 6))
_QUANTIZED = {
    "QuantizeLinear": ((None, 1),),
    "DequantizeLinear": ((0, 1),),
    **dict.fromkeys(("QLinearConv", "QLinearMatMul", "QLinearAdd", "QLinearMul"), _TWO_INPUTS),
}
# The runtime defines these by other operators, which it uses for every type but float32.
_OWN_BODIES = {
    ("com.microsoft", "FastGelu"): ["Add", "Identity", "Mul", "Tanh"],
    ("com.microsoft", "Gelu"): ["Add", "Erf", "Mul"],
    ("com.microsoft", "QuickGelu"): ["Mul", "Sigmoid"],
}


def read(file: Path) -> ModelInfo:
    model = _parse(file)
    formats = {"IR": model.ir_version} | _opsets(model)
    reader = _Reader(file, formats, {(each.domain, each.name) for each in model.functions})
    try:
        graphs = list(reader.graphs(model.graph, formats))
        for function in model.functions:
            graphs += reader.graphs(_as_graph(function), formats | _opsets(function))
    except (ValueError, TypeError, LookupError) as error:  # text that is not UTF-8, or sizes that disagree
        raise UsageError(f"{file} is a damaged ONNX model: {error}. Download or export it again.") from error
    version = tomllib.loads((_HERE / "recipe.toml").read_text(encoding="utf-8"))["version"]
    problems = runpy.run_path(str(_HERE / "operators/limits.py"))["too_new"](formats, version)
    return ModelInfo(
        file, tuple(graphs), (), tuple(sorted(reader.data_files)), tuple(problems), official=_OFFICIAL
    )


def _parse(file: Path) -> Any:
    if file.stat().st_size > MAX_BYTES:
        raise UsageError(f"{file} is over ONNX's limit of 2 GiB. Save it with save_as_external_data=True.")
    data = file.read_bytes()
    if data[4:8] == b"ORTM":
        raise UsageError(f"{file} is in ORT format. Give the .onnx file that it was converted from.")
    if data[4:8] == b"TFL3":
        raise UsageError(f"{file} is not an ONNX model but a TFLite one. Use the tflite recipe for it.")
    try:
        model = onnx.ModelProto.FromString(data)
    except DecodeError:
        model = onnx.ModelProto()
    # The opsets come last in a file, so a model that is cut between two fields lacks them.
    if not (model.ir_version and model.graph.output and model.opset_import):
        raise UsageError(
            f"{file} is not an ONNX model, or is truncated or damaged. Check the path, or download it again."
        )
    return model


def _opsets(holder: Any) -> dict[str, int]:
    return {str(each.domain or _DEFAULT): each.version for each in holder.opset_import}


def _as_graph(function: Any) -> Any:
    inputs, outputs = ([{"name": name} for name in side] for side in (function.input, function.output))
    return onnx.GraphProto(name=function.name, node=function.node, input=inputs, output=outputs)


class _Reader:
    def __init__(self, file: Path, formats: dict[str, int], functions: set[tuple[str, str]]) -> None:
        self._file = file
        self._formats = formats
        self._functions = functions
        self.data_files: set[Path] = set()

    def graphs(self, graph: Any, opsets: dict[str, int]) -> Iterator[Graph]:
        """`graph`, then the branches and loop bodies in it."""
        constants = {each.name: each for each in graph.initializer}
        constants |= {each.values.name: each.values for each in graph.sparse_initializer}
        weights = set(constants)  # older models list them among the inputs
        tensors = {each.name: _declared(each) for each in (*graph.value_info, *graph.output, *graph.input)}
        for node in graph.node:
            for attribute in node.attribute:
                for each in (attribute.t, *attribute.tensors):
                    self._stored_bytes(each)
                if node.op_type == "Constant" and attribute.HasField("t"):
                    constants[node.output[0]] = attribute.t
            for name in filter(None, (*node.input, *node.output)):
                tensors.setdefault(name, Tensor(str(name), "unknown", (), (), None, 0))
        for name, each in constants.items():
            tensors[name] = Tensor(
                str(name), _type(each.data_type), (*each.dims,), (), None, self._stored_bytes(each)
            )
        for name, kind, quantization in _quantized(graph.node, constants):
            known = tensors[name].type
            tensors[name] = replace(
                tensors[name], type=kind if known == "unknown" else known, quantization=quantization
            )
        numbers = {name: number for number, name in enumerate(tensors)}

        def places(names: Iterable[str]) -> tuple[int, ...]:
            return tuple(numbers[name] for name in names if name)  # an optional one, left out, has no name

        yield Graph(
            str(graph.name),
            places(each.name for each in graph.input if each.name not in weights),
            places(each.name for each in graph.output),
            tuple(tensors.values()),
            tuple(
                replace(self._operator(node, opsets), inputs=places(node.input), outputs=places(node.output))
                for node in graph.node
                if node.op_type != "Constant"  # the runtime too takes it for a weight
            ),
        )
        for inner in _inner_graphs(graph.node):
            yield from self.graphs(inner, opsets)

    def _operator(self, node: Any, opsets: dict[str, int]) -> Operator:
        domain, kind = str(node.domain or _DEFAULT), str(node.op_type)
        if domain not in opsets and domain not in _OWN_DOMAINS[1:]:
            raise ValueError(f"it imports no opset for {kind!r}")
        version = opsets.get(domain, 1)
        details: dict[str, Any] = {"domain": domain, "type": kind, "formats": self._formats}
        if local := (node.domain, node.op_type) in self._functions:
            details["expands"] = []  # its body is one of the graphs
        elif body := _OWN_BODIES.get((domain, kind)):
            details["expands"] = body
        elif schema := _schema(domain, kind, version):
            details["since"] = schema.since_version
            if schema.has_function or schema.has_context_dependent_function:
                details["expands"] = sorted(_expansion(node, schema, opsets.get(_DEFAULT, 1)))
        name = kind if domain == _DEFAULT else f"{domain}.{kind}"
        return Operator(
            name,
            "built-in" if local or domain in _OWN_DOMAINS else "custom",
            version,
            (),
            (),
            json.dumps(details),
        )

    def _stored_bytes(self, tensor: Any) -> int:
        """Notes the file that holds the tensor, if that is not the model's own."""
        if tensor.data_location != onnx.TensorProto.EXTERNAL:
            return len(tensor.raw_data) or tensor.ByteSize()
        fields = {each.key: each.value for each in tensor.external_data}
        location = PurePosixPath(fields["location"])
        if location.is_absolute() or ".." in location.parts:
            raise UsageError(
                f"{self._file} keeps weights in {str(location)!r}, outside its own folder. Save it again, "
                "with its data beside it."
            )
        data = self._file.parent / location
        if not data.is_file():
            raise UsageError(
                f"{self._file} keeps weights in {str(data)!r}, which is missing. Copy that there too."
            )
        offset, size = int(fields.get("offset", 0)), data.stat().st_size
        length = int(fields.get("length", size - offset))
        if not 0 <= offset <= offset + length <= size:
            raise UsageError(
                f"{data} is cut short: it has {size:,} bytes, and {self._file.name} reads up to byte "
                f"{offset + max(length, 0):,}. Download or export it again."
            )
        self.data_files.add(data)
        return length


def _type(number: int) -> str:
    return _TYPES.get(number, f"type_{number}")


def _declared(value: Any) -> Tensor:
    if (kind := value.type.WhichOneof("value") or "unknown") != "tensor_type":
        return Tensor(str(value.name), kind.removesuffix("_type"), (), (), None, 0)
    axes = [each.dim_value if each.HasField("dim_value") else -1 for each in value.type.tensor_type.shape.dim]
    free = tuple(axis for axis, length in enumerate(axes) if length < 0)
    shape = tuple(1 if length < 0 else length for length in axes)
    return Tensor(str(value.name), _type(value.type.tensor_type.elem_type), shape, free, None, 0)


def _quantized(nodes: Iterable[Any], constants: dict[str, Any]) -> Iterator[tuple[str, str, Quantization]]:
    """The name, type and quantization of each tensor whose scale is a constant in the model's own file."""

    def values(node: Any, place: int) -> Any:
        found = constants.get(node.input[place]) if place < len(node.input) else None
        return None if found is None or found.external_data or not math.prod(found.dims) else found

    for node in nodes:
        for place, scale_place in _QUANTIZED.get(node.op_type, ()):
            if (scale := values(node, scale_place)) is None:
                continue
            scales, kind, zero = onnx.numpy_helper.to_array(scale), "uint8", 0
            if (zeros := values(node, scale_place + 1)) is not None:
                kind, zero = _type(zeros.data_type), int(onnx.numpy_helper.to_array(zeros).flat[0])
            name = node.output[0] if place is None else node.input[place]
            yield name, kind, Quantization(float(scales.flat[0]), zero, scales.size)


def _inner_graphs(nodes: Iterable[Any]) -> Iterator[Any]:
    for attribute in (attribute for node in nodes for attribute in node.attribute):
        yield from [attribute.g] if attribute.HasField("g") else attribute.graphs


@functools.cache
def _schema(domain: str, kind: str, version: int) -> Any:
    try:
        return onnx.defs.get_schema(kind, version, "" if domain == _DEFAULT else domain)
    except onnx.defs.SchemaError:
        return None


def _expansion(node: Any, schema: Any, version: int) -> set[str]:
    """The operators that ONNX defines this one by, which the runtime uses where it has no kernel."""
    bodies = [schema.get_function_with_opset_version(each) for each in schema.function_opset_versions]
    # Some bodies are made for the inputs' types, which change no choice of operators but that of Cast.
    floats = onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, None)
    for kind in (floats, onnx.helper.make_sequence_type_proto(floats)):
        context = node.SerializeToString(), [kind.SerializeToString()] * len(node.input)
        for each in schema.context_dependent_function_opset_versions:
            # It takes another type, or lacks an attribute.
            with contextlib.suppress(ValueError, onnx.shape_inference.InferenceError):
                bodies.append(schema.get_context_dependent_function_with_opset_version(each, *context))
    nodes = [inner for body in bodies for inner in onnx.FunctionProto.FromString(body).node]
    for inner in nodes:  # it grows
        nodes += [each for graph in _inner_graphs([inner]) for each in graph.node]
    names = {inner.op_type for inner in nodes} - {"Constant"}
    for inner in nodes:
        if inner.op_type != node.op_type and (deeper := _schema(_DEFAULT, inner.op_type, version)):
            names |= _expansion(_called_from(node, inner), deeper, version)
    return names


def _called_from(caller: Any, node: Any) -> Any:
    """A body's node, with the values of the attributes that it takes from its caller."""
    given = {each.name: each for each in caller.attribute}
    result = onnx.NodeProto(op_type=node.op_type, input=node.input, output=node.output)
    for attribute in node.attribute:
        if value := given.get(attribute.ref_attr_name) if attribute.ref_attr_name else attribute:
            result.attribute.append(value)
            result.attribute[-1].name = attribute.name
    return result
