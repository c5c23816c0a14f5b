"""JAX's jit, which is XLA."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
from peer import Prepared
from workloads import Arrays, Value, Workload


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

    def linear(self, x: Value, weight: Value, bias: Value | None = None) -> Value:
        product = x @ weight.T.copy()  # The weight is NumPy's: it is transposed only once.
        return product if bias is None else product + bias

    def gelu(self, x: Value, *, approximate: str) -> Value:
        return jax.nn.gelu(x, approximate=approximate == "tanh")

    def layer_norm(self, x: Value, weight: Value, bias: Value) -> Value:
        return jax.nn.standardize(x, epsilon=1e-5) * weight + bias

    def attention(self, query: Value, key: Value, value: Value, heads: int) -> Value:
        by_head = [x.reshape(*x.shape[:2], heads, -1) for x in (query, key, value)]
        return jax.nn.dot_product_attention(*by_head).reshape(query.shape)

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


def prepare(workload: Workload, data: Arrays, threads: int) -> Prepared:
    """XLA takes no number of threads: it starts one for each core that the process may use."""
    jax.config.update("jax_platforms", "cpu")
    # Each result is awaited, so handing the call to another thread would only add to its time.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    weights = {name: data[name] for name in workload.weights}
    inputs = [jax.numpy.array(data[name]) for name in workload.inputs]
    function = jax.jit(partial(workload.compute, JaxOps(), weights))

    # The general way to wait is slow enough to show in the smallest rows.
    is_array = isinstance(function(*inputs), jax.Array)

    def call() -> Value:
        result = function(*inputs)
        return result.block_until_ready() if is_array else jax.block_until_ready(result)

    return Prepared(f"JAX {jax.__version__}", call, trim)
