"""JAX's jit, which is XLA."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
from peer import Prepared
from workload import Arrays, Value, Workload, row_with

jax.config.update("jax_platforms", "cpu")
# Each result is awaited, so handing the call to another thread would only add to its time.
jax.config.update("jax_cpu_enable_async_dispatch", False)
jax.devices()  # Starts the back end, so that this counts neither as a wait nor as a row's memory.


class Padded(NamedTuple):
    """Under jit, no size can depend on the data."""

    array: Value
    length: Value


def trim(result: Value) -> Value:
    return result.array[: result.length] if isinstance(result, Padded) else result


class JaxOps:
    relu = staticmethod(jax.nn.relu)
    softmax = staticmethod(jax.nn.softmax)
    mean = staticmethod(jax.numpy.mean)
    sum = staticmethod(jax.numpy.sum)

    def linear(self, x: Value, weight: Value, bias: Value | None = None) -> Value:
        product = x @ weight
        return product if bias is None else product + bias

    def gelu(self, x: Value, *, approximate: str) -> Value:
        return jax.nn.gelu(x, approximate=approximate == "tanh")

    def layer_norm(self, x: Value, weight: Value, bias: Value) -> Value:
        return jax.nn.standardize(x, epsilon=1e-5) * weight + bias

    def attention(self, query: Value, key: Value, value: Value, heads: int) -> Value:
        by_head = [x.reshape(*x.shape[:2], heads, -1) for x in (query, key, value)]
        return jax.nn.dot_product_attention(*by_head).reshape(query.shape)

    def roll_rows(self, x: Value, shift: int, rows: int) -> Value:
        return jax.numpy.roll(x, shift, 0)

    def add_to_columns(self, x: Value, columns: slice, number: float, width: int) -> Value:
        return x + row_with(width, 0, columns, number)  # Beats x.at[:, columns] by far.

    def scale_columns(self, x: Value, columns: slice, number: float, width: int) -> Value:
        return x * row_with(width, 1, columns, number)

    def flat_one_hot(self, x: Value, classes: int) -> Value:
        return jax.nn.one_hot(x, classes).reshape(len(x), -1)

    def images(self, x: Value) -> Value:
        return x.transpose(0, 2, 3, 1)

    def convolve(self, x: Value, weight: Value, bias: Value, stride: int, padding: int) -> Value:
        layouts = "NHWC", "HWIO", "NHWC"
        margins = [(padding, padding)] * 2
        return bias + jax.lax.conv_general_dilated(
            x, weight, (stride, stride), margins, dimension_numbers=layouts
        )

    def max_pool(self, x: Value, size: int, stride: int, padding: int) -> Value:
        margins = [(0, 0), (padding, padding), (padding, padding), (0, 0)]
        window, strides = (1, size, size, 1), (1, stride, stride, 1)
        return jax.lax.reduce_window(x, -jax.numpy.inf, jax.lax.max, window, strides, margins)

    def mean_of_pixels(self, x: Value) -> Value:
        return x.mean((1, 2))

    def mean_of_selected(
        self, function: Callable[[Value], Value], x: Value, mask: Value, capacity: int
    ) -> Value:
        # This beats nonzero(size=...) by a little, and a masked mean over all rows by far.
        passed = mask.cumsum()
        ranks = jax.numpy.arange(1, capacity + 1)
        rows = x[jax.numpy.searchsorted(passed, ranks)]
        return function(rows).mean(0, where=(ranks <= passed[-1])[:, None])

    def unique(self, x: Value, capacity: int) -> tuple[Value, Value]:
        values, counts = jax.numpy.unique(x, return_counts=True, size=capacity)
        length = jax.numpy.count_nonzero(counts)
        return Padded(values, length), Padded(counts, length)

    def bincount(self, x: Value, length: int) -> Value:
        return jax.numpy.bincount(x, length=length)

    def svd(self, x: Value) -> Value:
        return jax.numpy.linalg.svd(x, full_matrices=False)


def lay_out(weight: Value) -> Value:
    """With the output channels last, for `linear` and `convolve`."""
    if weight.ndim == 4:
        return weight.transpose(2, 3, 1, 0).copy()
    return weight.T.copy()


def jit(workload: Workload, data: Arrays) -> tuple[Any, Arrays]:
    """Returns the function, and the weights that each trace of it reads."""
    weights = {name: lay_out(data[name]) for name in workload.weights}
    return jax.jit(partial(workload.compute, JaxOps(), weights)), weights


def prepare(workload: Workload, data: Arrays, threads: int) -> Prepared:
    """XLA takes no number of threads: it starts one for each core that the process may use."""
    function, weights = jit(workload, data)
    inputs = [jax.numpy.array(data[name]) for name in workload.inputs]

    start = time.perf_counter()
    # The general way to wait is slow enough to show in the smallest rows.
    is_array = isinstance(function.eval_shape(*inputs), jax.ShapeDtypeStruct)
    tracing = time.perf_counter() - start
    weights.clear()  # The calls use that trace, which has what it needs.

    def call() -> Value:
        result = function(*inputs)
        return result.block_until_ready() if is_array else jax.block_until_ready(result)

    return Prepared(f"JAX {jax.__version__}", call, trim, tracing)
