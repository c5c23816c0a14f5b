"""Measures the waits before a first answer, each in fresh processes that run one at a time."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median

import lineup
import machine
import numpy as np
import timing
from lineup import Launcher
from process import Greeting, ask
from workloads import WORKLOADS

ONNX = ("onnx", "onnx-fused")
UNSEEN_LENGTH = 37


@dataclass(frozen=True)
class Wait:
    name: str
    lt_seconds: float
    other: str
    other_seconds: float
    figure: float  # In the unit of the target.
    target: str
    met: bool
    note: str = ""


@dataclass(frozen=True)
class Waits:
    rows: list[Wait]
    disturbed: bool


def first_calls(launcher: Launcher, repeats: int) -> dict[str, list[Greeting]]:
    row = "encoder_1x16"
    workload = WORKLOADS[row]
    data = workload.generate()
    greetings: dict[str, list[Greeting]] = {name: [] for name in (*ONNX, "jax", "lt")}
    expected = None
    with lineup.saved(data) as path:
        for name in [*greetings] * repeats:
            with launcher.start(name) as contender:
                contender.begin_row(row, path)
                got = contender.first_results()
                expected = expected or got
                lineup.check(name, got, expected, workload.check_on(data))
                greetings[name].append(contender.greeting)
    return greetings


def first_answers(launcher: Launcher, repeats: int) -> Iterator[Wait]:
    greetings = first_calls(launcher, repeats)
    total = {
        name: median(each.first_answer_seconds for each in samples)
        for name, samples in greetings.items()
    }
    compiling = median(each.compile_seconds for each in greetings["lt"])
    onnx = min(total[name] for name in ONNX)
    for name, ours, other, theirs, target in (
        ("Trace and compile encoder_1x16", compiling, "XLA's first call", total["jax"], 200),
        ("The same, pack and first call", total["lt"], "ONNX Runtime's session and run", onnx, 3),
    ):
        ratio = theirs / ours
        yield Wait(name, ours, other, theirs, ratio, f"{target} times as fast", ratio >= target)


def new_length(launcher: Launcher, repeats: int) -> Wait:
    workload = WORKLOADS["encoder_1x128"]
    data = workload.generate()
    ours, theirs = [], []
    with lineup.saved(data) as path:
        arguments = launcher.threads, path, UNSEEN_LENGTH
        for _ in range(repeats):
            ours.append(ask(launcher.programs / "lt_new_length", *arguments))
            theirs.append(ask(*lineup.python_script("jax_new_length.py"), *arguments))
            got, expected = ([np.array(side[-1]["result"])] for side in (ours, theirs))
            lineup.check("lt", got, expected, workload.check_on(data))
    compiles = max(each["compiles"] for each in ours)
    return Wait(
        f"First call at {UNSEEN_LENGTH} tokens, after 128",
        median(each["seconds"] for each in ours),
        "XLA",
        median(each["seconds"] for each in theirs),
        compiles,
        "0 compiles",
        compiles == 0,
        note=f"XLA's compiles: {min(each['compiles'] for each in theirs)}",
    )


def lazy(launcher: Launcher, repeats: int, pace: timing.Pace) -> Wait:
    row, most = "encoder_1x128", 1.15
    times: dict[str, timing.Rounds] = {"lt": [], "lt-lazy": []}
    for _ in range(repeats):
        with ExitStack() as stack:
            contenders = [stack.enter_context(launcher.start(name)) for name in times]
            lineup.prepare(row, WORKLOADS[row], contenders)
            for name, rounds in timing.measure(contenders, pace).items():
                times[name] += rounds
    ratio = timing.ratio(times["lt-lazy"], times["lt"])
    return Wait(
        f"Lazy {row}, with no compile",
        timing.median(times["lt-lazy"]),
        "lt compiled",
        timing.median(times["lt"]),
        ratio.median,
        f"at most {most} times as long",
        ratio.median <= most,
        note=f"{ratio.least:.2f} to {ratio.most:.2f} over rounds",
    )


def measure(launcher: Launcher, repeats: int, pace: timing.Pace) -> Waits:
    others = machine.OtherProcesses()
    rows = [
        *first_answers(launcher, repeats),
        new_length(launcher, repeats),
        lazy(launcher, repeats, pace),
    ]
    return Waits(rows, others.is_busy())
