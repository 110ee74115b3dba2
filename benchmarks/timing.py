"""What the speed benchmarks share."""

import argparse
import json
import os
import platform
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import httpx
import numpy as np

from likecase.parallel import CORES

LIKECASE = (sys.executable, "-m", "likecase")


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


def latency(job, queries):
    """The median and 95th percentile over the queries. The first only warms the job up."""
    first, *rest = queries
    job(first)
    times = [1000 * best_of(1, partial(job, query))[0] for query in rest]
    return "median {:.0f} ms, p95 {:.0f} ms".format(*np.percentile(times, [50, 95]))


class Server:
    """`likecase serve` in its own process."""

    def __init__(self, folder):
        command = [*LIKECASE, "serve", "-c", folder, "--port", "0"]
        self._child = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.link = self._child.stdout.readline().strip()
        address, token = self.link.split("/?token=")
        headers = {"authorization": f"Bearer {token}"}
        self._client = httpx.Client(
            base_url=f"{address}/api", headers=headers, timeout=600, trust_env=False
        )

    def call(self, verb, path, **sent):
        return self._client.request(verb, path, **sent).raise_for_status().json()

    def post(self, path, **body):
        return self.call("POST", path, json=body)

    def upload(self, path, **options):
        files = {"file": (path.name, path.read_bytes())}
        return self.call("POST", "search/file", data={"options": json.dumps(options)}, files=files)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._child.terminate()
        self._child.wait()


def arguments(about):
    """A parser that takes DATA. Results show as they come, even through a pipe."""
    sys.stdout.reconfigure(line_buffering=True)
    parser = argparse.ArgumentParser(
        description=about, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=lambda path: Path(path).resolve(), help="the public sets")
    return parser
