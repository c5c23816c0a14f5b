"""Gives a PyTorch module random weights and exports it with dynamic axes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from cases import write_data_sets

# A TorchScript export takes a second or two, and a Dynamo export ten times as long.
EXPORTERS = ("torchscript", "dynamo")
OPSETS = {"torchscript": 17, "dynamo": 20}

Sizes = dict[str, int]


@dataclass(frozen=True)
class Input:
    shape: tuple[int | str, ...]  # A name stands for a dynamic axis.
    fill: Callable[[list[int]], torch.Tensor] = torch.randn

    def draw(self, sizes: Sizes) -> torch.Tensor:
        return self.fill([int(size) for size in self.with_static(sizes).shape])

    def with_static(self, sizes: Sizes) -> "Input":
        shape = (sizes.get(axis, axis) if isinstance(axis, str) else axis for axis in self.shape)
        return Input(tuple(shape), self.fill)

    def dynamic_axes(self) -> dict[int, str]:
        return {index: axis for index, axis in enumerate(self.shape) if isinstance(axis, str)}


@dataclass(frozen=True)
class Architecture:
    module: torch.nn.Module
    inputs: dict[str, Input]
    # The sizes of the dynamic axes in each data set. The export traces the first, which must have
    # no size 1: Dynamo would take that axis for a constant.
    sizes: tuple[Sizes, Sizes]
    # Takes the module and the inputs, and returns the outputs.
    forward: Callable[..., Any] = lambda module, *inputs: module(*inputs)
    # Runs after the weights are drawn.
    adjust: Callable[[torch.nn.Module], None] = lambda module: None
    # Axes that Dynamo cannot keep dynamic. In its export they keep their first size.
    static_in_dynamo: tuple[str, ...] = ()
    # Whether onnxscript's optimizer runs on Dynamo's export.
    optimize: bool = True


class Wrapper(torch.nn.Module):
    """Has only tensors for inputs and outputs."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.module = architecture.module
        self.call = architecture.forward

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        outputs = self.call(self.module, *inputs)
        return (outputs,) if isinstance(outputs, torch.Tensor) else tuple(outputs)


def randomize(module: torch.nn.Module) -> None:
    """Draws weights that keep activations near 1.

    The usual initial values would hide mistakes: biases are 0, scales are 1, and attention is
    nearly uniform.
    """
    for parameter in module.parameters():
        if parameter.dim() > 1:
            parameter.normal_(std=parameter[0].numel() ** -0.5)
        else:
            parameter.add_(0.1 * torch.randn_like(parameter))
    for name, buffer in module.named_buffers():
        if name.endswith("running_mean"):
            buffer.normal_(std=0.1)
        elif name.endswith("running_var"):
            buffer.uniform_(0.5, 1.5)


@torch.no_grad()
def export(build: Callable[[], Architecture], exporter: str, folder: Path) -> str:
    """Writes a case, and says how large its outputs are and how far they lie from PyTorch's."""
    torch.manual_seed(0)
    architecture = build()
    model = Wrapper(architecture).eval()
    randomize(model)
    architecture.adjust(architecture.module)
    dynamo = exporter == "dynamo"
    static = {axis: architecture.sizes[0][axis] for axis in architecture.static_in_dynamo if dynamo}
    inputs = {name: value.with_static(static) for name, value in architecture.inputs.items()}
    data_sets = [
        {name: value.draw(sizes) for name, value in inputs.items()} for sizes in architecture.sizes
    ]
    expected = [model(*data_set.values()) for data_set in data_sets]

    axes = {name: value.dynamic_axes() for name, value in inputs.items()}
    torch.onnx.export(
        model,
        tuple(data_sets[0].values()),
        folder / "model.onnx",
        input_names=list(inputs),
        output_names=[f"output_{number}" for number in range(len(expected[0]))],
        opset_version=OPSETS[exporter],
        dynamo=dynamo,
        external_data=False,
        optimize=architecture.optimize,
        verbose=False,
        **({"dynamic_shapes": (tuple(axes.values()),)} if dynamo else {"dynamic_axes": axes}),
    )

    feeds = [{name: value.numpy() for name, value in data_set.items()} for data_set in data_sets]
    pairs = [
        (got, want.numpy())
        for answers, outputs in zip(write_data_sets(folder, feeds), expected, strict=True)
        for got, want in zip(answers, outputs, strict=True)
    ]
    if any(got.shape != want.shape for got, want in pairs):
        return "its outputs have other shapes than PyTorch's"
    largest = max(np.abs(got).max() for got, _ in pairs if got.dtype.kind == "f")
    distance = max(np.abs(got - want).max() for got, want in pairs)
    return f"outputs up to {largest:.2g}, within {distance:.1g} of PyTorch's"
