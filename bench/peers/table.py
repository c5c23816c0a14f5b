"""Prints the comparison as Markdown tables."""

from collections.abc import Iterable, Sequence

from limits import Limits
from peer import BASELINES
from speed import Row
from waits import Waits

UNRELIABLE = "UNRELIABLE: other programs were running"


def print_line(name: str, cells: Sequence[str], remark: str, width: int = 15) -> None:
    cells = [f"{name:<{width}}", *(f"{cell:>10}" for cell in cells), remark]
    print("|", " | ".join(cells), "|", flush=True)


def print_header(name: str, cells: Sequence[str], remark: str, width: int = 15) -> None:
    print()
    print_line(name, cells, remark, width)
    print_line("---", ["---:"] * len(cells), "---", width)


def print_list(title: str, items: Sequence[str]) -> None:
    print(f"\n{title}:" + ("\n" if items else " none"), *(f"- {item}" for item in items), sep="\n")


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.4g}"


def print_limits(limits: Limits) -> None:
    print(f"FMA peak: {limits.flops_per_second / 1e9:.0f} GFLOP/s; ", end="")
    print(f"read bandwidth of main memory: {limits.bytes_per_second / 1e9:.1f} GB/s", flush=True)


def contender_cells(row: Row, names: Sequence[str], cells: dict[str, str]) -> list[str]:
    return [cells.get(name, "n/a" if name in row.absent else "") for name in names]


def describe_verdict(row: Row) -> str:
    if not row.ratio:
        return "n/a"
    if not row.met:
        return "NO"
    return "yes" if row.ratio.median >= row.target else "at limit"


def print_speed(row: Row, names: Sequence[str]) -> None:
    seconds = {name: entry.seconds for name, entry in row.contenders.items()}
    times = contender_cells(row, names, {name: milliseconds(s) for name, s in seconds.items()})
    remarks = [
        f"{row.ratio}, against {row.fastest_peer}" if row.ratio else "n/a",
        ", ".join(
            f"{name} / lt {seconds[name] / seconds['lt']:.2f}"
            for name in BASELINES
            if name in seconds
        ),
        row.note,
        UNRELIABLE if row.disturbed else "",
    ]
    cells = [*times, f"{row.target:g}", describe_verdict(row)]
    print_line(row.name, cells, "; ".join(filter(None, remarks)))


def print_work(rows: Sequence[Row]) -> None:
    columns = ["MFLOP", "MB", "lt GFLOP/s", "FMA peak", "lt GB/s", "Read GB/s", "Share"]
    print_header("Work", columns, "Bound by")
    for row in rows:
        work, seconds = row.work, row.contenders["lt"].seconds
        amounts = [f"{amount / 1e6:.5g}" for amount in (work.flops, work.bytes)]
        rates = (
            work.flops / seconds,
            work.limits.flops_per_second,
            work.bytes / seconds,
            work.limits.bytes_per_second,
        )
        cells = [*amounts, *(f"{rate / 1e9:.1f}" for rate in rates), f"{work.share:.0%}"]
        print_line(row.name, cells, work.bound)


def print_speeds(measured: Iterable[Row], names: Sequence[str]) -> list[Row]:
    """Prints each row as soon as it is measured, and then their work."""
    rows: list[Row] = []
    for row in measured:
        if not rows:
            remark = "Fastest peer / lt (range over rounds)"
            print_header("Median, ms", [*names, "Target", "Met"], remark)
        print_speed(row, names)
        rows.append(row)
    if rows:
        print_work(rows)
    return rows


def print_memory(rows: Sequence[Row], names: Sequence[str]) -> None:
    print_header("Peak (held), MB", names, "lt's peak is below ONNX Runtime's")
    for row in rows:
        memory = {name: entry.memory for name, entry in row.contenders.items()}
        cells = {
            name: f"{each.peak_bytes / 1e6:.1f} ({each.held_bytes / 1e6:.1f})"
            for name, each in memory.items()
        }
        onnx = [each.peak_bytes for name, each in memory.items() if name.startswith("onnx")]
        below = "n/a" if not onnx else "yes" if memory["lt"].peak_bytes < min(onnx) else "NO"
        print_line(row.name, contender_cells(row, names, cells), below)


def print_versions(rows: Sequence[Row]) -> None:
    versions = {name: entry.version for row in rows for name, entry in row.contenders.items()}
    print(*(f"\n- {name}: {version}" for name, version in versions.items()), sep="")


def print_waits(waits: Waits) -> None:
    width = max(len(wait.name) for wait in waits.rows)
    print_header("Wait, ms", ["lt", "Other", "Figure", "Met"], "Target; the other", width)
    for wait in waits.rows:
        times = map(milliseconds, (wait.lt_seconds, wait.other_seconds))
        remarks = [wait.target, wait.other, wait.note, UNRELIABLE if waits.disturbed else ""]
        cells = [*times, f"{wait.figure:.4g}", "yes" if wait.met else "NO"]
        print_line(wait.name, cells, "; ".join(filter(None, remarks)), width)
