"""ONNX Runtime with full graph optimisation, on two forms of each workload.

One has standard operators, as an exporter writes them. The other has ONNX Runtime's own operators
too, such as the fused ones that its offline optimiser for transformers puts in. Neither is always
the faster.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import onnxruntime
from onnx import TensorProto
from onnx_graph import CONTRIB, Constant, Input, Node, integers, serialise
from peer import Prepared
from workload import Arrays, Ops, Value, Workload, row_with


class StandardOps:
    def linear(self, x: Value, weight: Value, bias: Value | None = None) -> Value:
        product = Node("MatMul", x, Constant(weight.array.T))
        return product if bias is None else product + bias

    def relu(self, x: Value) -> Value:
        return Node("Relu", x)

    def gelu(self, x: Value, *, approximate: str) -> Value:
        return Node("Gelu", x, approximate=approximate)

    def layer_norm(self, x: Value, weight: Value, bias: Value) -> Value:
        return Node("LayerNormalization", x, weight, bias, epsilon=1e-5)

    def softmax(self, x: Value) -> Value:
        return Node("Softmax", x)

    def mean(self, x: Value, dim: int) -> Value:
        return Node("ReduceMean", x, integers(dim), keepdims=0)

    def attention(self, query: Value, key: Value, value: Value, heads: int) -> Value:
        def by_head(x: Value, order: list[int]) -> Value:
            return Node("Transpose", Node("Reshape", x, integers(0, 0, heads, -1)), perm=order)

        _, bias = query.inputs  # The query comes from a linear layer, whose bias gives its width.
        scores = Node("MatMul", by_head(query, [0, 2, 1, 3]), by_head(key, [0, 2, 3, 1]))
        shares = self.softmax(scores * (bias.array.size / heads) ** -0.5)
        context = Node("MatMul", shares, by_head(value, [0, 2, 1, 3]))
        return Node("Reshape", Node("Transpose", context, perm=[0, 2, 1, 3]), integers(0, 0, -1))

    def sum(self, x: Value, dim: int) -> Value:
        return Node("ReduceSum", x, integers(dim), keepdims=0)

    def roll_rows(self, x: Value, shift: int, rows: int) -> Value:
        order = Constant(np.roll(np.arange(rows), shift))
        return Node("Gather", x, order)  # Beats Slice and Concat.

    def add_to_columns(self, x: Value, columns: slice, number: float, width: int) -> Value:
        return x + Constant(row_with(width, 0, columns, number))

    def scale_columns(self, x: Value, columns: slice, number: float, width: int) -> Value:
        return x * Constant(row_with(width, 1, columns, number))

    def flat_one_hot(self, x: Value, classes: int) -> Value:
        off_and_on = Constant(np.array([0, 1], np.float32))
        return Node("Flatten", Node("OneHot", x, integers(classes), off_and_on))

    def images(self, x: Value) -> Value:
        return x  # The optimiser picks a blocked layout.

    def convolve(self, x: Value, weight: Value, bias: Value, stride: int, padding: int) -> Value:
        return Node("Conv", x, weight, bias, strides=[stride] * 2, pads=[padding] * 4)

    def max_pool(self, x: Value, size: int, stride: int, padding: int) -> Value:
        return Node("MaxPool", x, kernel_shape=[size] * 2, strides=[stride] * 2, pads=[padding] * 4)

    def mean_of_pixels(self, x: Value) -> Value:
        return Node("Flatten", Node("GlobalAveragePool", x))

    def mean_of_selected(
        self, function: Callable[[Value], Value], x: Value, mask: Value, capacity: int
    ) -> Value:
        return self.mean(
            function(Node("Compress", x, mask, axis=0)), 0
        )  # Beats NonZero and Gather.

    def unique(self, x: Value, capacity: int) -> tuple[Value, Value]:
        values, _, _, counts = Node("Unique", x).with_outputs(4)
        return values, counts

    def bincount(self, x: Value, length: int) -> Value:
        zeros, ones = Constant(np.zeros(length, np.int64)), Constant(np.ones(x.shape, np.int64))
        return Node("ScatterElements", zeros, x, ones, reduction="add")  # Beats ScatterND.


def is_sum(x: Value) -> bool:
    return isinstance(x, Node) and x.op == "Add"


def is_biased(x: Value) -> bool:
    return is_sum(x) and isinstance(x.inputs[1], Constant)


class FusedOps(StandardOps):
    def gelu(self, x: Value, *, approximate: str) -> Value:
        if not is_biased(x):
            return super().gelu(x, approximate=approximate)
        return Node("FastGelu" if approximate == "tanh" else "BiasGelu", *x.inputs, domain=CONTRIB)

    def layer_norm(self, x: Value, weight: Value, bias: Value) -> Value:
        if not is_sum(x):
            return super().layer_norm(x, weight, bias)
        x, skip = x.inputs
        x, *input_bias = x.inputs if is_biased(x) else [x]
        operands = [x, skip, weight, bias, *input_bias]
        return Node("SkipLayerNormalization", *operands, domain=CONTRIB, epsilon=1e-5)

    def attention(self, query: Value, key: Value, value: Value, heads: int) -> Value:
        """Takes in the three linear layers before it too, which must share their input."""
        products, biases = zip(query.inputs, key.inputs, value.inputs, strict=True)
        (x,) = {product.inputs[0] for product in products}
        weight = Constant(np.hstack([product.inputs[1].array for product in products]))
        bias = Constant(np.hstack([bias.array for bias in biases]))
        return Node("Attention", x, weight, bias, domain=CONTRIB, num_heads=heads)

    def unique(self, x: Value, capacity: int) -> tuple[Value, Value]:
        """ONNX Runtime's own Unique is much faster, but takes only floats and does not sort."""
        floats = Node("Cast", x, to=TensorProto.FLOAT)
        found, _, counts = Node("Unique", floats, domain=CONTRIB).with_outputs(3)
        values, order = Node("TopK", found, Node("Shape", found), largest=0).with_outputs(2)
        return Node("Cast", values, to=TensorProto.INT64), Node("Gather", counts, order)


def prepare(ops: Ops, form: str, workload: Workload, data: Arrays, threads: int) -> Prepared:
    weights = {name: Constant(data[name]) for name in workload.weights}
    inputs = [Input(name, data[name]) for name in workload.inputs]
    results = workload.compute(ops, weights, *inputs)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    model = serialise(inputs, results if isinstance(results, tuple) else [results])
    start = time.perf_counter()
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    seconds = time.perf_counter() - start
    session._model_bytes = None  # The caller's copy, which is kept only for changing providers.
    outputs = [output.name for output in session.get_outputs()]
    call = partial(session.run, outputs, {name: data[name] for name in workload.inputs})
    version = f"ONNX Runtime {onnxruntime.__version__}, {form} operators"
    return Prepared(version, call, compile_seconds=seconds)


prepare_standard = partial(prepare, StandardOps(), "standard")
prepare_fused = partial(prepare, FusedOps(), "fused")
