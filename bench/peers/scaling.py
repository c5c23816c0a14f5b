"""Data-parallel training against one process. bench/scaling describes its options."""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import lineup
import numpy as np
import process
import training

ROW = "train_encoder"
MOST_LOSS_DIFFERENCE = 1e-5
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe"]
SUBNET = "10.211.0"  # It exists only inside the namespaces.


def run(line: str) -> None:
    subprocess.run(line.split(), check=True)


@contextmanager
def network(ranks: int, gigabits: float) -> Iterator[list[str]]:
    """Makes a host for each rank and a switch between them, and gives the mpirun for those."""
    prefix = f"lt-{os.getpid()}"
    limit = f"root tbf rate {gigabits}gbit burst 256kb latency 20ms"
    with ExitStack() as stack:

        def add_namespace(name: str) -> str:
            run(f"ip netns add {prefix}-{name}")
            stack.callback(run, f"ip netns delete {prefix}-{name}")
            run(f"ip -n {prefix}-{name} link set lo up")
            return f"{prefix}-{name}"

        switch = add_namespace("switch")
        run(f"ip -n {switch} link add name hub up type bridge")
        run(f"ip -n {switch} address add {SUBNET}.254/24 dev hub")
        for number in range(1, ranks + 1):
            host = add_namespace(str(number))
            run(f"ip -n {switch} link add port{number} type veth peer name eth0 netns {host}")
            run(f"ip -n {switch} link set port{number} master hub up")
            run(f"ip -n {host} address add {SUBNET}.{number}/24 dev eth0")
            run(f"ip -n {host} link set eth0 up")
            run(f"tc -n {host} qdisc add dev eth0 {limit}")
            run(f"tc -n {switch} qdisc add dev port{number} {limit}")

        # It takes the place of ssh.
        agent = Path(stack.enter_context(TemporaryDirectory()), "enter")
        agent.write_text(
            "#!/bin/sh\nnumber=${1##*.}\nshift\n"
            f"exec ip netns exec {shlex.quote(prefix)}-$number unshare --uts "
            'sh -c "hostname host$number; $*"\n'
        )
        agent.chmod(0o700)
        hosts = ",".join(f"{SUBNET}.{number}" for number in range(1, ranks + 1))
        yield [
            *("ip", "netns", "exec", switch, *MPIRUN, "--host", hosts, "--bind-to", "none"),
            *("--mca", "plm_rsh_agent", str(agent), "--mca", "plm_rsh_no_tree_spawn", "1"),
            *("--mca", "pml", "ob1", "--mca", "btl", "self,tcp"),
        ]


@dataclass(frozen=True)
class Measurement:
    ranks: int
    gigabits: float | None  # None for shared memory.
    loss_difference: float
    seconds: dict[str, list[float]]

    def median(self, way: str) -> float:
        return statistics.median(self.seconds[way])

    def speed_up(self, way: str, batches: int) -> float:
        pairs = zip(self.seconds["one"], self.seconds[way], strict=True)
        return statistics.median(batches * one / own for one, own in pairs)


def measure(command: list[str], ranks: int, gigabits: float | None) -> Measurement:
    with network(ranks, gigabits) if gigabits else nullcontext(MPIRUN) as mpirun:
        answer = process.ask(*mpirun, "-n", ranks, *command)
    return Measurement(ranks, gigabits, answer.pop("loss_difference"), answer)


def modelled(one: Measurement, gradient_bytes: int, copy: float, serial: float) -> float:
    """The step's time by the formula of docs/scaling.md."""
    sent = 2 * (one.ranks - 1) / one.ranks * gradient_bytes
    compute = one.median("apart")
    on_link = sent * 8 / (one.gigabits * 1e9) if one.gigabits else 0
    return max(compute + copy * sent, serial * compute + on_link)


def fit(measurements: list[Measurement], gradient_bytes: int) -> tuple[float, float]:
    def error(constants: tuple[float, float]) -> float:
        return sum(
            (modelled(one, gradient_bytes, *constants) / one.median("batch_each") - 1) ** 2
            for one in measurements
        )

    copies, shares = np.linspace(0, 5e-9, 101), np.linspace(0, 1.5, 151)
    return min(((copy, share) for copy in copies for share in shares), key=error)


def report(measurements: list[Measurement], gradient_bytes: int) -> None:
    copy, serial = fit(measurements, gradient_bytes)
    print(f"Times are in ms. The gradients have {gradient_bytes / 1e6:.1f} MB.\n")
    print(
        "| Ranks | Link | One | Apart | All-reduce | Step | Model | A batch each | One batch |",
        "Losses differ by |\n" + "| --- " * 10 + "|",
    )
    for one in measurements:
        times = [one.median(way) for way in ("one", "apart", "all_reduce", "batch_each")]
        times.append(modelled(one, gradient_bytes, copy, serial))
        cells = [str(one.ranks), f"{one.gigabits:g} Gbit/s" if one.gigabits else "shared memory"]
        cells += [f"{seconds * 1e3:.0f}" for seconds in times]
        cells += [f"{one.speed_up('batch_each', one.ranks):.2f}"]
        cells += [f"{one.speed_up('batch_shared', 1):.2f}", f"{one.loss_difference:.0e}"]
        print("|", " | ".join(cells), "|")
    print(f"\nThe model has k = {copy * 1e9:.2f} ns for each byte, and s = {serial:.2f}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/scaling")
    parser.add_argument("--programs", type=Path, required=True)
    parser.add_argument("--ranks", type=int, nargs="+", choices=range(2, 6), default=[2])
    parser.add_argument("--links", type=float, nargs="+", default=[])
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    shape = training.NETWORKS[ROW].shape
    weights = training.weights_of(ROW, shape).arrays
    with lineup.saved(weights | training.examples(shape)) as file:
        command = [str(options.programs / "lt_ranks"), str(file), str(options.rounds)]
        measurements = [
            measure(command, ranks, gigabits)
            for ranks in options.ranks
            for gigabits in [None, *options.links]
        ]
    report(measurements, sum(array.nbytes for array in weights.values()))
    if not all(one.loss_difference <= MOST_LOSS_DIFFERENCE for one in measurements):
        sys.exit("error: the ranks' losses are not those of one process")


if __name__ == "__main__":
    main()
