"""Small ONNX models with their references. Run it to write the recipes' proof models.

The references come from ONNX's own evaluator, which shares no code with ONNX Runtime.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun


class Builder:
    """`net.Conv(x, weights, pads=...)` adds a node. Arrays become the model's constants."""

    def __init__(self):
        self.random = np.random.RandomState(0)  # its stream never changes
        self.nodes, self.constants, self.inputs = [], [], {}

    def __getattr__(self, kind):
        def add(*inputs, **attributes):
            names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
            self.nodes.append(helper.make_node(kind, names, [f"t{len(self.nodes)}"], **attributes))
            return self.nodes[-1].output[0]

        return add

    def constant(self, value):
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def input(self, array):
        self.inputs[name := f"in{len(self.inputs)}"] = array
        return name

    def normal(self, *shape, scale=0.3):
        return (self.random.standard_normal(shape) * scale).astype(np.float32)

    def finish(self, *outputs):
        """The model, and the arrays of its reference."""

        def declared(name, array):
            return helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
            )

        inputs = [declared(*each) for each in self.inputs.items()]
        graph = helper.make_graph(self.nodes, "proof", inputs, [], self.constants)
        # Old enough for every release of the recipe, and new enough for the evaluator.
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, ir_version=8, opset_imports=opsets)
        newer = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19), opsets[1]])
        results = ReferenceEvaluator(newer, new_ops=[MatMulNBits]).run(list(outputs), self.inputs)
        model.graph.output.extend(map(declared, outputs, results))
        return model, self.inputs | {f"out{n}": result for n, result in enumerate(results)}


class MatMulNBits(OpRun):
    op_domain = "com.microsoft"

    def _run(self, a, packed, scales, **attributes):
        weights = np.stack([packed & 15, packed >> 4], axis=-1).reshape(len(scales), -1) - 8.0
        weights = (weights * scales[:, None]).reshape(len(packed), -1)
        return ((a.astype(np.float64) @ weights.T).astype(a.dtype),)


def cnn_float():
    net = Builder()
    x = net.Conv(net.input(net.normal(1, 3, 16, 16, scale=1)), net.normal(16, 3, 3, 3), pads=[1] * 4)
    x = net.Relu(
        net.BatchNormalization(x, 1 + net.normal(16), net.normal(16), net.normal(16), np.ones(16, "f"))
    )
    y = net.Clip(net.Conv(x, net.normal(16, 1, 3, 3), net.normal(16), group=16, pads=[1] * 4), 0.0, 6.0)
    x = net.Add(x, net.HardSwish(net.Conv(y, net.normal(16, 16, 1, 1))))
    x = net.Flatten(net.GlobalAveragePool(net.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2])))
    return net.finish(net.Softmax(net.Gemm(x, net.normal(16, 10, scale=0.1), net.normal(10))))


def convolutions():
    """For Arm NN, whose parser has few operators."""
    net = Builder()
    x = net.input(net.normal(1, 3, 16, 16, scale=1))
    x = net.Relu(net.Conv(x, net.normal(8, 3, 3, 3), net.normal(8), pads=[1] * 4))
    x = net.Add(x, net.Tanh(net.Conv(x, net.normal(8, 1, 3, 3), net.normal(8), group=8, pads=[1] * 4)))
    x = net.Flatten(net.GlobalAveragePool(net.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2])))
    return net.finish(net.Sigmoid(net.Gemm(x, net.normal(8, 5), net.normal(5))))


def cnn_int8():
    net = Builder()

    def quantized(x, zero):
        return net.DequantizeLinear(net.QuantizeLinear(x, 0.02, np.uint8(zero)), 0.02, np.uint8(zero))

    def weights(*shape):
        # Small enough that x86-64's 16-bit sums of pairs cannot saturate.
        return net.DequantizeLinear(net.random.randint(-60, 60, shape).astype(np.int8), 0.003, np.int8(0))

    x = quantized(net.input(net.normal(1, 3, 16, 16, scale=1)), 128)
    x = quantized(net.Conv(x, weights(16, 3, 3, 3), pads=[1] * 4), 0)
    x = quantized(net.Add(x, quantized(net.Conv(x, weights(16, 1, 3, 3), group=16, pads=[1] * 4), 128)), 0)
    x = quantized(net.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2]), 0)
    x = quantized(net.Flatten(quantized(net.GlobalAveragePool(x), 0)), 0)
    return net.finish(quantized(net.MatMul(x, weights(16, 10)), 128))


def encoder():
    """A transformer's block, spelled out as exporters do, for the optimisers to fuse."""
    net = Builder()

    def dense(x, rows, columns):
        return net.Add(net.MatMul(x, net.normal(rows, columns)), net.normal(columns))

    def normalised(x):
        centred = net.Sub(x, net.ReduceMean(x, axes=[-1]))
        deviation = net.Sqrt(net.Add(net.ReduceMean(net.Pow(centred, 2.0), axes=[-1]), 1e-5))
        return net.Add(net.Mul(net.Div(centred, deviation), 1 + net.normal(16)), net.normal(16))

    x = normalised(net.Gather(net.normal(20, 16), net.input(net.random.randint(0, 20, (1, 7), np.int64))))
    scores = net.Div(net.MatMul(dense(x, 16, 16), net.Transpose(dense(x, 16, 16), perm=[0, 2, 1])), 4.0)
    x = normalised(net.Add(x, net.MatMul(net.Softmax(scores), dense(x, 16, 16))))
    y = dense(x, 16, 32)
    y = net.Mul(net.Mul(y, net.Add(net.Erf(net.Div(y, 1.4142135381698608)), 1.0)), 0.5)
    return net.finish(net.Tanh(dense(y, 32, 16)))


def half():
    """float16, for which ARMv8.2 has kernels that an older CPU must never reach."""
    net = Builder()
    x = net.Cast(net.input(net.normal(3, 32, scale=1)), to=onnx.TensorProto.FLOAT16)
    return net.finish(net.Softmax(net.Tanh(net.MatMul(x, net.normal(32, 5).astype(np.float16)))))


def half_4bit():
    """For the tests alone: the releases that TI's fork starts from lack this operator."""
    net = Builder()
    x = net.input(net.normal(3, 32, scale=1).astype(np.float16))
    packed, scales = net.random.randint(0, 256, (7, 2, 8)).astype(np.uint8), np.full(14, 0.02, np.float16)
    return net.finish(
        net.MatMulNBits(x, packed, scales, domain="com.microsoft", K=32, N=7, bits=4, block_size=16)
    )


def save(make, folder=".", **options):
    """Write a model with its reference beside it."""
    model, arrays = make()
    onnx.save(model, file := Path(folder, f"{make.__name__}.onnx"), **options)
    np.savez(file.with_suffix(".npz"), **arrays)
    return file


def from_text(graph, name="model", opsets='"" : 17', ir=8):
    """Write a model given in ONNX's text format."""
    text = f"<ir_version: {ir}, opset_import: [{opsets}]> {graph}"
    onnx.save(onnx.parser.parse_model(text), file := Path(f"{name}.onnx"))
    return file


if __name__ == "__main__":
    recipes = Path(__file__).parents[1] / "recipes"
    for each in (cnn_float, cnn_int8, encoder, half):
        save(each, recipes / "onnxruntime/proof")
    save(convolutions, recipes / "pyarmnn/proof")
