"""A contender's resident memory, read from outside so that C++ and Python are measured alike.

What it had after start-up and imports does not count.
"""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Memory:
    # These two leave out mapped files, which are libraries' code.
    held_bytes: int  # After the first call, without the caller's copy of the weights.
    peak_bytes: int  # The most in all later calls.
    # The most at any time. Mapped files count, since a model's weights may stay in one.
    peak_with_loading_bytes: int


class Meter:
    def __init__(self, pid: int) -> None:
        self._folder = Path(f"/proc/{pid}")
        self._at_start: dict[str, int] = {}
        self._prepared: dict[str, int] = {}

    def note_start(self) -> None:
        self._at_start = self._read_and_reset_peak()

    def note_prepared(self) -> None:
        self._prepared = self._read_and_reset_peak()

    def so_far(self) -> Memory:
        start, prepared, now = self._at_start, self._prepared, self._read()
        base = start["VmRSS"] - start["RssFile"]
        held = prepared["VmRSS"] - prepared["RssFile"]
        peak = max(held, now["VmHWM"] - now["RssFile"])
        with_loading = max(prepared["VmHWM"], now["VmHWM"]) - start["VmRSS"]
        return Memory(held - base, peak - base, with_loading)

    def _read_and_reset_peak(self) -> dict[str, int]:
        status = self._read()
        (self._folder / "clear_refs").write_text("5")
        return status

    def _read(self) -> dict[str, int]:
        lines = map(str.split, (self._folder / "status").read_text().splitlines())
        return {words[0].rstrip(":"): int(words[1]) * 1024 for words in lines if words[-1] == "kB"}
