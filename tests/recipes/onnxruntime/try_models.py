"""Runs on a target: try_models.py MODEL... Prints, as JSON, why each fails, or null.

A model is run if a .npz beside it has its inputs by name, and is otherwise only loaded.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime


def failure(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(model, options)
        if (inputs := Path(model).with_suffix(".npz")).exists():
            session.run(None, dict(np.load(inputs)))
    except Exception as error:
        return " ".join(str(error).split())[-300:]


onnxruntime.set_default_logger_severity(4)
print(json.dumps(list(map(failure, sys.argv[1:]))))
