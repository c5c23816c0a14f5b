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
from peer import PEERS, Prepared
from safetensors.numpy import load_file
from workloads import WORKLOADS


def write_results(prepared: Prepared, path: Path) -> list[tuple[int, ...]]:
    results = prepared.call()
    if not isinstance(results, list | tuple):
        results = [results]
    arrays = [np.asarray(result, np.float32) for result in results]
    path.write_bytes(b"".join(array.tobytes() for array in arrays))
    return [array.shape for array in arrays]


def seconds_per_call(call: Callable[[], object], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        call()
    return (time.perf_counter() - start) / calls


def main(peer: str, row: str, threads: str, data: str, results: str) -> None:
    # Whatever a framework prints must not end up among the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    module, function = PEERS[peer]
    prepare = getattr(importlib.import_module(module), function)
    prepared: Prepared = prepare(WORKLOADS[row], load_file(data), int(threads))
    shapes = write_results(prepared, Path(results))
    gc.freeze()  # Keeps the collector from walking the framework's own objects while timing.
    print(json.dumps({"version": prepared.version, "shapes": shapes}), file=answers)

    for request in sys.stdin:
        samples, calls = map(int, request.split())
        print(*(seconds_per_call(prepared.call, calls) for _ in range(samples)), file=answers)


if __name__ == "__main__":
    main(*sys.argv[1:])
