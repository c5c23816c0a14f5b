"""The group `models`: ONNX files that every contender loads as they are.

../exports/rows.py makes the files.
"""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import lineup
import results
import speed
import table
import timing
from group import Group, Report, Request
from process import Contender, ContenderError, naming_errors

# For the faster peer's time over lt's.
TARGETS = {
    "minilm_1x16": 1.6,
    "minilm_1x128": 1.25,
    "minilm_8x128": 1.1,
    "resnet18": 1.05,
    "resnet50": 1.05,
    "mobilenet_v3": 1.4,
    "efficientnet_b0": 1.6,
    "convnext_tiny": 1.15,
    "vit_small": 1.05,
    "whisper_encoder": 1.15,
    "piper": 1.3,
}
FIRST_ANSWER_TARGET = 3  # For the faster peer's wait over lt's, in the geometric mean of the rows.
SYMBOLIC_LIMIT = 1.1  # For lt's time with symbolic sizes over its time with fixed ones.
LARGE_MODEL = "bert_base"  # Only its memory is measured.
LARGE_MODEL_LIMIT = 1.2  # For lt's peak memory over the size of the weights.

REFERENCE = "onnxruntime"
SYMBOLIC = "lt-symbolic"

# As shares of a result's largest value. The two peers differ by up to 2e-5, and on Piper by 3e-4.
TOLERANCE = 1e-4
WIDER_TOLERANCES = {"piper": 1e-3}


@dataclass(frozen=True)
class Model:
    name: str
    folder: Path
    flops: int
    bytes: int
    weight_bytes: int

    def file_for(self, contender: str) -> Path:
        return self.folder / ("symbolic.onnx" if contender == SYMBOLIC else "model.onnx")


@dataclass(frozen=True)
class Costs:
    """What a row measures besides the time of a call."""

    name: str
    first_answer_seconds: dict[str, float]  # From opening the file, less one steady call.
    peak_bytes: dict[str, int]  # With loading.
    symbolic_ratio: float | None

    def first_answer_ratio(self, peers: Sequence[str]) -> float:
        waits = self.first_answer_seconds
        return min(waits[peer] for peer in peers) / waits["lt"]

    def misses(self) -> Iterator[str]:
        ours, theirs = self.peak_bytes["lt"], self.peak_bytes.get(REFERENCE)
        if theirs is not None and ours > theirs:
            yield f"a peak of {ours / 1e6:.0f} MB is over ONNX Runtime's {theirs / 1e6:.0f}"
        if self.symbolic_ratio and self.symbolic_ratio > SYMBOLIC_LIMIT:
            yield f"symbolic sizes take {self.symbolic_ratio:.2f} times as long as fixed ones"


def find_models(request: Request) -> dict[str, Model]:
    """Exports those that are missing."""
    folders = {name: request.models / name for name in request.rows}
    if missing := [name for name, folder in folders.items() if not folder.exists()]:
        script = Path(__file__).parents[1] / "exports" / "rows.py"
        command = [sys.executable, "-E", "-s", str(script), str(request.models), *missing]
        if subprocess.run(command, check=False).returncode:
            raise ContenderError("the models could not be exported")
    return {
        name: Model(name, folder, **json.loads((folder / "work.json").read_text()))
        for name, folder in folders.items()
    }


@contextmanager
def loaded(
    model: Model, names: Sequence[str], launcher: lineup.Launcher
) -> Iterator[dict[str, Contender]]:
    """Fresh processes whose first results agree with those of the reference.

    They start one after another, since their waits for a first answer are measured.
    """
    tolerance = WIDER_TOLERANCES.get(model.name, TOLERANCE)
    check = partial(results.check_elements, tolerance=tolerance)
    contenders: dict[str, Contender] = {}
    expected = None
    with naming_errors(model.name), ExitStack() as stack:
        for name in dict.fromkeys([REFERENCE, *names]):
            model.file_for(name).read_bytes()  # Nobody waits for the disk.
            program = "lt-model" if name in ("lt", SYMBOLIC) else name
            contender = stack.enter_context(launcher.start(program, label=name))
            contender.begin_row(model.name, model.file_for(name))
            got = contender.first_results()
            expected = expected or got
            lineup.check(name, got, expected, check)
            contenders[name] = contender
        yield {name: contenders[name] for name in names}


def measure(model: Model, request: Request) -> tuple[speed.Row, Costs]:
    names = ["lt", *request.peers]
    waits: dict[str, list[float]] = {name: [] for name in names}

    def note_waits(contenders: dict[str, Contender]) -> None:
        for name, samples in waits.items():
            samples.append(contenders[name].greeting.first_answer_seconds)

    for _ in range(request.starts - 1):
        with loaded(model, names, request.launcher) as contenders:
            note_waits(contenders)
    has_symbolic = model.file_for(SYMBOLIC).exists()
    with loaded(model, names + [SYMBOLIC] * has_symbolic, request.launcher) as contenders:
        note_waits(contenders)
        task = speed.Task(model.name, TARGETS[model.name], model.flops, model.bytes, request.peers)
        row = speed.measure(task, list(contenders.values()), request.launcher, request.pace)

    entries = row.contenders
    # If the machine's speed drifts, a steady call can take longer than the first.
    shortest_wait = 1e-3
    return row, Costs(
        model.name,
        {
            name: max(statistics.median(samples) - entries[name].seconds, shortest_wait)
            for name, samples in waits.items()
        },
        {name: entries[name].memory.peak_with_loading_bytes for name in names},
        entries[SYMBOLIC].seconds / entries["lt"].seconds if has_symbolic else None,
    )


def print_costs(costs: Sequence[Costs], names: Sequence[str]) -> None:
    columns = [f"{name}, {unit}" for unit in ("ms", "MB") for name in names]
    table.print_header("First answer and peak", [*columns, "Symbolic / fixed"], "Missed")
    for each in costs:
        cells = [
            *(f"{each.first_answer_seconds[name] * 1e3:.0f}" for name in names),
            *(f"{each.peak_bytes[name] / 1e6:.0f}" for name in names),
            f"{each.symbolic_ratio:.2f}" if each.symbolic_ratio else "n/a",
        ]
        table.print_line(each.name, cells, "; ".join(each.misses()))


def state(report: Report, finding: str, met: bool) -> None:
    print(f"\n{finding}: {'met' if met else 'MISSED'}.", flush=True)
    if not met:
        report.misses.append(finding)


def judge_first_answers(costs: Sequence[Costs], peers: Sequence[str], report: Report) -> None:
    ratio = statistics.geometric_mean(each.first_answer_ratio(peers) for each in costs)
    report.details["first_answer_ratio"] = ratio
    finding = (
        f"The faster peer's first answer takes {ratio:.2f} times as long as lt's in the geometric "
        f"mean, where the target is {FIRST_ANSWER_TARGET}"
    )
    state(report, finding, ratio >= FIRST_ANSWER_TARGET)


def judge_large_model(model: Model, request: Request, report: Report) -> None:
    with loaded(model, ["lt"], request.launcher) as contenders:
        timing.warm_up(contenders["lt"], request.pace.seconds)
        peak = contenders["lt"].memory.so_far().peak_with_loading_bytes
    ratio = peak / model.weight_bytes
    report.details["large_model"] = {"peak_bytes": peak, "weight_bytes": model.weight_bytes}
    finding = (
        f"On {model.name}, lt peaks at {ratio:.2f} times the {model.weight_bytes / 1e6:.0f} MB of "
        f"weights, where the limit is {LARGE_MODEL_LIMIT}"
    )
    state(report, finding, ratio <= LARGE_MODEL_LIMIT)


def run(request: Request) -> Report:
    models = find_models(request)
    large = models.pop(LARGE_MODEL, None)
    names = ["lt", *request.peers]
    costs: list[Costs] = []

    def measure_each() -> Iterator[speed.Row]:
        for model in models.values():
            row, cost = measure(model, request)
            costs.append(cost)
            yield row

    rows = table.print_speeds(measure_each(), names)
    report = Report(rows, {"costs": [asdict(each) for each in costs]}, speed.misses(rows))
    report.misses.extend(f"{each.name}: {miss}" for each in costs for miss in each.misses())
    if rows:
        print_costs(costs, names)
        table.print_versions(rows)
        if request.peers:
            judge_first_answers(costs, request.peers, report)
    if large:
        judge_large_model(large, request, report)
    return report


MODELS = Group([*TARGETS, LARGE_MODEL], [REFERENCE, "openvino"], run)
