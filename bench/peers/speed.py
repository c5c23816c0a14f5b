"""Times the contenders on one row of a speed table, and judges it."""

from collections.abc import Sequence
from dataclasses import dataclass

import limits
import machine
import timing
from lineup import Launcher
from memory import Memory
from process import Contender

NEAR_THE_LIMIT = 0.9  # With this share of its bound, a row only needs to be ahead of every peer.


@dataclass(frozen=True)
class Task:
    name: str
    target: float
    flops: int
    bytes: int
    peers: Sequence[str]  # The contenders that count for the ratio.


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
    note: str = ""
    absent: Sequence[str] = ()  # Contenders that cannot express the row.


def measure(
    task: Task, contenders: Sequence[Contender], launcher: Launcher, pace: timing.Pace
) -> Row:
    """The contenders have given their first results."""
    # Peers whose threads wait by spinning suffer most from a neighbour, flattering lt.
    others = machine.OtherProcesses()
    times = timing.measure(contenders, pace)
    disturbed = others.is_busy()
    entries = {
        each.name: Entry(
            each.greeting.version,
            timing.median(times[each.name]),
            timing.by_round(times[each.name]),
            each.memory.so_far(),
        )
        for each in contenders
    }
    work = limits.assess(launcher, task.flops, task.bytes, entries["lt"].seconds)

    peers = [name for name in entries if name in task.peers]
    fastest = min(peers, key=lambda name: entries[name].seconds, default=None)
    ratio = timing.ratio(times[fastest], times["lt"]) if fastest else None
    needed = min(1, task.target) if work.share >= NEAR_THE_LIMIT else task.target
    met = ratio is not None and ratio.median >= needed
    return Row(task.name, entries, fastest, ratio, task.target, met, work, disturbed)


def misses(rows: Sequence[Row]) -> list[str]:
    return [
        f"{row.name}: {row.ratio.median:.2f} times as fast as {row.fastest_peer}, "
        f"where the target is {row.target:g}"
        for row in rows
        if row.ratio and not row.met
    ]
