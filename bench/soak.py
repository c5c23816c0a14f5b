"""The soak test of examples/serve. bench/soak starts it, and describes its options."""

import argparse
import base64
import gzip
import http.client
import json
import random
import re
import socket
import statistics
import struct
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event

HOST = "127.0.0.1"
PATIENCE = 300  # Seconds for any one answer, since speed is not what is tested.
TOLERANCE = 1e-5  # Attention sums in another order when a text is padded.
MALFORMED_SHARE = 0.2
MOST_GROWTH = 0.03  # Of resident memory, from the run's second quarter to its last.
WORDS = [
    "the",
    "a",
    "river",
    "tensor",
    "runs",
    "slowly",
    "Zürich",
    "東京",
    "42",
    "isn't",
    "🙂",
    ".",
]


class WrongAnswerError(Exception):
    pass


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise WrongAnswerError(problem)


def post(body: bytes, headers: bytes = b"") -> bytes:
    head = b"POST /v1/embeddings HTTP/1.1\r\nHost: localhost\r\n%sContent-Length: %d\r\n\r\n"
    return head % (headers, len(body)) + body


def asking(texts: object, encoding: str = "float") -> bytes:
    return json.dumps({"input": texts, "encoding_format": encoding}).encode()


def in_chunks(body: bytes) -> bytes:
    head = b"POST /v1/embeddings HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
    return head + b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)


def zipped(body: bytes) -> bytes:
    return post(gzip.compress(body), b"Content-Encoding: gzip\r\n")


# Each with the status that it must get under the default limits, or None if the client hangs up.
MALFORMED: list[tuple[bytes, int | None]] = [
    (post(b""), 400),
    (post(b'{"input": "cut of'), 400),
    (post(b'{"input": "caf\xe9"}'), 400),
    (post(b'{"input": "\\ud800"}'), 400),
    (post(b'{"input": "a", "model": "another"}'), 404),
    (post(b"[" * 100_000), 400),
    (post(asking([[1, 2, 3]])), 400),
    (post(asking(["a"] * 5000)), 400),
    (post(asking(["a", "a " * 10_000])), 400),
    (post(asking("a" * 100_000)), 400),
    (post(asking("a", "hex")), 400),
    (post(b" " * 1_500_000), 413),
    (in_chunks(b" " * 1_500_000), 413),
    (zipped(b" " * 20_000_000), 413),
    (post(b"not gzip", b"Content-Encoding: gzip\r\n"), 400),
    (post(b"{}", b"Content-Length: 7\r\n"), 400),
    (post(b"{}", b"Content-Length : 2\r\n"), 400),
    (post(b"{}", b"Transfer-Encoding: gzip\r\n"), 400),
    (post(b"{}", b"A: b\r\n folded\r\n"), 400),
    (in_chunks(b"{}")[:-2] + b"A: b\r\n" * 5000, 413),
    (post(b"{}", b"A: b\r\n" * 5000), 431),
    (b"a" * 100_000, 431),
    (b"\x16\x03\x01\x00\xff\r\n\r\n", 400),
    (b"GET /v1/embeddings HTTP/1.1\r\n\r\n", 405),
    (b"GET /%ff%00 HTTP/1.1\r\n\r\n", 404),
    (b"POST /v1/embe", None),
    (post(asking("a body that never ends"))[:-5], None),
    (post(asking("an answer that nobody reads")), None),
]


class Client:
    """Holds one connection, and replaces it only when the server has said that it will close."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.socket = self.connect()

    def connect(self) -> socket.socket:
        return socket.create_connection((HOST, self.port), PATIENCE)

    def reconnect(self) -> None:
        self.socket.close()
        self.socket = self.connect()

    def receive(self) -> tuple[http.client.HTTPResponse, bytes]:
        response = http.client.HTTPResponse(self.socket)
        response.begin()
        return response, response.read()

    def ask(self, request: bytes, tally: Counter[str]) -> tuple[int, bytes]:
        while True:
            self.socket.sendall(request)
            response, body = self.receive()
            if response.will_close:
                self.reconnect()
            if response.status not in (429, 503):
                return response.status, body
            tally["told to retry"] += 1
            require(tally["told to retry"] < PATIENCE + tally["answers"], "it stays overloaded")
            time.sleep(int(response.headers["Retry-After"]))


@dataclass
class Embeddings:
    rows: list[Sequence[float]]
    tokens: int


def read_embeddings(status: int, body: bytes) -> Embeddings:
    require(status == 200, f"a good request got {status}: {body[:200]!r}")
    answer = json.loads(body)
    rows: list[Sequence[float]] = []
    for index, item in enumerate(answer["data"]):
        require(item["index"] == index, "the embeddings are out of order")
        row = item["embedding"]
        if isinstance(row, str):
            row = [value for (value,) in struct.iter_unpack("<f", base64.b64decode(row))]
        rows.append(row)
    return Embeddings(rows, answer["usage"]["total_tokens"])


def most_tokens(client: Client) -> int:
    """The model's length, which the server names when it refuses a longer text."""
    _, body = client.ask(post(asking("a " * 10_000)), Counter())
    lengths = re.findall(rb"the model reads (\d+)", body)
    require(len(lengths) == 1, f"a text that is too long got {body[:200]!r}")
    return int(lengths[0])


def embed_alone(port: int) -> dict[str, Embeddings]:
    """Texts of up to the model's length, most of them short, embedded one at a time."""
    chance = random.Random(0)
    client = Client(port)
    with client.socket:
        most = most_tokens(client)
        lengths = [min(int(chance.expovariate(1 / 12)), most // 4) for _ in range(200)]
        texts = [" ".join(chance.choices(WORDS, k=length)) for length in lengths]
        texts += ["river " * (most // 2), "a " * (most - 2)]
        return {text: read_embeddings(*client.ask(post(asking(text)), Counter())) for text in texts}


def check(texts: list[str], got: Embeddings, alone: dict[str, Embeddings]) -> float:
    """Returns the largest difference."""
    require(got.tokens == sum(alone[text].tokens for text in texts), "the usage is wrong")
    largest = 0.0
    for text, row in zip(texts, got.rows, strict=True):
        differences = [abs(a - b) for a, b in zip(row, alone[text].rows[0], strict=True)]
        require(all(each <= TOLERANCE for each in differences), f"wrong embedding of {text!r}")
        largest = max(largest, *differences)
    return largest


def misbehave(client: Client, chance: random.Random, tally: Counter[str]) -> None:
    request, expected = chance.choice(MALFORMED)
    tally["malformed"] += 1
    if expected is None:
        client.socket.sendall(request)
        client.reconnect()
        return
    status, body = client.ask(request, tally)
    require(status == expected, f"{request[:120]!r} got {status}, and not {expected}")
    require(bool(json.loads(body)["error"]["message"]), "an error has no message")


def converse(
    port: int, alone: dict[str, Embeddings], seed: int, stop: Event
) -> tuple[Counter[str], float]:
    chance, tally, largest = random.Random(seed), Counter[str](), 0.0
    client = Client(port)
    while not stop.is_set():
        if chance.random() < MALFORMED_SHARE:
            misbehave(client, chance, tally)
            continue
        texts = chance.choices(list(alone), k=chance.choice([1, 1, 1, 1, 2, 3, 8]))
        body = asking(texts, chance.choice(["float", "base64"]))
        (wrap,) = chance.choices([post, in_chunks, zipped], weights=[18, 1, 1])
        got = read_embeddings(*client.ask(wrap(body), tally))
        largest = max(largest, check(texts, got, alone))
        tally.update(answers=1, embeddings=len(texts))
    client.socket.close()
    return tally, largest


def resident_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    require("VmRSS:" in status, "the server has died")
    return int(status.split("VmRSS:")[1].split()[0]) * 1024 / 1e6


def check_memory(samples: list[float]) -> None:
    size = len(samples) // 4
    quarters = [statistics.median(samples[i * size : (i + 1) * size]) for i in range(4)]
    medians = ", ".join(f"{quarter:.1f}" for quarter in quarters)
    print(f"resident MB: {medians} (the median of each quarter), {max(samples):.1f} at most")
    # In the first quarter the pools are still filling.
    require(quarters[3] <= quarters[1] * (1 + MOST_GROWTH), "resident memory keeps growing")


def check_metrics(port: int) -> None:
    client = Client(port)
    with client.socket:
        _, body = client.ask(b"GET /metrics HTTP/1.1\r\n\r\n", Counter())
    metrics = dict(line.rsplit(" ", 1) for line in body.decode().splitlines() if line[0] != "#")
    texts, batches = int(metrics["serve_texts_total"]), int(metrics["serve_batches_total"])
    print(f"texts per batch: {texts / batches:.1f}, compiles: {metrics['lt_compiles_total']}")
    require(metrics["serve_failed_batches_total"] == "0", "a batch has failed")
    require(metrics["lt_compiles_total"] == "1", "the model was compiled again")


def check_shutdown(server: subprocess.Popen[str], port: int, alone: dict[str, Embeddings]) -> None:
    texts = sorted(alone, key=len)[-2:]
    clients = [Client(port) for _ in range(8)]
    for client in clients:
        client.socket.sendall(post(asking(texts)))
    server.terminate()
    for client in clients:
        with client.socket:
            response, body = client.receive()
        check(texts, read_embeddings(response.status, body), alone)
    require(server.wait(PATIENCE) == 0, f"the server ended with status {server.returncode}")
    print(f"after SIGTERM: {len(clients)} requests in progress answered, exit status 0")


@contextmanager
def running(command: list[str]) -> Iterator[subprocess.Popen[str]]:
    """Starts the server for one test, and gives the test's verdict."""
    try:
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                yield server
            finally:
                server.kill()
    except (WrongAnswerError, OSError, http.client.HTTPException) as error:
        sys.exit(f"soak: failed: {error}")
    print("Passed.")


def port_of(server: subprocess.Popen[str]) -> int:
    banner = server.stdout.readline() if server.stdout else ""
    require(banner.startswith("Serving"), "the server did not start")
    print(banner, end="", flush=True)
    return int(banner.rsplit(":", 1)[1])


def keep_busy(
    server: subprocess.Popen[str],
    client: Callable[[int, Event], tuple[Counter[str], float]],
    seconds: int,
    connections: int,
) -> list[float]:
    """A client takes a seed, and gives its counts and its largest error. Returns the memory."""
    stop = Event()
    samples: list[float] = []
    with ThreadPoolExecutor(connections) as pool:
        clients = [pool.submit(client, seed, stop) for seed in range(connections)]
        for each in clients:
            each.add_done_callback(lambda _: stop.set())  # A failure ends the run at once.
        try:
            while len(samples) < 4 * seconds and not stop.wait(0.25):
                samples.append(resident_megabytes(server.pid))
        finally:
            stop.set()
    tallies, differences = zip(*(each.result() for each in clients), strict=True)
    tally = sum(tallies, Counter[str]())

    counts = ", ".join(f"{count} {name}" for name, count in sorted(tally.items()))
    print(f"{connections} connections for {seconds} s: {counts}")
    print(f"largest difference from the expected answer: {max(differences):.2g}")
    require(tally["answers"] > 0, "nothing was answered")
    return samples


def soak(server: subprocess.Popen[str], seconds: int, connections: int) -> None:
    port = port_of(server)
    alone = embed_alone(port)
    samples = keep_busy(server, partial(converse, port, alone), seconds, connections)
    check_metrics(port)
    check_shutdown(server, port, alone)
    check_memory(samples)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/soak")
    parser.add_argument("--seconds", type=int, default=300)
    parser.add_argument("--connections", type=int, default=64)
    parser.add_argument("--program", type=Path)
    parser.add_argument("server_option", nargs="*")
    options = parser.parse_args()
    if min(options.seconds, options.connections) < 1:
        parser.error("--seconds and --connections must be at least 1")

    # scripts/run ends in exec, so the process that is watched is the server either way.
    run = Path(__file__).resolve().parent.parent / "scripts" / "run"
    command = [str(options.program.resolve())] if options.program else [str(run), "serve"]
    command += [*options.server_option, "--host", HOST, "--port", "0"]
    with running(command) as server:
        soak(server, options.seconds, options.connections)


if __name__ == "__main__":
    main()
