"""The ways in which a case departs from the usual: its layout, its type, and symbolic sizes.

A case in another layout ends in a row-major or channels-last result on both sides. Otherwise eager,
whose results follow the strides of their operands, would often be spared a transposition.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from sweep.case import Case

END = 2**62  # Of a slice.


def symbolic(case: Case) -> Case:
    """Each size in small letters becomes a symbol, unless a weight has it."""
    operands = case.operands.values()
    fixed = {axis for each in operands if each.constant for axis in each.axes}
    free = {axis for each in operands for axis in each.axes if axis.islower()} - fixed
    return replace(case, symbols=frozenset(free))


def row_major(case: Case) -> Case:
    return replace(case, expression=f"contiguous({case.expression})")


def transposed(case: Case) -> Case:
    axes = case.operands["x"].axes
    return row_major(case.with_x_as("transpose(x, -1, -2)", axes[:-2] + axes[-1] + axes[-2]))


def sliced(case: Case, start: int, step: int) -> Case:
    axes, length = case.operands["x"].axes, case.shape("x")[-1]
    view = f"slice(x, -1, {start}, {END}, {step})"
    return row_major(case.with_x_as(view, axes[:-1] + "L", L=start + step * length))


def channels_last(case: Case) -> Case:
    """The result must have the rank of `x`."""
    axes = case.operands["x"].axes
    spatial = range(2, len(axes))
    first, last = [0, len(axes) - 1, *(axis - 1 for axis in spatial)], [0, *spatial, 1]
    case = case.with_x_as(f"permute(x, {first})", "".join(axes[axis] for axis in last))
    return row_major(replace(case, expression=f"permute({case.expression}, {last})"))


def typed(name: str, case: Case) -> Case:
    return replace(case, type=name)


FORMS: dict[str, Callable[[Case], Case]] = {
    "symbolic": symbolic,
    "transposed": transposed,
    "sliced": partial(sliced, start=5, step=1),
    "strided": partial(sliced, start=0, step=2),
    "channels_last": channels_last,
    **{name: partial(typed, name) for name in ("f64", "f16", "bf16", "i64", "i32", "i8", "u8")},
}
