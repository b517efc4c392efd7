"""Write seeded models that use TensorFlow operators, as NAME.tflite with its reference NAME.npz.

make_models.py FOLDER               fills FOLDER/models, /refused and /foreign; needs TensorFlow 2.14
make_models.py FOLDER --benchmark   writes larger models into FOLDER; needs TensorFlow 2.14
make_models.py FOLDER --too-new     adds a model that 2.14 cannot load to FOLDER/refused; needs 2.22
"""

import argparse
import struct
import zlib
from pathlib import Path

import numpy as np
import tensorflow as tf

BUILTIN, FLEX = tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS
CASES = {}
random = np.random.RandomState()
nn, raw = tf.nn, tf.raw_ops


def case(group, operators=(BUILTIN, FLEX), any_batch=False, **settings):
    """Register a function that returns a graph and its inputs. `settings` go to the converter."""

    def register(make):
        CASES[make.__name__] = (group, make, operators, any_batch, settings)
        return make

    return register


def floats(*shape, low=-1):
    return random.uniform(low, 1, shape).astype(np.float32)


def weights(*shape):
    return (random.normal(size=shape) / np.sqrt(np.prod(shape[:-1]))).astype(np.float32)


def texts(*items):
    return np.array([item.encode() for item in items])


def complex_of(x):
    return tf.complex(x, tf.reverse(x, [-1]) / 2)


def invertible(*shape):
    return floats(*shape) / shape[-1] + np.eye(shape[-1], dtype=np.float32)


def boxes(*shape):
    corner = floats(*shape, 2, low=0) / 2
    return np.concatenate([corner, corner + 0.2 + floats(*shape, 2, low=0) / 4], -1)


def gif(indices, palette):
    """TensorFlow has no GIF encoder. With 128 colours and under 126 pixels, each LZW code is one byte."""
    size = struct.pack("<HH", *indices.shape[::-1])
    codes = bytes([128, *indices.flat, 129])
    header = b"GIF89a" + size + b"\xf6\0\0" + palette.tobytes()
    return header + b",\0\0\0\0" + size + bytes([0, 7, len(codes)]) + codes + b"\0;"


# --- Models that must run.


@case("models")
def flex_signal():
    def graph(x):
        spectrum = tf.signal.fft(complex_of(x))
        filtered = tf.signal.ifft(spectrum * tf.math.conj(spectrum))
        smooth = tf.signal.irfft(tf.signal.rfft(x) * np.linspace(1, 0, 33).astype(np.complex64))
        # The offset keeps the angle away from its jump at pi.
        return [spectrum, tf.abs(filtered), smooth, tf.signal.fft2d(spectrum), tf.math.angle(spectrum + 64)]

    return graph, [floats(4, 64)]


@case("models")
def flex_audio():
    def graph(wav):
        samples, rate = tf.audio.decode_wav(wav[0], 1, 1024)
        power = raw.AudioSpectrogram(input=samples, window_size=256, stride=128, magnitude_squared=True)
        return [power, raw.Mfcc(spectrogram=power, sample_rate=rate, filterbank_channel_count=20)]

    samples = floats(1024, 1)
    samples[-1] = 0.5  # NumPy drops the zero bytes at the end of a text
    return graph, [np.array([tf.audio.encode_wav(samples, 16000).numpy()])]


@case("models")
def flex_image():
    def graph(image, regions):
        warp = [[0.9, 0.1, 0.53, -0.1, 0.9, 1.27, 0, 0]]
        return [
            tf.image.crop_and_resize(image, regions, [0, 0, 0], (4, 5)),
            tf.compat.v1.image.resize_bicubic(image, (16, 8)),
            tf.image.rgb_to_hsv(image),
            tf.image.adjust_contrast(tf.image.adjust_saturation(tf.image.adjust_hue(image, 0.1), 0.7), 1.5),
            tf.image.extract_patches(image, [1, 3, 2, 1], [1, 3, 3, 1], [1] * 4, "VALID"),
            nn.dilation2d(image, weights(2, 3, 3), [1, 2, 2, 1], "SAME", "NHWC", [1] * 4),
            raw.ImageProjectiveTransformV3(
                images=image, transforms=warp, output_shape=[6, 7], fill_value=0, interpolation="BILINEAR"
            ),
        ]

    return graph, [floats(1, 10, 12, 3, low=0), boxes(3)]


@case("models")
def flex_detection():
    def graph(regions, logits):
        scores = tf.sigmoid(logits)
        found = tf.image.combined_non_max_suppression(regions, scores, 4, 8, 0.4, 0.3)
        overlaps = tf.matmul(scores[0], scores[0], transpose_b=True) / 3
        return [*found, tf.image.non_max_suppression_overlaps(overlaps, scores[0, :, 0], 5, 0.4)]

    return graph, [boxes(2, 20, 1), floats(2, 20, 3) * 3]


@case("models")
def flex_codecs():
    def graph(jpeg, png, animation, web_safe):
        # The default inverse DCT gives other pixels with each set of SIMD instructions.
        photo = tf.io.decode_jpeg(jpeg[0], 3, dct_method="INTEGER_ACCURATE")
        drawing = tf.io.decode_png(png[0], 3)
        # Encoded bytes depend on the library's version, so they are decoded again.
        lossy = tf.io.decode_jpeg(tf.io.encode_jpeg(drawing, quality=95, chroma_downsampling=False))
        loss = tf.abs(tf.cast(lossy, tf.float32) - tf.cast(drawing, tf.float32))
        return [
            photo,
            tf.io.decode_png(tf.io.encode_png(drawing[::-1])),
            tf.reduce_mean(loss, [1, 2]) < 20,
            tf.io.decode_gif(animation[0]),
            tf.io.decode_image(tf.io.decode_base64(web_safe[0]), expand_animations=False),
            tf.io.encode_base64(animation),
        ]

    pixels = random.randint(256, size=(16, 24, 3), dtype=np.uint8)
    files = [
        tf.io.encode_jpeg(pixels, chroma_downsampling=False).numpy(),
        tf.io.encode_png(pixels[:9, :12]).numpy(),
        gif(random.randint(128, size=(7, 9)), random.randint(256, size=(128, 3), dtype=np.uint8)),
        tf.io.encode_base64(tf.io.encode_png(pixels[:5, :6, :1])).numpy(),
    ]
    return graph, [np.array([file]) for file in files]


@case("models")
def flex_sparse():
    def graph(indices, values, table):
        matrix = tf.sparse.reorder(tf.SparseTensor(indices, values, [5, 8]))
        filled, empty = tf.sparse.fill_empty_rows(matrix, 1.0)
        both = tf.sparse.add(matrix, tf.sparse.reshape(tf.sparse.transpose(matrix), [5, 8]))
        return [
            tf.sparse.sparse_dense_matmul(matrix, table),
            tf.sparse.segment_mean(table, filled.indices[:, 1], filled.indices[:, 0]),
            tf.sparse.reduce_sum(both, 1),
            tf.sparse.to_dense(tf.sparse.slice(both, [1, 2], [3, 5])),
            empty,
        ]

    indices = np.array([[3, 1], [0, 2], [4, 7], [0, 0], [1, 5], [3, 6], [3, 4]], np.int64)
    return graph, [indices, floats(7), floats(8, 6)]


@case("models")
def flex_ragged():
    def graph(values, lengths):
        rows = tf.RaggedTensor.from_row_lengths(values, lengths, validate=False)
        return [
            tf.gather(rows, [3, 0, 0, 1]).to_tensor(-1.0),
            tf.ragged.range(lengths).to_tensor(),
            rows.to_sparse().indices,
            tf.reduce_sum(rows, 1),
        ]

    return graph, [floats(10), np.array([3, 0, 5, 2], np.int64)]


@case("models")
def flex_only_in_subgraphs():
    def graph(x, steps):
        def body(step, y):
            return step + 1, tf.cond(step % 2 > 0, lambda: tf.math.erf(y), lambda: tf.sinh(y) + tf.atan(y))

        looped = tf.while_loop(lambda step, _: step < steps[0], body, (0, x))[1]
        return tf.cond(steps[0] > 2, lambda: tf.roll(looped, 1, 1), lambda: tf.cosh(looped))

    return graph, [floats(3, 7), np.array([5], np.int32)]


@case("models", _experimental_lower_tensor_list_ops=False)
def flex_tensor_array():
    def graph(x, steps):
        rows = tf.TensorArray(tf.float32, 6).unstack(x)

        def body(step, state, written):
            state = tf.tanh(tf.matmul(state, weights(5, 5)) + rows.read(step))
            return step + 1, state, written.write(step, state)

        start = (0, tf.zeros([2, 5]), tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[2, 5]))
        written = tf.while_loop(lambda step, *_: step < steps[0], body, start)[2]
        return [written.stack(), written.gather([2, 0]), written.concat(), written.size()[None]]

    return graph, [floats(6, 2, 5), np.array([4], np.int32)]


@case("models")
def flex_static_table():
    def graph(words):
        # TFLite's own tables map only between text and int64.
        table = raw.HashTableV2(key_dtype=tf.string, value_dtype=tf.float32, shared_name="prices")
        raw.LookupTableImportV2(table_handle=table, keys=["wheel", "förge", "arm"], values=[1.5, -2.0, 4.0])
        found = raw.LookupTableFindV2(table_handle=table, keys=tf.strings.lower(words), default_value=0.25)
        return [found, raw.LookupTableSizeV2(table_handle=table)[None]]

    return graph, [texts("ARM", "leg", "förge", "Wheel")]


@case("models")
def flex_mutable_table():
    def graph(keys, values):
        table = raw.MutableHashTableV2(key_dtype=tf.int64, value_dtype=tf.float32, shared_name="scores")
        raw.LookupTableInsertV2(table_handle=table, keys=keys, values=values)
        raw.LookupTableRemoveV2(table_handle=table, keys=keys[:1])
        found = raw.LookupTableFindV2(table_handle=table, keys=tf.reverse(keys, [0]), default_value=-1.0)
        return [found, raw.LookupTableSizeV2(table_handle=table)[None]]

    return graph, [np.array([7, 2**40, -3, 11], np.int64), floats(4)]


@case("models")
def flex_text():
    def graph(lines):
        clean = tf.strings.regex_replace(tf.strings.strip(tf.strings.lower(lines)), r"[[:punct:]]+", "")
        words = raw.StringSplitV2(input=clean, sep=" ").values
        digits = tf.strings.regex_replace(lines, r"\D", "")
        return [
            words,
            tf.strings.regex_full_match(words, r"\pL+"),
            tf.strings.to_hash_bucket_fast(words, 2**40),
            tf.strings.to_hash_bucket_strong(words, 1000, [1, 2]),
            tf.strings.reduce_join(tf.strings.substr(words, 0, 2, unit="UTF8_CHAR"), 0, True, "-"),
            tf.strings.join([digits, tf.strings.as_string(tf.strings.length(lines))], ":"),
            tf.strings.to_number(digits),
        ]

    return graph, [texts("  The 2 Wheels, forged! ", "Förge 64 bits; no EMULATOR.")]


@case("models")
def flex_unicode():
    def graph(lines):
        splits, points, offsets = raw.UnicodeDecodeWithOffsets(input=lines, input_encoding="UTF-8")
        # Big-endian, so that no text ends in a zero byte.
        wide = tf.strings.unicode_transcode(lines, "UTF-8", "UTF-16-BE")
        return [
            raw.UnicodeDecode(input=wide, input_encoding="UTF-16-BE").char_values,
            offsets,
            raw.UnicodeEncode(input_values=points + 1, input_splits=splits, output_encoding="UTF-8"),
            wide,
            tf.strings.lower(lines, "utf-8"),
        ]

    return graph, [texts("FÖRGE", "Колесо", "車輪 🛞")]


@case("models")
def flex_parse_example():
    def graph(records):
        features = {
            "position": tf.io.FixedLenFeature([3], tf.float32),
            "name": tf.io.FixedLenFeature([], tf.string),
            "weight": tf.io.FixedLenFeature([], tf.float32, 0.5),
            "ids": tf.io.VarLenFeature(tf.int64),
        }
        found = tf.io.parse_example(records, features)
        letters = tf.io.decode_raw(found["name"], tf.uint8, fixed_length=4)
        return [found["position"], found["name"], found["weight"], tf.sparse.to_dense(found["ids"]), letters]

    def record(name, ids):
        example = tf.train.Example()
        example.features.feature["position"].float_list.value.extend(floats(3))
        example.features.feature["name"].bytes_list.value.append(name)
        example.features.feature["ids"].int64_list.value.extend(ids)
        return example.SerializeToString(deterministic=True)

    return graph, [np.array([record(b"wheel", [3, 2**40]), record(b"arm", [-1, 5, 9])])]


@case("models")
def flex_linear_algebra():
    def graph(a, b):
        lower = tf.linalg.cholesky(tf.matmul(a, a, transpose_b=True))
        return [
            tf.linalg.inv(a),
            tf.linalg.det(a),
            tf.linalg.slogdet(a * 2)[1],
            tf.linalg.triangular_solve(lower, b),
            tf.abs(tf.linalg.qr(b)[1]),  # the signs are a matter of choice
            tf.linalg.band_part(a, 1, 0),
            tf.einsum("bii,bij->j", a, b),
        ]

    return graph, [invertible(2, 5, 5), floats(2, 5, 3)]


@case("models")
def flex_types():
    def graph(double, long, half, byte):
        return [
            tf.math.erf(tf.matmul(double, double, transpose_b=True)),
            tf.roll(double, 1, 1),
            tf.roll(tf.bitwise.left_shift(long, 3), 2, 0),
            tf.math.cumprod(long % 7 + 1),
            # Exact in 16 bits, where one rounding step would be the whole tolerance.
            tf.roll(half * half + half, 1, 0),
            tf.roll(tf.bitwise.bitwise_and(byte, tf.bitwise.invert(byte[::-1])), 1, 0),
        ]

    return graph, [
        random.uniform(-1, 1, (3, 4)),
        random.randint(2**50, size=6, dtype=np.int64),
        (random.randint(-16, 16, 8) / 4).astype(np.float16),
        random.randint(256, size=9, dtype=np.uint8),
    ]


def training_step(x, labels, kernel, bias, matrix):
    with tf.GradientTape() as tape:
        tape.watch([x, kernel, bias, matrix])
        y = nn.max_pool2d(nn.relu(nn.bias_add(nn.conv2d(x, kernel, 1, "SAME"), bias)), 2, 2, "VALID")
        logits = tf.matmul(tf.reshape(tf.tanh(y * bias), [-1, matrix.shape[0]]), matrix)
        losses = nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
    return [losses, *tape.gradient(losses, [x, kernel, bias, matrix])]


@case("models", any_batch=True)
def flex_gradients():
    def graph(x, labels):
        # Only a batch of unknown size keeps BroadcastGradientArgs from being folded away.
        return training_step(x, labels, *map(tf.constant, (weights(3, 3, 2, 4), floats(4), weights(48, 5))))

    return graph, [floats(2, 6, 8, 2), np.array([3, 0], np.int32)]


def classifier(x, channels):
    for count in channels:
        y = nn.bias_add(nn.conv2d(x, weights(3, 3, x.shape[-1], count), 1, "SAME"), weights(count))
        x = nn.max_pool2d(nn.relu(y), 2, 2, "VALID")
    x = tf.reshape(x, [x.shape[0], -1])
    return nn.softmax(nn.bias_add(tf.matmul(x, weights(x.shape[-1], 10)), weights(10)))


@case("models", operators=[FLEX])
def flex_no_builtins():
    return lambda x: classifier(x, [6, 8]), [floats(2, 12, 16, 3)]


@case("models", any_batch=True)
def flex_any_batch():
    def graph(x):
        y = nn.selu(nn.conv2d(x, weights(3, 3, 2, 4), 2, "SAME"))
        y = tf.math.cumprod(1 + tf.math.erf(tf.reduce_mean(y, [1, 2])), 1)
        return nn.softsign(tf.roll(tf.matmul(y, weights(4, 6)), 1, 0))

    return graph, [floats(3, 8, 10, 2)]


# --- Models that no wheel runs.


@case("models")
def flex_dataset():
    """Its operators call subgraphs as functions."""

    def graph(x):
        return tf.data.Dataset.from_tensor_slices(x).map(tf.math.erf).reduce(0.0, tf.add)

    return graph, [floats(6)]


@case("models")
def flex_random():
    def graph(seed):
        return tf.random.stateless_normal([4], seed), tf.random.stateless_uniform([4], seed, 0, 99, tf.int32)

    return graph, [np.int32([1, 2])]


@case("models")
def flex_nothing_found():
    return lambda x: (tf.math.erf(x), tf.where(x > 1)), [floats(4)]


@case("refused", _experimental_allow_all_select_tf_ops=True)
def outside_allowlist():
    return lambda x: tf.linalg.solve(x, tf.math.erf(x)), [invertible(3, 3)]


@case("too-new", optimizations=[tf.lite.Optimize.DEFAULT])
def too_new():
    # Weights with a scale per channel make FULLY_CONNECTED version 12. Under 1,024, they stay floats.
    return lambda x: tf.matmul(x, weights(32, 40)), [floats(1, 32)]


@case("foreign", allow_custom_ops=True)
def custom_operator():
    # The converter keeps a function with this attribute as one custom operator of that name.
    name = 'name: "MyScale" attr { key: "tfl_fusable_op" value { b: true } }'
    scale = tf.function(lambda x: x * 2, experimental_implements=name, autograph=False)
    return lambda x: scale(tf.math.erf(x)) + 1, [floats(2, 3)]


# --- Models whose time is spent in TensorFlow's kernels.


@case("benchmark", operators=[FLEX])
def cnn():
    return lambda x: classifier(x, [32, 64, 128]), [floats(16, 128, 128, 3)]


@case("benchmark")
def training():
    inputs = [floats(8, 48, 48, 16), random.randint(10, size=8, dtype=np.int32)]
    return training_step, [*inputs, weights(3, 3, 16, 32), floats(32), weights(24 * 24 * 32, 10)]


@case("benchmark")
def spectrum():
    def graph(x):
        y = tf.signal.fft(complex_of(x))
        return tf.abs(tf.signal.ifft(y * tf.math.conj(y)))

    return graph, [floats(256, 4096)]


@case("benchmark")
def photo():
    def graph(jpeg, regions):
        image = tf.cast(tf.io.decode_jpeg(jpeg[0], 3, dct_method="INTEGER_ACCURATE"), tf.float32)[None]
        image = tf.image.adjust_saturation(tf.compat.v1.image.resize_bicubic(image, (1024, 1024)), 0.7)
        return tf.image.crop_and_resize(image, regions, [0] * 32, (64, 64))

    pixels = tf.cast(tf.image.resize(floats(48, 64, 3, low=0), (768, 1024)) * 255, tf.uint8)
    return graph, [np.array([tf.io.encode_jpeg(pixels).numpy()]), boxes(32)]


@case("benchmark")
def matrices():
    def graph(a):
        return [tf.linalg.inv(a), tf.linalg.cholesky(tf.matmul(a, a, transpose_b=True))]

    return graph, [invertible(32, 256, 256)]


@case("benchmark")
def words():
    def graph(lines):
        clean = tf.strings.regex_replace(tf.strings.lower(lines), r"[[:punct:]]+", "")
        return tf.strings.to_hash_bucket_fast(raw.StringSplitV2(input=clean, sep=" ").values, 2**20)

    vocabulary = ["The", "wheel,", "förge", "runs", "on", "ARM!", "boards", "(64-bit)"]
    return graph, [texts(*(" ".join(random.choice(vocabulary, 30)) for _ in range(6000)))]


def convert(graph, inputs, operators, any_batch, settings):
    def spec(number, array):
        shape = (None, *array.shape[1:]) if any_batch else array.shape
        return tf.TensorSpec(shape, tf.as_dtype(array.dtype), f"in{number}")

    specs = [spec(*each) for each in enumerate(inputs)]
    function = tf.function(graph, autograph=False).get_concrete_function(*specs)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], tf.Module())
    converter.target_spec.supported_ops = operators
    for name, value in settings.items():
        setattr(converter, name, value)
    return converter.convert()


def reference(model, inputs):
    interpreter = tf.lite.Interpreter(model_content=model)
    named = {f"serving_default_in{n}:0": array for n, array in enumerate(inputs)}
    given = [(each["index"], named[each["name"]]) for each in interpreter.get_input_details()]
    for index, array in given:
        interpreter.resize_tensor_input(index, array.shape, strict=True)
    interpreter.allocate_tensors()
    for index, array in given:
        interpreter.set_tensor(index, array)
    interpreter.invoke()
    outputs = [
        np.zeros(each["shape"], each["dtype"])
        if 0 in each["shape"]
        else interpreter.get_tensor(each["index"])
        for each in interpreter.get_output_details()
    ]
    arrays = {f"in{n}": array for n, (_, array) in enumerate(given)}
    return arrays | {f"out{n}": y.astype(bytes) if y.dtype == object else y for n, y in enumerate(outputs)}


def write(name, folder):
    group, make, *options = CASES[name]
    random.seed(zlib.crc32(name.encode()))
    graph, inputs = make()
    model = convert(graph, inputs, *options)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.tflite").write_bytes(model)
    if group in ("models", "benchmark"):
        np.savez_compressed(folder / f"{name}.npz", **reference(model, inputs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--benchmark", dest="only", action="store_const", const={"benchmark": "."})
    parser.add_argument("--too-new", dest="only", action="store_const", const={"too-new": "refused"})
    arguments = parser.parse_args()
    folders = arguments.only or {group: group for group in ("models", "refused", "foreign")}
    for name, (group, *_) in CASES.items():
        if group in folders:
            write(name, arguments.folder / folders[group])
