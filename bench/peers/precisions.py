"""The group `precisions`: rows of the group `models`, in bf16 and in eight bits.

lt opens the f32 file with its option, and so does OpenVINO for bf16. For int8 the peers get a file
from ONNX Runtime's quantiser. If that file is static, lt runs it too.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import speed
import table
from group import Group, Report, Request
from models import REFERENCE, Model, find_models
from process import ContenderError, naming_errors
from results import cosine

# For the faster peer's time over lt's.
TARGETS = {
    "minilm_1x16_bf16": 2.2,
    "minilm_1x128_bf16": 1.25,
    "minilm_8x128_bf16": 1.1,
    "resnet18_bf16": 1.05,
    "resnet50_bf16": 1.1,
    "mobilenet_v3_bf16": 1.4,
    "efficientnet_b0_bf16": 1.5,
    "convnext_tiny_bf16": 1.3,
    "vit_small_bf16": 1.3,
    "whisper_encoder_bf16": 1.1,
    "minilm_1x16_int8": 1.6,
    "minilm_1x128_int8": 1.6,
    "minilm_8x128_int8": 1.3,
    "resnet50_int8": 1.0,
    "vit_small_int8": 1.8,
    "whisper_encoder_int8": 1.5,
}
STATIC = "resnet50_int8"
LEAST_COSINE = 0.998  # To the f32 result. With int8, it must also be no worse than any peer's.
LEVEL = 1e-3  # On the static file, it need only come so close to the best peer's.


def quantized_file(model: Model, method: str) -> Path:
    if not (file := model.folder / f"{method}.onnx").exists():
        script = Path(__file__).parents[1] / "exports" / "quantized.py"
        command = [sys.executable, "-E", "-s", str(script), method, str(model.folder)]
        if subprocess.run(command, check=False).returncode:
            raise ContenderError("the model could not be quantised")
    return file


def lineup_for(row: str, model: Model, request: Request) -> dict[str, tuple[str, Path]]:
    """Each contender's program and file."""
    plain = model.file_for("lt")
    if row.endswith("bf16"):
        peers = {name: ("openvino-bf16", plain) for name in request.peers if name == "openvino"}
        return {"lt": ("lt-bf16", plain), **peers}
    file = quantized_file(model, "static" if row == STATIC else "dynamic")
    ours = ("lt-model", file) if row == STATIC else ("lt-int8", plain)
    return {"lt": ours, **{name: (name, file) for name in request.peers}}


def measure(row: str, model: Model, request: Request) -> tuple[speed.Row, dict[str, float]]:
    with naming_errors(row), ExitStack() as stack:
        with request.launcher.start(REFERENCE) as reference:
            reference.begin_row(row, model.file_for(REFERENCE))
            exact = reference.first_results()
        contenders, cosines = [], {}
        for name, (program, file) in lineup_for(row, model, request).items():
            contenders.append(stack.enter_context(request.launcher.start(program, name)))
            contenders[-1].begin_row(row, file)
            cosines[name] = cosine(contenders[-1].first_results(), exact)
        # The peak of f32 is no limit for narrower types.
        task = speed.Task(row, TARGETS[row], 0, model.weight_bytes // 4, request.peers)
        return speed.measure(task, contenders, request.launcher, request.pace), cosines


def is_accurate(row: str, cosines: dict[str, float]) -> bool:
    best = max(cosines.values())
    if row == STATIC:
        return cosines["lt"] >= best - LEVEL
    return cosines["lt"] >= (max(LEAST_COSINE, best) if row.endswith("int8") else LEAST_COSINE)


def run(request: Request) -> Report:
    sources = {row: row.rpartition("_")[0] for row in request.rows}
    models = find_models(replace(request, rows=list(dict.fromkeys(sources.values()))))
    names = ["lt", *request.peers]
    accuracy: dict[str, dict[str, float]] = {}

    def measure_each() -> Iterator[speed.Row]:
        for row, source in sources.items():
            timed, accuracy[row] = measure(row, models[source], request)
            yield timed

    rows = table.print_speeds(measure_each(), names)
    report = Report(rows, {"cosines": accuracy}, speed.misses(rows))
    table.print_header("Cosine to f32", names, "Met", 20)
    for row, cosines in accuracy.items():
        cells = [f"{cosines[name]:.5f}" if name in cosines else "" for name in names]
        table.print_line(row, cells, "yes" if is_accurate(row, cosines) else "NO", 20)
        if not is_accurate(row, cosines):
            report.misses.append(f"{row}: a cosine of {cosines['lt']:.5f} is too low")
    table.print_versions(rows)
    return report


PRECISIONS = Group(list(TARGETS), [REFERENCE, "openvino"], run)
