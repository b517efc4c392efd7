"""What ONNX's schemas say of a node: the types that it gives, and the operators that define it.

A type is spelled as in operators/releases.json: float32, seq(float32), map(string,int64) or "unknown".
"""

import contextlib
import functools
from collections.abc import Iterable, Iterator
from typing import Any

import onnx

_NAMES = {number: name.lower() for name, number in onnx.TensorProto.DataType.items()}
_NAMES |= {0: "unknown", onnx.TensorProto.FLOAT: "float32", onnx.TensorProto.DOUBLE: "float64"}
_NUMBERS = {name: number for number, name in _NAMES.items()}
# The first element type that each IR version added, newest first.
_ADDED = {14: 27, 13: 25, 12: 24, 11: 23, 10: 21, 9: 17}
# A node has another type than its schema takes, or lacks an attribute.
_REFUSALS = (ValueError, RuntimeError, onnx.shape_inference.InferenceError, onnx.checker.ValidationError)


def element_type(number: int) -> str:
    return _NAMES.get(number, f"type_{number}")


def ir_with(types: Iterable[str]) -> int:
    """The oldest IR version that has these types, or 0 if all releases have them."""
    elements = (kind.rstrip(")").rpartition("(")[2] for kind in types)
    newest = max((99 if each.startswith("type_") else _NUMBERS.get(each, 0) for each in elements), default=0)
    return next((ir for ir, first in _ADDED.items() if newest >= first), 0)


def spelled(kind: Any) -> str:
    match kind.WhichOneof("value"):
        case "tensor_type":
            return element_type(kind.tensor_type.elem_type)
        case "sparse_tensor_type":
            text = f"sparse_tensor({element_type(kind.sparse_tensor_type.elem_type)})"
        case "sequence_type":
            text = f"seq({spelled(kind.sequence_type.elem_type)})"
        case "optional_type":
            text = f"optional({spelled(kind.optional_type.elem_type)})"
        case "map_type":
            text = f"map({element_type(kind.map_type.key_type)},{spelled(kind.map_type.value_type)})"
        case _:
            text = "unknown"
    return "unknown" if "unknown" in text else text


def _parsed(kind: str) -> Any:
    outer, _, inner = kind.removesuffix(")").partition("(")
    if outer == "seq":
        return onnx.helper.make_sequence_type_proto(_parsed(inner))
    if outer == "optional":
        return onnx.helper.make_optional_type_proto(_parsed(inner))
    return (
        onnx.helper.make_tensor_type_proto(_NUMBERS[kind], None) if _NUMBERS.get(kind) else onnx.TypeProto()
    )


@functools.cache
def schema_of(domain: str, kind: str, opset: int) -> Any:
    try:
        return onnx.defs.get_schema(kind, opset, domain.removeprefix("ai.onnx") and domain)
    except onnx.defs.SchemaError:
        return None


def inferred(node: Any, schema: Any, inputs: list[str]) -> dict[str, str]:
    """The types of the outputs that ONNX can tell, by name."""
    types = {name: _parsed(kind) for name, kind in zip(node.input, inputs, strict=True) if name}
    try:
        found = onnx.shape_inference.infer_node_outputs(schema, node, types)
    except _REFUSALS:
        return {}
    return {name: spelled(kind) for name, kind in found.items()}


def body_for(node: Any, schema: Any, opset: int, inputs: list[str]) -> Any:
    """The function that the runtime puts in the place of a node that has no kernel, or None."""
    versions = schema.context_dependent_function_opset_versions or schema.function_opset_versions
    if not (version := max((each for each in versions if each <= opset), default=0)):
        return None
    if not schema.has_context_dependent_function:
        return onnx.FunctionProto.FromString(schema.get_function_with_opset_version(version))
    context = node.SerializeToString(), [_parsed(kind).SerializeToString() for kind in inputs]
    try:
        body = schema.get_context_dependent_function_with_opset_version(version, *context)
    except _REFUSALS:
        return None
    return onnx.FunctionProto.FromString(body) if body else None


def outdated(function: Any, schema: Any, opset: int) -> bool:
    """The runtime takes no fixed body if the model's opset has defined one of its operators anew."""
    if schema.has_context_dependent_function:
        return False
    version = max(each for each in schema.function_opset_versions if each <= opset)
    used = filter(None, (schema_of("", each.op_type, opset) for each in function.node))
    return any(each.since_version > version for each in used)


def inner_graphs(nodes: Iterable[Any]) -> Iterator[Any]:
    for attribute in (attribute for node in nodes for attribute in node.attribute):
        yield from [attribute.g] if attribute.HasField("g") else attribute.graphs


def expansion(node: Any, schema: Any, version: int) -> set[str]:
    """The operators that define this one in any opset. A trimmed build keeps them."""
    bodies = [schema.get_function_with_opset_version(each) for each in schema.function_opset_versions]
    # Some bodies are made for the inputs' types, which change no choice of operators but that of Cast.
    floats = onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, None)
    for kind in (floats, onnx.helper.make_sequence_type_proto(floats)):
        context = node.SerializeToString(), [kind.SerializeToString()] * len(node.input)
        for each in schema.context_dependent_function_opset_versions:
            with contextlib.suppress(*_REFUSALS):
                bodies.append(schema.get_context_dependent_function_with_opset_version(each, *context))
    nodes = [inner for body in bodies for inner in onnx.FunctionProto.FromString(body).node]
    for inner in nodes:  # it grows
        nodes += [each for graph in inner_graphs([inner]) for each in graph.node]
    names = {inner.op_type for inner in nodes} - {"Constant"}
    for inner in nodes:
        if inner.op_type != node.op_type and (deeper := schema_of("", inner.op_type, version)):
            names |= expansion(called_with(node.attribute, inner), deeper, version)
    return names


def called_with(attributes: Iterable[Any], node: Any) -> Any:
    """A body's node, with the values of the attributes that it takes from its caller."""
    given = {each.name: each for each in attributes}
    result = onnx.NodeProto(domain=node.domain, op_type=node.op_type, overload=node.overload)
    result.input.extend(node.input)
    result.output.extend(node.output)
    for attribute in node.attribute:
        if value := given.get(attribute.ref_attr_name) if attribute.ref_attr_name else attribute:
            result.attribute.append(value)
            result.attribute[-1].name = attribute.name
    return result
