"""PyTorch eager on the file of a case. ../../sweep/operators.cpp has the same operators in lt."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from peer import Prepared
from safetensors import safe_open
from torch.nn import functional

TYPES = {
    "bool": torch.bool,
    "u8": torch.uint8,
    "i8": torch.int8,
    "i32": torch.int32,
    "i64": torch.int64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}

# Those that PyTorch spells in another way.
RESPELLED: dict[str, Callable[..., Any]] = {
    "gelu_tanh": partial(functional.gelu, approximate="tanh"),
    "to": lambda x, name: x.to(TYPES[name]),
    "layer_norm": lambda x, weight, bias: torch.layer_norm(x, weight.shape, weight, bias),
    "rms_norm": lambda x, weight: torch.rms_norm(x, weight.shape, weight, 1e-6),
    "instance_norm": lambda x, weight, bias: functional.instance_norm(x, None, None, weight, bias),
    "batch_norm": functional.batch_norm,
    "normalize": lambda x, dim: functional.normalize(x, 2, dim),
    "cummax": lambda x, dim: torch.cummax(x, dim).values,
    "sort": lambda x, dim: torch.sort(x, dim).values,
    "argsort": lambda x, dim: torch.argsort(x, dim=dim, stable=True),
    "median": lambda x, dim: torch.median(x, dim).values,
    "topk": lambda x, k, dim: torch.topk(x, k, dim).values,
    "svdvals": torch.linalg.svdvals,
    "contiguous": torch.Tensor.contiguous,
    "slice": torch.ops.aten.slice.Tensor,
    "cat": lambda dim, *parts: torch.cat(parts, dim),
    "stack": lambda dim, *parts: torch.stack(parts, dim),
    "embedding_bag": lambda weight, indices: functional.embedding_bag(indices, weight),
    "index": lambda x, indices: x[indices],
    "scatter_max": partial(torch.scatter_reduce, reduce="amax"),
    "interpolate": lambda x, scale, mode: functional.interpolate(x, None, scale, mode),
    "grid_sample": partial(functional.grid_sample, align_corners=False),
    "attention": functional.scaled_dot_product_attention,
    "masked_attention": functional.scaled_dot_product_attention,
    "causal_attention": partial(functional.scaled_dot_product_attention, is_causal=True),
}
OPERATORS = vars(functional) | vars(torch) | RESPELLED

# Entered for the life of the process, since entering it on each call would be timed.
INFERENCE_MODE = torch.inference_mode()
INFERENCE_MODE.__enter__()


def widen(result: torch.Tensor) -> torch.Tensor:
    """NumPy has no bf16."""
    return result.float() if result.dtype in (torch.float16, torch.bfloat16) else result


def prepare(case: Path, threads: int) -> Prepared:
    torch.set_num_threads(threads)
    with safe_open(case, "pt") as file:
        declarations = file.metadata()
        expression = declarations.pop("expression")
        # Copied, so that they have PyTorch's own alignment.
        operands = {
            name: file.get_tensor(name).to(TYPES[declaration.split()[1]], copy=True)
            for name, declaration in declarations.items()
        }
    call = eval(f"lambda: {expression}", OPERATORS | operands)
    return Prepared(f"PyTorch {torch.__version__}", call, trim=widen)
