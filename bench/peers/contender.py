"""A peer's side of bench/compare and bench/neighbours. process.py describes the conversation."""

import ctypes
import gc
import importlib
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import results
from peer import FILE_PEERS, PEERS, TASK_PEERS, Prepared
from safetensors.numpy import load_file
from workloads import WORKLOADS


def report_first_call(prepared: Prepared, output: Path) -> dict[str, object]:
    start = time.perf_counter()
    values = prepared.call()
    seconds = time.perf_counter() - start
    if not isinstance(values, list | tuple):
        values = [values]
    return {
        "version": prepared.version,
        "layouts": results.write([np.asarray(prepared.trim(value)) for value in values], output),
        "compile_seconds": prepared.compile_seconds,
        "first_call_seconds": seconds,
    }


def release_memory() -> None:
    """What lt::release_memory does for lt."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def seconds_per_call(call: Callable[[], object], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        call()
    return (time.perf_counter() - start) / calls


def read_line() -> str:
    return sys.stdin.readline().rstrip("\n")


def import_peer(peer: str, threads: int) -> Callable[[str, Path], Prepared]:
    """Returns what prepares a row, given its name and its file."""
    module, function = (PEERS | FILE_PEERS | TASK_PEERS)[peer]
    prepare = getattr(importlib.import_module(module), function)
    if peer in TASK_PEERS:
        return lambda row, file: prepare(row, file, threads)
    if peer in FILE_PEERS:
        return lambda row, file: prepare(file, threads)
    return lambda row, file: prepare(WORKLOADS[row], load_file(file), threads)


def main(peer: str, threads: str) -> None:
    # Whatever a framework prints must not end up among the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    prepare = import_peer(peer, int(threads))
    release_memory()
    print("started", file=answers)

    while row := read_line():
        prepared = prepare(row, Path(read_line()))
        greeting = report_first_call(prepared, Path(read_line()))
        release_memory()
        gc.freeze()  # Keeps the collector from walking the framework's own objects while timing.
        print(json.dumps(greeting), file=answers)

        while request := read_line():
            samples, calls = map(int, request.split())
            print(*(seconds_per_call(prepared.call, calls) for _ in range(samples)), file=answers)


if __name__ == "__main__":
    main(*sys.argv[1:])
