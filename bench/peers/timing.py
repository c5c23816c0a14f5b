"""Times contenders in alternating rounds, so that the machine's drift falls on all alike."""

import math
import statistics
from collections.abc import Sequence

from process import Contender

SHORTEST_SAMPLE = 2e-4  # Seconds. Quicker calls are timed in batches, to hide the clock's cost.

Rounds = list[list[float]]  # Seconds per call, for each sample of each round.


def warm_up(contender: Contender, seconds: float) -> float:
    """Calls for at least that long, and returns the time of a call at the end."""
    calls = 2
    with contender.running():
        while (per_call := contender.time(1, calls)[0]) * calls < seconds:
            calls *= 2
    return per_call


def take_turn(contender: Contender, per_call: float, seconds: float) -> list[float]:
    calls = math.ceil(SHORTEST_SAMPLE / per_call)
    samples = max(3, round(seconds / (per_call * calls)))
    # The first samples pay for waking threads and filling caches again.
    discarded = math.ceil(samples / 5)
    with contender.running():
        return contender.time(discarded + samples, calls)[discarded:]


def measure(contenders: Sequence[Contender], rounds: int, seconds: float) -> dict[str, Rounds]:
    estimates = {contender.name: warm_up(contender, seconds) for contender in contenders}
    times: dict[str, Rounds] = {contender.name: [] for contender in contenders}
    for index in range(rounds):
        first = index % len(contenders)
        for contender in [*contenders[first:], *contenders[:first]]:
            times[contender.name].append(take_turn(contender, estimates[contender.name], seconds))
    return times


def median(rounds: Rounds) -> float:
    """Each round counts once, however many samples fitted into it."""
    return statistics.median(map(statistics.median, rounds))
