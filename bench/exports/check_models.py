"""Exports the cases that are not cached yet, and checks lt on them. See bench/check-models."""

import argparse
import contextlib
import functools
import logging
import shutil
import subprocess
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path

import torch
from architectures import ARCHITECTURES, IMPOSSIBLE_EXPORTS
from exporters import EXPORTERS, export
from published import PUBLISHED

# Writes a case into an empty folder, and may return a remark on it.
Writer = Callable[[Path], str | None]

ATOL = "1e-4"  # For outputs of order 1.


def all_cases() -> dict[str, Writer]:
    exports: dict[str, Writer] = {
        f"{name}-{exporter}": functools.partial(export, build, exporter)
        for exporter in EXPORTERS
        for name, build in ARCHITECTURES.items()
        if (name, exporter) not in IMPOSSIBLE_EXPORTS
    }
    return {**PUBLISHED, **exports}


def select(cases: dict[str, Writer], names: list[str]) -> dict[str, Writer]:
    """A name is a case's, or either half of one: vit-dynamo, vit or dynamo."""
    selected = {}
    for name in names:
        matches = {case: cases[case] for case in cases if name in (case, *case.split("-"))}
        if not matches:
            sys.exit(f"there is no model {name}; --list shows them all")
        selected.update(matches)
    return selected or cases


def make(folder: Path, write: Writer, log: Path) -> bool:
    """Puts the case in place only once it is whole. The exporters' chatter goes to the log."""
    # `lt check` searches all that is below the cases' folder, so the draft lies beside it.
    with (
        tempfile.TemporaryDirectory(prefix="export-", dir=folder.parents[1]) as scratch,
        log.open("w") as stream,
    ):
        draft = Path(scratch) / folder.name
        draft.mkdir()
        try:
            with contextlib.redirect_stdout(stream), contextlib.redirect_stderr(stream):
                remark = write(draft)
        except Exception as error:  # The exporters and ONNX Runtime have no common base class.
            traceback.print_exc(file=stream)
            print(f"could not make {folder.name}: {type(error).__name__}, see {log}", flush=True)
            return False
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
    log.unlink()
    print(f"made {folder.name}" + (f": {remark}" if remark else ""), flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/check-models")
    parser.add_argument("--cases", type=Path, required=True)
    parser.add_argument("--program", type=Path, required=True)
    parser.add_argument("--export-only", action="store_true")
    parser.add_argument("--again", action="store_true")
    parser.add_argument("--list", action="store_true")
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()

    cases = select(all_cases(), options.names)
    if options.list:
        print(*cases, sep="\n")
        return 0

    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)
    options.cases.mkdir(parents=True, exist_ok=True)
    whole = True
    for name, write in cases.items():
        folder = options.cases / name
        if options.again or not folder.exists():
            whole &= make(folder, write, options.cases / f"{name}.log")

    folders = [options.cases / name for name in cases if (options.cases / name).exists()]
    if folders and not options.export_only:
        command = [options.program, "check", "--atol", ATOL, *folders]
        whole &= subprocess.run(command, check=False).returncode == 0
    return 0 if whole else 1


if __name__ == "__main__":
    sys.exit(main())
