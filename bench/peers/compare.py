"""Checks and times lt and its peers. bench/compare runs this, and describes the options."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path

import chart
import machine
import speed
import table
import waits
from limits import Limits
from lineup import Launcher
from options import new_parser, parse, take_cpus
from peer import BASELINES, PEERS
from process import ContenderError
from timing import Pace
from workloads import WORKLOADS


def parse_options() -> argparse.Namespace:
    parser = new_parser("bench/compare")
    parser.add_argument("--peers", type=lambda names: names.split(","))
    parser.add_argument("--output", type=Path)
    parser.add_argument("rows", nargs="*", metavar="ROW")
    options = parse(parser, rounds=7)

    rows, others = [*WORKLOADS, "waits"], [*PEERS, *BASELINES]
    options.rows = options.rows or rows
    if options.peers is None:
        options.peers = [name for name in others if not (options.quick and name == "compile")]
    for kind, chosen, known in (("row", options.rows, rows), ("peer", options.peers, others)):
        for name in chosen:
            if name not in known:
                parser.error(f"there is no {kind} '{name}'; choose from {', '.join(known)}")
    options.waits = "waits" in options.rows
    options.rows = [row for row in options.rows if row != "waits"]
    options.contenders = [
        name
        for name in dict.fromkeys(["lt", *options.peers])
        if any(WORKLOADS[row].concerns(name) for row in options.rows)
    ]
    if options.output:
        try:
            options.output.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            parser.error(f"--output: {error}")
    return options


def measure_rows(options: argparse.Namespace, launcher: Launcher, pace: Pace) -> list[speed.Row]:
    rows: list[speed.Row] = []
    for name in options.rows:
        try:
            row = speed.measure(name, options.contenders, launcher, pace)
        except ContenderError as error:
            raise ContenderError(f"{name}: {error}") from error
        if not rows:
            table.print_speed_header(options.contenders)
        table.print_speed(row, options.contenders)
        rows.append(row)
    if rows:
        table.print_work(rows)
        table.print_memory(rows, options.contenders)
        table.print_versions(rows)
    return rows


def main() -> None:
    options = parse_options()
    launcher = Launcher(options.programs, options.threads)
    pace = Pace(options.rounds, seconds=0.05 if options.quick else 0.1)
    print(take_cpus(options), flush=True)
    limits = Limits.measure(launcher)
    table.print_limits(limits)

    rows = measure_rows(options, launcher, pace)
    waited = None
    if options.waits:
        waited = waits.measure(launcher, 1 if options.quick else 3, pace)
        table.print_waits(waited)

    if options.output:
        report = {
            "processor": machine.processor_name(),
            "threads": options.threads,
            "rounds": options.rounds,
            "limits": asdict(limits),
            "rows": [asdict(row) for row in rows],
            "waits": waited and asdict(waited),
        }
        (options.output / "results.json").write_text(json.dumps(report, indent=1) + "\n")
        caption = f"{machine.processor_name()}; threads: {options.threads}"
        (options.output / "ratios.svg").write_text(chart.draw(rows, caption), encoding="utf-8")


if __name__ == "__main__":
    try:
        main()
    except (ContenderError, OSError) as error:
        sys.exit(f"error: {error}")
