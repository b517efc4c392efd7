"""write_references.py FOLDER: write an .npz beside each TFLite model, from the built-in kernels."""

import sys
from pathlib import Path

import numpy as np
from tflite_runtime.interpreter import Interpreter, OpResolverType

for model in Path(sys.argv[1]).glob("*.tflite"):
    kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter, arrays = Interpreter(str(model), experimental_op_resolver_type=kernels), {}
    interpreter.allocate_tensors()
    random = np.random.RandomState(0)
    for number, details in enumerate(interpreter.get_input_details()):
        values = random.uniform(-1, 1, details["shape"])
        if details["dtype"] != np.float32:
            values = random.randint(0, 256, details["shape"])
        arrays[f"in{number}"] = values.astype(details["dtype"])
        interpreter.set_tensor(details["index"], arrays[f"in{number}"])
    interpreter.invoke()
    for number, details in enumerate(interpreter.get_output_details()):
        arrays[f"out{number}"] = interpreter.get_tensor(details["index"])
    np.savez(model.with_suffix(".npz"), **arrays)
