"""Times lt's devices against PyTorch on a GPU. The folder that scripts/gpu-kit makes runs this.

It fails if one of lt's results is wrong or late. A missed target, or a failed peer, is only shown.
"""

import argparse
import sys
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import lineup
import results
import timing
import training
from process import Contender, ContenderError, naming_errors
from workloads import LARGE_WORKLOADS, WORKLOADS

# For the faster peer's time over lt's.
TARGETS = {
    "encoder_1x128": 1.3,
    "encoder_8x128": 1.0,
    "train_encoder": 1.0,
    "svd_4096x9": 3.0,
    "filter": 2.0,
    "unique": 2.0,
}
ROWS = [*LARGE_WORKLOADS, *TARGETS]


@dataclass(frozen=True)
class Row:
    name: str
    contenders: list[Contender]  # Eager is the first, and the reference.
    check: results.Check
    data_bytes: int
    failures: list[str] = field(default_factory=list)


def begin(name: str, contenders: list[Contender], stack: ExitStack) -> Row:
    check: results.Check = results.check_elements
    if network := training.NETWORKS.get(name):
        data = training.weights_of(name, network.shape).arrays | training.examples(network.shape)
    else:
        workload = (WORKLOADS | LARGE_WORKLOADS)[name]
        data = workload.generate()
        check = workload.check_on(data)
    file = stack.enter_context(lineup.saved(data))
    for contender in contenders:
        contender.begin_row(name, file)
    return Row(name, contenders, check, sum(array.nbytes for array in data.values()))


def check(row: Row, deadline: float) -> int:
    """Drops the contenders that fail or are late. Returns the bytes that the row moves."""
    with naming_errors(row.name):
        expected = row.contenders[0].first_results()
    for contender in row.contenders[1:]:
        # Even past the deadline, there is time to read an answer that is ready.
        watchdog = threading.Timer(max(deadline - time.monotonic(), 2), contender.kill)
        watchdog.start()
        try:
            lineup.check(contender.name, contender.first_results(), expected, row.check)
        except ContenderError as error:
            row.contenders.remove(contender)
            row.failures.append(contender.name)
            print(f"{row.name}: {error}", flush=True)
        finally:
            watchdog.cancel()
    return row.data_bytes + sum(array.nbytes for array in expected)


def report(rows: list[Row], options: argparse.Namespace, deadline: float) -> None:
    sizes = [check(row, deadline) for row in rows]
    print(f"Against {rows[0].contenders[0].greeting.version}. Times are in microseconds.\n")
    print("| Row | Device | lt | Faster peer | Ratio | Target |")
    print("| --- | --- | --- | --- | --- | --- |")
    copy_rate = 0.0
    for row, size in zip(rows, sizes, strict=True):
        times = timing.measure(row.contenders, timing.Pace(options.rounds, 0.1))
        seconds = {name: timing.median(rounds) for name, rounds in times.items()}
        if row.name == "copy":
            copy_rate = size / seconds["eager"]
            print(f"| copy | | | eager {seconds['eager'] * 1e6:.0f} | | |")
            continue
        peer = min(seconds.keys() - options.devices, key=seconds.__getitem__)
        for device in sorted(seconds.keys() & options.devices):
            ratio = timing.ratio(times[peer], times[device])
            if row.name in TARGETS:
                figure, target, unit = ratio.median, TARGETS[row.name], ""
            else:
                figure, target = (
                    size / seconds[device] / copy_rate,
                    LARGE_WORKLOADS[row.name].target,
                )
                unit = f" of the copy's bandwidth, and it has {figure:.2f}"
            print(
                f"| {row.name} | {device} | {seconds[device] * 1e6:.0f} "
                f"| {peer} {seconds[peer] * 1e6:.0f} | {ratio} "
                f"| {target:g}{unit}: {'met' if figure >= target else 'missed'} |",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, required=True)
    parser.add_argument("--devices", nargs="+", required=True)
    parser.add_argument("--peers", nargs="*", choices=["compile"], default=["compile"])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds-to-compile", type=float, default=3600)
    options = parser.parse_args()
    deadline = time.monotonic() + options.seconds_to_compile
    launcher = lineup.Launcher(options.programs, threads=2)

    def start(row: str, stack: ExitStack) -> list[Contender]:
        starts = [launcher.start("eager-gpu", "eager")]
        if row != "copy":
            program = "lt-training" if row in training.NETWORKS else "lt"
            starts += [launcher.start(f"{peer}-gpu", peer) for peer in options.peers]
            starts += [launcher.start(program, device, device) for device in options.devices]
        return [stack.enter_context(each) for each in starts]

    # All rows prepare side by side, since torch.compile would take minutes over them in turn.
    try:
        with ExitStack() as stack:
            started = {name: start(name, stack) for name in ROWS}
            rows = [begin(name, started[name], stack) for name in ROWS]
            report(rows, options, deadline)
    except ContenderError as error:
        sys.exit(f"error: {error}")
    if any(name in options.devices for row in rows for name in row.failures):
        sys.exit("error: lt has failed on a row")


if __name__ == "__main__":
    main()
