"""Prints the comparison as a Markdown table, a row at a time."""

from collections.abc import Sequence

from timing import Rounds, median


def print_line(row: str, times: Sequence[str], ratio: str) -> None:
    cells = [f"{row:<14}", *(f"{time:>10}" for time in times), ratio]
    print("|", " | ".join(cells), "|", flush=True)


def print_header(names: Sequence[str]) -> None:
    print_line("Median, ms", names, "Fastest peer / lt (range over rounds)")
    print_line("---", ["---:"] * len(names), "---")


def print_row(row: str, times: dict[str, Rounds], notes: Sequence[str]) -> None:
    medians = {name: median(rounds) for name, rounds in times.items()}
    fastest = min((name for name in medians if name != "lt"), key=medians.__getitem__)
    by_round = [
        median([peer]) / median([ours])
        for peer, ours in zip(times[fastest], times["lt"], strict=True)
    ]
    ratio = medians[fastest] / medians["lt"]
    print_line(
        row,
        [f"{seconds * 1e3:.4g}" for seconds in medians.values()],
        f"{ratio:.2f} ({min(by_round):.2f} to {max(by_round):.2f}), against {fastest}"
        + "".join(f"; {note}" for note in notes if note),
    )
