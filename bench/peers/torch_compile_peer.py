"""torch.compile with freezing. Its imports take seconds, so eager goes without them."""

from functools import partial

import torch
from peer import Prepared
from torch._inductor import config, cpu_vec_isa
from torch_peer import TorchOps, set_up
from workload import Arrays, Value, Workload


class Model(torch.nn.Module):
    """Freezing makes constants only of a module's parameters."""

    def __init__(self, workload: Workload, weights: dict[str, Value]) -> None:
        super().__init__()
        self.compute = workload.compute
        self.ops = TorchOps()
        self.weights = torch.nn.ParameterDict(weights)

    def forward(self, *inputs: Value) -> Value:
        return self.compute(self.ops, self.weights, *inputs)


def prepare(workload: Workload, data: Arrays, threads: int) -> Prepared:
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
