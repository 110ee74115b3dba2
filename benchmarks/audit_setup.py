"""What the benchmarks of `audit` share: their arguments, collections and peers."""

import argparse
import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import likecase


def parser(description, sets):
    made = argparse.ArgumentParser(description=description.splitlines()[0])
    made.add_argument("data", type=Path, help="the folder of public sets")
    made.add_argument("cache", type=Path, help="where collections are kept between runs")
    made.add_argument("--sets", nargs="+", default=sets)
    made.add_argument("--method", help="by default, the default")
    made.add_argument("--peers", help="the Python of an environment with the peers")
    return made


def indexed(rows, name, arguments):
    """A collection of these rows. A rerun only brings its labels and columns up to date."""
    collection = likecase.Collection(arguments.cache / f"{name}-{arguments.method or 'default'}")
    collection.add(rows, methods=[arguments.method] if arguments.method else [])
    return collection


def run_peer(python, peer, job):
    """What a peer answers, and the seconds that its process took. None and 0 if it fails."""
    # Where it can be, it is kept off the network, whatever its settings do about telemetry.
    offline = ["unshare", "--net", "--map-root-user"] if shutil.which("unshare") else []
    with tempfile.TemporaryDirectory() as folder:
        asked, answer = Path(folder, "job.json"), Path(folder, "answer.json")
        asked.write_text(json.dumps(job))
        command = [
            *offline,
            python,
            Path(__file__).with_name("audit_peers.py"),
            peer,
            asked,
            answer,
        ]
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            lines = (done.stdout + done.stderr).splitlines()
            print(f"{peer} failed: {next((n for n in lines if 'FATAL' in n), lines[-1])}")
            return None, 0
        return json.loads(answer.read_text()), time.perf_counter() - start
