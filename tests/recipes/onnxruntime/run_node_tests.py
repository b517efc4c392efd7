"""Runs on a target, with only NumPy and ONNX Runtime: run_node_tests.py CASES.json

Prints, as JSON, why each test failed, or null.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime


def value(plain):
    if not isinstance(plain, dict):
        return plain and [value(each) for each in plain]
    if plain["type"] == "object":
        return np.array(plain["data"], object).reshape(plain["shape"])
    return np.frombuffer(bytes.fromhex(plain["data"]), plain["type"]).reshape(plain["shape"])


def compare(found, expected):
    if not isinstance(expected, np.ndarray):
        assert (found is None) == (expected is None)
        for pair in zip(found or [], expected or [], strict=True):
            compare(*pair)
        return
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-7)  # ONNX's own limits
    else:
        np.testing.assert_array_equal(found, expected)


def failure(case):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        session = onnxruntime.InferenceSession(case["model"], options)
        feed = {name: value(each) for name, each in case["inputs"].items()}
        compare(session.run(None, feed), value(case["outputs"]))
    except Exception as error:
        return " ".join(f"{type(error).__name__}: {error}".split())[:400]


onnxruntime.set_default_logger_severity(4)
cases = json.loads(Path(sys.argv[1]).read_bytes())
print(json.dumps({name: failure(case) for name, case in cases.items()}))
