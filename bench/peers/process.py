"""A contender in a process of its own, which is stopped whenever it is not being timed.

The process gets the arguments ROW THREADS DATA RESULTS. It computes the row once on the
safetensors file DATA, writes its results to RESULTS as raw f32 or i64, and prints a line of JSON
with its "version" and the "layouts" of the results, each a "dtype" and a "shape". Then, for each
line "SAMPLES CALLS" that it reads, it prints a line of SAMPLES times, each the seconds per call
over CALLS calls.
"""

import json
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from results import Layout


class ContenderError(Exception):
    pass


class Contender:
    def __init__(self, name: str, process: "subprocess.Popen[str]") -> None:
        self.name = name
        self._process = process
        greeting = json.loads(self._answer())
        self.version: str = greeting["version"]
        self.layouts: list[Layout] = greeting["layouts"]
        self._stop()

    @contextmanager
    def running(self) -> Iterator[None]:
        self._process.send_signal(signal.SIGCONT)
        yield
        self._stop()

    def time(self, samples: int, calls: int) -> list[float]:
        """Only while `running`."""
        print(samples, calls, file=self._process.stdin, flush=True)
        return [float(seconds) for seconds in self._answer().split()]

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
    with subprocess.Popen(
        command,
        env=os.environ | dict(environment),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as process:
        try:
            yield Contender(name, process)
        finally:
            process.kill()
