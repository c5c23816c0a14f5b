"""JAX's jit, which is XLA."""

from functools import partial

import jax
from peer import Prepared
from workloads import Arrays, Value, Workload


class JaxOps:
    relu = staticmethod(jax.nn.relu)
    softmax = staticmethod(jax.nn.softmax)
    mean = staticmethod(jax.numpy.mean)

    def linear(self, x: Value, weight: Value, bias: Value) -> Value:
        return x @ weight.T.copy() + bias  # The weight is NumPy's: it is transposed only once.

    def gelu(self, x: Value, *, approximate: str) -> Value:
        return jax.nn.gelu(x, approximate=approximate == "tanh")

    def layer_norm(self, x: Value, weight: Value, bias: Value) -> Value:
        return jax.nn.standardize(x, epsilon=1e-5) * weight + bias

    def attention(self, query: Value, key: Value, value: Value, heads: int) -> Value:
        by_head = [x.reshape(*x.shape[:2], heads, -1) for x in (query, key, value)]
        return jax.nn.dot_product_attention(*by_head).reshape(query.shape)


def prepare(workload: Workload, data: Arrays, threads: int) -> Prepared:
    """XLA takes no number of threads: it starts one for each core that the process may use."""
    jax.config.update("jax_platforms", "cpu")
    # Each result is awaited, so handing the call to another thread would only add to its time.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    weights = {name: data[name] for name in workload.weights}
    inputs = [jax.numpy.array(data[name]) for name in workload.inputs]
    function = jax.jit(partial(workload.compute, JaxOps(), weights))

    def call() -> Value:
        return function(*inputs).block_until_ready()

    return Prepared(f"JAX {jax.__version__}", call)
