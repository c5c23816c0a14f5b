"""Starts contenders, gives them a row and checks what they make of it."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import process
from peer import BASELINES
from process import Contender, ContenderError
from results import Check, MismatchError, Results, check_layouts
from safetensors.numpy import save_file
from workload import Arrays, Workload

# The C++ contenders, each with its program and the arguments before the number of threads.
PROGRAMS = {
    "lt": ("lt_contender", "compiled"),
    "lt-lazy": ("lt_contender", "lazy"),
    "lt-model": ("lt_contender", "model"),
    "lt-bf16": ("lt_contender", "bf16"),
    "lt-int8": ("lt_contender", "int8"),
    "lt-chat": ("lt_chat",),
    "lt-training": ("lt_training",),
    "lt-expression": ("lt_expression",),
    **{name: ("lt_baseline", name) for name in BASELINES},
}


def python_script(name: str) -> list[str]:
    return [sys.executable, "-E", "-s", str(Path(__file__).with_name(name))]


@dataclass(frozen=True)
class Launcher:
    programs: Path  # The folder of lt_contender and the other C++ programs.
    threads: int

    def start(
        self, name: str, label: str | None = None, device: str = "cpu"
    ) -> AbstractContextManager[Contender]:
        """The contender is known by the label, if there is one. The device is lt's."""
        command = [*self._program(name), str(self.threads)]
        environment = self._environment(name) | {"LT_BENCH_DEVICE": device}
        return process.start(label or name, command, environment)

    def _program(self, name: str) -> list[str]:
        if name in PROGRAMS:
            program, *arguments = PROGRAMS[name]
            return [str(self.programs / program), *arguments]
        return [*python_script("contender.py"), name]

    def _environment(self, name: str) -> dict[str, str]:
        environment = {"OMP_NUM_THREADS": str(self.threads), "MKL_NUM_THREADS": str(self.threads)}
        if name in BASELINES:
            # The threads are the loop's. Once loaded, OpenBLAS would keep any of its own alive.
            environment["OPENBLAS_NUM_THREADS"] = "1"
            # Two spinning threads that land on one core take milliseconds over every call.
            environment["OMP_PROC_BIND"] = "true"
        if name.startswith("compile"):
            # A pool of compiler processes would go on running while the contender is stopped.
            environment["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
            # Without this, conda-forge's build fails its own test of vector code and emits none.
            if (sleef := Path(sys.prefix, "lib", "libsleef.so.3")).exists():
                environment["LD_PRELOAD"] = str(sleef)
        return environment


@contextmanager
def saved(data: Arrays, metadata: dict[str, str] | None = None) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "data.safetensors")
        save_file(data, path, metadata)
        yield path


def check(name: str, got: Results, expected: Results, check_values: Check) -> None:
    try:
        check_layouts(got, expected)
        check_values(got, expected)
    except MismatchError as error:
        raise ContenderError(f"{name} fails the check: {error}") from error


def prepare(row: str, workload: Workload, contenders: Sequence[Contender]) -> int:
    """The first contender is the reference. Returns the bytes of the data and the results."""
    data = workload.generate()
    with saved(data) as path:
        for contender in contenders:
            contender.begin_row(row, path)
        expected = contenders[0].first_results()
        for contender in contenders[1:]:
            check(contender.name, contender.first_results(), expected, workload.check_on(data))
    return sum(array.nbytes for array in [*data.values(), *expected])
