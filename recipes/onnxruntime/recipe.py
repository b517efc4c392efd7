"""Read an ONNX model with the classes that protoc generates from its schema."""

import json
import math
import runpy
import struct
import tomllib
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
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
_SETTINGS = ("bits", "layout", "mode", "reduction")  # the attributes that releases.json names
# The places of the scales and zero points that the runtime takes only as one number, in some releases or all.
_ONE_NUMBER = {
    "ConvInteger": (2, 3),
    "MatMulInteger": (2,),
    **dict.fromkeys(("QLinearConv", "QLinearMatMul"), (1, 2, 6, 7)),
}
_limits, _nodes, _ort_format = (
    SimpleNamespace(**runpy.run_path(str(_HERE / name)))
    for name in ("operators/limits.py", "reader/nodes.py", "reader/ort_format.py")
)
_VERSION = tomllib.loads((_HERE / "recipe.toml").read_text(encoding="utf-8"))["version"]


def read(file: Path) -> ModelInfo:
    model, formats = _parse(file)
    reader = _Reader(file, formats, model.functions)
    try:
        reader.add(model.graph, _opsets(model), {})
    except (ValueError, TypeError, LookupError, RecursionError) as error:  # such as text that is not UTF-8
        raise UsageError(f"{file} is a damaged ONNX model: {error}. Download or export it again.") from error
    problems = _limits.problems(reader.uses(), _VERSION, patched=True)
    return ModelInfo(
        file, tuple(reader.graphs), (), tuple(sorted(reader.data_files)), tuple(problems), official=_OFFICIAL
    )


def _parse(file: Path) -> tuple[Any, dict[str, int]]:
    """The model, and the versions of the formats that the runtime checks."""
    if file.stat().st_size > MAX_BYTES:
        raise UsageError(f"{file} is over ONNX's limit of 2 GiB. Save it with save_as_external_data=True.")
    data = file.read_bytes()
    if data[4:8] == b"TFL3":
        raise UsageError(f"{file} is not an ONNX model but a TFLite one. Use the tflite recipe for it.")
    in_ort_format, named_so = data[4:8] == b"ORTM", file.suffix.lower() == ".ort"
    if in_ort_format and not named_so:
        raise UsageError(
            f"{file} is in ORT format, which the runtime knows by its suffix. Rename it to .ort."
        )
    try:
        if in_ort_format:
            model, version = _ort_format.convert(data)
            formats = {"ORT": version}  # here an opset counts only if a node uses it
        else:
            model = onnx.ModelProto.FromString(data)
            formats = {"IR": model.ir_version} | _opsets(model)
    # The rest are what bad offsets lead to.
    except (DecodeError, struct.error, ValueError, TypeError, LookupError, AttributeError, RecursionError):
        model = onnx.ModelProto()
    # The opsets come last in a file, so a model that is cut between two fields lacks them.
    if not (model.ir_version and model.graph.output and model.opset_import):
        raise UsageError(
            f"{file} is not an ONNX model, or is truncated or damaged. Check the path, or download it again."
        )
    if named_so and not in_ort_format:
        raise UsageError(f"{file} is not in ORT format, as its suffix tells the runtime. Rename it to .onnx.")
    return model, formats


def _opsets(holder: Any) -> dict[str, int]:
    return {str(each.domain or _DEFAULT): each.version for each in holder.opset_import}


def _as_graph(function: Any, attributes: list[Any]) -> Any:
    inputs, outputs = ([{"name": name} for name in side] for side in (function.input, function.output))
    nodes = [_nodes.called_with([*function.attribute_proto, *attributes], each) for each in function.node]
    return onnx.GraphProto(name=function.name, node=nodes, input=inputs, output=outputs)


class _Reader:
    def __init__(self, file: Path, formats: dict[str, int], functions: Iterable[Any] = ()) -> None:
        self._file = file
        self._formats = formats
        self._functions = {(each.domain, each.name, each.overload): each for each in functions}
        self._calls: dict[Any, list[str]] = {}
        self._bodies: dict[Any, dict[str, Any]] = {}
        self.graphs: list[Graph] = []
        self.data_files: set[Path] = set()

    def uses(self) -> list[dict[str, Any]]:
        details = dict.fromkeys(each.details for graph in self.graphs for each in graph.operators)
        return list(map(json.loads, details))

    def add(self, graph: Any, opsets: dict[str, int], outer: Mapping[str, str]) -> list[str]:
        """Adds `graph`, then its branches, loop bodies and functions. Returns its outputs' types."""
        constants = {each.name: each for each in graph.initializer}
        constants |= {each.values.name: each.values for each in graph.sparse_initializer}
        weights = set(constants)  # older models list them among the inputs
        values = (*graph.value_info, *graph.output, *graph.input)
        own = {each.name: kind for each in values if (kind := _nodes.spelled(each.type)) != "unknown"}
        own |= {name: _nodes.element_type(each.data_type) for name, each in constants.items()}
        types, place, uses = ChainMap(own, outer), len(self.graphs), []
        for node in graph.node:
            for attribute in node.attribute:
                for each in (attribute.t, *attribute.tensors):
                    self._stored_bytes(each)
                if node.op_type == "Constant" and attribute.HasField("t"):
                    constants[node.output[0]] = attribute.t
                    own[node.output[0]] = _nodes.element_type(attribute.t.data_type)
            use = self._use(node, opsets, types) | _form(node, constants)
            if node.op_type != "Constant":  # the runtime too takes it for a weight
                uses.append((node, use))

        tensors = {each.name: _declared(each) for each in values}
        for name in (name for node in graph.node for name in (*node.input, *node.output) if name):
            tensors.setdefault(name, Tensor(str(name), "unknown", (), (), None, 0))
        for name, each in constants.items():
            tensors[name] = Tensor(str(name), "unknown", (*each.dims,), (), None, self._stored_bytes(each))
        quantized = dict(_quantized(graph.node, constants))
        for name, each in tensors.items():
            kind = types.get(name, "unknown").partition("(")[0].replace("seq", "sequence")
            tensors[name] = replace(each, type=kind, quantization=quantized.get(name))
        numbers = {name: number for number, name in enumerate(tensors)}
        formats = self._formats | {"types": _nodes.ir_with(set(own.values()))}

        def places(names: Iterable[str]) -> tuple[int, ...]:
            return tuple(numbers[name] for name in names if name)  # an optional one, left out, has no name

        def operator(node: Any, use: dict[str, Any]) -> Operator:
            kind = "custom" if use.get("from") == "elsewhere" else "built-in"
            details = json.dumps(use | {"formats": formats | {str(node.domain or _DEFAULT): use["opset"]}})
            return Operator(use["name"], kind, use["opset"], places(node.input), places(node.output), details)

        inputs = places(each.name for each in graph.input if each.name not in weights)
        outputs = places(each.name for each in graph.output)
        operators = tuple(operator(*each) for each in uses)
        self.graphs.insert(place, Graph(str(graph.name), inputs, outputs, (*tensors.values(),), operators))
        return [types.get(each.name, "unknown") for each in graph.output]

    def _use(self, node: Any, opsets: dict[str, int], types: ChainMap[str, str]) -> dict[str, Any]:
        """All that chooses the node's kernel. Adds the types of its outputs to `types`."""
        domain, kind = str(node.domain or _DEFAULT), str(node.op_type)
        if domain not in opsets and domain not in _OWN_DOMAINS[1:]:
            raise ValueError(f"it imports no opset for {kind!r}")
        name, opset = kind if domain == _DEFAULT else f"{domain}.{kind}", opsets.get(domain, 1)
        use: dict[str, Any] = {"name": name, "type": kind, "opset": opset}
        schema, inputs = (
            _nodes.schema_of(domain, kind, opset),
            [types.get(each, "unknown") for each in node.input],
        )
        by_place = {f"i{n}": each for n, each in enumerate(inputs) if node.input[n]}
        inner = [self.add(each, opsets, types) for each in _nodes.inner_graphs([node])]

        if function := self._functions.get((node.domain, node.op_type, node.overload)):
            use["from"], gives = "the model", self._call(function, node, opsets, inputs)
        elif domain not in _OWN_DOMAINS:
            use["from"], gives = "elsewhere", []
        elif name in ("If", "Loop", "Scan") and inner:
            gives = inner[0][name == "Loop" :]  # a loop's body gives its condition first
        else:
            rules = (_limits.definition(name, opset) or {}).get("gives", [])
            gives = [_limits.type_at(each, by_place) if _limits.is_place(each) else each for each in rules]
        found = {each: given for each, given in zip(node.output, gives, strict=False) if given}
        if schema and any(each and each not in found and each not in types.maps[0] for each in node.output):
            found = _nodes.inferred(node, schema, inputs) | found
        for n, each in enumerate(node.output):
            if each:
                by_place[f"o{n}"] = types.maps[0].setdefault(each, found.get(each, "unknown"))

        if domain == "com.microsoft":
            use["attributes"] = sorted(str(each.name) for each in node.attribute)
        if body := _OWN_BODIES.get((domain, kind)):
            use["expands"] = body
        elif schema and (schema.has_function or schema.has_context_dependent_function):
            use |= self._body(node, schema, opsets, inputs)
        return use | {"types": by_place}

    def _call(self, function: Any, node: Any, opsets: dict[str, int], inputs: list[str]) -> list[str]:
        """Adds a function's graph, once for each way in which it is called."""
        if (key := _key(node, inputs)) not in self._calls:
            graph = _as_graph(function, list(node.attribute))
            given = {
                name: kind
                for name, kind, actual in zip(function.input, inputs, node.input, strict=False)
                if actual
            }
            for inner in graph.node:  # what the caller leaves out, the body lacks
                inner.input[:] = [
                    "" if name in function.input and name not in given else name for name in inner.input
                ]
            self._calls[key] = self.add(graph, opsets | _opsets(function), given)
        return self._calls[key]

    def _body(self, node: Any, schema: Any, opsets: dict[str, int], inputs: list[str]) -> dict[str, Any]:
        opset = opsets.get(_DEFAULT, 1)
        if (key := (opset, _key(node, inputs))) not in self._bodies:
            found = self._bodies[key] = {"expands": sorted(_nodes.expansion(node, schema, opset))}
            if function := _nodes.body_for(node, schema, opset, inputs):
                function.attribute_proto.extend(each.default_value for each in schema.attributes.values())
                del function.opset_import[:]  # the runtime takes the model's
                reader = _Reader(self._file, {})
                reader._call(function, node, {_DEFAULT: opset} | opsets, inputs)
                found |= {"body": reader.uses(), "outdated": _nodes.outdated(function, schema, opset)}
        return self._bodies[key]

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


def _key(node: Any, inputs: list[str]) -> tuple[Any, ...]:
    """The same for nodes that differ only in the names of their tensors."""
    attributes = (each.SerializeToString() for each in node.attribute)
    return (
        node.domain,
        node.op_type,
        node.overload,
        *inputs,
        *map(bool, (*node.input, *node.output)),
        *attributes,
    )


def _form(node: Any, constants: dict[str, Any]) -> dict[str, Any]:
    """What a kernel of the right types may still refuse."""
    settings = {each.name: each.s.decode() or each.i for each in node.attribute if each.name in _SETTINGS}
    found: dict[str, Any] = {"settings": settings}
    names = [name for place, name in enumerate(node.input) if place in _ONE_NUMBER.get(node.op_type, ())]
    if any(math.prod(constants[name].dims) > 1 for name in names if name in constants):
        found["doubt"] = "a scale or zero point for each channel"
    return found


def _declared(value: Any) -> Tensor:
    axes = [each.dim_value if each.HasField("dim_value") else -1 for each in value.type.tensor_type.shape.dim]
    free = tuple(axis for axis, length in enumerate(axes) if length < 0)
    return Tensor(str(value.name), "unknown", tuple(1 if each < 0 else each for each in axes), free, None, 0)


def _quantized(nodes: Iterable[Any], constants: dict[str, Any]) -> Iterator[tuple[str, Quantization]]:
    """The name and quantization of each tensor whose scale is a constant in the model's own file."""

    def values(node: Any, place: int) -> Any:
        found = constants.get(node.input[place]) if place < len(node.input) else None
        return None if found is None or found.external_data or not math.prod(found.dims) else found

    for node in nodes:
        for place, scale_place in _QUANTIZED.get(node.op_type, ()):
            if (scale := values(node, scale_place)) is None:
                continue
            scales, zero = onnx.numpy_helper.to_array(scale), 0
            if (zeros := values(node, scale_place + 1)) is not None:
                zero = int(onnx.numpy_helper.to_array(zeros).flat[0])
            name = node.output[0] if place is None else node.input[place]
            yield name, Quantization(float(scales.flat[0]), zero, scales.size)
