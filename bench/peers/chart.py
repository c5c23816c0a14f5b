"""Draws each row's ratio against its target, as an SVG image with no background."""

import math
from collections.abc import Sequence
from html import escape

from speed import Row

# Middle tones, which can be read on white and on black, and told apart without seeing red.
INK, MET, MISSED, LOST = "#757b84", "#2f81f7", "#d98a1a", "#d6336c"
WIDTH, LEFT, RIGHT, TOP, STEP = 720, 130, 560, 78, 22
GRID = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y + 4}" text-anchor="{anchor}">{escape(words)}</text>'


def box(left: float, right: float, y: float, height: int, colour: str, opacity: float = 1) -> str:
    return (
        f'<rect x="{min(left, right):.1f}" y="{y - height / 2}" width="{abs(right - left):.1f}" '
        f'height="{height}" fill="{colour}" opacity="{opacity}"/>'
    )


def target_mark(x: float, y: float) -> str:
    return box(x - 1.5, x + 1.5, y, 18, INK)


def legend(y: float) -> list[str]:
    parts = [target_mark(14, y), text(24, y, "target")]
    for x, colour, words in ((90, MET, "met"), (160, MISSED, "missed"), (250, LOST, "slower")):
        parts += [box(x, x + 12, y, 12, colour), text(x + 18, y, words)]
    return [*parts, text(340, y, "* met by being ahead at 90% of the machine's limit")]


def draw(rows: Sequence[Row], caption: str) -> str:
    """Bars start at 1 on a logarithmic scale, so that a loss points the other way."""
    ratios = [(row, row.ratio.median) for row in rows if row.ratio]
    values = [1, 2, *(value for row, ratio in ratios for value in (ratio, row.target))]
    low, high = min(values) / 1.1, max(values) * 1.1

    def x_of(ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(ratio / low) / math.log(high / low)

    height = STEP * len(ratios)
    title = "The fastest peer's time over lt's"
    parts = [f'<g font-weight="bold">{text(12, 14, title)}</g>', text(12, 34, caption), *legend(58)]
    for tick in (tick for tick in GRID if low <= tick <= high):
        x = x_of(tick)
        parts.append(box(x - 0.5, x + 0.5, TOP + height / 2, height, INK, 1 if tick == 1 else 0.3))
        parts.append(text(x, TOP + height + 12, f"{tick:g}\N{MULTIPLICATION SIGN}", "middle"))
    for index, (row, ratio) in enumerate(ratios):
        y = TOP + STEP * (index + 0.5)
        colour = MET if row.met else MISSED if ratio >= 1 else LOST
        at_limit = "*" if row.met and ratio < row.target else ""
        parts += [
            text(LEFT - 10, y, row.name, "end"),
            box(x_of(1), x_of(ratio), y, 12, colour),
            target_mark(x_of(row.target), y),
            text(RIGHT + 60, y, f"{ratio:.2f}{at_limit}", "end"),
            text(RIGHT + 72, y, f"target {row.target:g}"),
        ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" '
            f'viewBox="0 0 {WIDTH} {TOP + height + 28}" role="img" '
            f'font-family="sans-serif" font-size="13" fill="{INK}">',
            f"<title>{escape(title)}</title>",
            *parts,
            "</svg>\n",
        ]
    )
