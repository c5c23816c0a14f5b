"""The rows of the speed table, written once for every peer. Their twins are in ../workloads.cpp."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Value = Any  # A peer's own tensor, which has + and *.
Weights = Mapping[str, Value]
Arrays = dict[str, NDArray[np.float32]]


class Ops(Protocol):
    """What a peer supplies. Norms and softmax work along the last dimension."""

    def linear(self, x: Value, weight: Value, bias: Value, /) -> Value: ...
    def relu(self, x: Value, /) -> Value: ...
    def gelu(self, x: Value, /, *, approximate: str) -> Value: ...
    def layer_norm(self, x: Value, weight: Value, bias: Value, /) -> Value: ...
    def softmax(self, x: Value, /) -> Value: ...
    def mean(self, x: Value, dim: int, /) -> Value: ...
    def attention(self, query: Value, key: Value, value: Value, heads: int, /) -> Value:
        """The operands and the result are [batch, tokens, width]."""


@dataclass(frozen=True)
class Normal:
    shape: tuple[int, ...]
    deviation: float = 1.0


@dataclass(frozen=True)
class Workload:
    compute: Callable[..., Value]  # Takes the ops, the weights, and then the inputs in order.
    inputs: dict[str, Normal]
    weights: dict[str, Normal] = field(default_factory=dict)
    note: str = ""

    def generate(self) -> Arrays:
        generator = np.random.default_rng(0)
        return {
            name: generator.standard_normal(spec.shape, np.float32) * np.float32(spec.deviation)
            for name, spec in (self.inputs | self.weights).items()
        }


def linear_weights(name: str, inner: int, outer: int) -> dict[str, Normal]:
    return {
        f"{name}_weight": Normal((outer, inner), inner**-0.5),
        f"{name}_bias": Normal((outer,), 0.1),
    }


def norm_weights(name: str, width: int) -> dict[str, Normal]:
    return {f"{name}_weight": Normal((width,)), f"{name}_bias": Normal((width,), 0.1)}


def chain(rows: int, columns: int) -> Workload:
    return Workload(
        lambda ops, w, x, r: ops.gelu(x + w["bias"], approximate="tanh") + r,
        {"x": Normal((rows, columns)), "r": Normal((rows, columns))},
        {"bias": Normal((columns,))},
    )


def layer_norm() -> Workload:
    return Workload(
        lambda ops, w, x, r: ops.layer_norm(x + r, w["norm_weight"], w["norm_bias"]),
        {"x": Normal((512, 768)), "r": Normal((512, 768))},
        norm_weights("norm", 768),
    )


def softmax() -> Workload:
    return Workload(
        lambda ops, w, x, mask: ops.softmax(x * 0.125 + mask),
        {"x": Normal((12, 256, 256)), "mask": Normal((256,))},
    )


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
        note="the peers' times include Python's call overhead",
    )


def encoder(batch: int, tokens: int) -> Workload:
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
    return Workload(compute, {"x": Normal((batch, tokens, width))}, weights)


WORKLOADS = {
    "chain_small": chain(128, 1536),
    "chain_large": chain(4096, 4096),
    "layer_norm": layer_norm(),
    "softmax": softmax(),
    "tiny": tiny(),
    "encoder_1x16": encoder(1, 16),
    "encoder_1x128": encoder(1, 128),
    "encoder_8x128": encoder(8, 128),
}
