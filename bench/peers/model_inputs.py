"""The inputs of a whole model, which lie beside its file."""

from pathlib import Path

import numpy as np
from workload import Arrays


def inputs_beside(model: Path) -> Arrays:
    return {file.stem: np.load(file) for file in model.parent.glob("*.npy")}
