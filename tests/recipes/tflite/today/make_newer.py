"""Edit models/ into what no converter writes yet: `python make_newer.py`, then make_references.py.

Needs ai-edge-litert 2.5.1, for its schema.
"""

from pathlib import Path

import flatbuffers
import ml_dtypes
import numpy as np
from ai_edge_litert import schema_py_generated as schema

HERE = Path(__file__).parent
# For each operator that 2.5.1 has in more versions than TensorFlow of May 2026, the first of those.
VERSIONS = {
    "ADD": 6, "BATCH_MATMUL": 5, "BROADCAST_TO": 4, "CAST": 9, "CONCATENATION": 6, "COS": 2, "DEQUANTIZE": 9,
    "DYNAMIC_UPDATE_SLICE": 6, "EMBEDDING_LOOKUP": 6, "FILL": 5, "FULLY_CONNECTED": 15, "GATHER": 8,
    "GATHER_ND": 6, "GELU": 3, "GREATER": 3, "MUL": 8, "PACK": 5, "PAD": 6, "PADV2": 6, "REVERSE_V2": 4,
    "SIN": 2, "SLICE": 8, "SOFTMAX": 4, "SPLIT": 5, "SPLIT_V": 3, "SUM": 3, "TRANSPOSE": 8, "UNPACK": 6,
}  # fmt: skip


def load(name):
    return schema.ModelT.InitFromPackedBuf((HERE / "models" / f"{name}.tflite").read_bytes(), 0)


def save(model, name):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    (HERE / "newer" / f"{name}.tflite").write_bytes(builder.Output())


def codes(model, operator):
    return [c for c in model.operatorCodes if c.builtinCode == getattr(schema.BuiltinOperator, operator)]


def inputs(model, operator, position):
    """The tensors that operators of one kind read at one position."""
    graph, wanted = model.subgraphs[0], codes(model, operator)
    nodes = [node for node in graph.operators if model.operatorCodes[node.opcodeIndex] in wanted]
    return [graph.tensors[index] for index in sorted({node.inputs[position] for node in nodes})]


def stamp(model, operator):
    for code in codes(model, operator):
        code.version = VERSIONS[operator]
    return model


def float8(name, dtype):
    model = load("tf_upsampler.float16")
    for tensor in inputs(model, "DEQUANTIZE", 0):
        buffer = model.buffers[tensor.buffer]
        tensor.type = getattr(schema.TensorType, name)
        buffer.data = buffer.data.view(np.float16).astype(dtype).view(np.uint8)
    return stamp(model, "DEQUANTIZE")


def multi_axis(source, operator, position):
    """Move the scales of each channel into a tensor. Like the quantizer, leave operator versions alone."""
    model = load(source)
    tensors = model.subgraphs[0].tensors
    for tensor in inputs(model, operator, position):
        scales = tensor.quantization.scale
        model.buffers.append(schema.BufferT(data=scales.view(np.uint8)))
        tensors.append(schema.TensorT(shape=[len(scales)], buffer=len(model.buffers) - 1, name="scales"))
        tensor.quantization = schema.QuantizationParametersT(
            detailsType=schema.QuantizationDetails.MultiAxisQuantization,
            details=schema.MultiAxisQuantizationT(len(tensors) - 1, -1, 0, [0]),
        )
    return model


def block_shape():
    """Give the blocks' extent in each dimension in place of one size."""
    model = load("torch_mlp.blockwise32_int4")
    for tensor in inputs(model, "FULLY_CONNECTED", 1):
        details = tensor.quantization.details
        details.blockShape, details.blockSize = [1, details.blockSize], 0
    return model


def main():
    files = sorted((HERE / "models").glob("*.tflite"), key=lambda file: (file.stat().st_size, file.name))
    for operator, version in VERSIONS.items():
        smallest = next(model for model in (load(file.stem) for file in files) if codes(model, operator))
        save(stamp(smallest, operator), f"{operator.lower()}_v{version}")
    save(float8("FLOAT8_E4M3FN", ml_dtypes.float8_e4m3fn), "float8_e4m3fn_weights")
    save(float8("FLOAT8_E5M2", ml_dtypes.float8_e5m2), "float8_e5m2_weights")
    save(multi_axis("torch_lstm.dynamic_int8", "FULLY_CONNECTED", 1), "multi_axis_fully_connected")
    save(multi_axis("torch_embedding.dynamic_int4", "EMBEDDING_LOOKUP", 1), "multi_axis_embedding_lookup")
    save(multi_axis("torch_embedding.weight_int8", "DEQUANTIZE", 0), "multi_axis_dequantize")
    save(block_shape(), "block_shape_fully_connected")


if __name__ == "__main__":
    main()
