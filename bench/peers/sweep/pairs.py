"""Random pairs of operators, which lt compiles as one function and as two."""

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from sweep.case import Case, Operand, flags, indices, normal, substitute, weight

Shape = tuple[int, int, int]

# Wide rows, odd sizes, short rows and few rows.
SHAPES: list[Shape] = [(4, 128, 768), (37, 101, 103), (61, 509, 12), (251, 509, 3), (2, 5, 32003)]


@dataclass(frozen=True)
class Step:
    """An operator on `x`, whose axes are b, r and c. Its result has three axes too."""

    expression: str
    operands: Mapping[str, Operand] = field(default_factory=dict)
    shape: Callable[[int, int, int], Shape] = lambda b, r, c: (b, r, c)


STEPS = [
    *(Step(f"{name}(x)") for name in ("relu", "gelu", "tanh", "sin", "erf", "softplus")),
    Step("pow(abs(x), 1.7)"),
    Step("add(x, y)", {"y": normal("brc")}),
    Step("mul(x, y)", {"y": normal("br1")}),
    Step("where(y, x, 0.0)", {"y": flags("rc")}),
    Step("layer_norm(x, y, z)", {"y": weight("c"), "z": weight("c")}),
    Step("instance_norm(x, y, z)", {"y": weight("r"), "z": weight("r")}),
    *(Step(f"{name}(x, {axis})") for name in ("softmax", "cumsum", "normalize") for axis in (1, 2)),
    Step("unsqueeze(sum(x, 0), 0)", shape=lambda b, r, c: (1, r, c)),
    Step("unsqueeze(var(x, 1), 1)", shape=lambda b, r, c: (b, 1, c)),
    Step("unsqueeze(amax(x, 2), 2)", shape=lambda b, r, c: (b, r, 1)),
    Step("index_select(x, 1, y)", {"y": indices("r", into="r")}),
    Step("index_select(x, 2, y)", {"y": indices("c", into="c")}),
    Step("gather(x, 2, y)", {"y": indices("brc", into="c")}),
    Step("index_add(x, 1, y, z)", {"y": indices("r", into="r"), "z": normal("brc")}),
    Step("contiguous(transpose(x, 1, 2))", shape=lambda b, r, c: (b, c, r)),
    Step("contiguous(permute(x, [1, 0, 2]))", shape=lambda b, r, c: (r, b, c)),
    Step("contiguous(slice(x, 2, 0, -1, 2))", shape=lambda b, r, c: (b, r, c // 2)),
    Step("flip(x, [2])"),
    Step("roll(x, 1, 2)"),
    Step("pad(x, [1, 2], 'constant')", shape=lambda b, r, c: (b, r, c + 3)),
    Step("cat(2, x, y)", {"y": normal("brc")}, lambda b, r, c: (b, r, 2 * c)),
    Step("tile(x, [3, 1, 1])", shape=lambda b, r, c: (3 * b, r, c)),
    Step("repeat_interleave(x, 2, 2)", shape=lambda b, r, c: (b, r, 2 * c)),
    Step("max_pool1d(x, 3, 2, 1)", shape=lambda b, r, c: (b, r, (c + 1) // 2)),
    Step("avg_pool2d(x, 3, 1, 1)"),
    Step("interpolate(x, 2.0, 'linear')", shape=lambda b, r, c: (b, r, 2 * c)),
    Step("linear(x, y, z)", {"y": weight("8c"), "z": weight("8")}, lambda b, r, c: (b, r, 8)),
    Step(
        "conv1d(x, y, z, 1, 1, 1, 1)",
        {"y": weight("8r3"), "z": weight("8")},
        lambda b, r, c: (b, 8, c),
    ),
]


@dataclass(frozen=True)
class Pair:
    fused: Case
    apart: Case


def on_result(operand: Operand) -> Operand:
    """For the second step, whose axes are in capitals."""
    return replace(
        operand,
        axes=operand.axes.upper(),
        draw=lambda generator, shape, sizes: operand.draw(
            generator, shape, {axis: sizes[axis.upper()] for axis in "brc"}
        ),
    )


def join(first: Step, second: Step, shape: Shape) -> Pair:
    renamed = {name: f"{name}2" for name in second.operands}
    later = substitute(second.expression, renamed)
    operands = {
        "x": normal("brc"),
        **first.operands,
        **{renamed[name]: on_result(operand) for name, operand in second.operands.items()},
    }
    sizes = dict(zip("brcBRC", (*shape, *first.shape(*shape)), strict=True))
    return Pair(
        Case(substitute(later, {"x": first.expression}), operands, sizes),
        Case(f"{first.expression};{later}", operands, sizes),
    )


def draw_pairs(count: int, seed: int) -> list[Pair]:
    """A greater count gives the same pairs first."""
    generator = random.Random(seed)
    pairs: list[Pair] = []
    while len(pairs) < count:
        (first, second), shape = generator.choices(STEPS, k=2), generator.choice(SHAPES)
        # Some steps have no answer along an axis of one element.
        if 1 not in first.shape(*shape)[1:]:
            pairs.append(join(first, second, shape))
    return pairs
