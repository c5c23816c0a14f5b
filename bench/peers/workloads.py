"""The rows of the speed table, written once for every peer. Their twins are in ../workloads.cpp."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from peer import BASELINES
from results import Results, check_elements, check_svd

Value = Any  # A peer's own tensor, which has +, * and >.
Weights = Mapping[str, Value]
Arrays = dict[str, NDArray[Any]]


class Ops(Protocol):
    """What a peer supplies. Norms and softmax work along the last dimension.

    A `capacity` is room for a size that depends on the data, for a peer whose sizes are fixed.
    """

    def linear(self, x: Value, weight: Value, bias: Value | None = None, /) -> Value: ...
    def relu(self, x: Value, /) -> Value: ...
    def gelu(self, x: Value, /, *, approximate: str) -> Value: ...
    def layer_norm(self, x: Value, weight: Value, bias: Value, /) -> Value: ...
    def softmax(self, x: Value, /) -> Value: ...
    def mean(self, x: Value, dim: int, /) -> Value: ...
    def attention(self, query: Value, key: Value, value: Value, heads: int, /) -> Value:
        """The operands and the result are [batch, tokens, width]."""

    def mean_of_selected(
        self, function: Callable[[Value], Value], x: Value, mask: Value, capacity: int, /
    ) -> Value:
        """`mean(function(x[mask]), 0)`, for a function that treats each row by itself."""

    def unique(self, x: Value, capacity: int, /) -> tuple[Value, Value]:
        """The distinct integers in rising order, and their counts. They are below 2**24."""

    def bincount(self, x: Value, length: int, /) -> Value: ...


class LinalgOps(Protocol):
    """What all but ONNX supply too."""

    def svd(self, x: Value, /) -> Value:
        """The thin u, s and vh."""


class Distribution(Protocol):
    def draw(self, generator: np.random.Generator) -> NDArray[Any]: ...


@dataclass(frozen=True)
class Normal:
    shape: tuple[int, ...]
    deviation: float = 1.0

    def draw(self, generator: np.random.Generator) -> NDArray[np.float32]:
        return generator.standard_normal(self.shape, np.float32) * np.float32(self.deviation)


@dataclass(frozen=True)
class Uniform:
    shape: tuple[int, ...]

    def draw(self, generator: np.random.Generator) -> NDArray[np.float32]:
        return generator.random(self.shape, np.float32)


@dataclass(frozen=True)
class Integers:
    shape: tuple[int, ...]
    limit: int

    def draw(self, generator: np.random.Generator) -> NDArray[np.int64]:
        return generator.integers(self.limit, size=self.shape, dtype=np.int64)


def check_against_eager(results: Results, expected: Results, data: Arrays) -> None:
    check_elements(results, expected)


@dataclass(frozen=True)
class Workload:
    # Takes the ops, the weights, and then the inputs in order. Returns a value or a tuple of them.
    compute: Callable[..., Value]
    inputs: Mapping[str, Distribution]
    weights: Mapping[str, Distribution] = field(default_factory=dict)
    note: str = ""
    sizes_from_data: bool = False
    # Takes a contender's results, eager's of the same shapes, and the data. Raises MismatchError.
    check: Callable[[Results, Results, Arrays], None] = check_against_eager
    baselines: tuple[str, ...] = ()
    # Contenders that cannot express the row. Eager must, since it is the reference.
    absent: tuple[str, ...] = ()

    def concerns(self, contender: str) -> bool:
        return contender not in BASELINES or contender in self.baselines

    def generate(self) -> Arrays:
        generator = np.random.default_rng(0)
        return {
            name: each.draw(generator) for name, each in {**self.inputs, **self.weights}.items()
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


def filter_rows() -> Workload:
    rows, width = 65536, 64
    capacity = 4096  # About 3,277 rows pass.

    def compute(ops: Ops, w: Weights, x: Value, score: Value) -> Value:
        return ops.mean_of_selected(
            lambda kept: ops.relu(ops.linear(kept, w["weight"])), x, score > 0.95, capacity
        )

    return Workload(
        compute,
        {"x": Normal((rows, width)), "score": Uniform((rows,))},
        {"weight": Normal((width, width), width**-0.5)},
        sizes_from_data=True,
    )


def unique() -> Workload:
    limit = 1000
    return Workload(
        lambda ops, w, x: (*ops.unique(x, limit), ops.bincount(x, limit)),
        {"x": Integers((2**20,), limit)},
        sizes_from_data=True,
    )


def svd(batch: int, size: int) -> Workload:
    def compute(ops: LinalgOps, w: Weights, x: Value) -> Value:
        return ops.svd(x)

    # A fixed-size Eigen matrix of 256 by 256 is over Eigen's limit for objects on the stack.
    too_large = ("eigen",) if size > 32 else ()
    return Workload(
        compute,
        {"x": Normal((batch, size, size))},
        check=lambda results, expected, data: check_svd(results, expected, data["x"]),
        baselines=("lapacke", "eigen"),
        absent=("onnx", "onnx-fused", *too_large),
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
    "filter": filter_rows(),
    "unique": unique(),
    "svd_8x9": svd(8, 9),
    "svd_4096x9": svd(4096, 9),
    "svd_65536x3": svd(65536, 3),
    "svd_256x32": svd(256, 32),
    "svd_8x256": svd(8, 256),
    "encoder_1x16": encoder(1, 16),
    "encoder_1x128": encoder(1, 128),
    "encoder_8x128": encoder(8, 128),
}
