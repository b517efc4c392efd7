"""Write TFLite files with the schema's builders. Tables are dicts of the schema's field names."""

from pathlib import Path

import flatbuffers
import numpy as np
import tflite

_TABLES = {
    "Subgraphs": "SubGraph",
    "OperatorCodes": "OperatorCode",
    "Buffers": "Buffer",
    "Tensors": "Tensor",
    "Operators": "Operator",
    "Quantization": "QuantizationParameters",
    "BuiltinOptions": "ReshapeOptions",
    "Metadata": "Metadata",
}
_NUMBERS = {"Scale": np.float32, "ZeroPoint": np.int64}


def write(file, **model):
    """Fields are written in the order given, so the first one ends the file."""
    builder = flatbuffers.Builder()
    written = {}  # a dict that is given twice is shared

    def table(kind, fields):
        if id(fields) not in written:
            values = {name: field(name, value) for name, value in fields.items()}
            getattr(tflite, f"{kind}Start")(builder)
            for name, value in values.items():
                getattr(tflite, f"{kind}Add{name}")(builder, value)
            written[id(fields)] = builder.EndObject()
        return written[id(fields)]

    def field(name, value):
        if isinstance(value, int):
            return value
        if isinstance(value, str):
            return builder.CreateString(value)
        if isinstance(value, bytes):
            return builder.CreateByteVector(value)
        if isinstance(value, dict):
            return table(_TABLES[name], value)
        if name not in _TABLES:
            return builder.CreateNumpyVector(np.array(value, _NUMBERS.get(name, np.int32)))
        offsets = [table(_TABLES[name], each) for each in value]
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    builder.Finish(table("Model", model | {"Version": 3}), b"TFL3")
    Path(file).write_bytes(builder.Output())
    return Path(file)


def custom(name):
    return {"DeprecatedBuiltinCode": tflite.BuiltinOperator.CUSTOM, "CustomCode": name}


def one_operator(file, *, code=None, operator=None, tensor=None, graph=None, **model):
    """An ADD from tensor 0 to tensor 1, with the given fields changed."""
    main = {
        "Tensors": [{"Name": "x"} | (tensor or {}), {"Name": "y"}],
        "Operators": [{"Inputs": [0], "Outputs": [1]} | (operator or {})],
        "Inputs": [0],
        "Outputs": [1],
    }
    return write(file, **{"OperatorCodes": [code or {}], "Subgraphs": [main | (graph or {})]} | model)


def operator_on(file, name, inputs, output):
    """One built-in operator. Its tensors have no data, so it serves for loading only."""
    number = getattr(tflite.BuiltinOperator, name)
    code = {"DeprecatedBuiltinCode": min(number, 127), "BuiltinCode": number}
    tensors = [{"Name": f"t{place}"} | each for place, each in enumerate([*inputs, output])]
    node = {"Inputs": list(range(len(inputs))), "Outputs": [len(inputs)]}
    graph = {"Tensors": tensors, "Operators": [node], **node}
    return write(file, OperatorCodes=[code], Subgraphs=[graph], Buffers=[{}])


def where(file):
    """The places of the true values among four, so with zeros its output is empty."""
    types = tflite.TensorType
    return operator_on(
        file, "WHERE", [{"Type": types.BOOL, "Shape": [4]}], {"Type": types.INT64, "Shape": [1, 1]}
    )


def residual_network(file, operators, weight_bytes=16):
    """Blocks of three convolutions, each with its own weights, and an ADD that skips them."""
    tensors, nodes, buffers, trunk = [{"Name": "input", "Shape": [1, 56, 56, 64]}], [], [{}], [0]
    for number in range(operators):
        if adds := number % 4 == 3:
            other = trunk[-4]
        else:
            other = len(tensors)
            tensors.append(
                {"Name": f"layer_{number}/kernel", "Shape": [weight_bytes // 4], "Buffer": len(buffers)}
            )
            buffers.append({"Data": bytes(weight_bytes)})
        nodes.append({"OpcodeIndex": int(adds), "Inputs": [trunk[-1], other], "Outputs": [len(tensors)]})
        trunk.append(len(tensors))
        tensors.append({"Name": f"layer_{number}/output", "Shape": [1, 56, 56, 64]})
    graph = {"Tensors": tensors, "Operators": nodes, "Inputs": [0], "Outputs": trunk[-1:]}
    codes = [{"BuiltinCode": tflite.BuiltinOperator.CONV_2D}, {}]
    return write(file, Buffers=buffers, OperatorCodes=codes, Subgraphs=[graph])
