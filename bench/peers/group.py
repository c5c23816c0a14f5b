"""What bench/compare needs of a group of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from lineup import Launcher
from speed import Row
from timing import Pace


@dataclass(frozen=True)
class Request:
    rows: Sequence[str]
    peers: Sequence[str]
    launcher: Launcher
    pace: Pace
    starts: int  # How many fresh processes a wait is the median of.
    models: Path  # Where exported models are kept.


@dataclass(frozen=True)
class Report:
    rows: list[Row]
    details: dict[str, object]  # The group's other figures, for the JSON file.
    misses: list[str]


@dataclass(frozen=True)
class Group:
    rows: Sequence[str]
    peers: Sequence[str]
    run: Callable[[Request], Report]  # Prints its tables as it goes.
