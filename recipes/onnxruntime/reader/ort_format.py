"""Turn a model in ONNX Runtime's own format into ONNX's classes.

The classes generated from its schema come only in the onnxruntime wheel. A field's number here is its
place in its table in onnxruntime/core/flatbuffers/schema/ort.fbs, which only ever appends.
"""

from collections.abc import Iterator
from typing import Any

import onnx
from flatbuffers import number_types
from flatbuffers.table import Table

_INT32, _INT64, _BYTE = number_types.Int32Flags, number_types.Int64Flags, number_types.Uint8Flags


class _Fields(Table):
    def at(self, field: int) -> int:
        """0 if the field is left out."""
        return self.Offset(4 + 2 * field)

    def number(self, field: int, kind: Any = _INT32) -> Any:
        return self.GetSlot(4 + 2 * field, 0, kind)

    def text(self, field: int) -> str:
        return self.String(self.Pos + self.at(field)).decode() if self.at(field) else ""

    def table(self, field: int) -> Any:
        return _Fields(self.Bytes, self.Indirect(self.Pos + self.at(field))) if self.at(field) else None

    def places(self, field: int, size: int) -> range:
        if not (at := self.at(field)):
            return range(0)
        found = range(self.Vector(at), self.Vector(at) + size * self.VectorLen(at), size)
        if found.stop > len(self.Bytes):
            raise ValueError("a list runs past the end of the file")
        return found

    def numbers(self, field: int, kind: Any) -> list[Any]:
        return [self.Get(kind, place) for place in self.places(field, kind.bytewidth)]

    def texts(self, field: int) -> list[str]:
        return [self.String(place).decode() for place in self.places(field, 4)]

    def tables(self, field: int) -> Iterator[Any]:
        return (_Fields(self.Bytes, self.Indirect(place)) for place in self.places(field, 4))


def convert(data: bytes) -> tuple[Any, int]:
    """The model, and the version of its format."""
    session = _Fields(data, int.from_bytes(data[:4], "little"))
    model = session.table(1)
    opsets = [{"domain": each.text(0), "version": each.number(1, _INT64)} for each in model.tables(1)]
    graph = _graph(model.table(7))
    return onnx.ModelProto(ir_version=model.number(0, _INT64), opset_import=opsets, graph=graph), int(
        session.text(0)
    )


def _graph(graph: Any) -> Any:
    values = {each.text(0): {"name": each.text(0), "type": _type(each.table(2))} for each in graph.tables(1)}
    return onnx.GraphProto(
        initializer=map(_tensor, graph.tables(0)),
        sparse_initializer=[{"values": _tensor(each.table(0))} for each in graph.tables(7)],
        value_info=[each for name, each in values.items() if name],
        node=map(_node, graph.tables(2)),
        input=[values[name] for name in graph.texts(5)],
        output=[values[name] for name in graph.texts(6)],
    )


def _node(node: Any) -> Any:
    return onnx.NodeProto(
        domain=node.text(2),
        op_type=node.text(5),
        input=node.texts(8),
        output=node.texts(9),
        attribute=map(_attribute, node.tables(10)),
    )


def _attribute(attribute: Any) -> Any:
    result = onnx.AttributeProto(name=attribute.text(0), type=attribute.number(2))
    match result.type:  # the other kinds choose no kernel
        case result.INT:
            result.i = attribute.number(4, _INT64)
        case result.STRING:
            result.s = bytes(attribute.numbers(5, _BYTE))
        case result.TENSOR:
            result.t.CopyFrom(_tensor(attribute.table(6)))
        case result.GRAPH:
            result.g.CopyFrom(_graph(attribute.table(7)))
    return result


def _tensor(tensor: Any) -> Any:
    data = tensor.places(4, 1)
    return onnx.TensorProto(
        name=tensor.text(0),
        dims=tensor.numbers(2, _INT64),
        data_type=tensor.number(3),
        raw_data=tensor.Bytes[data.start : data.stop],
    )


def _type(info: Any) -> dict[str, Any]:
    value = info and info.table(2)
    match value and info.number(1, _BYTE):
        case 1:
            lengths = [each.table(0) for each in shape.tables(0)] if (shape := value.table(1)) else []
            axes = [
                {"dim_value": each.number(1, _INT64)} if each and each.number(0, _BYTE) == 1 else {}
                for each in lengths
            ]
            return {"tensor_type": {"elem_type": value.number(0), "shape": {"dim": axes}}}
        case 2:
            return {"sequence_type": {"elem_type": _type(value.table(0))}}
        case 3:
            return {"map_type": {"key_type": value.number(0), "value_type": _type(value.table(1))}}
    return {}
