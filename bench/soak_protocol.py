"""The soak test of `lt serve`. bench/soak-protocol starts it, and describes its options."""

import argparse
import gzip
import json
import random
import subprocess
from collections import Counter
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import Any

import numpy as np
import onnxruntime
import tritonclient.http as triton  # type: ignore[import-not-found]
from soak import (
    HOST,
    MALFORMED_SHARE,
    PATIENCE,
    Client,
    check_memory,
    keep_busy,
    port_of,
    require,
    running,
)
from tritonclient.utils import np_to_triton_dtype  # type: ignore[import-not-found]

NAME = "soaked"
TOLERANCE = 1e-4  # Of the largest magnitude in a result.
Arrays = dict[str, np.ndarray[Any, Any]]


@dataclass(frozen=True)
class Case:
    inputs: Arrays
    results: Arrays


def make_cases(model: str) -> list[Case]:
    session = onnxruntime.InferenceSession(model)
    chance = np.random.default_rng(0)
    cases = []
    for _ in range(24):
        rows, tokens = chance.choice([1, 1, 2]), chance.choice([5, 16, 40])
        inputs: Arrays = {}
        for value in session.get_inputs():
            usual = [rows, tokens] if len(value.shape) == 2 else [rows, 3, 224, 224]
            sizes = zip(value.shape, usual, strict=True)
            shape = [size if isinstance(size, int) else own for size, own in sizes]
            if value.type == "tensor(float)":
                inputs[value.name] = chance.standard_normal(shape, np.float32)
            else:
                most = 30_000 if value.name == "input_ids" else 2
                inputs[value.name] = chance.integers(most, size=shape)
                inputs[value.name][:, 0] = 1  # So that no mask is empty.
        names = [value.name for value in session.get_outputs()]
        cases.append(Case(inputs, dict(zip(names, session.run(None, inputs), strict=True))))
    return cases


def triton_inputs(inputs: Arrays, binary: bool) -> list[Any]:
    return [
        triton.InferInput(
            name, list(array.shape), np_to_triton_dtype(array.dtype)
        ).set_data_from_numpy(array, binary)
        for name, array in inputs.items()
    ]


def check(answer: Any, case: Case) -> float:
    """Returns the largest difference."""
    largest = 0.0
    for name, expected in case.results.items():
        got = answer.as_numpy(name)
        require(got.shape == expected.shape, f"{name} has the shape {got.shape}")
        difference = float(abs(got - expected).max() / abs(expected).max())
        require(difference <= TOLERANCE, f"{name} differs by {difference}")
        largest = max(largest, difference)
    return largest


def post(body: bytes, headers: str = "") -> bytes:
    head = f"POST /v2/models/{NAME}/infer HTTP/1.1\r\n{headers}Content-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


def binary_request(inputs: Arrays, cut: int = 0) -> bytes:
    body, length = triton.InferenceServerClient.generate_request_body(triton_inputs(inputs, True))
    return post(body[: len(body) - cut], f"Inference-Header-Content-Length: {length}\r\n")


def malformed_requests(case: Case) -> list[tuple[bytes, int | None]]:
    """Each with the status that it must get under the default limits, or None to hang up."""
    name, first = next(iter(case.inputs.items()))
    huge = {"name": name, "datatype": "FP32", "shape": [2**31 - 1] * first.ndim, "data": [1]}
    requests: list[tuple[bytes, int | None]] = [
        (post(b""), 400),
        (post(b'{"inputs": [{"name": "cut of'), 400),
        (post(b"[" * 100_000), 400),
        (post(b'{"other": [%s0]}' % (b"0," * 200_000)), 400),
        (post(json.dumps({"inputs": [huge]}).encode()), 400),
        (post(b"{}", "Inference-Header-Content-Length: 99\r\n"), 400),
        (binary_request(case.inputs, cut=1), 400),
        (binary_request(case.inputs | {name: first.astype("f8")}), 400),
        (binary_request(case.inputs | {name: first[0]}), 400),
        (binary_request(case.inputs | {"other": first}), 400),
        (post(b" " * 34_000_000), 413),
        (post(gzip.compress(b" " * 40_000_000), "Content-Encoding: gzip\r\n"), 413),
        (post(b"{}", "Content-Length: 7\r\n"), 400),
        (post(b"{}", "A: b\r\n" * 5000), 431),
        (b"GET /v2/models/another HTTP/1.1\r\n\r\n", 404),
        (binary_request(case.inputs)[:-5], None),
        (binary_request(case.inputs), None),
    ]
    if "input_ids" in case.inputs:
        requests.append((binary_request(case.inputs | {"input_ids": first + 10**6}), 400))
    return requests


def converse(
    port: int, cases: list[Case], malformed: list[tuple[bytes, int | None]], seed: int, stop: Event
) -> tuple[Counter[str], float]:
    chance, tally, largest = random.Random(seed), Counter[str](), 0.0
    client = triton.InferenceServerClient(
        f"{HOST}:{port}", connection_timeout=PATIENCE, network_timeout=PATIENCE
    )
    with client:
        while not stop.is_set():
            if chance.random() < MALFORMED_SHARE:
                request, expected = chance.choice(malformed)
                raw = Client(port)
                if expected is None:
                    raw.socket.sendall(request)
                else:
                    status, body = raw.ask(request, tally)
                    require(status == expected, f"{request[:200]!r} got {status}")
                    require(bool(json.loads(body)["error"]), "an error has no message")
                raw.socket.close()
                tally["malformed"] += 1
                continue
            case, binary = chance.choice(cases), chance.random() < 0.8
            outputs = [triton.InferRequestedOutput(name, binary) for name in case.results]
            answer = client.infer(
                NAME,
                triton_inputs(case.inputs, binary),
                outputs=outputs if not binary or chance.random() < 0.5 else None,
                request_compression_algorithm="gzip" if chance.random() < 0.05 else None,
            )
            largest = max(largest, check(answer, case))
            tally.update(["answers", "in binary" if binary else "in JSON"])
    return tally, largest


def check_metadata(port: int, case: Case) -> None:
    with triton.InferenceServerClient(f"{HOST}:{port}") as client:
        healthy = client.is_server_live() and client.is_server_ready()
        require(healthy and client.is_model_ready(NAME, "1"), "it is not ready")
        require(not client.is_model_ready("another"), "another model is ready")
        require(client.get_server_metadata()["name"] == "lt", "the server has another name")
        names = [value["name"] for value in client.get_model_metadata(NAME)["inputs"]]
        require(names == list(case.inputs), f"the inputs are {names}")


def check_shutdown(server: subprocess.Popen[str], port: int, case: Case) -> None:
    clients = [Client(port) for _ in range(8)]
    for client in clients:
        client.socket.sendall(binary_request(case.inputs))
    server.terminate()
    for client in clients:
        with client.socket:
            response, body = client.receive()
        length = int(response.headers["Inference-Header-Content-Length"])
        check(triton.InferenceServerClient.parse_response_body(body, header_length=length), case)
    require(server.wait(PATIENCE) == 0, f"the server ended with status {server.returncode}")
    print(f"after SIGTERM: {len(clients)} requests in progress answered, exit status 0")


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/soak-protocol")
    parser.add_argument("model")
    parser.add_argument("--program", required=True)
    parser.add_argument("--seconds", type=int, default=300)
    parser.add_argument("--connections", type=int, default=64)
    parser.add_argument("server_option", nargs="*")
    options = parser.parse_intermixed_args()
    cases = make_cases(options.model)
    command = [options.program, "serve", options.model, "--name", NAME, "--port", "0"]
    # A client has a second connection for what is malformed, and that may linger.
    command += ["--max-connections", str(4 * options.connections), "--timeout", str(PATIENCE)]
    with running(command + options.server_option) as server:
        port = port_of(server)
        check_metadata(port, cases[0])
        client = partial(converse, port, cases, malformed_requests(cases[0]))
        samples = keep_busy(server, client, options.seconds, options.connections)
        check_shutdown(server, port, cases[0])
        check_memory(samples)


if __name__ == "__main__":
    main()
