"""Train a small video classifier, and write model.tflite and its reference, model.npz. Needs TensorFlow."""

from pathlib import Path

import numpy as np
import tensorflow as tf

SHAPE = (8, 16, 16, 1)  # frames, height, width, channels
MOVES = [(-1, 0), (1, 0), (0, -1), (0, 1)]  # up, down, left, right


def clips(count):
    """Noisy clips of a moving square, and the way that it moves in each."""
    videos = np.random.uniform(0, 0.2, (count, *SHAPE)).astype(np.float32)
    labels = np.random.randint(len(MOVES), size=count)
    for video, label in zip(videos, labels, strict=True):
        middle = np.random.randint(4, 10, size=2)
        for time, frame in enumerate(video):
            row, column = middle + np.multiply(MOVES[label], time - 4)
            frame[row : row + 3, column : column + 3] = 1
    return videos, labels


tf.keras.utils.set_random_seed(0)
layers = tf.keras.layers
model = tf.keras.Sequential(
    [
        tf.keras.Input(SHAPE),
        layers.Conv3D(8, 3, activation="relu"),
        layers.MaxPooling3D(2),  # TFLite has no built-in operator for this
        layers.Flatten(),
        layers.Dense(32, activation="relu"),
        layers.Dense(len(MOVES)),
    ]
)
model.compile("adam", tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=["accuracy"])
model.fit(*clips(512), epochs=4, verbose=2)

converter = tf.lite.TFLiteConverter.from_keras_model(model)
converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
converter.optimizations = [tf.lite.Optimize.DEFAULT]  # 8-bit weights
Path("model.tflite").write_bytes(converter.convert())

# Keras gives the reference, as the newest TensorFlow's interpreter cannot run TensorFlow operators.
# Its weights are not quantized, and the tolerance allows for that.
clip, (label,) = clips(1)
scores = model.predict(clip, verbose=0)
np.savez("model.npz", in0=clip, out0=scores, tolerance=0.03 * np.abs(scores).max())
print(f"Wrote model.tflite and model.npz, whose square moves {['up', 'down', 'left', 'right'][label]}.")
