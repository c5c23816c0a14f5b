"""Usage: quantized.py dynamic|static FOLDER

Quantises the model in a folder of rows.py with ONNX Runtime's tool, by channel, into dynamic.onnx
or static.onnx. The static one has the QDQ form, and is calibrated on inputs like the row's own.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from cases import Feed
from onnxruntime import quantization


def calibration_feeds(folder: Path) -> Iterator[Feed]:
    shapes = {file.stem: np.load(file).shape for file in folder.glob("*.npy")}
    generator = np.random.default_rng(0)
    for _ in range(8):
        yield {name: generator.standard_normal(shape, np.float32) for name, shape in shapes.items()}


def main(method: str, folder: str) -> None:
    source, draft = Path(folder, "model.onnx"), Path(folder, "draft")
    if method == "dynamic":
        # ONNX Runtime has no fast kernel for a dynamically quantised convolution.
        quantization.quantize_dynamic(
            source, draft, per_channel=True, op_types_to_quantize=["MatMul", "Gemm"]
        )
    else:
        feeds = calibration_feeds(Path(folder))
        reader = SimpleNamespace(get_next=lambda: next(feeds, None))
        quantization.quantize_static(
            source, draft, reader, per_channel=True, activation_type=quantization.QuantType.QUInt8
        )
    draft.rename(Path(folder, f"{method}.onnx"))


if __name__ == "__main__":
    main(*sys.argv[1:])
