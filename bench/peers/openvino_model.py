"""OpenVINO on an ONNX file."""

import importlib
import sys
import time
from pathlib import Path

from model_inputs import inputs_beside
from peer import Prepared

# The package imports its converter if it can, and the converter sends usage statistics.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
openvino = importlib.import_module("openvino")

CORE = openvino.Core()
CORE.get_versions("CPU")  # Loads the plugin, which is start-up and not a wait for a model.


def prepare(model: Path, threads: int, precision: str = "f32") -> Prepared:
    inputs = inputs_beside(model)
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": precision,  # By default it takes bf16 where it can.
        "INFERENCE_NUM_THREADS": threads,
    }
    start = time.perf_counter()
    request = CORE.compile_model(model, "CPU", settings).create_infer_request()
    seconds = time.perf_counter() - start

    def call() -> object:
        return request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple()

    version = f"OpenVINO {openvino.__version__.partition('-')[0]}"
    return Prepared(version, call, compile_seconds=seconds)


def prepare_bf16(model: Path, threads: int) -> Prepared:
    return prepare(model, threads, "bf16")
