"""Prints the comparison as a Markdown table, a row at a time."""

from collections.abc import Sequence

from timing import Rounds, median


def print_line(row: str, times: Sequence[str], ratio: str) -> None:
    cells = [f"{row:<14}", *(f"{time:>10}" for time in times), ratio]
    print("|", " | ".join(cells), "|", flush=True)


def print_header(names: Sequence[str]) -> None:
    print_line("Median, ms", names, "Fastest peer / lt (range over rounds)")
    print_line("---", ["---:"] * len(names), "---")


def describe_ratio(times: dict[str, Rounds]) -> str:
    peers = [name for name in times if name != "lt"]
    if not peers:
        return "n/a"
    fastest = min(peers, key=lambda name: median(times[name]))
    by_round = [
        median([peer]) / median([ours])
        for peer, ours in zip(times[fastest], times["lt"], strict=True)
    ]
    ratio = median(times[fastest]) / median(times["lt"])
    return f"{ratio:.2f} ({min(by_round):.2f} to {max(by_round):.2f}), against {fastest}"


def print_row(
    row: str, names: Sequence[str], times: dict[str, Rounds], notes: Sequence[str]
) -> None:
    print_line(
        row,
        [f"{median(times[name]) * 1e3:.4g}" if name in times else "n/a" for name in names],
        "; ".join(filter(None, [describe_ratio(times), *notes])),
    )
