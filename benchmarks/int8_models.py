"""Quantize float TFLite models to int8, for timing only: they are calibrated on noise.

    python benchmarks/int8_models.py FOLDER MODEL...

Writes FOLDER/NAME_int8.tflite. Run it with tensorflow-cpu 2.14.1.
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.python.optimize.calibrator import Calibrator
from tensorflow.lite.tools import flatbuffer_utils


def with_plain_weights(file: Path) -> bytes:
    """MediaPipe stores its weights sparse or as float16, and the quantizer takes neither."""
    interpreter = tf.lite.Interpreter(
        str(file),
        experimental_op_resolver_type=tf.lite.experimental.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    interpreter.invoke()
    model = flatbuffer_utils.read_model(str(file))
    (graph,) = model.subgraphs
    unpackers = schema.BuiltinOperator.DEQUANTIZE, schema.BuiltinOperator.DENSIFY
    for operator in list(graph.operators):
        code = model.operatorCodes[operator.opcodeIndex]
        if max(code.builtinCode, code.deprecatedBuiltinCode) in unpackers:
            weights = schema.BufferT()
            weights.data = np.frombuffer(interpreter.get_tensor(operator.outputs[0]).tobytes(), np.uint8)
            graph.tensors[operator.outputs[0]].buffer = len(model.buffers)
            model.buffers.append(weights)
            graph.operators.remove(operator)
    # The calibrator refuses codes that no operator uses.
    used = sorted({operator.opcodeIndex for operator in graph.operators})
    model.operatorCodes = [model.operatorCodes[index] for index in used]
    for operator in graph.operators:
        operator.opcodeIndex = used.index(operator.opcodeIndex)
    return flatbuffer_utils.convert_object_to_bytearray(model)


def quantize(model: bytes) -> bytes:
    (detail,) = tf.lite.Interpreter(model_content=model).get_input_details()
    noise = np.random.default_rng(0).random((2, 1, *detail["shape"]), np.float32)
    return Calibrator(model).calibrate_and_quantize(lambda: map(list, noise), tf.int8, tf.int8, False)


if __name__ == "__main__":
    folder, *files = map(Path, sys.argv[1:])
    for file in files:
        (folder / f"{file.stem}_int8.tflite").write_bytes(quantize(with_plain_weights(file)))
