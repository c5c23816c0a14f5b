"""Prints the comparison as a Markdown table, a row at a time."""

from collections.abc import Sequence

from peer import BASELINES, PEERS
from timing import Rounds, median
from workloads import Workload


def print_line(row: str, times: Sequence[str], ratio: str) -> None:
    cells = [f"{row:<14}", *(f"{time:>10}" for time in times), ratio]
    print("|", " | ".join(cells), "|", flush=True)


def print_header(names: Sequence[str]) -> None:
    print_line("Median, ms", names, "Fastest peer / lt (range over rounds)")
    print_line("---", ["---:"] * len(names), "---")


def describe_ratio(times: dict[str, Rounds]) -> str:
    peers = [name for name in times if name in PEERS]
    if not peers:
        return "n/a"
    fastest = min(peers, key=lambda name: median(times[name]))
    by_round = [
        median([peer]) / median([ours])
        for peer, ours in zip(times[fastest], times["lt"], strict=True)
    ]
    ratio = median(times[fastest]) / median(times["lt"])
    return f"{ratio:.2f} ({min(by_round):.2f} to {max(by_round):.2f}), against {fastest}"


def describe_baselines(times: dict[str, Rounds]) -> str:
    return ", ".join(
        f"{name} / lt {median(times[name]) / median(times['lt']):.2f}"
        for name in BASELINES
        if name in times
    )


def print_row(
    row: str, workload: Workload, names: Sequence[str], times: dict[str, Rounds], warning: str
) -> None:
    def cell(name: str) -> str:
        if name in times:
            return f"{median(times[name]) * 1e3:.4g}"
        return "n/a" if workload.concerns(name) else ""

    remarks = [describe_ratio(times), describe_baselines(times), workload.note, warning]
    print_line(row, [cell(name) for name in names], "; ".join(filter(None, remarks)))
