"""Times contenders in alternating rounds, so that the machine's drift falls on all alike."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from process import Contender

SHORTEST_SAMPLE = 2e-4  # Seconds. Quicker calls are timed in batches, to hide the clock's cost.

Rounds = list[list[float]]  # Seconds per call, for each sample of each round.


@dataclass(frozen=True)
class Pace:
    rounds: int
    seconds: float  # For each contender in each round.


@dataclass(frozen=True)
class Ratio:
    median: float
    least: float
    most: float

    def __str__(self) -> str:
        return f"{self.median:.2f} ({self.least:.2f} to {self.most:.2f})"


def warm_up(contender: Contender, seconds: float) -> float:
    """Calls for at least that long, and returns the time of a call at the end."""
    calls = 2
    with contender.running():
        while (per_call := contender.time(1, calls)[0]) * calls < seconds:
            calls *= 2
    return per_call


def take_turn(contender: Contender, per_call: float, seconds: float) -> list[float]:
    calls = math.ceil(SHORTEST_SAMPLE / per_call)
    samples = max(2, round(seconds / (per_call * calls)))
    # The first samples pay for waking threads and filling caches again.
    discarded = math.ceil(samples / 5)
    with contender.running():
        return contender.time(discarded + samples, calls)[discarded:]


def measure(contenders: Sequence[Contender], pace: Pace) -> dict[str, Rounds]:
    seconds = pace.seconds
    estimates = {contender.name: warm_up(contender, seconds) for contender in contenders}
    times: dict[str, Rounds] = {contender.name: [] for contender in contenders}
    for index in range(pace.rounds):
        first = index % len(contenders)
        for contender in [*contenders[first:], *contenders[:first]]:
            times[contender.name].append(take_turn(contender, estimates[contender.name], seconds))
    return times


def by_round(rounds: Rounds) -> list[float]:
    return [statistics.median(samples) for samples in rounds]


def median(rounds: Rounds) -> float:
    """Each round counts once, however many samples fitted into it."""
    return statistics.median(by_round(rounds))


def ratio(first: Rounds, second: Rounds) -> Ratio:
    """Of the medians, with its range over the rounds."""
    each = [a / b for a, b in zip(by_round(first), by_round(second), strict=True)]
    return Ratio(median(first) / median(second), min(each), max(each))
