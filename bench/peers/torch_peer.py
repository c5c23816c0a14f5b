"""PyTorch eager."""

from collections.abc import Callable
from functools import partial

import torch
from peer import Prepared
from torch.nn import functional
from workload import Arrays, Value, Workload


class TorchOps:
    # No wrappers where none is needed: Python's overhead counts against the peer.
    linear = staticmethod(functional.linear)
    relu = staticmethod(torch.relu_)
    gelu = staticmethod(functional.gelu)
    mean = staticmethod(torch.mean)
    sum = staticmethod(torch.sum)
    convolve = staticmethod(functional.conv2d)
    max_pool = staticmethod(functional.max_pool2d)

    def layer_norm(self, x: Value, weight: Value, bias: Value) -> Value:
        return torch.layer_norm(x, weight.shape, weight, bias)

    def softmax(self, x: Value) -> Value:
        return x.softmax(-1)

    def attention(self, query: Value, key: Value, value: Value, heads: int) -> Value:
        by_head = [x.unflatten(2, (heads, -1)).transpose(1, 2) for x in (query, key, value)]
        return functional.scaled_dot_product_attention(*by_head).transpose(1, 2).flatten(2)

    def roll_rows(self, x: Value, shift: int, rows: int) -> Value:
        return x.roll(shift, 0)

    def add_to_columns(self, x: Value, columns: slice, number: float, width: int) -> Value:
        x[:, columns].add_(number)
        return x

    def scale_columns(self, x: Value, columns: slice, number: float, width: int) -> Value:
        x[:, columns].mul_(number)
        return x

    def flat_one_hot(self, x: Value, classes: int) -> Value:
        return functional.one_hot(x, classes).flatten(1).float()

    def images(self, x: Value) -> Value:
        return x.contiguous(memory_format=torch.channels_last)

    def mean_of_pixels(self, x: Value) -> Value:
        return x.mean((2, 3))

    def mean_of_selected(
        self, function: Callable[[Value], Value], x: Value, mask: Value, capacity: int
    ) -> Value:
        rows = mask.nonzero().squeeze(1)  # With index_select, this beats x[mask].
        return function(x.index_select(0, rows)).mean(0)

    def unique(self, x: Value, capacity: int) -> tuple[Value, Value]:
        values, counts = torch.unique(x, return_counts=True)
        return values, counts

    def bincount(self, x: Value, length: int) -> Value:
        return torch.bincount(x, minlength=length)

    def svd(self, x: Value) -> Value:
        return torch.linalg.svd(x, full_matrices=False)


def set_up(workload: Workload, data: Arrays, threads: int) -> tuple[dict[str, Value], list[Value]]:
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    # Copied, so that they have PyTorch's own alignment.
    weights = {name: torch.tensor(data[name]) for name in workload.weights}
    weights |= {name: TorchOps().images(w) for name, w in weights.items() if w.ndim == 4}
    return weights, [torch.tensor(data[name]) for name in workload.inputs]


# Entered for the life of the process, since entering it on each call would be timed.
INFERENCE_MODE = torch.inference_mode()


def prepare(workload: Workload, data: Arrays, threads: int) -> Prepared:
    if not torch.is_inference_mode_enabled():
        INFERENCE_MODE.__enter__()
    weights, inputs = set_up(workload, data, threads)
    call = partial(workload.compute, TorchOps(), weights, *inputs)
    return Prepared(f"PyTorch {torch.__version__}", call)
