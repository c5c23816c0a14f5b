"""Checks lt against ONNX Runtime on models that quantise their activations.

In such a model a last-bit difference can change a code, and each later layer amplifies that. So
no fixed tolerance fits. The yardstick is how far ONNX Runtime moves from its own results when the
last bits of the model's real weights change.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import huggingface_hub  # type: ignore[import-not-found]
import numpy as np
import onnx
from cases import Array, Feed, session_for
from onnxruntime.quantization import quantize_dynamic
from published import minilm_file, sentences

# Both distances are means of a few random ones.
MOST_RATIO = 1.5

Distance = Callable[[Array, Array], float]


def relative_distance(got: Array, expected: Array) -> float:
    return float(np.linalg.norm(got - expected) / np.linalg.norm(expected))


def spectral_distance(got: Array, expected: Array) -> float:
    """In decibels, between the mean spectra. Sounds that are alike differ in phase and length."""

    def spectrum(sound: Array) -> Array:
        frames = np.lib.stride_tricks.sliding_window_view(sound.ravel(), 256)[::128]
        return np.array(10 * np.log10((abs(np.fft.rfft(frames * np.hanning(256))) ** 2).mean(0)))

    return float(abs(spectrum(got) - spectrum(expected)).mean())


def speech(length: int) -> Feed:
    random = np.random.default_rng(length)
    return {
        "input_ids": np.pad(random.integers(43, 69, (1, length)), [(0, 0), (1, 1)]),
        "style": random.normal(0, 0.1, (1, 256)).astype(np.float32),
        "speed": np.ones(1, np.float32),
    }


def kokoro_without_phases(to: Path) -> Path:
    """Kokoro takes the phase of Fourier coefficients that are 0 but for rounding. No two
    implementations share that noise, and it changes the whole sound, so it is set to 0."""
    repository = "onnx-community/Kokoro-82M-v1.0-ONNX"
    model = onnx.load(huggingface_hub.hf_hub_download(repository, "onnx/model_quantized.onnx"))
    (phase,) = (node for node in model.graph.node if node.name.endswith("generator/Where_1"))
    phase.input[1:] = ["no phase"] * 2
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.zeros((), "f4"), "no phase"))
    (rounding,) = (node for node in model.graph.node if node.op_type == "Round")
    model.graph.output.add(name=rounding.input[0])  # The phonemes' durations.
    onnx.save(model, to)
    return to


def reference_for(file: Path, nudged: bool) -> Any:
    """Without VNNI, ONNX Runtime's sums saturate on signed weights. So it gets unsigned ones with
    the same values. A nudge moves each real weight to the next number up or down."""
    random = np.random.default_rng(0)
    model = onnx.load(file)
    del model.graph.value_info[:]
    for tensor in model.graph.initializer:
        weights = onnx.numpy_helper.to_array(tensor)
        if weights.dtype == np.int8:
            weights = (weights.astype(np.int16) + 128).astype(np.uint8)
        if nudged and weights.dtype == np.float32 and weights.size >= 64:
            towards = random.choice(np.array([-np.inf, np.inf], np.float32), weights.shape)
            weights = np.nextafter(weights, towards)
        tensor.CopyFrom(onnx.numpy_helper.from_array(weights, tensor.name))
    return session_for(model.SerializeToString())


def agrees(model: Path, feeds: list[Feed], measures: dict[str, Distance]) -> bool:
    """There is a measure for each of the model's outputs."""
    plain, nudged = reference_for(model, nudged=False), reference_for(model, nudged=True)
    inputs, outputs = model.with_name("inputs.npz"), model.with_name("outputs.npz")
    distances = []
    for feed in feeds:
        np.savez(inputs, allow_pickle=False, **feed)
        subprocess.run([sys.argv[1], "run", model, inputs, "-o", outputs], check=True)
        ours = [np.load(outputs)[output.name] for output in plain.get_outputs()]
        rows = zip(
            measures.values(), plain.run(None, feed), ours, nudged.run(None, feed), strict=True
        )
        distances.append([[measure(x, want) for x in got] for measure, want, *got in rows])
    means = np.mean(distances, 0)
    for name, (own, yardstick) in zip(measures, means, strict=True):
        print(f"{name}: lt is {own:.3f} from ONNX Runtime, which is {yardstick:.3f} from itself")
    return bool((means[:, 0] <= MOST_RATIO * means[:, 1]).all())


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        minilm = Path(folder, "minilm.onnx")
        quantize_dynamic(minilm_file(), minilm)
        texts = [sentences(2, length) for length in range(8, 72, 8)]
        verdicts = [
            agrees(minilm, texts, {"MiniLM": relative_distance}),
            agrees(
                kokoro_without_phases(Path(folder, "kokoro.onnx")),
                [speech(length) for length in range(8, 20)],
                {"Kokoro's spectrum": spectral_distance, "Kokoro's durations": relative_distance},
            ),
        ]
    if not all(verdicts):
        sys.exit(f"lt differs by more than {MOST_RATIO} times as much")


if __name__ == "__main__":
    main()
