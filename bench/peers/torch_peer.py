"""PyTorch, eager and through torch.compile."""

from collections.abc import Callable
from functools import partial

import torch
from peer import Prepared
from torch.nn import functional
from workloads import Arrays, Value, Workload


class TorchOps:
    # No wrappers where none is needed: Python's overhead counts against the peer.
    linear = staticmethod(functional.linear)
    relu = staticmethod(torch.relu)
    gelu = staticmethod(functional.gelu)
    mean = staticmethod(torch.mean)

    def layer_norm(self, x: Value, weight: Value, bias: Value) -> Value:
        return torch.layer_norm(x, weight.shape, weight, bias)

    def softmax(self, x: Value) -> Value:
        return x.softmax(-1)

    def attention(self, query: Value, key: Value, value: Value, heads: int) -> Value:
        by_head = [x.unflatten(2, (heads, -1)).transpose(1, 2) for x in (query, key, value)]
        return functional.scaled_dot_product_attention(*by_head).transpose(1, 2).flatten(2)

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


class Model(torch.nn.Module):
    """Freezing makes constants only of a module's parameters."""

    def __init__(self, workload: Workload, weights: dict[str, Value]) -> None:
        super().__init__()
        self.compute = workload.compute
        self.ops = TorchOps()
        self.weights = torch.nn.ParameterDict(weights)

    def forward(self, *inputs: Value) -> Value:
        return self.compute(self.ops, self.weights, *inputs)


def set_up(workload: Workload, data: Arrays, threads: int) -> tuple[dict[str, Value], list[Value]]:
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    # Copied, so that they have PyTorch's own alignment.
    weights = {name: torch.tensor(data[name]) for name in workload.weights}
    return weights, [torch.tensor(data[name]) for name in workload.inputs]


# Entered for the life of the process, since entering it on each call would be timed.
INFERENCE_MODE = torch.inference_mode()


def prepare_eager(workload: Workload, data: Arrays, threads: int) -> Prepared:
    INFERENCE_MODE.__enter__()
    weights, inputs = set_up(workload, data, threads)
    call = partial(workload.compute, TorchOps(), weights, *inputs)
    return Prepared(f"PyTorch {torch.__version__}", call)


def prepare_compiled(workload: Workload, data: Arrays, threads: int) -> Prepared:
    from torch._inductor import config, cpu_vec_isa  # Takes seconds, so eager goes without.

    isa = cpu_vec_isa.pick_vec_isa()
    if not isa:
        raise RuntimeError("torch.compile would not vectorise here, so its times would mislead")
    config.freezing = True
    weights, inputs = set_up(workload, data, threads)
    # Freezing fails to pack weights for a size that comes from the data, unless the graph breaks.
    fullgraph = not workload.sizes_from_data
    model = torch.compile(Model(workload, weights).eval(), fullgraph=fullgraph, dynamic=False)
    version = f"torch.compile {torch.__version__}, frozen, {str(isa).split()[0]}"
    return Prepared(version, partial(model, *inputs))
