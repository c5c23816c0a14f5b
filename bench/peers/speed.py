"""Measures one row of the speed table."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import limits
import lineup
import machine
import timing
from memory import Memory
from peer import PEERS
from workloads import WORKLOADS

REFERENCE = "eager"
NEAR_THE_LIMIT = 0.9  # With this share of its bound, a row only needs to be ahead of every peer.


@dataclass(frozen=True)
class Entry:
    version: str
    seconds: float
    seconds_by_round: list[float]
    memory: Memory


@dataclass(frozen=True)
class Row:
    name: str
    contenders: dict[str, Entry]
    fastest_peer: str | None
    ratio: timing.Ratio | None
    target: float
    met: bool
    work: limits.Work
    disturbed: bool


def measure(row: str, names: Sequence[str], launcher: lineup.Launcher, pace: timing.Pace) -> Row:
    """In fresh processes, so that no row's figures depend on the rows before it."""
    workload = WORKLOADS[row]
    names = [name for name in names if workload.concerns(name) and name not in workload.absent]
    with ExitStack() as stack:
        started = {
            name: stack.enter_context(launcher.start(name))
            for name in dict.fromkeys([REFERENCE, *names])
        }
        size = lineup.prepare(row, workload, list(started.values())) - workload.unread_bytes
        # Peers whose threads wait by spinning suffer most from a neighbour, flattering lt.
        others = machine.OtherProcesses()
        times = timing.measure([started[name] for name in names], pace)
        disturbed = others.is_busy()
        entries = {
            name: Entry(
                started[name].greeting.version,
                timing.median(times[name]),
                timing.by_round(times[name]),
                started[name].memory.so_far(),
            )
            for name in names
        }
        work = limits.assess(launcher, workload.flops, size, entries["lt"].seconds)

    peers = [name for name in names if name in PEERS]
    fastest = min(peers, key=lambda name: entries[name].seconds, default=None)
    ratio = timing.ratio(times[fastest], times["lt"]) if fastest else None
    needed = 1 if work.share >= NEAR_THE_LIMIT else workload.target
    met = ratio is not None and ratio.median >= needed
    return Row(row, entries, fastest, ratio, workload.target, met, work, disturbed)
