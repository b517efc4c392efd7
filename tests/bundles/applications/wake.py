"""Score a clip with openWakeWord's own models, in both of its runtimes. Flite's voice `slt` speaks it."""

import json
from pathlib import Path

import numpy as np
import openwakeword

clip, best = str(Path(__file__).with_name("hey_jarvis.wav")), {}
for runtime in ("onnx", "tflite"):
    np.random.seed(0)  # it starts from the features of noise
    model = openwakeword.Model(wakeword_models=["hey_jarvis", "alexa"], inference_framework=runtime)
    frames = model.predict_clip(clip)
    best |= {f"{runtime} {name}": float(max(each[name] for each in frames)) for name in frames[0]}
print(json.dumps(best))
