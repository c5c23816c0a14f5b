"""Writes a model and ONNX Runtime's answers as a case in ONNX's test layout."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

Array = np.ndarray[Any, Any]
Feed = dict[str, Array]


def session_for(model: Path | bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # Errors also arrive as exceptions.
    # The reference is the graph as it is written, not ONNX Runtime's rewriting of it.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def write_data_sets(folder: Path, feeds: list[Feed]) -> list[list[Array]]:
    """Runs the folder's model.onnx on each feed, and saves and returns the outputs."""
    session = session_for(folder / "model.onnx")
    answers = []
    for number, feed in enumerate(feeds):
        # An exporter may drop an input that nothing reads.
        inputs = {value.name: feed[value.name] for value in session.get_inputs()}
        outputs = session.run(None, inputs)
        names = [value.name for value in session.get_outputs()]
        data_set = folder / f"test_data_set_{number}"
        data_set.mkdir()
        save_numbered(data_set, "input", inputs)
        save_numbered(data_set, "output", dict(zip(names, outputs, strict=True)))
        answers.append(outputs)
    return answers


def save_numbered(folder: Path, stem: str, arrays: Feed) -> None:
    for number, (name, array) in enumerate(arrays.items()):
        onnx.save_tensor(onnx.numpy_helper.from_array(array, name), folder / f"{stem}_{number}.pb")
