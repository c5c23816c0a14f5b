"""The group `chat`: SmolLM2-135M-Instruct, as the same GGUF file in lt and in llama.cpp."""

import math
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import llama_setup
import numpy as np
import speed
import table
from group import Group, Report, Request
from llama_peer import TASKS
from process import Contender, ContenderError, naming_errors
from results import Results, cosine

# For llama.cpp's time over lt's.
TARGETS = {
    "bf16_prompt": 1.8,
    "q8_0_prompt": 2.5,
    "q4_0_prompt": 2,
    "q4_k_m_prompt": 2.5,
    "bf16_decode": 1.1,
    "q8_0_decode": 1.5,
    "q4_0_decode": 1.5,
    "q4_k_m_decode": 1.8,
    "q8_0_late": 2,
}
PERPLEXITIES = [f"{kind}_perplexity" for kind in ("bf16", "q8_0", "q4_0", "q4_k_m")]
PERPLEXITY_LIMIT = 1.01  # For lt's over llama.cpp's.
SPARE_BYTES = 40e6  # Resident, beyond the file and the cache.
LEAST_COSINE = 0.99  # Between the two contenders' logits, which both round in their own way.
PEER = "llama"

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LAYER_WEIGHTS, OUTPUT_WEIGHTS = 106_168_320, 28_311_552
CACHE_BYTES_PER_TOKEN = 30 * 2 * 192 * 2
TEXT, TEXT_TOKENS = "acts25:1-28:31", 2560  # Of the King James Bible.


def file_for(row: str, folder: Path) -> Path:
    """Makes what is missing."""
    kind = row.rpartition("_")[0].upper()
    if (file := folder / f"{kind}.gguf").exists() and (folder / "text.npy").exists():
        return file
    import huggingface_hub  # type: ignore[import-not-found]
    import transformers

    files = ["*.json", "model.safetensors"]
    model = Path(huggingface_hub.snapshot_download(MODEL, allow_patterns=files))
    verses = subprocess.check_output(["bible", "-l10000", TEXT], text=True).splitlines()
    text = " ".join(verse.split(maxsplit=1)[1] for verse in verses if verse.startswith(" "))
    llama_setup.build(folder)
    tokens = transformers.AutoTokenizer.from_pretrained(model).encode(text)
    np.save(folder / "text.npy", tokens[:TEXT_TOKENS])
    return llama_setup.gguf_file(folder, model, kind)


@contextmanager
def started(row: str, file: Path, request: Request) -> Iterator[dict[Contender, Results]]:
    """lt and then its peer, with their first results."""
    with naming_errors(row), ExitStack() as stack:
        first = {}
        for program, name in (("lt-chat", "lt"), (PEER, PEER)):
            contender = stack.enter_context(request.launcher.start(program, name))
            contender.begin_row(row, file)
            first[contender] = contender.first_results()
        yield first


def cache_bytes(row: str) -> int:
    return sum(TASKS[row.rpartition("_")[2]]) * CACHE_BYTES_PER_TOKEN


def measure(row: str, file: Path, request: Request) -> speed.Row:
    with started(row, file, request) as first:
        if not (likeness := cosine(*first.values())) >= LEAST_COSINE:
            raise ContenderError(f"the two contenders' logits have a cosine of {likeness:.4f}")
        flops = 2 * (TASKS[row.rpartition("_")[2]][1] * LAYER_WEIGHTS + OUTPUT_WEIGHTS)
        size = file.stat().st_size + cache_bytes(row)
        # The peak of f32 is no limit for integers.
        task = speed.Task(row, TARGETS[row], flops * row.startswith("bf16"), size, [PEER])
        return speed.measure(task, list(first), request.launcher, request.pace)


def judge_memory(rows: list[speed.Row], report: Report) -> None:
    table.print_header("Resident, MB", ["lt", "Limit", "Loading"], "Met")
    for row in rows:
        memory, limit = row.contenders["lt"].memory, row.work.bytes + SPARE_BYTES
        sizes = (memory.peak_bytes, limit, memory.peak_with_loading_bytes)
        met = memory.peak_bytes <= limit
        table.print_line(row.name, [f"{size / 1e6:.0f}" for size in sizes], "yes" if met else "NO")
        if not met:
            report.misses.append(f"{row.name}: lt takes more memory than its limit")


def judge_perplexities(files: dict[str, Path], request: Request, report: Report) -> None:
    table.print_header("Perplexity", ["lt", PEER], "Met", 17)
    for row, file in files.items():
        with started(row, file, request) as first:
            ours, theirs = (math.exp(results[0][0]) for results in first.values())
        report.details[row] = {"lt": ours, PEER: theirs}
        met = ours <= PERPLEXITY_LIMIT * theirs
        table.print_line(row, [f"{ours:.3f}", f"{theirs:.3f}"], "yes" if met else "NO", 17)
        if not met:
            report.misses.append(f"{row}: {ours:.3f} is over llama.cpp's {theirs:.3f} by over 1%")


def run(request: Request) -> Report:
    files = {row: file_for(row, request.models / "llama") for row in request.rows}
    timed = (measure(row, file, request) for row, file in files.items() if row in TARGETS)
    rows = table.print_speeds(timed, ["lt", PEER])
    report = Report(rows, {}, speed.misses(rows))
    if rows:
        judge_memory(rows, report)
        table.print_versions(rows)
    if others := {row: file for row, file in files.items() if row in PERPLEXITIES}:
        judge_perplexities(others, request, report)
    return report


CHAT = Group([*TARGETS, *PERPLEXITIES], [PEER], run)
