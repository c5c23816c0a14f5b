"""The group `training`: the time of a step, and how closely 200 steps follow PyTorch's."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field

import lineup
import numpy as np
import results
import speed
import table
from group import Group, Report, Request
from process import naming_errors
from workload import Arrays

STEPS = 200
CLOSENESS = 10  # For lt's distance from PyTorch in f64, over that of PyTorch in f32.
CLASSES = 10


@dataclass
class Weights:
    """Draws a network's tensors, and counts the multiply-adds that a step needs for one example."""

    arrays: Arrays = field(default_factory=dict)
    products: int = 0
    generator: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def layer(
        self, name: str, shape: tuple[int, ...], uses: float = 1, first: bool = False
    ) -> None:
        """The input of a first layer needs no gradient."""
        deviation = np.float32(math.prod(shape[1:]) ** -0.5)
        self.arrays[f"{name}.weight"] = self.generator.standard_normal(shape, "f4") * deviation
        self.arrays[f"{name}.bias"] = np.zeros(shape[0], "f4")
        self.products += round(math.prod(shape) * uses * (2 if first else 3))

    def norm(self, name: str, width: int) -> None:
        self.arrays[f"{name}.scale"] = np.ones(width, "f4")
        self.arrays[f"{name}.bias"] = np.zeros(width, "f4")

    def convolution(self, name: str, inputs: int, outputs: int, kernel: int, side: int) -> None:
        # Taps on padding do not count. With a stride that leaves out a few too many.
        inside = sum(max(side - abs(tap - kernel // 2), 0) for tap in range(kernel)) / kernel
        self.layer(name, (outputs, inputs, kernel, kernel), inside**2, name == "stem")
        self.norm(name, outputs)
        self.arrays[f"{name}.running_mean"] = np.zeros(outputs, "f4")
        self.arrays[f"{name}.running_var"] = np.ones(outputs, "f4")


def weights_of(row: str, shape: tuple[int, ...]) -> Weights:
    weights = Weights()
    if row == "train_mlp":
        weights.layer("hidden", (256, 784), first=True)
        weights.layer("out", (CLASSES, 256))
    elif row == "train_encoder":
        for layer in (f"layer{i}" for i in range(6)):
            for name in ("query", "key", "value", "output"):
                first = layer == "layer0" and name != "output"
                weights.layer(f"{layer}.{name}", (384, 384), shape[1], first)
            weights.products += 6 * shape[1] ** 2 * 384  # Attention.
            weights.layer(f"{layer}.up", (1536, 384), shape[1])
            weights.layer(f"{layer}.down", (384, 1536), shape[1])
            weights.norm(f"{layer}.first_norm", 384)
            weights.norm(f"{layer}.second_norm", 384)
        weights.layer("out", (CLASSES, 384), shape[1])
    else:
        weights.convolution("stem", 3, 64, 7, 16)
        for i in range(8):
            inputs, outputs, side = 64 << (max(i - 1, 0) // 2), 64 << (i // 2), 8 >> (i // 2)
            weights.convolution(f"block{i}.first", inputs, outputs, 3, side)
            weights.convolution(f"block{i}.second", outputs, outputs, 3, side)
            if inputs != outputs:
                weights.convolution(f"block{i}.shortcut", inputs, outputs, 1, side)
        weights.layer("out", (CLASSES, 512))
    return weights


@dataclass(frozen=True)
class Network:
    target: float
    shape: tuple[int, ...]  # Of the batch that is timed.
    curve_shape: tuple[int, ...]  # Of the largest batch of the curve. The others have down to half.


NETWORKS = {
    "train_mlp": Network(4, (64, 784), (64, 784)),
    "train_encoder": Network(1.5, (8, 128, 384), (4, 8, 384)),
    "train_resnet18": Network(1.3, (32, 3, 32, 32), (32, 3, 32, 32)),
}


def examples(shape: tuple[int, ...]) -> Arrays:
    """An example's class can be learnt from its first elements."""
    inputs = np.random.default_rng(1).standard_normal(shape, "f4")
    rows = inputs if len(shape) == 3 else inputs.reshape(len(inputs), -1)
    return {"inputs": inputs, "labels": rows[..., :CLASSES].argmax(-1)}


def time_step(row: str, request: Request) -> speed.Row:
    network = NETWORKS[row]
    weights = weights_of(row, network.shape)
    names = list(dict.fromkeys(["eager", "lt", *request.peers]))
    with naming_errors(row), ExitStack() as stack:
        file = stack.enter_context(lineup.saved(weights.arrays | examples(network.shape)))
        started = {
            name: stack.enter_context(request.launcher.start(f"{name}-training", name))
            for name in names
        }
        expected = None
        for name, contender in started.items():
            contender.begin_row(row, file)
            got = contender.first_results()
            expected = expected or got
            lineup.check(name, got, expected, results.check_elements)
        # Each parameter and its two moments are read and written.
        size = 6 * sum(array.nbytes for array in weights.arrays.values())
        flops = 2 * weights.products * network.shape[0]
        task = speed.Task(row, network.target, flops, size, request.peers)
        timed = [started[name] for name in ("lt", *request.peers)]
        return speed.measure(task, timed, request.launcher, request.pace)


def distances(row: str, request: Request) -> dict[str, float]:
    """How far the losses of lt, and of PyTorch in f32, ever are from PyTorch's in f64."""
    most, *rest = NETWORKS[row].curve_shape
    generator = np.random.default_rng(2)
    starts = generator.integers(15 * most, size=STEPS)
    ends = starts + generator.integers(most // 2, most + 1, size=STEPS)
    data = weights_of(row, (most, *rest)).arrays | examples((16 * most, *rest))
    losses = {}
    with naming_errors(row), lineup.saved(data | {"ranges": np.stack([starts, ends], 1)}) as file:
        for name in ("lt", "eager", "double"):
            with request.launcher.start(f"{name}-training", name) as contender:
                contender.begin_row(row, file)
                (losses[name],) = contender.first_results()
    return {name: float(np.abs(losses[name] - losses["double"]).max()) for name in ("lt", "eager")}


def memory_misses(rows: list[speed.Row]) -> Iterator[str]:
    for row in rows:
        peaks = {name: entry.memory.peak_bytes for name, entry in row.contenders.items()}
        if peaks["lt"] > peaks.get("eager", math.inf):
            yield f"{row.name}: a peak of {peaks['lt'] / 1e6:.0f} MB is over eager's"


def run(request: Request) -> Report:
    timed = [row for row in request.rows if row in NETWORKS]
    names = ["lt", *request.peers]
    rows = table.print_speeds((time_step(row, request) for row in timed), names)
    report = Report(rows, {}, [*speed.misses(rows), *memory_misses(rows)])
    if rows:
        table.print_memory(rows, names)
        table.print_versions(rows)
    if "curves" not in request.rows:
        return report
    table.print_header("Off from f64", ["lt", "eager"], f"Within {CLOSENESS} times")
    for row in NETWORKS:
        report.details[row] = found = distances(row, request)
        is_close = found["lt"] <= CLOSENESS * found["eager"]
        table.print_line(
            row, [f"{each:.2e}" for each in found.values()], "yes" if is_close else "NO"
        )
        if not is_close:
            report.misses.append(f"{row}: its losses stray from PyTorch's")
    return report


TRAINING = Group([*NETWORKS, "curves"], ["eager", "compile"], run)
