"""Checks and times lt and its peers. bench/compare runs this, and describes the options."""

import argparse
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import machine
import results
import table
import timing
from peer import BASELINES, PEERS
from process import Contender, ContenderError, start
from safetensors.numpy import save_file
from workloads import WORKLOADS, Arrays, Workload

REFERENCE = "eager"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/compare", add_help=False)
    parser.add_argument("--lt", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--baseline", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--peers", type=lambda names: names.split(","))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("rows", nargs="*", metavar="ROW")
    options = parser.parse_intermixed_args()

    options.rows = options.rows or list(WORKLOADS)
    others = [*PEERS, *BASELINES]
    if options.peers is None:
        options.peers = [name for name in others if not (options.quick and name == "compile")]
    if options.rounds is None:
        options.rounds = 3 if options.quick else 9
    options.seconds_per_turn = 0.1 if options.quick else 0.25

    for kind, chosen, known in (("row", options.rows, WORKLOADS), ("peer", options.peers, others)):
        for name in chosen:
            if name not in known:
                parser.error(f"there is no {kind} '{name}'; choose from {', '.join(known)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not 1 <= options.threads <= (cpus := len(machine.usable_cpus())):
        parser.error(f"--threads must be from 1 to {cpus} on this machine")
    options.contenders = [
        name
        for name in dict.fromkeys(["lt", *options.peers])
        if any(WORKLOADS[row].concerns(name) for row in options.rows)
    ]
    return options


def program_for(name: str, options: argparse.Namespace) -> list[str]:
    if name == "lt":
        return [options.lt]
    if name in BASELINES:
        return [options.baseline, name]
    return [sys.executable, "-E", "-s", str(Path(__file__).with_name("contender.py")), name]


def environment_for(name: str, threads: int) -> dict[str, str]:
    environment = {"OMP_NUM_THREADS": str(threads), "MKL_NUM_THREADS": str(threads)}
    if name in BASELINES:
        # The threads are the loop's. Once loaded, OpenBLAS would keep any of its own alive.
        environment["OPENBLAS_NUM_THREADS"] = "1"
        # Two spinning threads that land on one core take milliseconds over every call.
        environment["OMP_PROC_BIND"] = "true"
    if name == "compile":
        # A pool of compiler processes would go on running while the contender is stopped.
        environment["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        # Without this, conda-forge's build fails its own test of vector code and emits none.
        if (sleef := Path(sys.prefix, "lib", "libsleef.so.3")).exists():
            environment["LD_PRELOAD"] = str(sleef)
    return environment


def check_results(
    workload: Workload, data: Arrays, contender: Contender, reference: Contender, folder: Path
) -> None:
    got, expected = (
        results.read(each.layouts, folder / each.name) for each in (contender, reference)
    )
    try:
        results.check_layouts(got, expected)
        workload.check(got, expected, data)
    except results.MismatchError as error:
        raise ContenderError(f"{contender.name} fails the check: {error}") from error


def start_contenders(row: str, options: argparse.Namespace, stack: ExitStack) -> list[Contender]:
    """Fresh processes, so that no row's times depend on the rows before it."""
    workload = WORKLOADS[row]
    names = [
        name
        for name in options.contenders
        if workload.concerns(name) and name not in workload.absent
    ]
    data = workload.generate()
    started: dict[str, Contender] = {}
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        data_file = str(folder / "data.safetensors")
        save_file(data, data_file)
        for name in dict.fromkeys([REFERENCE, *names]):
            program = program_for(name, options)
            command = [*program, row, str(options.threads), data_file, str(folder / name)]
            environment = environment_for(name, options.threads)
            started[name] = stack.enter_context(start(name, command, environment))
            check_results(workload, data, started[name], started[REFERENCE], folder)
    return [started[name] for name in names]


def main() -> None:
    options = parse_options()
    cpus = machine.usable_cpus()[: options.threads]
    os.sched_setaffinity(0, cpus)  # The contenders inherit it.
    print(f"{machine.processor_name()}; threads: {options.threads}, on CPUs {cpus}; ", end="")
    print(f"rounds: {options.rounds}\n", flush=True)

    versions: dict[str, str] = {}
    for index, row in enumerate(options.rows):
        try:
            with ExitStack() as stack:
                contenders = start_contenders(row, options, stack)
                # Peers whose threads wait by spinning suffer most from a neighbour, flattering lt.
                disturbed = machine.is_busy(cpus)
                times = timing.measure(contenders, options.rounds, options.seconds_per_turn)
                disturbed |= machine.is_busy(cpus)
        except ContenderError as error:
            sys.exit(f"error: {row}: {error}")
        versions |= {each.name: each.version for each in contenders}
        if index == 0:
            table.print_header(options.contenders)
        warning = "UNRELIABLE: other programs were running" if disturbed else ""
        table.print_row(row, WORKLOADS[row], options.contenders, times, warning)
    # Last, since not every contender takes part in the first row.
    print(*(f"\n- {name}: {version}" for name, version in versions.items()), sep="")


if __name__ == "__main__":
    main()
