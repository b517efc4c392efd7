"""make_models.py FOLDER: write small seeded models, as NAME.KIND.tflite. Needs TensorFlow 2.14."""

import functools
import sys
import zlib
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.tools import flatbuffer_utils

IMAGE = (2, 9, 12, 8)  # no two axes alike, so that any mix-up shows
FLOAT = ("float",)
QUANTIZED = ("float", "int8", "uint8")
SIGNED = ("float", "int8")
CASES = {}
random = np.random.RandomState()
nn = tf.nn


def case(name, kinds, function, shape=IMAGE):
    CASES[name] = (kinds, function, shape)


def weights(*shape):
    return (random.normal(size=shape) / np.sqrt(np.prod(shape[:-1]))).astype(np.float32)


def conv(x, size=3, channels=10, stride=1, padding="SAME", groups=1, zeros=0.0, **options):
    kernel = weights(size, size, x.shape[-1] // groups, channels)
    kernel *= random.uniform(size=kernel.shape) >= zeros
    return nn.conv2d(x, kernel / np.sqrt(1 - zeros), stride, padding, **options) + weights(channels) / 4


def depthwise(x, size=3, multiplier=1, stride=1, padding="SAME", **options):
    kernel = weights(size, size, x.shape[-1], multiplier) * 2
    return nn.depthwise_conv2d(x, kernel, [1, stride, stride, 1], padding, **options)


def deconv(x, size, stride, height, width, padding):
    kernel = weights(size, size, 5, x.shape[-1])
    return nn.conv2d_transpose(x, kernel, [x.shape[0], height, width, 5], stride, padding) + weights(5)


def dense(x, units=37, zeros=0.0):
    kernel = weights(x.shape[-1], units)
    return tf.matmul(x, kernel * (random.uniform(size=kernel.shape) >= zeros)) + weights(units)


def border(x, width=1):
    return tf.pad(x, [[0, 0], [width, width], [width, width], [0, 0]])


def flipped(x):
    """A second operand. XNNPACK has no REVERSE, so this also ends a delegated partition."""
    return tf.reverse(x, [1])


# --- What the delegate takes.

for name, function in {
    "abs": tf.abs,
    "ceil": lambda x: tf.math.ceil(x * 4),
    "floor": lambda x: tf.floor(x * 4),
    "round": lambda x: tf.round(x * 4),
    "neg": tf.negative,
    "square": tf.square,
    "sqrt": lambda x: tf.sqrt(tf.abs(x)),
    "div": lambda x: nn.relu6(x / (flipped(x) + 2)),
    "average_pool": lambda x: [nn.avg_pool2d(x, (3, 2), 2, padding) for padding in ("SAME", "VALID")],
    "average_pool_large": lambda x: [nn.avg_pool2d(x, 5, 3, "SAME"), nn.avg_pool2d(x, (9, 12), 1, "VALID")],
    "scalars": lambda x: [
        tf.reshape(tf.abs(tf.reshape(x[:1, :1, :1, :1], [])), [1, 1]),
        x * tf.reduce_max(x),
    ],
    "empty": lambda x: [tf.concat([x[:, :0], x], 1), x[:, 3:3]],
    "six_axes": lambda x: tf.reshape(tf.transpose(tf.reshape(x, [2, 3, 3, 4, 3, 8])), [24, -1]),
}.items():
    case(name, FLOAT, function)

for name, function in {
    "elu": nn.elu,
    "softmax": lambda x: [nn.softmax(x), nn.softmax(tf.reshape(x, [2, -1])[:, :20])],
    "sum": lambda x: [tf.reduce_sum(x, axes, keep) for axes in ([1, 2], [2]) for keep in (False, True)],
    "squared_difference": lambda x: tf.math.squared_difference(x, flipped(x)[:, :1]),
    "conv_grouped": lambda x: conv(x, groups=2),
    "partitions": lambda x: conv(flipped(conv(flipped(conv(x, channels=4)), channels=40))) + conv(x),
}.items():
    case(name, SIGNED, function)

for name, function in {
    "relu": lambda x: [nn.relu(x), nn.relu6(x * 8), tf.clip_by_value(x * 2, -1, 1)],
    "leaky_relu": lambda x: nn.leaky_relu(x, 0.3),
    "hard_swish": lambda x: x * nn.relu6(x + 3) * (1 / 6),
    "logistic": lambda x: tf.sigmoid(x * 4),
    "tanh": lambda x: tf.tanh(x * 4),
    "prelu": lambda x: nn.relu(x) + -tf.constant(weights(1, 1, 8)) * nn.relu(-x),
    "add": lambda x: [x + flipped(x), nn.relu(x + weights(8)), x[:, :1] + x[:, :, :1], x + 0.5],
    "sub": lambda x: [x - flipped(x), nn.relu6(weights(12, 1) - x), 0.5 - x],
    "mul": lambda x: [x * flipped(x), nn.relu(x * weights(9, 1, 8)), x[:1] * x[..., :1]],
    "min_max": lambda x: [tf.minimum(x, flipped(x)[:, :1]), tf.maximum(x, flipped(x)[..., :1])],
    "mean": lambda x: [tf.reduce_mean(x, axes, keep) for axes in ([1, 2], [2]) for keep in (False, True)],
    "squeeze_excite": lambda x: x * tf.sigmoid(conv(tf.reduce_mean(x, [2, 1], True), 1, 8)),
    "max_pool": lambda x: [nn.relu(nn.max_pool2d(x, (3, 2), 2, "SAME")), nn.max_pool2d(x, 4, 3, "VALID")],
    "conv": lambda x: [nn.relu6(conv(x)), conv(x, 1, 33), conv(x, 4, stride=2), conv(x, dilations=2)],
    "conv_padded": lambda x: nn.relu(conv(border(x), stride=2, padding="VALID")),
    "depthwise": lambda x: [depthwise(x), depthwise(x, 5, stride=2), depthwise(x, 7), depthwise(x, 2, 3)],
    "depthwise_padded": lambda x: depthwise(border(x, 2), padding="VALID", dilations=[2, 2]),
    "deconv_same": lambda x: [deconv(x, 3, 2, 18, 24, "SAME"), deconv(x, 4, 2, 17, 23, "SAME")],
    "deconv_valid": lambda x: [deconv(x, 3, 2, 20, 25, "VALID"), deconv(x, 3, 1, 11, 14, "VALID")],
    "deconv_wide_stride": lambda x: deconv(x, 2, 3, 27, 36, "VALID"),
    "dense": lambda x: [nn.relu(dense(x)), dense(tf.reshape(x, [2, -1])), dense(tf.reshape(x, [-1, 24]), 1)],
    "reshape": lambda x: [tf.reshape(x, shape) for shape in ([-1], [6, 1, -1], [3, 2, 4, 1, -1])],
    "slice": lambda x: [tf.slice(x, [1, 2, 0, 3], [1, -1, 5, 2]), x[:, -4:, 1:-2], x[1], x[:, ::2]],
    "split": lambda x: tf.split(x, 2, 0) + tf.split(x, 3, 1) + tf.split(x, 4, -1),
    "split_unused": lambda x: [tf.split(x, 3, 2)[2], tf.split(x, 2, 3)[0], tf.split(x, 4, 2)[1]],
    "concat": lambda x: [tf.concat([x, flipped(x), x, x, x][:n], n - 3) for n in (2, 3, 4, 5)],
    "concat_rescaled": lambda x: tf.concat([tf.sigmoid(x), x * 3], -1),
    "transpose": lambda x: [tf.transpose(x, order) for order in ([0, 3, 1, 2], [3, 2, 1, 0], [1, 0, 2, 3])],
    "depth_space": lambda x: [nn.depth_to_space(x, 2), nn.space_to_depth(x, 3)],
    "resize": lambda x: [
        tf.compat.v1.image.resize_bilinear(x, size, corners, half_pixel_centers=centers)
        for size, corners, centers in (
            ((13, 7), False, False),
            ((1, 20), True, False),
            ((18, 24), False, True),
        )
    ],
}.items():
    case(name, QUANTIZED, function)

case(
    "weights", ("fp16", "fp16_math", "hybrid", "float_io"), lambda x: dense(depthwise(conv(x, channels=128)))
)
case("mean_in_fp16", ("fp16_math",), lambda x: conv(x) * tf.reduce_mean(conv(x), [1, 2], True))

# Legal in TFLite, but out of range for XNNPACK.
case("slice_past_end", FLOAT, lambda x: x[:, 2:99])
case("slice_before_start", FLOAT, lambda x: x[:, -99:5])


# --- Pruned networks, which XNNPACK runs channels-first.


def pruned(x):
    return conv(x, 1, 32, zeros=0.85)


def sparse(head, x):
    x = nn.relu6(conv(border(x), 3, 32, 2, "VALID"))
    return head(x + pruned(nn.relu(depthwise(border(pruned(x)), padding="VALID"))))


for name, head in {
    "mean": lambda x: tf.reduce_mean(x, [1, 2]),
    "mean_kept": lambda x: tf.reduce_mean(x, [1, 2], True),
    "classifier": lambda x: conv(tf.reduce_mean(x, [1, 2], True), 1, 7),
    "scaled": lambda x: nn.depth_to_space(x * tf.sigmoid(tf.reduce_mean(x, [1, 2], True)), 2),
    "mean_of_rows": lambda x: tf.reduce_mean(x, [2]),
    "sum_of_rows_kept": lambda x: tf.reduce_sum(x, [2], True),
    "squeeze_excite": lambda x: tf.reduce_mean(
        x * tf.sigmoid(pruned(tf.reduce_mean(x, [1, 2], True))), [1, 2]
    ),
    "upsample": lambda x: nn.depth_to_space(pruned(tf.image.resize(x, (9, 14))), 2),
}.items():
    case(f"pruned_{name}", ("sparse",), functools.partial(sparse, head), (2, 10, 14, 3))
case("pruned_dense", ("sparse",), lambda x: dense(x, 32, zeros=0.85), (3, 64))


# --- TFLite's own kernels.


def recurrent(layer, x):
    return layer(x)


def counter(state, x):
    return state.assign_add(x) * x


for name, function in {
    "rfft": lambda x: tf.abs(tf.signal.rfft2d(x, [16, 8])),
    "gather": lambda x: [tf.gather(x, [3, 0, 3], axis=2), tf.gather_nd(x, [[1, 2], [0, 8]])],
    "top_k": lambda x: [*tf.math.top_k(x, 3), tf.argmax(x, 1), tf.argmin(x, 2)],
    "math": lambda x: [
        tf.exp(x),
        tf.sin(x),
        tf.cos(x),
        tf.math.log(x + 2),
        tf.math.rsqrt(x + 2),
        (x + 2) ** x,
    ],
    "activations": lambda x: [nn.gelu(x, True), nn.log_softmax(x), nn.l2_normalize(x, -1)],
    "reduce": lambda x: [tf.reduce_max(x, 1), tf.reduce_prod(x, 0), tf.reduce_mean(x, 3), tf.cumsum(x, 2)],
    "select": lambda x: [tf.where(x > 0, x, flipped(x)), tf.where(x > 0.9), tf.cast(x * 9, tf.int32) % 4],
    "move": lambda x: [tf.tile(x, [1, 2, 1, 2]), tf.stack(tf.unstack(x), 2), *tf.split(x, [2, 7], 1)],
    "mirror_pad": lambda x: tf.pad(x, [[0, 0], [2, 1], [1, 2], [0, 0]], "REFLECT"),
    "one_hot": lambda x: tf.one_hot(tf.argmax(x, -1), 8),
    "lrn": nn.local_response_normalization,
    "batch_space": lambda x: tf.space_to_batch(x, [3, 2], [[0, 0], [0, 0]]),
    "conv3d": lambda x: nn.conv3d(x[..., None], weights(2, 3, 2, 1, 4), [1] * 5, "SAME"),
    "if": lambda x: tf.cond(tf.reduce_sum(x) > 0, lambda: conv(x), lambda: conv(x, 1)),
    "while": lambda x: tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, conv(y, 3, 8)), (0, x))[1],
}.items():
    case(name, FLOAT, function)
case("nearest", QUANTIZED, lambda x: tf.image.resize(x, (5, 17), "nearest"))
case("batch_matmul", SIGNED, lambda x: tf.matmul(x, flipped(x), transpose_b=True))
case("embedding", ("hybrid",), lambda x: tf.gather(weights(8, 200), tf.argmax(x, -1)))
case("variable", FLOAT, functools.partial(counter, tf.Variable(tf.zeros(IMAGE))))
tf.keras.utils.set_random_seed(0)
for name, kinds, layer in (
    ("lstm", ("float", "hybrid", "int8"), tf.keras.layers.LSTM(40, return_sequences=True)),
    ("gru", FLOAT, tf.keras.layers.GRU(12)),
):
    layer.build((2, 5, 32))
    case(name, kinds, functools.partial(recurrent, layer), (2, 5, 32))


def to_uint8(model):
    """The converter no longer makes uint8 models. They are int8 ones with everything moved up by 128."""
    moved = set()
    for tensor in model.subgraphs[0].tensors:
        if tensor.type == schema.TensorType.INT8:
            tensor.type = schema.TensorType.UINT8
            tensor.quantization.zeroPoint = tensor.quantization.zeroPoint + 128
            moved.add(tensor.buffer)
    for buffer in (model.buffers[index] for index in moved):
        if buffer.data is not None:
            buffer.data = buffer.data ^ 0x80


def convert(name, kind):
    _, function, shape = CASES[name]

    @tf.function(input_signature=[tf.TensorSpec(shape)], autograph=False)
    def graph(x):
        random.seed(zlib.crc32(name.encode()))
        # XNNPACK pads by the shape that it inferred, so a wrong one moves the numbers.
        return [tf.pad(y, [[0, 1]] * y.shape.rank) for y in tf.nest.flatten(function(x))]

    converter = tf.lite.TFLiteConverter.from_concrete_functions(
        [graph.get_concrete_function()], owner(function)
    )
    if kind != "float":
        sparse = kind == "sparse"
        converter.optimizations = [
            tf.lite.Optimize.EXPERIMENTAL_SPARSITY if sparse else tf.lite.Optimize.DEFAULT
        ]
    if kind in ("fp16", "fp16_math"):
        converter.target_spec.supported_types = [tf.float16]
    if kind == "fp16_math":
        converter.target_spec._experimental_supported_accumulation_type = tf.float16
    if kind in ("int8", "uint8", "float_io"):
        samples = np.random.RandomState(0).uniform(-1, 1, (4, 1, *shape)).astype(np.float32)
        converter.representative_dataset = lambda: map(list, samples)
    if kind in ("int8", "uint8"):
        converter.inference_input_type = converter.inference_output_type = tf.int8
        converter._experimental_disable_per_channel = kind == "uint8"
    model = flatbuffer_utils.convert_bytearray_to_object(converter.convert())
    if kind == "uint8":
        to_uint8(model)
    return model


def owner(function):
    """An object that holds the function's variables, which the converter needs if there are any."""
    held = [item for item in getattr(function, "args", ()) if isinstance(item, tf.Variable | tf.Module)]
    if not held:
        return None
    module = tf.Module()
    module.held = held
    return module


if __name__ == "__main__":
    for name, (kinds, *_) in CASES.items():
        for kind in kinds:
            flatbuffer_utils.write_model(convert(name, kind), str(Path(sys.argv[1], f"{name}.{kind}.tflite")))
