"""The cases that are timed against PyTorch eager.

A family is a table of expressions by variants. A variant names one of the family's sets of sizes,
and then any of the forms of forms.py, as in "odd symbolic". Every expression has the argument `x`.
Each letter of an operand's axes is a size, and one in capitals is never symbolic.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from sweep.case import (
    Case,
    Operand,
    Sizes,
    flags,
    indices,
    integers,
    names_in,
    normal,
    uniform,
    weight,
)
from sweep.forms import FORMS


@dataclass(frozen=True)
class Entry:
    family: str
    expression: str  # As it is written here, before a form wraps it.
    variant: str
    case: Case


def family(
    name: str,
    expressions: Sequence[str],
    sizes: Mapping[str, Sizes],
    variants: str,
    **known: Operand,
) -> Iterator[Entry]:
    for expression in expressions:
        operands = {key: value for key, value in known.items() if key in names_in(expression)}
        for variant in variants.split(", "):
            size, *forms = variant.split()
            case = Case(expression, operands, sizes[size])
            for form in forms:
                case = FORMS[form](case)
            yield Entry(name, expression, variant, case)


def sizes(letters: str, **sets: tuple[int, ...]) -> dict[str, Sizes]:
    return {name: dict(zip(letters, numbers, strict=True)) for name, numbers in sets.items()}


def calls(names: str, *arguments: str) -> list[str]:
    """Each of the operators with each list of arguments."""
    return [f"{name}({each})" for name in names.split() for each in arguments]


MATRIX = sizes("rc", usual=(512, 768), odd=(509, 771), small=(7, 13), narrow=(131071, 3))
CUBE = sizes("brc", odd=(37, 101, 103), small=(3, 5, 7), narrow=(251, 509, 3))
IMAGE = sizes("nChw", usual=(1, 64, 56, 56), odd=(2, 36, 55, 53), small=(1, 8, 9, 7))
SHAPES = "odd, small, narrow, odd symbolic"
LAYOUTS = f"{SHAPES}, odd transposed, odd sliced, odd strided"
IMAGE_LAYOUTS = "odd, small, odd symbolic, usual channels_last"


def elementwise() -> Iterator[Entry]:
    x = normal("rc")
    anywhere = "exp expm1 sin cos tan atan sinh cosh tanh asinh erf erfc round sign"
    activations = "sigmoid gelu silu mish elu hardswish softplus logsigmoid"
    yield from family("elementwise", calls(f"{anywhere} {activations}", "x"), MATRIX, "odd", x=x)
    yield from family("elementwise", calls("exp sin tanh erf gelu", "x"), MATRIX, "odd f64", x=x)
    unit = calls("asin acos atanh erfinv log1p", "x")
    yield from family("elementwise", unit, MATRIX, "odd", x=uniform("rc", -0.99, 0.99))
    positive = [
        *calls("sqrt rsqrt log log10 lgamma", "x"),
        *calls("pow", "x, y", "x, 1.7", "x, 3", "2.0, x"),
        *calls("div atan2 hypot logaddexp fmod", "x, y"),
    ]
    yield from family(
        "elementwise", positive, MATRIX, "odd", x=uniform("rc", 0.1, 9), y=uniform("rc", 1, 2)
    )
    chain = ["add(gelu_tanh(add(x, w)), y)", "relu(x)"]
    variants = f"{LAYOUTS}, odd f64, odd f16, odd bf16"
    yield from family("elementwise", chain, MATRIX, variants, x=x, y=x, w=weight("c"))
    yield from family("elementwise", ["randn_like(x)"], MATRIX, "odd", x=x)
    whole = ["add(x, y)", "remainder(x, y)", "floor_divide(x, 7)", "bitwise_left_shift(x, 1)"]
    numbers = integers("rc", 1, 60)
    yield from family(
        "elementwise", whole, MATRIX, "odd i64, odd i32, odd u8", x=numbers, y=numbers
    )


def broadcasts() -> Iterator[Entry]:
    expressions = [*calls("mul", "x, row", "x, column", "x, plane"), "where(mask, x, 0.0)"]
    yield from family(
        "broadcast",
        expressions,
        CUBE,
        f"{SHAPES}, odd transposed",
        x=normal("brc"),
        row=normal("c"),
        column=normal("br1"),
        plane=normal("b1c"),
        mask=flags("rc"),
    )
    yield from family("broadcast", ["add(x, y)"], MATRIX, SHAPES, x=normal("r1"), y=normal("c"))


def casts() -> Iterator[Entry]:
    narrowing = [f"to(x, '{name}')" for name in ("f16", "bf16", "f64", "i64", "u8", "bool")]
    yield from family("cast", narrowing, MATRIX, "odd", x=uniform("rc", 0, 100))
    sources = "odd f16, odd bf16, odd f64, odd i64, odd i8, odd u8, odd u8 transposed"
    yield from family("cast", ["to(x, 'f32')"], MATRIX, sources, x=integers("rc", 0, 100))


def reductions() -> Iterator[Entry]:
    x, each_axis = normal("brc"), ("x, 0", "x, 1", "x, 2")
    sums = calls("sum", *each_axis, "x, [0, 2]", "x, [0, 1, 2]")
    yield from family("reduce", sums, CUBE, f"{SHAPES}, odd transposed, odd strided", x=x)
    others = calls("amax argmax var", *each_axis)
    yield from family("reduce", others, CUBE, "odd, narrow, odd symbolic", x=x)
    yield from family("reduce", calls("sum", "x, 0", "x, 2"), CUBE, "odd f64, odd bf16", x=x)
    yield from family(
        "reduce", calls("logsumexp prod", "x, 0", "x, 2"), CUBE, "odd", x=uniform("brc", 0.9, 1)
    )
    yield from family("reduce", calls("any sum", "x, 0", "x, 2"), CUBE, "odd", x=flags("brc", 0.01))


def norms() -> Iterator[Entry]:
    w = weight("c")
    rows = ["layer_norm(add(x, y), w, b)", "rms_norm(x, w)"]
    yield from family(
        "norm", rows, MATRIX, f"{LAYOUTS}, odd f64", x=normal("rc"), y=normal("rc"), w=w, b=w
    )
    channels = [
        "group_norm(x, 4, w, b)",
        "instance_norm(x, w, b)",
        "batch_norm(x, m, v, w, b)",
        "normalize(x, 1)",
    ]
    w, variance = weight("C"), replace(uniform("C", 0.5, 2), constant=True)
    yield from family(
        "norm", channels, IMAGE, IMAGE_LAYOUTS, x=normal("nChw"), w=w, b=w, m=w, v=variance
    )


def softmaxes() -> Iterator[Entry]:
    x = normal("brc")
    expressions = [*calls("softmax", "x, 0", "x, 1", "x, 2"), "log_softmax(x, 2)"]
    yield from family("softmax", expressions, CUBE, f"{SHAPES}, odd transposed", x=x)
    masked = ["softmax(add(mul(x, 0.125), y), -1)"]
    yield from family(
        "softmax", masked, CUBE, "odd, odd strided, odd f64, odd bf16", x=x, y=normal("c")
    )


def scans() -> Iterator[Entry]:
    x = uniform("rc", 0.999, 1.001)
    matrices = MATRIX | sizes("rc", long=(1, 100003), narrow=(10007, 3))
    variants = f"{SHAPES}, long, odd transposed"
    yield from family("scan", calls("cumsum", "x, 0", "x, 1"), matrices, variants, x=normal("rc"))
    yield from family(
        "scan", calls("cumprod cummax logcumsumexp", "x, 0", "x, 1"), MATRIX, "odd", x=x
    )
    yield from family("scan", ["cumsum(x, 1)"], MATRIX, "odd i64", x=integers("rc", 0, 100))


def sorts() -> Iterator[Entry]:
    x = normal("rc")
    rows = sizes("rc", odd=(61, 771), small=(7, 13), narrow=(8191, 7), long=(2, 32003))
    yield from family("sort", ["sort(x, 1)", "topk(x, 5, 1)"], rows, f"{SHAPES}, long", x=x)
    others = ["sort(x, 0)", "argsort(x, 1)", "topk(x, 50, 1)", "median(x, 1)", "unique(x)"]
    yield from family("sort", others, rows, "odd", x=x)
    yield from family(
        "sort", ["sort(x, 1)", "unique(x)"], rows, "long i64", x=integers("rc", 0, 1000)
    )
    rising = Operand("c", lambda random, shape, _: random.random(shape, "f4").cumsum())
    yield from family(
        "sort", ["searchsorted(y, x)"], rows, "odd", x=uniform("rc", 0, 400), y=rising
    )


def index_operands() -> dict[str, Operand]:
    return {
        "x": normal("rc"),
        "y": normal("rc"),
        "rows": indices("r", into="r"),
        "columns": indices("c", into="c"),
        "in_rows": indices("rc", into="c"),
        "in_columns": indices("rc", into="r"),
        "mask": flags("rc"),
        "kept": flags("r"),
    }


def gathers() -> Iterator[Entry]:
    selections = [
        *calls("index_select", "x, 0, rows", "x, 1, columns"),
        *calls("gather", "x, 0, in_columns", "x, 1, in_rows"),
    ]
    yield from family(
        "gather", selections, MATRIX, f"{SHAPES}, odd transposed, odd f16", **index_operands()
    )
    masked = ["index(x, kept)", "masked_select(x, mask)", "nonzero(greater(x, 1.0))"]
    yield from family("gather", masked, MATRIX, "odd, narrow", **index_operands())
    tables = sizes("btvc", usual=(8, 128, 8000, 384), narrow=(127, 509, 101, 5))
    lookups = ["embedding(w, x)", "embedding_bag(w, x)"]
    x = indices("bt", into="v")
    yield from family(
        "gather", lookups, tables, "usual, narrow, usual symbolic", x=x, w=weight("vc")
    )
    yield from family("gather", ["one_hot(x, 101)"], sizes("btv", odd=(7, 509, 101)), "odd", x=x)


def scatters() -> Iterator[Entry]:
    expressions = [
        *calls("index_add", "x, 0, rows, y", "x, 1, columns, y"),
        *calls("scatter_add", "x, 0, in_columns, y", "x, 1, in_rows, y"),
        "scatter_max(x, 1, in_rows, y)",
        "scatter(x, 1, in_rows, 1.0)",
    ]
    yield from family("scatter", expressions, MATRIX, SHAPES, **index_operands())


def movements() -> Iterator[Entry]:
    x = normal("rc")
    along_rows = [
        "cat(1, x, y)",
        "stack(2, x, y)",
        "pad(x, [1, 2], 'constant')",
        "roll(x, 2, 1)",
        "flip(x, [1])",
    ]
    yield from family("move", along_rows, MATRIX, f"{SHAPES}, odd transposed", x=x, y=x)
    others = [
        "cat(0, x, y, x)",
        "roll(x, 2, 0)",
        "flip(x, [0])",
        "tile(x, [2, 2])",
        "repeat_interleave(x, 2, 1)",
        "tril(x)",
    ]
    yield from family("move", others, MATRIX, "odd, odd symbolic", x=x, y=x)
    x = normal("nChw")
    images = [
        *calls("pad", "x, [1, 1, 1, 1], 'constant'", "x, [2, 2, 2, 2], 'reflect'"),
        "cat(1, x, y)",
    ]
    yield from family("move", images, IMAGE, IMAGE_LAYOUTS, x=x, y=x)
    yield from family("move", ["pixel_shuffle(x, 2)"], IMAGE, "odd, odd symbolic", x=x)


def transpositions() -> Iterator[Entry]:
    variants = f"{SHAPES}, usual, odd f64, odd f16, odd u8"
    yield from family(
        "transpose", ["contiguous(transpose(x, 0, 1))"], MATRIX, variants, x=integers("rc", 0, 99)
    )
    orders = ([0, 2, 3, 1], [0, 3, 1, 2], [0, 2, 1, 3], [3, 2, 1, 0])
    copies = [f"contiguous(permute(x, {order}))" for order in orders]
    images = IMAGE | sizes("nChw", narrow=(2, 3, 223, 225))
    yield from family("transpose", copies, images, "odd, narrow, odd symbolic", x=normal("nChw"))


def products() -> Iterator[Entry]:
    x, y = normal("mk"), normal("kn")
    matrices = sizes(
        "mkn",
        odd=(127, 383, 509),
        small=(7, 13, 5),
        row=(1, 1021, 2039),
        narrow=(32749, 5, 3),
        deep=(5, 65521, 7),
    )
    variants = f"{LAYOUTS}, row, deep, odd f64, row f64, odd bf16"
    yield from family("matmul", ["matmul(x, y)"], matrices, variants, x=x, y=y)
    variants = f"{SHAPES}, row, odd f64, row f64"
    yield from family(
        "matmul", ["linear(x, w, b)"], matrices, variants, x=x, w=weight("nk"), b=weight("n")
    )
    whole = {"x": integers("mk", -9, 10), "y": integers("kn", -9, 10)}
    integral = sizes("mkn", odd=(61, 127, 131), small=(7, 13, 5))
    yield from family("matmul", ["matmul(x, y)"], integral, "odd i32, odd i64, small i64", **whole)
    vectors = ["matmul(x, column)", "matmul(row, x)"]
    variants = f"{SHAPES}, odd transposed"
    yield from family(
        "matmul", vectors, MATRIX, variants, x=normal("rc"), row=normal("r"), column=normal("c")
    )
    long = sizes("k", long=(1000003,))
    yield from family(
        "matmul", ["matmul(x, y)"], long, "long, long symbolic", x=normal("k"), y=normal("k")
    )
    batches = sizes(
        "bmkn",
        odd=(96, 37, 64, 37),
        small=(4093, 4, 4, 4),
        narrow=(16381, 3, 3, 1),
        row=(509, 1, 61, 67),
    )
    variants = f"{SHAPES}, row, small symbolic, odd transposed"
    yield from family(
        "matmul", ["matmul(x, y)"], batches, variants, x=normal("bmk"), y=normal("bkn")
    )
    others = sizes("bmkn", odd=(61, 127, 13, 131), tall=(1021, 13, 7, 1), small=(1, 24, 24, 1))
    yield from family("matmul", ["cdist(x, y)"], others, "odd", x=normal("bmk"), y=normal("bnk"))
    yield from family("linalg", ["svdvals(x)"], others, "tall f64, small", x=normal("bmk"))


def einsums() -> Iterator[Entry]:
    lengths = sizes("bhijkd", odd=(7, 5, 61, 67, 29, 31), small=(2, 3, 5, 7, 3, 4))
    for equation in (
        "bihd,bjhd->bhij",
        "bhij,bjhd->bihd",
        "bhij,bhij->bh",
        "bik,bjk->bij",
        "bhi,bhj->bhij",
        "bid,dk,bjk->bij",
    ):
        operands = dict(zip("xyz", map(normal, equation.split("->")[0].split(",")), strict=False))
        expression = f"einsum('{equation}', {', '.join(operands)})"
        yield from family("einsum", [expression], lengths, "odd, small, odd symbolic", **operands)


def attentions() -> Iterator[Entry]:
    keys = normal("bhkD")
    lengths = sizes(
        "bhqkD",
        odd=(1, 6, 197, 197, 64),
        small=(2, 3, 7, 7, 8),
        narrow=(61, 3, 49, 49, 12),
        row=(1, 12, 1, 1021, 64),
    )
    operands = {"x": normal("bhqD"), "y": keys, "z": keys, "mask": flags("qk", 0.9)}
    variants = f"{SHAPES}, row, odd transposed, odd f64"
    yield from family("attention", ["attention(x, y, z)"], lengths, variants, **operands)
    masked = ["causal_attention(x, y, z)", "masked_attention(x, y, z, mask)"]
    yield from family("attention", masked, lengths, "odd, narrow, odd symbolic", **operands)


def convolution(
    operator: str,
    channels: tuple[int, int],
    kernel: int,
    *,
    stride: int = 1,
    dilation: int = 1,
    groups: int = 1,
    extent: tuple[int, ...] = (55, 53),
    variants: str = "odd, small, odd symbolic, odd channels_last",
) -> Iterator[Entry]:
    """The channels are those of the input and the result. The padding is half the window."""
    inner, outer = channels
    space = "dhw"[-len(extent) :]
    is_transposed = "transpose" in operator
    fixed = {
        "C": inner,
        "O": outer,
        "k": kernel,
        "g": (outer if is_transposed else inner) // groups,
    }
    lengths = {
        "odd": fixed | dict(zip("n" + space, (1, *extent), strict=True)),
        "small": fixed | dict(zip("n" + space, (3, 7, 5, 4), strict=False)),
    }
    padding = dilation * (kernel - 1) // 2
    output_padding = 0
    numbers = f"{stride}, {padding}, {output_padding if is_transposed else dilation}, {groups}"
    filters = weight(("Cg" if is_transposed else "Og") + "k" * len(space))
    expression = f"{operator}(x, w, b, {numbers})"
    x = normal("nC" + space)
    yield from family("convolution", [expression], lengths, variants, x=x, w=filters, b=weight("O"))


def convolutions() -> Iterator[Entry]:
    yield from convolution("conv2d", (37, 51), 3)
    yield from convolution(
        "conv2d", (64, 64), 3, variants="odd, odd channels_last, odd strided, odd f64"
    )
    yield from convolution("conv2d", (67, 131), 1)
    yield from convolution("conv2d", (3, 32), 7, stride=2, extent=(127, 125))
    yield from convolution(
        "conv2d", (3, 96), 16, stride=16, extent=(223, 225), variants="odd, odd symbolic"
    )
    yield from convolution("conv2d", (32, 3), 3)
    yield from convolution("conv2d", (48, 64), 3, stride=2)
    yield from convolution("conv2d", (32, 32), 3, dilation=4)
    yield from convolution("conv2d", (128, 128), 3, groups=32)
    yield from convolution("conv2d", (96, 96), 3, groups=96)
    yield from convolution("conv2d", (72, 72), 5, stride=2, groups=72)
    yield from convolution("conv2d", (96, 96), 7, groups=96, extent=(29, 27))
    yield from convolution("conv_transpose2d", (64, 32), 2, stride=2, extent=(29, 27))
    yield from convolution("conv_transpose2d", (32, 24), 4, stride=2, extent=(29, 27))
    yield from convolution("conv1d", (80, 96), 3, extent=(1499,))
    yield from convolution("conv1d", (1, 64), 10, stride=5, extent=(16001,))
    yield from convolution("conv1d", (32, 32), 7, dilation=3, extent=(4001,))
    yield from convolution("conv1d", (144, 144), 31, groups=144, extent=(499,))
    yield from convolution("conv_transpose1d", (128, 64), 16, stride=8, extent=(251,))
    yield from convolution("conv3d", (12, 20), 3, extent=(13, 23, 21))


def poolings() -> Iterator[Entry]:
    windows = [
        *calls("max_pool2d", "x, 2, 2, 0", "x, 3, 2, 1", "x, 9, 1, 4"),
        *calls("avg_pool2d", "x, 2, 2, 0", "x, 3, 1, 1"),
        *calls("adaptive_avg_pool2d", "x, 1", "x, 7"),
    ]
    yield from family("pool", windows, IMAGE, IMAGE_LAYOUTS, x=normal("nChw"))
    signals = sizes("nCw", odd=(2, 36, 4001))
    lines = ["max_pool1d(x, 3, 2, 1)", "avg_pool1d(x, 25, 1, 12)"]
    yield from family("pool", lines, signals, "odd, odd symbolic", x=normal("nCw"))
    volumes = sizes("nCdhw", odd=(1, 12, 23, 31, 29))
    yield from family(
        "pool", ["max_pool3d(x, 2, 2, 0)"], volumes, "odd, odd symbolic", x=normal("nCdhw")
    )


def resizes() -> Iterator[Entry]:
    scales = [
        *calls("interpolate", "x, 2.0, 'nearest'", "x, 2.0, 'bilinear'", "x, 0.6, 'bilinear'"),
        "interpolate(x, 1.5, 'bicubic')",
    ]
    yield from family("resize", scales, IMAGE, IMAGE_LAYOUTS, x=normal("nChw"))
    signals = sizes("nCw", odd=(2, 36, 1001))
    yield from family("resize", ["interpolate(x, 4.0, 'linear')"], signals, "odd", x=normal("nCw"))
    volumes = sizes("nCdhw", odd=(1, 6, 13, 23, 21))
    yield from family(
        "resize", ["interpolate(x, 2.0, 'trilinear')"], volumes, "odd", x=normal("nCdhw")
    )
    samples = calls("grid_sample", "x, grid, 'bilinear'", "x, grid, 'bicubic'")
    grid = uniform("nhw2", -1.1, 1.1)
    yield from family("resize", samples, IMAGE, IMAGE_LAYOUTS, x=normal("nChw"), grid=grid)


def all_entries() -> list[Entry]:
    families = (
        elementwise, broadcasts, casts, reductions, norms, softmaxes, scans, sorts, gathers,
        scatters, movements, transpositions, products, einsums, attentions, convolutions, poolings,
        resizes,
    )  # fmt: skip
    return [entry for entries in families for entry in entries()]
