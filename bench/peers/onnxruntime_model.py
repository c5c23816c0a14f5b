"""ONNX Runtime on an ONNX file."""

import time
from functools import partial
from pathlib import Path

import onnxruntime
from model_inputs import inputs_beside
from peer import Prepared


def prepare(model: Path, threads: int) -> Prepared:
    inputs = inputs_beside(model)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    start = time.perf_counter()
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    seconds = time.perf_counter() - start
    call = partial(session.run, [output.name for output in session.get_outputs()], inputs)
    return Prepared(f"ONNX Runtime {onnxruntime.__version__}", call, compile_seconds=seconds)
