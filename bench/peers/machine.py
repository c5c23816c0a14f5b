"""The processor that the contenders share."""

import os
import platform
import time
from pathlib import Path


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


def is_busy(cpus: list[int]) -> bool:
    """Whether these CPUs do over a quarter of one CPU's work while this process sleeps."""

    def idle_seconds() -> float:
        rows = {row[0]: row for row in map(str.split, Path("/proc/stat").read_text().splitlines())}
        ticks = sum(int(count) for cpu in cpus for count in rows[f"cpu{cpu}"][4:6])  # idle, iowait
        return ticks / os.sysconf("SC_CLK_TCK")

    pause = 0.3
    before = idle_seconds()
    time.sleep(pause)
    return (idle_seconds() - before) / pause < len(cpus) - 0.25
