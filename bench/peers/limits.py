"""How close a row comes to what the machine can do, which lt_limits measures."""

from dataclasses import dataclass, replace
from typing import Self

from lineup import Launcher
from process import ask

BEYOND_THE_CACHES = 512 << 20  # Bytes.

# A peak that a busy neighbour has lowered would put a slow row at its limit, so the best counts.
PEAKS: list[float] = []


@dataclass(frozen=True)
class Limits:
    flops_per_second: float
    bytes_per_second: float

    @classmethod
    def measure(cls, launcher: Launcher, size: int = BEYOND_THE_CACHES) -> Self:
        """The bandwidth is over `size` bytes, so that of a cache where they fit in one."""
        size = max(size, 4096 * launcher.threads)
        measured = cls(**ask(launcher.programs / "lt_limits", launcher.threads, size))
        PEAKS.append(measured.flops_per_second)
        return replace(measured, flops_per_second=max(PEAKS))


@dataclass(frozen=True)
class Work:
    flops: int
    bytes: int
    limits: Limits
    bound: str  # Whichever of arithmetic and memory needs the longer at its limit.
    share: float  # That time over lt's.


def assess(launcher: Launcher, flops: int, size: int, seconds: float) -> Work:
    limits = Limits.measure(launcher, size)
    least, bound = max(
        (flops / limits.flops_per_second, "arithmetic"), (size / limits.bytes_per_second, "memory")
    )
    return Work(flops, size, limits, bound, least / seconds)
