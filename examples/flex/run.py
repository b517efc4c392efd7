"""Run model.tflite on the clip in model.npz. Needs only the wheel and NumPy."""

import numpy as np
from tflite_runtime.interpreter import Interpreter

reference = np.load("model.npz")

interpreter = Interpreter("model.tflite")  # the wheel applies flex by itself
interpreter.allocate_tensors()
interpreter.set_tensor(interpreter.get_input_details()[0]["index"], reference["in0"])
interpreter.invoke()
scores = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])

error = np.abs(scores - reference["out0"]).max()
print(f"The square moves {['up', 'down', 'left', 'right'][scores.argmax()]}.")
print(f"The scores are within {error:.3f} of Keras's; the tolerance is {reference['tolerance']:.3f}.")
