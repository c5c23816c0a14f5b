"""Prints the values that tests/examples/classify_test.cpp compares `classify` with.

They come from PyTorch, running timm/resnet18.a1_in1k by Ross Wightman (Apache-2.0):
https://huggingface.co/timm/resnet18.a1_in1k

Run it with a Python that has torch and safetensors, on the folder that scripts/fetch-model filled.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch
from torch.nn import functional

HEIGHT, WIDTH = 301, 417
CLASS_STEP = 27


def synthetic_photo() -> torch.Tensor:
    """The test's photo, [1, 3, HEIGHT, WIDTH]. Its edges are sharp, so that aliasing would show."""
    c = torch.arange(3).view(3, 1, 1)
    y = torch.arange(HEIGHT).view(HEIGHT, 1)
    x = torch.arange(WIDTH)
    return (((x * x + 2 * y * y) // (40 + 9 * c) + 60 * c) % 256).unsqueeze(0)


def preprocess(photo: torch.Tensor, config_file: Path) -> torch.Tensor:
    config = json.loads(config_file.read_text())["pretrained_cfg"]
    side = config["input_size"][1]
    height = int(side / config["crop_pct"])
    width = WIDTH * height // HEIGHT
    scaled = functional.interpolate(photo.double(), (height, width), mode="bicubic", antialias=True)
    top, left = round((height - side) / 2), round((width - side) / 2)
    crop = scaled[..., top : top + side, left : left + side].clamp(0, 255).float()
    mean, deviation = (torch.tensor(config[key]).view(3, 1, 1) for key in ("mean", "std"))
    return (crop / 255 - mean) / deviation


@dataclass
class ResNet:
    weights: dict[str, torch.Tensor]

    def __call__(self, images: torch.Tensor) -> torch.Tensor:
        x = self.norm("bn1", self.conv("conv1", images, stride=2, padding=3)).relu()
        x = functional.max_pool2d(x, 3, stride=2, padding=1)
        for stage, stride in enumerate((1, 2, 2, 2), start=1):
            x = self.block(f"layer{stage}.1", self.block(f"layer{stage}.0", x, stride), 1)
        return functional.linear(x.mean((2, 3)), self.weights["fc.weight"], self.weights["fc.bias"])

    def block(self, name: str, x: torch.Tensor, stride: int) -> torch.Tensor:
        y = self.norm(f"{name}.bn1", self.conv(f"{name}.conv1", x, stride, padding=1)).relu()
        y = self.norm(f"{name}.bn2", self.conv(f"{name}.conv2", y, stride=1, padding=1))
        if f"{name}.downsample.0.weight" in self.weights:
            x = self.conv(f"{name}.downsample.0", x, stride, padding=0)
            x = self.norm(f"{name}.downsample.1", x)
        return (x + y).relu()

    def conv(self, name: str, x: torch.Tensor, stride: int, padding: int) -> torch.Tensor:
        return functional.conv2d(x, self.weights[f"{name}.weight"], stride=stride, padding=padding)

    def norm(self, name: str, x: torch.Tensor) -> torch.Tensor:
        parts = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(x, *(self.weights[f"{name}.{part}"] for part in parts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder

    model = ResNet(safetensors.torch.load_file(folder / "model.safetensors"))
    logits = model(preprocess(synthetic_photo(), folder / "config.json"))[0]
    print(f"torch {torch.__version__}")
    print(f"Logits of every {CLASS_STEP}th class:")
    print(", ".join(f"{logit:.6f}" for logit in logits[::CLASS_STEP].tolist()))
    probabilities, classes = logits.softmax(0).topk(3)
    for number, probability in zip(classes.tolist(), probabilities.tolist(), strict=True):
        print(f"Class {number}: {probability:.6f}")


if __name__ == "__main__":
    main()
