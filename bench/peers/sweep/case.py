"""What a case is, and how its contenders get it.

They read a safetensors file of the operands. Its metadata has the `expression`, and for each
operand a declaration such as "argument f32 r _" or "constant f64": whether lt takes it on each call
or captures it, its type, and for each axis a symbol, or _ for a fixed size. Semicolons part an
expression into stages that lt compiles apart. The result of a stage is the `x` of the next.
"""

import re
import zlib
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import lineup
import numpy as np
import results
from numpy.typing import NDArray

Sizes = Mapping[str, int]
Draw = Callable[[np.random.Generator, tuple[int, ...], Sizes], NDArray[Any]]

# As shares of a result's largest value. A type of 16 bits may round once in lt and twice in eager.
TOLERANCE = 1e-4
WIDER_TOLERANCES = {"f16": 4e-3, "bf16": 3e-2}


@dataclass(frozen=True)
class Operand:
    axes: str  # A letter for each size, or a digit, which stands for itself.
    draw: Draw
    type: str | None = None  # By default the case's.
    constant: bool = False


def normal(axes: str) -> Operand:
    return Operand(axes, lambda random, shape, _: random.standard_normal(shape, np.float32))


def weight(axes: str) -> Operand:
    return replace(normal(axes), constant=True)


def uniform(axes: str, low: float, high: float) -> Operand:
    return Operand(axes, lambda random, shape, _: random.random(shape, "f4") * (high - low) + low)


def integers(axes: str, low: int, high: int) -> Operand:
    return Operand(axes, lambda random, shape, _: random.integers(low, high, shape))


def indices(axes: str, into: str) -> Operand:
    """Positions along the axis `into`."""
    return Operand(axes, lambda random, shape, sizes: random.integers(0, sizes[into], shape), "i64")


def flags(axes: str, share: float = 0.5) -> Operand:
    return Operand(axes, lambda random, shape, _: random.random(shape, "f4") < share, "bool")


def names_in(expression: str) -> set[str]:
    """Of its operators and operands."""
    return set(re.findall(r"[a-z]\w*", re.sub("'.*?'", "", expression)))


def substitute(expression: str, replacements: Mapping[str, str]) -> str:
    return re.sub(r"'.*?'|\w+", lambda word: replacements.get(word[0], word[0]), expression)


@dataclass(frozen=True)
class Case:
    expression: str
    operands: Mapping[str, Operand]
    sizes: Sizes
    type: str = "f32"
    symbols: frozenset[str] = field(default_factory=frozenset)

    def shape(self, name: str) -> tuple[int, ...]:
        axes = self.operands[name].axes
        return tuple(int(axis) if axis.isdigit() else self.sizes[axis] for axis in axes)

    def describe_operands(self) -> str:
        return " ".join(f"{name}{list(self.shape(name))}" for name in self.operands)

    def check(self, got: results.Results, expected: results.Results) -> None:
        if "randn_like" in self.expression:
            results.check_normal(got)
        else:
            results.check_elements(got, expected, WIDER_TOLERANCES.get(self.type, TOLERANCE))

    def with_x_as(self, view: str, stored_axes: str, **stored_sizes: int) -> Self:
        """The same case, where `x` is that view of an argument with other axes."""
        return replace(
            self,
            expression=substitute(self.expression, {"x": view}),
            operands={**self.operands, "x": replace(self.operands["x"], axes=stored_axes)},
            sizes={**self.sizes, **stored_sizes},
        )

    def saved(self) -> AbstractContextManager[Path]:
        data, metadata = {}, {"expression": self.expression}
        for name, operand in self.operands.items():
            random = np.random.default_rng(zlib.crc32(name.encode()))
            data[name] = operand.draw(random, self.shape(name), self.sizes)
            role = "constant" if operand.constant else "argument"
            axes = (axis if axis in self.symbols else "_" for axis in operand.axes)
            metadata[name] = " ".join([role, operand.type or self.type, *axes])
        return lineup.saved(data, metadata)
