"""Usage: rows.py FOLDER ROW...

Makes those of bench/compare's whole models that are not in the folder yet. Each gets a folder
with model.onnx, an .npy file for each input, and the counts of work.py in work.json. A network that
takes images of any size also gets symbolic.onnx, with a symbolic batch, height and width.
"""

import functools
import json
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import timm  # type: ignore[import-not-found]
import torch
import torchvision  # type: ignore[import-not-found]
import transformers
from architectures import IMAGES, calibrate_batch_norms
from cases import Feed
from exporters import OPSETS, Architecture, Wrapper, randomize
from published import minilm_file, phonemes, piper_file, sentences
from torch import nn
from work import count_work

IMAGE = (1, 3, 224, 224)


def export(module: nn.Module, feed: Feed, file: Path, axes: dict[int, str] | None = None) -> None:
    """Keeps the first output only: a transformer's is its last hidden state."""

    def forward(module: nn.Module, *inputs: torch.Tensor) -> torch.Tensor:
        outputs = module(*inputs)
        return outputs if isinstance(outputs, torch.Tensor) else outputs[0]

    torch.onnx.export(
        Wrapper(Architecture(module, {}, ({}, {}), forward)).eval(),
        tuple(torch.from_numpy(value) for value in feed.values()),
        file,
        input_names=list(feed),
        output_names=["output"],
        opset_version=OPSETS["torchscript"],
        dynamo=False,
        dynamic_axes=dict.fromkeys(feed, axes) if axes else None,
    )


def minilm(batch: int, length: int, folder: Path) -> Feed:
    shutil.copyfile(minilm_file(), folder / "model.onnx")
    return sentences(batch, length)


def piper(folder: Path) -> Feed:
    shutil.copyfile(piper_file(), folder / "model.onnx")
    return phonemes(100)


def image_network(network: nn.Module, folder: Path) -> Feed:
    randomize(network)
    calibrate_batch_norms(network, (4, *IMAGE[1:]))
    feed = {"images": torch.randn(IMAGE).numpy()}
    export(network, feed, folder / "model.onnx")
    return feed


def convolutional(name: str, folder: Path) -> Feed:
    network = torchvision.models.get_model(name)
    feed = image_network(network, folder)
    export(network, feed, folder / "symbolic.onnx", IMAGES["images"].dynamic_axes())
    return feed


def vit_small(folder: Path) -> Feed:
    return image_network(timm.create_model("vit_small_patch16_224"), folder)


def whisper_encoder(folder: Path) -> Feed:
    # Log-mel features lie between about -1 and 1.5.
    feed = {"features": (0.5 * torch.randn(1, 80, 3000)).numpy()}
    encoder = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    export(encoder, feed, folder / "model.onnx")
    return feed


def bert_base(folder: Path) -> Feed:
    feed = {"input_ids": sentences(1, 128)["input_ids"]}
    model = transformers.BertModel(transformers.BertConfig(), add_pooling_layer=False)
    # The exporter would store equal weights, such as the initial biases, only once.
    randomize(model)
    export(model, feed, folder / "model.onnx")
    return feed


# Each writes its model into an empty folder and returns the inputs.
ROWS: dict[str, Callable[[Path], Feed]] = {
    "minilm_1x16": functools.partial(minilm, 1, 16),
    "minilm_1x128": functools.partial(minilm, 1, 128),
    "minilm_8x128": functools.partial(minilm, 8, 128),
    "resnet18": functools.partial(convolutional, "resnet18"),
    "resnet50": functools.partial(convolutional, "resnet50"),
    "mobilenet_v3": functools.partial(convolutional, "mobilenet_v3_large"),
    "efficientnet_b0": functools.partial(convolutional, "efficientnet_b0"),
    "convnext_tiny": functools.partial(convolutional, "convnext_tiny"),
    "vit_small": vit_small,
    "whisper_encoder": whisper_encoder,
    "piper": piper,
    "bert_base": bert_base,
}


@torch.no_grad()
def make(row: str, folder: Path) -> None:
    """Puts the folder in place only once it is whole."""
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory(prefix="export-", dir=folder.parent) as scratch:
        draft = Path(scratch, row)
        draft.mkdir()
        feed = ROWS[row](draft)
        for name, value in feed.items():
            np.save(draft / f"{name}.npy", value)
        (draft / "work.json").write_text(json.dumps(count_work(draft / "model.onnx", feed)))
        draft.rename(folder)


def main(cache: str, *rows: str) -> None:
    warnings.simplefilter("ignore")
    Path(cache).mkdir(parents=True, exist_ok=True)
    for row in rows:
        if not (folder := Path(cache, row)).exists():
            print(f"making {folder}", file=sys.stderr)
            make(row, folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
