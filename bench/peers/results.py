"""A contender's results: how they travel between processes, and how they are compared."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

Results = Sequence[NDArray[Any]]
# Takes a contender's results and the reference's, of the same shapes. Raises MismatchError.
Check = Callable[[Results, Results], None]

# As a share of a result's largest value: tight enough to tell exact GELU from its approximation.
TOLERANCE = 2e-5

# The width of an integer is left to the contender, since JAX's have 32 bits.
STORED = {"f32": np.float32, "f64": np.float64, "i64": np.int64}


class Layout(TypedDict):
    dtype: str  # A key of STORED.
    shape: Sequence[int]


class MismatchError(Exception):
    pass


def write(results: Results, path: Path) -> list[Layout]:
    layouts: list[Layout] = []
    with path.open("wb") as file:
        for result in results:
            dtype = f"f{result.itemsize * 8}" if result.dtype.kind == "f" else "i64"
            result.astype(STORED[dtype]).tofile(file)
            layouts.append({"dtype": dtype, "shape": result.shape})
    return layouts


def read(layouts: Sequence[Layout], path: Path) -> Results:
    with path.open("rb") as file:
        return [
            np.fromfile(file, STORED[each["dtype"]], math.prod(each["shape"])).reshape(
                each["shape"]
            )
            for each in layouts
        ]


def check_layouts(results: Results, expected: Results) -> None:
    got, wanted = (
        ", ".join(f"{array.dtype}{list(array.shape)}" for array in arrays)
        for arrays in (results, expected)
    )
    if got != wanted:
        raise MismatchError(f"the results are {got} instead of {wanted}")


def check_elements(results: Results, expected: Results, tolerance: float = TOLERANCE) -> None:
    """Floats must be close, and integers equal."""
    for index, (got, wanted) in enumerate(zip(results, expected, strict=True)):
        if wanted.dtype.kind != "f":
            if wrong := np.count_nonzero(got != wanted):
                raise MismatchError(f"result {index} differs in {wrong} of {got.size} integers")
            continue
        error = np.abs(got - wanted).max(initial=0)
        allowed = tolerance * np.abs(wanted).max(initial=0)
        if not error <= allowed:  # Written so that NaN fails.
            raise MismatchError(f"result {index} is off by {error:.3g}; {allowed:.3g} is allowed")


def cosine(results: Results, expected: Results) -> float:
    """Of the first result."""
    got, wanted = (arrays[0].astype(np.float64).ravel() for arrays in (results, expected))
    return float(got @ wanted / math.sqrt((got @ got) * (wanted @ wanted)))


def check_normal(results: Results) -> None:
    """Random numbers differ between contenders, so they are held to their distribution."""
    (x,) = results
    mean, deviation = x.mean(dtype=np.float64), x.std(dtype=np.float64)
    if not np.hypot(mean, deviation - 1) <= 6 / math.sqrt(x.size):
        raise MismatchError(f"the mean is {mean:.3g} and the deviation {deviation:.3g}")


def check_svd(results: Results, expected: Results, x: NDArray[Any]) -> None:
    """Singular vectors are not unique, so they are held to their definition instead."""
    u, s, vh = (result.astype(np.float64) for result in results)
    wanted = expected[1]
    largest = wanted[:, :1]  # Each matrix is judged on its own scale.
    identity = np.eye(s.shape[1])
    errors = {
        "s": (s - wanted) / largest,
        "u @ diag(s) @ vh": ((u * s[:, None]) @ vh - x) / largest[:, None],
        "the orthogonality of u": u.swapaxes(1, 2) @ u - identity,
        "the orthogonality of vh": vh @ vh.swapaxes(1, 2) - identity,
    }
    for subject, differences in errors.items():
        if not (error := np.abs(differences).max()) <= TOLERANCE:
            raise MismatchError(f"{subject} is off by {error:.3g}; {TOLERANCE:.3g} is allowed")
