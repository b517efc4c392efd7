"""Write a model of one custom operator, as a converter would with allow_custom_ops."""

import flatbuffers
import numpy as np
import tflite


def model_of(operator: str, shape: list[int]) -> bytes:
    builder = flatbuffers.Builder()

    def table(kind, **fields):
        getattr(tflite, f"{kind}Start")(builder)
        for name, value in fields.items():
            getattr(tflite, f"{kind}Add{name}")(builder, value)
        return builder.EndObject()

    def tables(*offsets):
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    def numbers(*values):
        return builder.CreateNumpyVector(np.array(values, np.int32))

    ends = {"Inputs": numbers(0), "Outputs": numbers(1)}
    tensors = [table("Tensor", Shape=numbers(*shape), Name=builder.CreateString(name)) for name in "xy"]
    graph = table("SubGraph", Tensors=tables(*tensors), Operators=tables(table("Operator", **ends)), **ends)
    custom = tflite.BuiltinOperator.CUSTOM
    code = table("OperatorCode", DeprecatedBuiltinCode=custom, CustomCode=builder.CreateString(operator))
    parts = {"OperatorCodes": tables(code), "Subgraphs": tables(graph), "Buffers": tables(table("Buffer"))}
    builder.Finish(table("Model", Version=3, **parts), b"TFL3")
    return bytes(builder.Output())
