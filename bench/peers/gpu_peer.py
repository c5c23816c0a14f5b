"""PyTorch on the GPU, or on the CPU where it finds none. Like lt, it waits for each call's work."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
import training_models
from peer import Prepared
from safetensors.torch import load_file
from torch_peer import TorchOps
from workload import Value
from workloads import LARGE_WORKLOADS, WORKLOADS

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def prepare_inference(row: str, file: Path, compiled: bool) -> Prepared:
    torch.set_grad_enabled(False)
    workload = (WORKLOADS | LARGE_WORKLOADS)[row]
    data = load_file(file, DEVICE)
    compute = partial(workload.compute, TorchOps(), {name: data[name] for name in workload.weights})
    if compiled:
        compute = torch.compile(compute, dynamic=False)
    version = f"{'torch.compile' if compiled else 'PyTorch'} {torch.__version__}"
    return Prepared(version, partial(compute, *(data[name] for name in workload.inputs)))


def prepare(row: str, file: Path, threads: int, compiled: bool) -> Prepared:
    torch.set_num_threads(threads)
    if row.startswith("train_"):
        queued = training_models.prepare(file, threads, torch.float32, compiled, DEVICE)
    else:
        queued = prepare_inference(row, file, compiled)
    if DEVICE == "cpu":
        return replace(queued, version=f"{queued.version} on the CPU")

    def call() -> Value:
        results = queued.call()
        torch.cuda.synchronize()
        return results

    return Prepared(f"{queued.version} on {torch.cuda.get_device_name()}", call, torch.Tensor.cpu)


prepare_eager = partial(prepare, compiled=False)
prepare_compiled = partial(prepare, compiled=True)
