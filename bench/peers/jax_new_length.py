"""What a sequence length that it has not seen costs XLA. Its twin is ../new_length.cpp."""

import json
import sys
import time

import jax
from jax_peer import jit
from safetensors.numpy import load_file
from workloads import WORKLOADS


def main(threads: str, path: str, length: str) -> None:
    data = load_file(path)
    encoder, _ = jit(WORKLOADS["encoder_1x128"], data)
    seen, unseen = (jax.numpy.array(x) for x in (data["x"], data["x"][:, : int(length)]))
    encoder(seen).block_until_ready()

    events: list[str] = []
    jax.monitoring.register_event_duration_secs_listener(lambda name, *_, **__: events.append(name))
    start = time.perf_counter()
    result = encoder(unseen).block_until_ready()
    seconds = time.perf_counter() - start
    compiles = events.count("/jax/core/compile/backend_compile_duration")
    print(json.dumps({"compiles": compiles, "seconds": seconds, "result": result.tolist()[0]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
