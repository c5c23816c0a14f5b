"""A contender in a process of its own, which is stopped whenever it is not at work.

The process gets the argument THREADS, and prints a line once it has started up. For each row, it:

1. Reads the three lines ROW, DATA and RESULTS, computes the row once, and writes its results to
   RESULTS as raw f32, f64 or i64. DATA is a safetensors file, or an ONNX model with an .npy file
   for each input beside it.
2. Drops its own copy of the weights, gives freed memory back, and prints a `Greeting` as JSON.
3. Answers each line "SAMPLES CALLS" with a line of SAMPLES times, each the seconds per call over
   CALLS calls. An empty line ends the row.
"""

import json
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import results
from memory import Meter


class ContenderError(Exception):
    pass


@contextmanager
def naming_errors(row: str) -> Iterator[None]:
    try:
        yield
    except ContenderError as error:
        raise ContenderError(f"{row}: {error}") from error


@dataclass(frozen=True)
class Greeting:
    version: str
    layouts: list[results.Layout]
    compile_seconds: float  # What comes before the first call, without reading the inputs.
    first_call_seconds: float

    @property
    def first_answer_seconds(self) -> float:
        return self.compile_seconds + self.first_call_seconds


class Contender:
    """Its steps are apart from the waits for them, so that several can prepare side by side."""

    greeting: Greeting

    def __init__(self, name: str, process: "subprocess.Popen[str]", results_file: Path) -> None:
        self.name = name
        self.memory = Meter(process.pid)
        self._process = process
        self._results = results_file
        self._has_row = False

    def begin_row(self, row: str, data: Path) -> None:
        if self._has_row:
            self._process.send_signal(signal.SIGCONT)
            self._send("")
        else:
            self._answer()
            self.memory.note_start()
        self._has_row = True
        self._send(f"{row}\n{data}\n{self._results}")

    def first_results(self) -> results.Results:
        """Only after `begin_row`."""
        self.greeting = Greeting(**json.loads(self._answer()))
        self._stop()
        self.memory.note_prepared()
        return results.read(self.greeting.layouts, self._results)

    @contextmanager
    def running(self) -> Iterator[None]:
        self._process.send_signal(signal.SIGCONT)
        yield
        self._stop()

    def time(self, samples: int, calls: int) -> list[float]:
        """Only while `running`."""
        self._send(f"{samples} {calls}")
        return [float(seconds) for seconds in self._answer().split()]

    def kill(self) -> None:
        """Any thread may call this. Whoever waits for an answer then gets a ContenderError."""
        self._process.kill()

    def _send(self, lines: str) -> None:
        print(lines, file=self._process.stdin, flush=True)

    def _answer(self) -> str:
        assert self._process.stdout
        line: str = self._process.stdout.readline()
        if not line:
            raise ContenderError(f"{self.name} ended with status {self._process.wait()}")
        return line

    def _stop(self) -> None:
        """Idle thread pools spin, and would take cores from the next contender."""
        self._process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self._process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)


@contextmanager
def start(name: str, command: Sequence[str], environment: Mapping[str, str]) -> Iterator[Contender]:
    # In a group of its own, a stopped process is hung up on by the kernel if this one is killed.
    with (
        TemporaryDirectory() as folder,
        subprocess.Popen(
            command,
            env=os.environ | dict(environment),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            process_group=0,
        ) as process,
    ):
        try:
            yield Contender(name, process, Path(folder, "results"))
        finally:
            process.kill()


def ask(*command: object) -> Any:
    """Runs a program that prints JSON and ends."""
    words = [str(word) for word in command]
    finished = subprocess.run(words, stdout=subprocess.PIPE, check=False)
    if finished.returncode:
        raise ContenderError(f"{' '.join(words)} ended with status {finished.returncode}")
    return json.loads(finished.stdout)
