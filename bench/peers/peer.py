"""The peers, and what each one's module must provide."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# Name -> module and function, which takes a workload, its data and a number of threads. They are
# named, not imported, so that a process loads only the framework that it times.
PEERS = {
    "eager": ("torch_peer", "prepare"),
    "compile": ("torch_compile_peer", "prepare"),
    "jax": ("jax_peer", "prepare"),
    "onnx": ("onnx_peer", "prepare_standard"),
    "onnx-fused": ("onnx_peer", "prepare_fused"),
}

# The same for those that need no workload: the function takes a file and a number of threads.
FILE_PEERS = {
    "onnxruntime": ("onnxruntime_model", "prepare"),
    "openvino": ("openvino_model", "prepare"),
    "openvino-bf16": ("openvino_model", "prepare_bf16"),
    "eager-training": ("training_models", "prepare_eager"),
    "compile-training": ("training_models", "prepare_compiled"),
    "double-training": ("training_models", "prepare_double"),
    "eager-expression": ("sweep.eager", "prepare"),
}

# And for those whose function also takes the row's name, first.
TASK_PEERS = {
    "llama": ("llama_peer", "prepare"),
    "eager-gpu": ("gpu_peer", "prepare_eager"),
    "compile-gpu": ("gpu_peer", "prepare_compiled"),
}

# What a C++ user would otherwise write, in ../baselines. They are shown, but are not peers.
BASELINES = ("lapacke", "eigen")


@dataclass(frozen=True)
class Prepared:
    version: str
    call: Callable[[], Any]  # Returns a finished result, or a list or tuple of them.
    trim: Callable[[Any], Any] = lambda result: result  # Takes off any padding. It is not timed.
    compile_seconds: float = 0  # The part of the wait for a first answer that is already spent.
