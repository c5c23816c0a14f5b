"""The processor that the contenders share."""

import os
import platform
import time
from pathlib import Path
from typing import NamedTuple


def processor_name() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def usable_cpus() -> list[int]:
    """One hardware thread of each core first, then their siblings."""

    def rank_in_core(cpu: int) -> int:
        return sum(core[other] == core[cpu] for other in core if other < cpu)

    def siblings(cpu: int) -> str:
        path = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        return path.read_text() if path.exists() else str(cpu)

    core = {cpu: siblings(cpu) for cpu in sorted(os.sched_getaffinity(0))}
    return sorted(core, key=rank_in_core)


class Usage(NamedTuple):
    seconds: float
    cpu: int  # Where it last ran.


def usage_by_process() -> dict[int, Usage]:
    """Without this process, its children, and the kernel's threads, which mostly work for them."""
    kernel_thread = 0x200000
    usage = {}
    for path in Path("/proc").glob("[0-9]*"):
        try:
            fields = (path / "stat").read_text(errors="replace").rpartition(")")[2].split()
        except OSError:  # It has just ended.
            continue
        pid = int(path.name)
        parent, flags, user, system, cpu = (int(fields[i]) for i in (1, 6, 11, 12, 36))
        if os.getpid() not in (pid, parent) and not flags & kernel_thread:
            usage[pid] = Usage((user + system) / os.sysconf("SC_CLK_TCK"), cpu)
    return usage


class OtherProcesses:
    """Watches from its creation. Time that a hypervisor steals belongs to no process."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._before = usage_by_process()

    def is_busy(self) -> bool:
        """Whether they have done over a quarter of one CPU's work on this process's CPUs."""
        used = sum(
            now.seconds - (self._before[pid].seconds if pid in self._before else 0)
            for pid, now in usage_by_process().items()
            if now.cpu in os.sched_getaffinity(0)
        )
        return used > 0.25 * (time.monotonic() - self._start)
