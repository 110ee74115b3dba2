"""What the speed benchmarks share."""

import os
import platform
import subprocess
import time
from pathlib import Path

from likecase.parallel import CORES


def best_of(repeats, *jobs):
    """Each job's shortest time. They take turns, so that a slow spell falls on all alike."""
    times = [[] for _ in jobs]
    for _ in range(repeats):
        for seconds, job in zip(times, jobs, strict=True):
            start = time.perf_counter()
            job()
            seconds.append(time.perf_counter() - start)
    return [min(seconds) for seconds in times]


def process(*command):
    """Run a command to its end, and give its peak memory in megabytes."""
    child = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    messages = child.stderr.read().decode()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{command} failed:\n{messages}")
    return usage.ru_maxrss / 1024


def machine():
    about = Path("/proc/cpuinfo")
    lines = about.read_text().splitlines() if about.exists() else []
    model = next(
        (line.split(": ")[1] for line in lines if "model name" in line), platform.machine()
    )
    return f"{model}, {CORES} cores, Python {platform.python_version()}"
