"""The options that bench/compare and bench/neighbours share."""

import argparse
import os
from pathlib import Path

import machine


def new_parser(program: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=program, add_help=False)
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int)
    parser.add_argument("--quick", action="store_true")
    return parser


def parse(parser: argparse.ArgumentParser, rounds: int) -> argparse.Namespace:
    options = parser.parse_intermixed_args()
    options.programs = options.programs.resolve()
    if options.rounds is None:
        options.rounds = 3 if options.quick else rounds
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not 1 <= options.threads <= (cpus := len(machine.usable_cpus())):
        parser.error(f"--threads must be from 1 to {cpus} on this machine")
    return options


def take_cpus(options: argparse.Namespace) -> str:
    """Holds this process, and so the contenders, to one CPU for each thread. Describes the run."""
    cpus = machine.usable_cpus()[: options.threads]
    os.sched_setaffinity(0, cpus)
    return (
        f"{machine.processor_name()}; threads: {options.threads}, on CPUs {cpus}; "
        f"rounds: {options.rounds}"
    )
