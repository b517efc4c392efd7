"""Runs on a target: optimise.py MODEL... Writes each optimised graph to NUMBER.onnx, if the model loads."""

import contextlib
import sys

import onnxruntime

onnxruntime.set_default_logger_severity(4)
for number, model in enumerate(sys.argv[1:]):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.optimized_model_filepath = f"{number}.onnx"
    with contextlib.suppress(Exception):
        onnxruntime.InferenceSession(model, options)
