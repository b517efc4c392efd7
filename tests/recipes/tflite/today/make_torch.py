"""Write the models that come from PyTorch: `python make_torch.py [NAME...]`, then make_references.py.

Needs torch 2.13.0, litert-torch 0.10.0 and ai-edge-quantizer 0.10.0.
"""

import sys
import tempfile
from pathlib import Path

import litert_torch
import numpy as np
import torch
from ai_edge_litert.interpreter import Interpreter
from ai_edge_quantizer import Quantizer, qtyping
from ai_edge_quantizer.algorithm_manager import AlgorithmName
from litert_torch.generative.custom_ops.dynamic_update_slice import dynamic_update_slice
from litert_torch.generative.export_hf.experimental.composites.rope import apply_rope_composite
from litert_torch.generative.export_hf.experimental.composites.swiglu import apply_swiglu
from litert_torch.generative.layers.normalization import LayerNorm, RMSNorm
from litert_torch.generative.layers.scaled_dot_product_attention import scaled_dot_product_attention_with_hlfb
from torch import nn
from torch.nn import functional

HERE = Path(__file__).parent
IDS = 8  # Every integer input is below this, here and in make_references.py.


class Net(nn.Module):
    """A function of some layers, then of the inputs."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, *inputs):
        return self.function(*self.layers, *inputs)


def ids(*shape):
    return torch.randint(IDS, shape, dtype=torch.int32)


def mlp():
    layers = nn.Linear(64, 64), nn.GELU(), nn.Linear(64, 32), nn.Tanh(), nn.Linear(32, 16)
    return nn.Sequential(*layers), [torch.randn(3, 64)]


def cnn():
    first = nn.Conv2d(4, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)
    second = nn.Conv2d(8, 16, 3), nn.ReLU(), nn.AvgPool2d(2), nn.Flatten(), nn.Linear(64, 12)
    return nn.Sequential(*first, *second), [torch.randn(1, 4, 12, 12)]


def squeeze_excite():
    def run(expand, excite, project, x):
        y = expand(x)
        return x + project(y * excite(y.mean((2, 3), keepdim=True)))

    expand = nn.Sequential(nn.Conv2d(8, 16, 1), nn.Hardswish(), nn.Conv2d(16, 16, 3, padding=1, groups=16))
    excite = nn.Sequential(nn.Conv2d(16, 4, 1), nn.ReLU(), nn.Conv2d(4, 16, 1), nn.Sigmoid())
    return Net(run, expand, excite, nn.Conv2d(16, 8, 1)), [torch.randn(1, 8, 6, 6)]


def unet():
    def run(down, up, last, x):
        y = down(x)
        return last(torch.cat([up(y), functional.interpolate(y, scale_factor=2, mode="bilinear")], 1))

    down = nn.Sequential(nn.Conv2d(4, 8, 3, 2, 1), nn.GroupNorm(2, 8), nn.SiLU())
    return Net(run, down, nn.ConvTranspose2d(8, 8, 2, 2), nn.Conv2d(16, 2, 3)), [torch.randn(1, 4, 8, 8)]


def encoder():
    layer = nn.TransformerEncoderLayer(16, 2, 32, activation="gelu", batch_first=True)
    return Net(lambda layer, x: layer(x), layer), [torch.randn(1, 6, 16)]


def embedding():
    def run(table, head, tokens):
        return head(table(tokens))

    return Net(run, nn.Embedding(16, 64), nn.Linear(64, 16)), [ids(1, 6)]


def decoder():
    """One step of a language model, in the composite operators that litert-torch writes for those."""

    def run(table, norm, qkv, out, gate, down, token, position, keys, values):
        x = table(token)
        q, k, v = qkv(norm(x)).reshape(1, 1, 6, 16).split(2, dim=2)
        q, k = apply_rope_composite(q, position), apply_rope_composite(k, position)
        zero = torch.zeros([], dtype=torch.int32)
        start = [zero, position.reshape([]), zero, zero]
        keys, values = dynamic_update_slice(keys, k, start), dynamic_update_slice(values, v, start)
        mask = torch.where(torch.arange(IDS, dtype=torch.int32) <= position, 0.0, -16.0).reshape(1, 1, 1, IDS)
        x = x + out(scaled_dot_product_attention_with_hlfb(q, keys, values, 16, mask).reshape(1, 1, 32))
        return x + down(apply_swiglu(gate(norm(x)))), keys, values

    linears = [nn.Linear(32, size, bias=False) for size in (96, 32, 64, 32)]
    net = Net(run, nn.Embedding(16, 32), RMSNorm(32, enable_hlfb=True), *linears)
    return net, [ids(1, 1), ids(1, 1), torch.randn(1, IDS, 2, 16), torch.randn(1, IDS, 2, 16)]


def vision_transformer():
    def run(patches, norm, qkv, head, image):
        x = patches(image).flatten(2).transpose(1, 2)
        q, k, v = qkv(norm(x)).chunk(3, -1)
        return head(x + torch.softmax(q @ k.transpose(1, 2) / 4, -1) @ v)

    norm = LayerNorm(16, enable_hlfb=True)
    nn.init.uniform_(norm.weight, 0.5, 1.5)
    nn.init.uniform_(norm.bias, -0.5, 0.5)
    layers = nn.Conv2d(3, 16, 4, 4), norm, nn.Linear(16, 48), nn.Linear(16, 8)
    return Net(run, *layers), [torch.randn(1, 3, 8, 8)]


def lstm():
    return Net(lambda cell, x: cell(x)[0], nn.LSTM(8, 8, batch_first=True)), [torch.randn(1, 3, 8)]


def gru():
    return Net(lambda cell, x: cell(x)[0], nn.GRU(8, 8, batch_first=True)), [torch.randn(1, 3, 8)]


def half_precision():
    """Computes in float16, where the kind of that name only stores weights in it."""
    return Net(lambda x: (x.half().sin() * x.half() + x.half()).float()), [torch.randn(4, 6)]


def config(bits, granularity="CHANNELWISE", algorithm="MIN_MAX_UNIFORM_QUANT", **options):
    """The quantizer's settings. Without options, they give dynamic quantization."""
    weights = qtyping.TensorQuantizationConfig(
        bits,
        symmetric=options.pop("symmetric", True),
        granularity=qtyping.QuantGranularity[granularity],
        dtype=qtyping.TensorDataType["FLOAT" if bits == 16 else "INT"],
    )
    precision = qtyping.ComputePrecision["FLOAT" if options.get("explicit_dequantize") else "INTEGER"]
    settings = qtyping.OpQuantizationConfig(
        weight_tensor_config=weights, compute_precision=precision, **options
    )
    return settings, AlgorithmName[algorithm]


def weight_only(bits, *how, **options):
    return config(bits, *how, explicit_dequantize=True, **options)


def static(activation_bits, bits, *how):
    activations = qtyping.TensorQuantizationConfig(activation_bits, symmetric=activation_bits == 16)
    return config(bits, *how, activation_tensor_config=activations)


KINDS = {
    "float16": weight_only(16, "TENSORWISE", "FLOAT_CASTING"),
    "dynamic_int8": config(8),
    "dynamic_int8_tensorwise": config(8, "TENSORWISE"),
    "dynamic_int4": config(4),
    "dynamic_int4_tensorwise": config(4, "TENSORWISE"),
    "dynamic_int4_octav": config(4, algorithm="OCTAV"),
    "dynamic_int4_mse": config(4, algorithm="MSE"),
    "dynamic_int4_gptq": config(4, algorithm="GPTQ"),
    "dynamic_int4_oscar": config(4, algorithm="OSCAR"),
    "dynamic_int4_hadamard": config(4, algorithm="DECOMPOSED_HADAMARD_ROTATION"),
    "dynamic_int4_hadamard_custom_op": config(4, algorithm="HADAMARD_ROTATION"),
    "dynamic_int2": config(2),
    "blockwise32_int4": config(4, "BLOCKWISE_32"),
    "blockwise64_int4": config(4, "BLOCKWISE_64"),
    "blockwise32_int2": config(2, "BLOCKWISE_32"),
    "weight_int8": weight_only(8),
    "weight_int8_asymmetric": weight_only(8, symmetric=False),
    "weight_int4": weight_only(4),
    "weight_int4_asymmetric_tensorwise": weight_only(4, "TENSORWISE", symmetric=False),
    "static_int8": static(8, 8),
    "static_int8_tensorwise": static(8, 8, "TENSORWISE"),
    "static_int8_weight_int4": static(8, 4),
    "static_int16": static(16, 8),
    "static_int16_weight_int4": static(16, 4),
}
PLAN = {
    mlp: "dynamic_int8_tensorwise dynamic_int4_tensorwise dynamic_int4_octav dynamic_int4_gptq "
    "dynamic_int4_oscar dynamic_int4_hadamard dynamic_int4_hadamard_custom_op dynamic_int2 blockwise32_int4 "
    "blockwise32_int2 weight_int4_asymmetric_tensorwise static_int8_weight_int4 static_int16_weight_int4",
    cnn: "float float16 dynamic_int4 dynamic_int4_mse dynamic_int2 weight_int4 static_int8_tensorwise "
    "static_int8_weight_int4 static_int16_weight_int4",
    squeeze_excite: "float dynamic_int8 weight_int8_asymmetric static_int8 static_int16",
    unet: "float dynamic_int8 weight_int8 static_int8 static_int16",
    encoder: "float float16 dynamic_int8 weight_int4 static_int8 static_int16",
    embedding: "dynamic_int4 dynamic_int2 blockwise64_int4 weight_int8",
    decoder: "float dynamic_int8 dynamic_int4 blockwise32_int4 static_int16",
    vision_transformer: "float dynamic_int4 static_int8",
    lstm: "float dynamic_int8 static_int16",
    gru: "float weight_int8 static_int8",
    half_precision: "float",
}
NEWER = {"torch_mlp.blockwise32_int2", "torch_cnn.dynamic_int2", "torch_half_precision.float"}


def samples(model):
    random = np.random.default_rng(0)
    inputs = Interpreter(model_content=model).get_signature_runner().get_input_details()
    for _ in range(32):
        yield {
            name: random.integers(IDS, size=detail["shape"], dtype=np.int32)
            if detail["dtype"] == np.int32
            else random.standard_normal(detail["shape"], np.float32)
            for name, detail in inputs.items()
        }


def quantize(model, kind):
    quantizer = Quantizer(bytearray(model))
    quantizer.update_quantization_recipe(".*", qtyping.TFLOperationName.ALL_SUPPORTED, *KINDS[kind])
    ranges = quantizer.calibrate({"serving_default": list(samples(model))}, num_threads=1)
    return bytes(quantizer.quantize(ranges, enable_progress_report=False).quantized_model)


def convert(make):
    torch.manual_seed(0)
    net, inputs = make()
    for weights in net.parameters():
        if weights.ndim > 1:  # PyTorch's own are so small that biases would decide the outputs.
            nn.init.kaiming_normal_(weights, nonlinearity="linear")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "model.tflite")
        litert_torch.convert(net.eval(), tuple(inputs)).export(str(file))
        return file.read_bytes()


def main(names):
    torch.set_num_threads(1)
    for make, kinds in PLAN.items():
        if not names or make.__name__ in names:
            model = convert(make)
            for kind in kinds.split():
                name = f"torch_{make.__name__}.{kind}"
                file = HERE / ("newer" if name in NEWER else "models") / f"{name}.tflite"
                file.write_bytes(model if kind == "float" else quantize(model, kind))


if __name__ == "__main__":
    main(sys.argv[1:])
