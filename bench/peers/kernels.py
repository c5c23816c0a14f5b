"""The group `kernels`: the rows of workloads.py, which each contender writes in its own way."""

from contextlib import ExitStack
from dataclasses import asdict, replace

import lineup
import speed
import table
import waits
from group import Group, Report, Request
from peer import BASELINES, PEERS
from process import naming_errors
from workloads import WORKLOADS

REFERENCE = "eager"


def measure(name: str, request: Request) -> speed.Row:
    """In fresh processes, so that no row's figures depend on the rows before it."""
    workload = WORKLOADS[name]
    concerned = [each for each in ("lt", *request.peers) if workload.concerns(each)]
    timed = [each for each in concerned if each not in workload.absent]
    with naming_errors(name), ExitStack() as stack:
        started = {
            each: stack.enter_context(request.launcher.start(each))
            for each in dict.fromkeys([REFERENCE, *timed])
        }
        size = lineup.prepare(name, workload, list(started.values())) - workload.unread_bytes
        task = speed.Task(name, workload.target, workload.flops, size, peers=list(PEERS))
        row = speed.measure(task, [started[each] for each in timed], request.launcher, request.pace)
    return replace(row, note=workload.note, absent=workload.absent)


def run(request: Request) -> Report:
    names = [name for name in request.rows if name in WORKLOADS]
    contenders = [
        each
        for each in ("lt", *request.peers)
        if any(WORKLOADS[name].concerns(each) for name in names)
    ]
    rows = table.print_speeds((measure(name, request) for name in names), contenders)
    if rows:
        table.print_memory(rows, contenders)
        table.print_versions(rows)
    report = Report(rows, {}, speed.misses(rows))
    if "waits" in request.rows:
        waited = waits.measure(request.launcher, request.starts, request.pace)
        table.print_waits(waited)
        report.details["waits"] = asdict(waited)
        report.misses.extend(
            f"{wait.name}: {wait.figure:.3g}, where the target is {wait.target}"
            for wait in waited.rows
            if not wait.met
        )
    return report


KERNELS = Group([*WORKLOADS, "waits"], [*PEERS, *BASELINES], run)
