"""Looks for cliffs beside the rows. bench/neighbours runs this, and describes the options."""

import sys

import lineup
import machine
import table
import timing
from neighbour_cases import CASES, OPERATIONS
from options import new_parser, parse, take_cpus
from process import ContenderError


def main() -> None:
    parser = new_parser("bench/neighbours")
    parser.add_argument("operations", nargs="*", metavar="OPERATION")
    options = parse(parser, rounds=5)
    for name in options.operations:
        if name not in OPERATIONS:
            parser.error(f"there is no operation '{name}'; choose from {', '.join(OPERATIONS)}")
    chosen = [name for name in CASES if name.split()[0] in (options.operations or OPERATIONS)]
    launcher = lineup.Launcher(options.programs, options.threads)
    pace = timing.Pace(options.rounds, seconds=0.01 if options.quick else 0.05)

    print(take_cpus(options))
    width = max(map(len, chosen))
    table.print_header("Median, ms", ["lt", "eager"], "eager / lt (range over rounds)", width)
    others = machine.OtherProcesses()
    # One process of each serves all cases, since PyTorch takes longer to start than a case to run.
    with launcher.start("eager-neighbours") as eager, launcher.start("lt-neighbours") as lt:
        for name in chosen:
            try:
                lineup.prepare(name, CASES[name], [eager, lt])
                ours, theirs = timing.measure([lt, eager], pace).values()
            except ContenderError as error:
                raise ContenderError(f"{name}: {error}") from error
            ratio = timing.ratio(theirs, ours)
            cells = [table.milliseconds(timing.median(times)) for times in (ours, theirs)]
            table.print_line(name, cells, f"{ratio}{'; SLOWER' if ratio.median < 1 else ''}", width)
    if others.is_busy():
        print(f"\n{table.UNRELIABLE}")


if __name__ == "__main__":
    try:
        main()
    except (ContenderError, OSError) as error:
        sys.exit(f"error: {error}")
