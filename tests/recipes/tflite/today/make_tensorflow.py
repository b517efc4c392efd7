"""Write TensorFlow's models: `python make_tensorflow.py [NAME...]`, then make_references.py.

Needs tensorflow-cpu 2.22.1, keras 3.16.0 and tf-keras 2.22.0, whose LSTMs the converter fuses.
"""

import sys
import tempfile
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf_keras

HERE = Path(__file__).parent
new, old = keras.layers, tf_keras.layers


def chain(library, shape, *layers):
    x = y = library.Input(shape, batch_size=1)
    for layer in layers:
        y = layer(y)
    return library.Model(x, y)


def weights(*shape):
    return tf.constant(np.random.default_rng(shape).standard_normal(shape, np.float32) / shape[0] ** 0.5)


def separable_cnn():
    first = new.Conv2D(32, 3, activation="relu6"), new.DepthwiseConv2D(3, depth_multiplier=4, strides=2)
    return chain(keras, (9, 9, 4), *first, new.Conv2D(8, 1), new.LeakyReLU(), new.Flatten(), new.Dense(16))


def upsampler():
    first = new.Conv2D(16, 3, dilation_rate=2, activation="tanh"), new.UpSampling2D()
    return chain(keras, (7, 7, 8), *first, new.Conv2DTranspose(8, 3, 2), new.AveragePooling2D(3))


def transformer():
    x = keras.Input((6, 32), batch_size=1)
    y = new.LayerNormalization()(x + new.MultiHeadAttention(2, 16)(x, x, use_causal_mask=True))
    return keras.Model(x, new.Dense(32, activation="gelu")(y))


def fused_lstm():
    return chain(tf_keras, (5, 32), old.LSTM(32, return_sequences=True))


def bidirectional_lstm():
    return chain(tf_keras, (5, 8), old.Bidirectional(old.LSTM(8, return_sequences=True)))


def stateful_lstm():
    return chain(tf_keras, (5, 8), old.LSTM(12, stateful=True, return_sequences=True))


def while_gru():
    return chain(tf_keras, (5, 32), old.GRU(16, return_sequences=True))


def while_rnn():
    return chain(tf_keras, (5, 32), old.SimpleRNN(32, return_sequences=True))


def streaming_conv():
    """Keeps its last frames in a resource variable."""
    module = tf.Module()
    module.frames = tf.Variable(weights(1, 6, 16))

    @tf.function(input_signature=[tf.TensorSpec((1, 2, 16))])
    def step(x):
        module.frames.assign(tf.concat([module.frames[:, 2:], x], 1))
        return tf.nn.conv1d(module.frames, weights(3, 16, 24) / 4, 1, "VALID")

    return module, {"serving_default": step}


def two_signatures():
    @tf.function(input_signature=[tf.TensorSpec((2, 64))])
    def encode(x):
        return tf.tanh(x @ weights(64, 16))

    @tf.function(input_signature=[tf.TensorSpec((2, 16))])
    def decode(x):
        return tf.sigmoid(x @ weights(16, 64))

    return tf.Module(), {"encode": encode, "decode": decode}


def tensor_ops():
    """Moves data about, as the code around a network does."""

    @tf.function(input_signature=[tf.TensorSpec((4, 6)), tf.TensorSpec([], tf.int32)])
    def run(x, index):
        left, right = tf.split(x, [2, 4], 1)
        a, b = tf.split(right, 2, 1)
        rows = tf.unstack(tf.stack([tf.sin(a), tf.cos(b), tf.reverse(left, [0])]), axis=1)
        padded = tf.pad(tf.pad(x, [[1, 1], [0, 0]]), [[1, 1], [0, 0]], constant_values=0.5)
        picked = tf.gather(padded, index) + tf.gather_nd(padded, [[index // 2 + 2]])
        total = tf.reduce_sum(tf.fill([index + 1], x[0, 0])) * tf.cast(x > 0, tf.float32) + x
        return rows[1] * rows[2], tf.broadcast_to(picked, (2, 2, 2, 2, 6)), total

    return tf.Module(), {"serving_default": run}


def through(dtype, function):
    @tf.function(input_signature=[tf.TensorSpec((4, 6))])
    def run(x):
        return tf.cast(function(tf.cast(x, dtype)), tf.float32)

    return tf.Module(), {"serving_default": run}


def half_transpose():
    return through(tf.float16, tf.transpose)


def float8_cast():
    return through(tf.dtypes.experimental.float8_e4m3fn, lambda x: x)


PLAN = {
    separable_cnn: "float float16 dynamic_int8 static_int8 static_uint8_io static_int16",
    upsampler: "float16 dynamic_int8 static_int8 static_int16",
    transformer: "float dynamic_int8 static_int8",
    fused_lstm: "float16 dynamic_int8 static_int8",
    bidirectional_lstm: "float",
    stateful_lstm: "float",
    while_gru: "float dynamic_int8",
    while_rnn: "float16",
    streaming_conv: "float dynamic_int8 static_int8",
    two_signatures: "float dynamic_int8",
    tensor_ops: "float",
    half_transpose: "float",
    float8_cast: "float",
}
NEWER = {half_transpose, float8_cast}


def save(model, folder):
    if isinstance(model, keras.Model):
        model.export(folder, verbose=False, input_signature=[tf.TensorSpec(model.input_shape)])
    elif isinstance(model, tf_keras.Model):
        call = tf.function(lambda x: model(x)).get_concrete_function(tf.TensorSpec(model.input_shape))
        model.save(folder, save_format="tf", signatures=call)
    else:
        tf.saved_model.save(model[0], folder, model[1])


def convert(folder, kind):
    signatures = tf.saved_model.load(folder).signatures
    keys = ["serving_default"] if "serving_default" in signatures else sorted(signatures)
    converter = tf.lite.TFLiteConverter.from_saved_model(folder, keys)
    if kind != "float":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if kind == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if kind.startswith("static"):
        [spec] = signatures[keys[0]].structured_input_signature[1].values()
        samples = np.random.default_rng(0).standard_normal((32, 1, *spec.shape), np.float32)
        converter.representative_dataset = lambda: map(list, samples)
    if kind == "static_uint8_io":
        converter.inference_input_type = converter.inference_output_type = tf.uint8
    if kind == "static_int16":
        operators = tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        converter.target_spec.supported_ops = [operators, tf.lite.OpsSet.TFLITE_BUILTINS]
    return converter.convert()


def main(names):
    for make, kinds in PLAN.items():
        if not names or make.__name__ in names:
            keras.utils.set_random_seed(0)
            tf_keras.utils.set_random_seed(0)
            with tempfile.TemporaryDirectory() as folder:
                save(make(), folder)
                for kind in kinds.split():
                    file = (
                        HERE / ("newer" if make in NEWER else "models") / f"tf_{make.__name__}.{kind}.tflite"
                    )
                    file.write_bytes(convert(folder, kind))


if __name__ == "__main__":
    main(sys.argv[1:])
