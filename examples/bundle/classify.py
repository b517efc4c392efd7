"""Print a LiteRT model's scores for a picture: `classify MODEL PICTURE`."""

import sys

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from PIL import Image


def main():
    model, picture = sys.argv[1:]
    interpreter = Interpreter(model)
    interpreter.allocate_tensors()
    (given,), (scores,) = interpreter.get_input_details(), interpreter.get_output_details()
    _, height, width, _ = given["shape"]
    pixels = np.asarray(Image.open(picture).convert("RGB").resize((width, height)), np.float32)
    interpreter.set_tensor(given["index"], pixels[None] / 255)
    interpreter.invoke()
    print(interpreter.get_tensor(scores["index"])[0].tolist())


if __name__ == "__main__":
    main()
