"""What a workload is, and the operators that a peer supplies for it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from peer import BASELINES
from results import Check, Results, check_elements

Value = Any  # A peer's own tensor, which has +, * and >.
Weights = Mapping[str, Value]
Arrays = dict[str, NDArray[Any]]


class Ops(Protocol):
    """What a peer supplies. Norms and softmax work along the last dimension.

    A `capacity` is room for a size that depends on the data, for a peer whose sizes are fixed.
    """

    def linear(self, x: Value, weight: Value, bias: Value | None = None, /) -> Value: ...
    def relu(self, x: Value, /) -> Value:
        """May overwrite `x`."""

    def gelu(self, x: Value, /, *, approximate: str) -> Value: ...
    def layer_norm(self, x: Value, weight: Value, bias: Value, /) -> Value: ...
    def softmax(self, x: Value, /) -> Value: ...
    def mean(self, x: Value, dim: int, /) -> Value: ...
    def attention(self, query: Value, key: Value, value: Value, heads: int, /) -> Value:
        """The operands and the result are [batch, tokens, width]."""

    def sum(self, x: Value, dim: int, /) -> Value: ...
    def roll_rows(self, x: Value, shift: int, rows: int, /) -> Value: ...
    def add_to_columns(self, x: Value, columns: slice, number: float, width: int, /) -> Value:
        """In place where the peer can, as is `scale_columns`. Returns all of `x`."""

    def scale_columns(self, x: Value, columns: slice, number: float, width: int, /) -> Value: ...
    def flat_one_hot(self, x: Value, classes: int, /) -> Value:
        """From [batch, length] to floats of [batch, length * classes]."""

    def images(self, x: Value, /) -> Value:
        """From [batch, channels, height, width] to the layout that the next three work best in."""

    def convolve(
        self, x: Value, weight: Value, bias: Value, stride: int, padding: int, /
    ) -> Value: ...
    def max_pool(self, x: Value, size: int, stride: int, padding: int, /) -> Value: ...
    def mean_of_pixels(self, x: Value, /) -> Value: ...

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


def row_with(width: int, rest: float, columns: slice, number: float) -> NDArray[np.float32]:
    """A peer that cannot write in place does best to add or multiply by such a row."""
    row = np.full(width, rest, np.float32)
    row[columns] = number
    return row


class Distribution(Protocol):
    def draw(self, generator: np.random.Generator) -> NDArray[Any]: ...


@dataclass(frozen=True)
class Normal:
    shape: tuple[int, ...]
    deviation: float = 1.0
    dtype: type[np.float32 | np.float64] = np.float32

    def draw(self, generator: np.random.Generator) -> NDArray[Any]:
        values = generator.standard_normal(self.shape, np.float32) * np.float32(self.deviation)
        return values.astype(self.dtype, copy=False)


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
    target: float = 1  # For the fastest peer's time over lt's.
    # By the textbook's method, with 1 for each function such as exp.
    flops: int = 0
    # The row's bytes are those of its inputs, weights and results, each once, less these.
    unread_bytes: int = 0
    note: str = ""
    sizes_from_data: bool = False
    # Takes a contender's results, eager's of the same shapes, and the data. Raises MismatchError.
    check: Callable[[Results, Results, Arrays], None] = check_against_eager
    baselines: tuple[str, ...] = ()
    # Contenders that cannot express the row. Eager must, since it is the reference.
    absent: tuple[str, ...] = ()

    def concerns(self, contender: str) -> bool:
        return contender not in BASELINES or contender in self.baselines

    def check_on(self, data: Arrays) -> Check:
        return lambda results, expected: self.check(results, expected, data)

    def generate(self) -> Arrays:
        generator = np.random.default_rng(0)
        return {
            name: each.draw(generator) for name, each in {**self.inputs, **self.weights}.items()
        }
