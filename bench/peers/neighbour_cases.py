"""Neighbours of the speed table's rows. Their twins are in ../neighbour_cases.cpp."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from results import check_normal
from torch.nn import functional
from workload import Integers, Normal, Value, Workload

Sizes = tuple[int, ...]

# Each takes the weights and then the inputs.
OPERATIONS: dict[str, Callable[..., Value]] = {
    "chain": lambda w, x, y: functional.gelu(x + w["bias"], approximate="tanh") + y,
    "chain_transposed": lambda w, x, y: functional.gelu(x.T + w["bias"], approximate="tanh") + y,
    "layer_norm": lambda w, x, y: torch.layer_norm(x + y, x.shape[-1:], w["weight"], w["bias"]),
    "softmax": lambda w, x, y: (x * 0.125 + y).softmax(-1),
    "softmax_first": lambda w, x: x.softmax(0),
    "sum_first": lambda w, x: x.sum(0),
    "var_first": lambda w, x: x.var(0),
    "sum_all": lambda w, x: (x * x).sum(),
    "linear": lambda w, x: functional.linear(x, w["weight"], w["bias"]),
    "matmul": lambda w, x, y: x @ y,
    "matmul_transposed": lambda w, x, y: x.T @ y.T,
    "attention": lambda w, x, y: functional.scaled_dot_product_attention(x, y, y),
    "conv2d": lambda w, x: functional.conv2d(x, w["weight"], w["bias"], padding=1),
    "max_pool2d": lambda w, x: functional.max_pool2d(x, 3, 2, 1),
    "transpose": lambda w, x: x.T.contiguous(),
    "cat_last": lambda w, x, y: torch.cat([x, y], -1),
    "pad_last": lambda w, x: functional.pad(x, (3, 5)),
    "roll_last": lambda w, x: x.roll(3, -1),
    "argmax": lambda w, x: x.argmax(-1),
    "cumsum": lambda w, x: x.cumsum(-1),
    "topk": lambda w, x: x.topk(10).values,
    "embedding": lambda w, x: functional.embedding(x, w["weight"]),
    "gelu": lambda w, x: functional.gelu(x),
    "sin": lambda w, x: x.sin(),
    "flip_last": lambda w, x: x.flip(-1),
    "depthwise": lambda w, x: functional.conv2d(x, w["weight"], w["bias"], 1, 1, 1, x.shape[1]),
    "filter": lambda w, x, y: functional.linear(x[y > 0], w["weight"]).relu().mean(0),
    "unique": lambda w, x: x.unique(),
    "sort": lambda w, x: x.sort().values,
    "svdvals": lambda w, x: torch.linalg.svdvals(x),
    "randn": lambda w, x: torch.randn(x.shape),
}


def case(name: str, *inputs: Sizes, **weights: Sizes) -> tuple[str, Workload]:
    """The name is the operation, and then any words, of which "f64" sets the type."""
    operation, *words = name.split()
    dtype = np.float64 if "f64" in words else np.float32
    function = OPERATIONS[operation]
    workload = Workload(
        lambda ops, *operands: function(*operands),
        {key: Normal(sizes, dtype=dtype) for key, sizes in zip("xy", inputs, strict=False)},
        {key: Normal(sizes, dtype=dtype) for key, sizes in weights.items()},
    )
    if operation == "embedding":
        workload = replace(workload, inputs={"x": Integers(inputs[0], weights["weight"][0])})
    if operation == "randn":
        workload = replace(workload, check=lambda results, expected, data: check_normal(results))
    return name, workload


CASES = dict(
    [
        case("chain odd", (127, 1531), (127, 1531), bias=(1531,)),
        case("chain narrow", (65536, 3), (65536, 3), bias=(3,)),
        case("chain f64", (128, 1536), (128, 1536), bias=(1536,)),
        case("chain_transposed", (1536, 128), (128, 1536), bias=(1536,)),
        case("layer_norm odd", (509, 771), (509, 771), weight=(771,), bias=(771,)),
        case("layer_norm tenfold", (5120, 768), (5120, 768), weight=(768,), bias=(768,)),
        case("layer_norm f64", (512, 768), (512, 768), weight=(768,), bias=(768,)),
        case("softmax odd", (12, 197, 197), (197,)),
        case("softmax tenfold", (120, 256, 256), (256,)),
        case("softmax_first", (1024, 768)),
        case("sum_first", (2048, 512)),
        case("var_first", (2048, 512)),
        case("sum_all", (2048, 512)),
        case("linear odd", (127, 383), weight=(1531, 383), bias=(1531,)),
        case("linear f64", (128, 384), weight=(1536, 384), bias=(1536,)),
        case("matmul batched", (96, 37, 64), (96, 64, 37)),
        case("matmul_transposed", (384, 512), (512, 384)),
        case("attention odd", (1, 12, 197, 64), (1, 12, 197, 64)),
        case("conv2d odd", (1, 37, 55, 55), weight=(51, 37, 3, 3), bias=(51,)),
        case("max_pool2d", (1, 64, 112, 112)),
        case("transpose", (1024, 768)),
        case("cat_last", (1024, 384), (1024, 128)),
        case("pad_last", (1024, 512)),
        case("roll_last", (1024, 512)),
        case("argmax", (64, 32000)),
        case("cumsum", (1024, 512)),
        case("topk", (16, 32000)),
        case("embedding", (8, 128), weight=(8000, 384)),
        case("gelu f64", (128, 1536)),
        case("softmax f64", (12, 256, 256), (256,)),
        case("linear row f64", (1, 1024), weight=(8000, 1024), bias=(8000,)),
        case("attention f64", (1, 12, 128, 32), (1, 12, 128, 32)),
        case("conv2d f64", (1, 64, 56, 56), weight=(64, 64, 3, 3), bias=(64,)),
        case("depthwise", (1, 96, 56, 56), weight=(96, 1, 3, 3), bias=(96,)),
        case("filter odd half", (65521, 61), (65521,), weight=(67, 61)),
        case("unique reals", (1 << 18,)),
        case("svdvals tall f64", (1024, 13, 7)),
        case("svdvals alone", (1, 24, 24)),
        case("sort", (256, 1024)),
        case("sin", (1024, 512)),
        case("flip_last", (1024, 512)),
        case("randn", (1024, 512)),
    ]
)
