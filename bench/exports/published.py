"""Cases made of ONNX files that are published on Hugging Face."""

import shutil
from collections.abc import Callable
from pathlib import Path

import huggingface_hub  # type: ignore[import-not-found]
import numpy as np
from cases import Feed, write_data_sets


def minilm_file() -> str:
    return str(huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))


def piper_file() -> str:
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    return str(huggingface_hub.hf_hub_download("rhasspy/piper-voices", voice))


def sentences(batch: int, length: int) -> Feed:
    """Random tokens, with padding at the end of the last sentence."""
    ids = np.random.default_rng(length).integers(1000, 30000, (batch, length))
    mask = np.ones_like(ids)
    mask[-1, -3:] = 0
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def phonemes(length: int) -> Feed:
    return {
        "input": np.random.default_rng(length).integers(14, 60, (1, length)),
        "input_lengths": np.array([length]),
        # The noise of the sound, the pace, and the noise of the durations.
        "scales": np.array([0, 1, 0], np.float32),
    }


def minilm(folder: Path) -> None:
    shutil.copyfile(minilm_file(), folder / "model.onnx")
    write_data_sets(folder, [sentences(2, 9), sentences(3, 14)])


def optimized_minilm(folder: Path) -> None:
    """Has operators of the domain com.microsoft."""
    from onnxruntime.transformers.optimizer import optimize_model

    model = optimize_model(minilm_file(), "bert", num_heads=12, hidden_size=384, opt_level=0)
    model.save_model_to_file(str(folder / "model.onnx"))
    write_data_sets(folder, [sentences(2, 9), sentences(3, 14)])


def piper(folder: Path) -> None:
    shutil.copyfile(piper_file(), folder / "model.onnx")
    write_data_sets(folder, [phonemes(11), phonemes(18)])


PUBLISHED: dict[str, Callable[[Path], None]] = {
    "minilm-published": minilm,
    "minilm-optimized": optimized_minilm,
    "piper-published": piper,
}
