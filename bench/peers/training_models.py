"""The networks of the group `training` in PyTorch. ../training.cpp has lt's."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from peer import Prepared
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

Tensors = dict[str, Tensor]


def linear(p: Tensors, name: str, x: Tensor) -> Tensor:
    return functional.linear(x, p[f"{name}.weight"], p[f"{name}.bias"])


def norm(p: Tensors, name: str, x: Tensor) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:], p[f"{name}.scale"], p[f"{name}.bias"])


def convolve(p: Tensors, name: str, x: Tensor, stride: int) -> Tensor:
    """With its batch norm."""
    weight = p[f"{name}.weight"]
    x = functional.conv2d(x, weight, None, stride, weight.shape[-1] // 2)
    mean, variance = p[f"{name}.running_mean"], p[f"{name}.running_var"]
    return functional.batch_norm(x, mean, variance, p[f"{name}.scale"], p[f"{name}.bias"], True)


def mlp(p: Tensors, x: Tensor) -> Tensor:
    return linear(p, "out", linear(p, "hidden", x).relu())


def encoder(p: Tensors, x: Tensor) -> Tensor:
    for layer in (f"layer{i}" for i in range(6)):
        query, key, value = (
            linear(p, f"{layer}.{name}", x).unflatten(2, (12, 32)).transpose(1, 2)
            for name in ("query", "key", "value")
        )
        context = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2)
        x = norm(p, f"{layer}.first_norm", linear(p, f"{layer}.output", context.flatten(2)) + x)
        hidden = functional.gelu(linear(p, f"{layer}.up", x))
        x = norm(p, f"{layer}.second_norm", linear(p, f"{layer}.down", hidden) + x)
    return linear(p, "out", x).flatten(0, 1)


def resnet18(p: Tensors, x: Tensor) -> Tensor:
    x = functional.max_pool2d(convolve(p, "stem", x, 2).relu(), 3, 2, 1)
    for block in (f"block{i}" for i in range(8)):
        halves = f"{block}.shortcut.weight" in p
        residual = convolve(p, f"{block}.first", x, 2 if halves else 1).relu()
        shortcut = convolve(p, f"{block}.shortcut", x, 2) if halves else x
        x = (convolve(p, f"{block}.second", residual, 1) + shortcut).relu()
    return linear(p, "out", x.mean((2, 3)))


def prepare(
    file: Path, threads: int, dtype: torch.dtype, compiled: bool, device: str = "cpu"
) -> Prepared:
    """With `ranges`, a call takes a step on each range of the examples, and gives all losses."""
    torch.set_num_threads(threads)
    data = load_file(file, device)
    inputs, labels = data.pop("inputs").to(dtype), data.pop("labels")
    ranges = data.pop("ranges", None)
    p = {name: x.to(dtype).requires_grad_(".running_" not in name) for name, x in data.items()}
    network = {2: mlp, 3: encoder, 4: resnet18}[inputs.ndim]
    optimizer = torch.optim.AdamW([x for x in p.values() if x.requires_grad], 1e-4, fused=True)

    def plain_loss(x: Tensor, y: Tensor) -> Tensor:
        return functional.cross_entropy(network(p, x), y.flatten())

    loss_of: Callable[[Tensor, Tensor], Tensor] = plain_loss
    if compiled:
        loss_of = torch.compile(plain_loss, fullgraph=True, dynamic=False)

    def step(x: Tensor, y: Tensor) -> Tensor:
        loss = loss_of(x, y)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    version = f"{'torch.compile' if compiled else 'PyTorch'} {torch.__version__}, fused AdamW"
    if ranges is None:
        return Prepared(version, partial(step, inputs, labels))
    return Prepared(
        version, lambda: torch.stack([step(inputs[a:b], labels[a:b]) for a, b in ranges])
    )


prepare_eager = partial(prepare, dtype=torch.float32, compiled=False)
prepare_compiled = partial(prepare, dtype=torch.float32, compiled=True)
prepare_double = partial(prepare, dtype=torch.float64, compiled=False)
