"""Looks for cliffs. bench/neighbours runs this, and describes the options."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

import lineup
import machine
import table
import timing
from options import new_parser, parse, take_cpus
from process import Contender, ContenderError
from sweep.case import Case, names_in
from sweep.families import all_entries
from sweep.pairs import draw_pairs

SLOWEST_SPEED = 0.8  # As a share of eager's.
LONGEST_FUSED = 1.3  # Over the time of the parts.

# A first look is short. A figure within these multiples of its limit is measured again at length.
DOUBTFUL = (0.9, 2)
NAME_WIDTH = 76


@dataclass(frozen=True)
class Trial:
    name: str
    ours: Case
    reference: Case
    keywords: set[str]  # Each selects it.


@dataclass(frozen=True)
class Contest:
    """Trials of lt against one reference."""

    trials: Sequence[Trial]
    columns: tuple[str, str]
    reference: str  # The contender.
    limit: float  # For lt's time over the reference's.
    title: str  # Of the list of those over the limit.


@dataclass
class Findings:
    cliffs: list[tuple[float, str]] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def against_eager() -> list[Trial]:
    return [
        Trial(
            f"`{entry.expression}` {entry.variant}: {entry.case.describe_operands()}",
            entry.case,
            entry.case,
            {entry.family, *names_in(entry.expression), *entry.variant.split()}
            - set(entry.case.operands),
        )
        for entry in all_entries()
    ]


def fused_against_apart(count: int, seed: int) -> list[Trial]:
    return [
        Trial(
            f"`{pair.fused.expression}`: {pair.fused.describe_operands()}",
            pair.fused,
            pair.apart,
            {"pairs", *names_in(pair.fused.expression)} - set(pair.fused.operands),
        )
        for pair in draw_pairs(count, seed)
    ]


def select(trials: Sequence[Trial], options: argparse.Namespace) -> list[Trial]:
    wanted = [set(choice.split("+")) for choice in options.choices] or [set()]
    return [trial for trial in trials if any(words <= trial.keywords for words in wanted)]


def measure(
    trial: Trial, contenders: Sequence[Contender], limit: float, options: argparse.Namespace
) -> list[float]:
    """Returns the seconds of lt and of the reference."""
    ours, reference = contenders
    with ExitStack() as stack:
        cases = [trial.ours] if trial.ours is trial.reference else [trial.ours, trial.reference]
        files = [stack.enter_context(case.saved()) for case in cases]
        ours.begin_row("case", files[0])
        reference.begin_row("case", files[-1])
        lineup.check(ours.name, ours.first_results(), reference.first_results(), trial.ours.check)

    def medians(pace: timing.Pace) -> list[float]:
        return [timing.median(rounds) for rounds in timing.measure(contenders, pace).values()]

    seconds = medians(timing.Pace(options.rounds, seconds=0.004))
    if not options.quick and DOUBTFUL[0] < seconds[0] / seconds[1] / limit < DOUBTFUL[1]:
        return medians(timing.Pace(options.rounds + 2, seconds=0.02))
    return seconds


def hold(contest: Contest, options: argparse.Namespace) -> Findings:
    launcher = lineup.Launcher(options.programs, options.threads)
    ours, theirs = contest.columns
    table.print_header("Median, ms", [ours, theirs, f"{ours} / {theirs}"], "Remark", NAME_WIDTH)
    findings = Findings()
    # PyTorch takes longer to start than many cases to run, so only a failure ends the processes.
    with ExitStack() as processes:
        contenders: list[Contender] = []
        for trial in contest.trials:
            contenders = contenders or [
                processes.enter_context(launcher.start("lt-expression", ours)),
                processes.enter_context(launcher.start(contest.reference, theirs)),
            ]
            try:
                seconds = measure(trial, contenders, contest.limit, options)
            except ContenderError as error:
                findings.failures.append(f"{trial.name}: {error}")
                table.print_line(trial.name, [""] * 3, f"FAILED: {error}", NAME_WIDTH)
                processes.close()
                contenders = []
                continue
            ratio = seconds[0] / seconds[1]
            times = [table.milliseconds(each) for each in seconds]
            is_cliff = ratio > contest.limit
            table.print_line(trial.name, [*times, f"{ratio:.2f}"], "CLIFF" * is_cliff, NAME_WIDTH)
            if is_cliff:
                line = f"{ratio:.2f} times as long ({' against '.join(times)} ms): {trial.name}"
                findings.cliffs.append((ratio, line))
    return findings


def main() -> int:
    parser = new_parser("bench/neighbours")
    parser.add_argument("--pairs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--list", action="store_true")
    parser.add_argument("choices", nargs="*", metavar="WORD")
    options = parse(parser, rounds=3)

    cases, pairs = against_eager(), fused_against_apart(options.pairs, options.seed)
    for choice in options.choices:
        if not any(set(choice.split("+")) <= trial.keywords for trial in cases + pairs):
            parser.error(f"no case matches '{choice}'; --list shows them all")
    cases, pairs = select(cases, options), select(pairs, options)
    if options.list:
        print(*(trial.name for trial in cases + pairs), sep="\n")
        return 0

    slow = f"Of {len(cases)} cases, under {SLOWEST_SPEED} of eager's speed"
    worse = f"Of {len(pairs)} fused pairs, over {LONGEST_FUSED} times their parts"
    contests = [
        Contest(cases, ("lt", "eager"), "eager-expression", 1 / SLOWEST_SPEED, slow),
        Contest(pairs, ("fused", "apart"), "lt-expression", LONGEST_FUSED, worse),
    ]
    print(take_cpus(options))
    others = machine.OtherProcesses()
    findings = {contest.title: hold(contest, options) for contest in contests if contest.trials}
    for title, each in findings.items():
        table.print_list(title, [line for _, line in sorted(each.cliffs, reverse=True)])
    failures = [failure for each in findings.values() for failure in each.failures]
    table.print_list("Failed", failures)
    if others.is_busy():
        print(f"\n{table.UNRELIABLE}")
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        sys.exit(f"error: {error}")
