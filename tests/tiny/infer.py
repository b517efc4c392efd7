from pathlib import Path

import numpy as np
import tiny


def infer(model, inputs):
    weight = float(Path(model).read_text())
    return {"tiny": [np.array([tiny.apply(weight, value) for value in inputs[0]])]}
