"""A peer's side of bench/compare. process.py describes the conversation."""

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
from peer import PEERS, Prepared
from safetensors.numpy import load_file
from workloads import WORKLOADS


def compute_results(prepared: Prepared) -> results.Results:
    values = prepared.call()
    if not isinstance(values, list | tuple):
        values = [values]
    return [np.asarray(prepared.trim(value)) for value in values]


def seconds_per_call(call: Callable[[], object], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        call()
    return (time.perf_counter() - start) / calls


def main(peer: str, row: str, threads: str, data: str, output: str) -> None:
    # Whatever a framework prints must not end up among the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    module, function = PEERS[peer]
    prepare = getattr(importlib.import_module(module), function)
    prepared: Prepared = prepare(WORKLOADS[row], load_file(data), int(threads))
    layouts = results.write(compute_results(prepared), Path(output))
    gc.freeze()  # Keeps the collector from walking the framework's own objects while timing.
    print(json.dumps({"version": prepared.version, "layouts": layouts}), file=answers)

    for request in sys.stdin:
        samples, calls = map(int, request.split())
        print(*(seconds_per_call(prepared.call, calls) for _ in range(samples)), file=answers)


if __name__ == "__main__":
    main(*sys.argv[1:])
