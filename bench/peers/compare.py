"""Checks and times lt and its peers. bench/compare runs this, and describes the options."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path

import chart
import machine
import table
from chat import CHAT
from group import Group, Report, Request
from limits import Limits
from lineup import Launcher
from models import MODELS
from options import new_parser, parse, take_cpus
from precisions import PRECISIONS
from process import ContenderError
from timing import Pace
from training import TRAINING

from kernels import KERNELS

GROUPS = {
    "kernels": KERNELS,
    "models": MODELS,
    "precisions": PRECISIONS,
    "training": TRAINING,
    "chat": CHAT,
}


def parse_options() -> argparse.Namespace:
    parser = new_parser("bench/compare")
    parser.add_argument("--models", type=Path, required=True, help=argparse.SUPPRESS)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--group", choices=GROUPS)
    choice.add_argument("--check", choices=GROUPS)
    parser.add_argument("--peers", type=lambda names: names.split(","))
    parser.add_argument("--output", type=Path)
    parser.add_argument("rows", nargs="*", metavar="ROW")
    options = parse(parser, rounds=7)

    if options.check and (options.peers or options.quick):
        parser.error("--check needs every peer at the full pace; use --group instead")
    only = options.group or options.check
    options.groups = {only: GROUPS[only]} if only else GROUPS
    rows = dict.fromkeys(row for group in options.groups.values() for row in group.rows)
    peers = dict.fromkeys(peer for group in options.groups.values() for peer in group.peers)
    options.rows = options.rows or list(rows)
    if options.peers is None:
        options.peers = [name for name in peers if not (options.quick and name == "compile")]
    for kind, chosen, known in (("row", options.rows, rows), ("peer", options.peers, peers)):
        for name in chosen:
            if name not in known:
                parser.error(f"there is no {kind} '{name}'; choose from {', '.join(known)}")
    if options.output:
        try:
            options.output.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            parser.error(f"--output: {error}")
    return options


def request_for(group: Group, options: argparse.Namespace, launcher: Launcher) -> Request:
    return Request(
        [row for row in dict.fromkeys(options.rows) if row in group.rows],
        [peer for peer in dict.fromkeys(options.peers) if peer in group.peers],
        launcher,
        Pace(options.rounds, seconds=0.05 if options.quick else 0.1),
        starts=1 if options.quick else 3,
        models=options.models,
    )


def save(group: str, report: Report, limits: Limits, options: argparse.Namespace) -> None:
    figures = {
        "processor": machine.processor_name(),
        "threads": options.threads,
        "rounds": options.rounds,
        "limits": asdict(limits),
        "rows": [asdict(row) for row in report.rows],
        **report.details,
        "misses": report.misses,
    }
    (options.output / f"{group}.json").write_text(json.dumps(figures, indent=1) + "\n")
    caption = f"{machine.processor_name()}; threads: {options.threads}"
    (options.output / f"{group}.svg").write_text(chart.draw(report.rows, caption), encoding="utf-8")


def main() -> int:
    options = parse_options()
    launcher = Launcher(options.programs, options.threads)
    print(take_cpus(options), flush=True)
    limits = Limits.measure(launcher)
    table.print_limits(limits)

    missed = False
    for name, group in options.groups.items():
        request = request_for(group, options, launcher)
        if not request.rows:
            continue
        print(f"\n## {name}", flush=True)
        report = group.run(request)
        table.print_list("Missed", report.misses)
        missed |= bool(report.misses)
        if options.output:
            save(name, report, limits, options)
    return 1 if options.check and missed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (ContenderError, OSError) as error:
        sys.exit(f"error: {error}")
