"""The rows of the speed table, written once for every peer. Their twins are in ../workloads.cpp."""

from collections.abc import Callable

from results import check_svd
from workload import Integers, LinalgOps, Normal, Ops, Uniform, Value, Weights, Workload


def linear_weights(name: str, inner: int, outer: int) -> dict[str, Normal]:
    return {
        f"{name}_weight": Normal((outer, inner), inner**-0.5),
        f"{name}_bias": Normal((outer,), 0.1),
    }


def norm_weights(name: str, width: int) -> dict[str, Normal]:
    return {f"{name}_weight": Normal((width,)), f"{name}_bias": Normal((width,), 0.1)}


def chain(rows: int, columns: int, target: float) -> Workload:
    return Workload(
        lambda ops, w, x, r: ops.gelu(x + w["bias"], approximate="tanh") + r,
        {"x": Normal((rows, columns)), "r": Normal((rows, columns))},
        {"bias": Normal((columns,))},
        target=target,
        flops=11 * rows * columns,
    )


def layer_norm(rows: int, columns: int, target: float) -> Workload:
    return Workload(
        lambda ops, w, x, r: ops.layer_norm(x + r, w["norm_weight"], w["norm_bias"]),
        {"x": Normal((rows, columns)), "r": Normal((rows, columns))},
        norm_weights("norm", columns),
        target=target,
        flops=8 * rows * columns,
    )


def softmax() -> Workload:
    return Workload(
        lambda ops, w, x, mask: ops.softmax(x * 0.125 + mask),
        {"x": Normal((12, 256, 256)), "mask": Normal((256,))},
        target=1.5,
        flops=7 * 12 * 256 * 256,
    )


def views() -> Workload:
    rows, width, left = 2048, 512, 384

    def compute(ops: Ops, w: Weights, x: Value) -> Value:
        y = ops.add_to_columns(x * 2, slice(left, None), 1, width)
        y = ops.scale_columns(y, slice(0, left, 2), 0.5, width)
        return ops.sum(ops.roll_rows(y, 3, rows) + y, -1)

    flops = rows * (3 * width + (width - left) + left // 2)
    return Workload(compute, {"x": Normal((rows, width))}, target=2, flops=flops)


def tiny() -> Workload:
    def compute(ops: Ops, w: Weights, x: Value) -> Value:
        x = ops.relu(ops.linear(x, w["first_weight"], w["first_bias"]))
        x = ops.relu(ops.linear(x, w["second_weight"], w["second_bias"]))
        return ops.softmax(ops.linear(x, w["third_weight"], w["third_bias"]))

    return Workload(
        compute,
        {"x": Normal((1, 64))},
        linear_weights("first", 64, 64)
        | linear_weights("second", 64, 64)
        | linear_weights("third", 64, 10),
        target=4,
        flops=2 * 64 * (64 + 64 + 10),
        note="the peers' times include Python's call overhead",
    )


def one_hot_mlp() -> Workload:
    length, classes, hidden, outputs = 256, 6, 1024, 32000

    def compute(ops: Ops, w: Weights, x: Value) -> Value:
        x = ops.linear(ops.flat_one_hot(x, classes), w["first_weight"], w["first_bias"])
        return ops.linear(x, w["second_weight"], w["second_bias"])

    return Workload(
        compute,
        {"x": Integers((1, length), classes)},
        linear_weights("first", length * classes, hidden)
        | linear_weights("second", hidden, outputs),
        target=0.95,
        flops=2 * hidden * (length * classes + outputs),
    )


def filter_rows() -> Workload:
    rows, width = 65536, 64
    passing = rows // 20  # On average.
    capacity = 4096

    def compute(ops: Ops, w: Weights, x: Value, score: Value) -> Value:
        return ops.mean_of_selected(
            lambda kept: ops.relu(ops.linear(kept, w["weight"])), x, score > 0.95, capacity
        )

    return Workload(
        compute,
        {"x": Normal((rows, width)), "score": Uniform((rows,))},
        {"weight": Normal((width, width), width**-0.5)},
        target=1.7,
        flops=2 * passing * width * width,
        unread_bytes=4 * (rows - passing) * width,
        sizes_from_data=True,
    )


def unique() -> Workload:
    limit = 1000
    return Workload(
        lambda ops, w, x: (*ops.unique(x, limit), ops.bincount(x, limit)),
        {"x": Integers((2**20,), limit)},
        target=8,
        sizes_from_data=True,
    )


def svd(batch: int, size: int, target: float) -> Workload:
    def compute(ops: LinalgOps, w: Weights, x: Value) -> Value:
        return ops.svd(x)

    # A fixed-size Eigen matrix of 256 by 256 is over Eigen's limit for objects on the stack.
    too_large = ("eigen",) if size > 32 else ()
    return Workload(
        compute,
        {"x": Normal((batch, size, size))},
        target=target,
        flops=21 * size**3 * batch,  # The usual count for the Golub-Reinsch method.
        check=lambda results, expected, data: check_svd(results, expected, data["x"]),
        baselines=("lapacke", "eigen"),
        absent=("onnx", "onnx-fused", *too_large),
    )


def encoder(batch: int, tokens: int, target: float) -> Workload:
    width, heads, hidden = 384, 12, 1536
    layers = [f"layer{i}" for i in range(6)]

    def bert_layer(ops: Ops, w: Weights, layer: str, x: Value) -> Value:
        def apply(op: Callable[..., Value], name: str, y: Value) -> Value:
            return op(y, w[f"{layer}_{name}_weight"], w[f"{layer}_{name}_bias"])

        query, key, value = (apply(ops.linear, name, x) for name in ("query", "key", "value"))
        context = ops.attention(query, key, value, heads)
        x = apply(ops.layer_norm, "first_norm", apply(ops.linear, "output", context) + x)
        inner = ops.gelu(apply(ops.linear, "up", x), approximate="none")
        return apply(ops.layer_norm, "second_norm", apply(ops.linear, "down", inner) + x)

    def compute(ops: Ops, w: Weights, x: Value) -> Value:
        for layer in layers:
            x = bert_layer(ops, w, layer, x)
        return ops.mean(x, 1)

    weights: dict[str, Normal] = {}
    for layer in layers:
        for name in ("query", "key", "value", "output"):
            weights |= linear_weights(f"{layer}_{name}", width, width)
        weights |= linear_weights(f"{layer}_up", width, hidden)
        weights |= linear_weights(f"{layer}_down", hidden, width)
        weights |= norm_weights(f"{layer}_first_norm", width)
        weights |= norm_weights(f"{layer}_second_norm", width)
    flops = 2 * len(layers) * batch * tokens * width * (4 * width + 2 * hidden + 2 * tokens)
    return Workload(compute, {"x": Normal((batch, tokens, width))}, weights, target, flops)


def resnet18() -> Workload:
    """With each batch norm folded into the convolution before it."""
    channels = (64, 64, 64, 128, 128, 256, 256, 512, 512)
    blocks = [(f"block{i}", channels[i], channels[i + 1]) for i in range(8)]

    def compute(ops: Ops, w: Weights, x: Value) -> Value:
        def convolve(name: str, y: Value, stride: int, padding: int) -> Value:
            return ops.convolve(y, w[f"{name}_weight"], w[f"{name}_bias"], stride, padding)

        x = ops.max_pool(ops.relu(convolve("stem", ops.images(x), 2, 3)), 3, 2, 1)
        for block, inner, outer in blocks:
            stride = outer // inner
            y = ops.relu(convolve(f"{block}_first", x, stride, 1))
            y = convolve(f"{block}_second", y, 1, 1)
            y += x if stride == 1 else convolve(f"{block}_shortcut", x, stride, 0)
            x = ops.relu(y)
        return ops.linear(ops.mean_of_pixels(x), w["head_weight"], w["head_bias"])

    before_relu, before_sum_or_pool = 1.4, 0.5  # Gains that keep the activations near 1.
    # The name, the channels in and out, the filter's size, the result's side and the gain.
    convolutions = [("stem", 3, 64, 7, 112, before_sum_or_pool)]
    for block, inner, outer in blocks:
        side = 56 * 64 // outer
        convolutions.append((f"{block}_first", inner, outer, 3, side, before_relu))
        convolutions.append((f"{block}_second", outer, outer, 3, side, before_sum_or_pool))
        if inner != outer:
            convolutions.append((f"{block}_shortcut", inner, outer, 1, side, before_relu))

    weights, flops = linear_weights("head", 512, 1000), 2 * 512 * 1000
    for name, inner, outer, size, side, gain in convolutions:
        terms = inner * size * size
        weights[f"{name}_weight"] = Normal((outer, inner, size, size), gain * terms**-0.5)
        weights[f"{name}_bias"] = Normal((outer,), 0.1)
        flops += 2 * terms * outer * side * side
    return Workload(compute, {"x": Normal((1, 3, 224, 224))}, weights, target=1.05, flops=flops)


WORKLOADS = {
    "chain_small": chain(128, 1536, target=1.5),
    "chain_large": chain(4096, 4096, target=2.5),
    "layer_norm": layer_norm(512, 768, target=1.8),
    "softmax": softmax(),
    "views": views(),
    "tiny": tiny(),
    "one_hot_mlp": one_hot_mlp(),
    "filter": filter_rows(),
    "unique": unique(),
    "svd_8x9": svd(8, 9, target=8),
    "svd_4096x9": svd(4096, 9, target=25),
    "svd_65536x3": svd(65536, 3, target=50),
    "svd_256x32": svd(256, 32, target=4),
    "svd_8x256": svd(8, 256, target=1.5),
    "encoder_1x16": encoder(1, 16, target=1.3),
    "encoder_1x128": encoder(1, 128, target=1.1),
    "encoder_8x128": encoder(8, 128, target=1.1),
    "resnet18": resnet18(),
}

# Those that only a GPU runs. Their targets are shares of the bandwidth of PyTorch's copy.
LARGE_WORKLOADS = {
    "copy": Workload(lambda ops, w, x: x.clone(), {"x": Normal((16384, 4096))}),
    "chain_16384x4096": chain(16384, 4096, target=0.85),
    "layer_norm_16384x4096": layer_norm(16384, 4096, target=0.85),
}
