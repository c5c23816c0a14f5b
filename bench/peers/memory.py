"""A contender's resident memory, read from outside so that C++ and Python are measured alike.

Neither what it had after start-up and imports counts, nor mapped files, which are libraries' code.
"""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Memory:
    held_bytes: int  # After the first call, without the caller's copy of the weights.
    peak_bytes: int  # The most in all later calls.


class Meter:
    def __init__(self, pid: int) -> None:
        self._folder = Path(f"/proc/{pid}")
        self._at_start = 0
        self._held = 0

    def note_start(self) -> None:
        self._at_start = self._read("VmRSS")

    def note_prepared(self) -> None:
        self._held = self._read("VmRSS")
        (self._folder / "clear_refs").write_text("5")  # Resets the peak.

    def so_far(self) -> Memory:
        peak = max(self._held, self._read("VmHWM"))
        return Memory(self._held - self._at_start, peak - self._at_start)

    def _read(self, field: str) -> int:
        lines = map(str.split, (self._folder / "status").read_text().splitlines())
        kib = {words[0].rstrip(":"): int(words[1]) for words in lines if words[-1] == "kB"}
        return (kib[field] - kib["RssFile"]) * 1024
