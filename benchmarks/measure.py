"""Timing and reporting that every benchmark shares. A figure is a ratio to a peer in the same run."""

import json
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path
from typing import NamedTuple

import numpy as np

PEER_PYTHON = Path(__file__).resolve().parents[1] / ".venv-peers/bin/python"


class PeerRun(NamedTuple):
    result: object
    seconds: float


def run_peer(function_name, repeats=3, **arrays):
    """Run a function of peers.py in the Python 3.14 environment that `make bench` creates."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "arrays.npz")
        np.savez(path, **{name: array for name, array in arrays.items() if array is not None})
        command = [PEER_PYTHON, Path(__file__).with_name("peers.py"), function_name, str(repeats), path]
        return PeerRun(**json.loads(subprocess.check_output(command)))


def seconds(work, repeats=3):
    """Return the shortest wall time of several runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def in_turns(*works, repeats=3):
    """Return each one's shortest time. They take turns, since a shared machine has slow spells."""
    return list(map(min, zip(*([seconds(work, 1) for work in works] for _ in range(repeats)), strict=True)))


def extra_bytes(work):
    """Return the most memory that Python and numpy held at once for the work."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def peak_of(*command):
    """Return a command's seconds and its peak memory in MB. A small parent keeps ours out of the count."""
    code = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    return tuple(map(float, subprocess.check_output([sys.executable, "-c", code, *command]).split()))


def header():
    print("| work | measured | target | met | detail |\n|---|---|---|---|---|", flush=True)


def row(work, value, *, at_least=None, at_most=None, unit="x", detail=""):
    """Print one figure beside its target, as a row of a Markdown table."""
    met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
    bounds = (("at least", at_least), ("at most", at_most))
    target = ", ".join(f"{word} {bound:g}{unit}" for word, bound in bounds if bound is not None)
    verdict = ("yes" if met else "NO") if target else ""
    shown = f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"
    print(f"| {work} | {shown}{unit} | {target} | {verdict} | {detail} |", flush=True)


def faster(work, ours, peer, at_least):
    """Report how many times faster than a peer we are, given both times in seconds."""
    row(work, peer / ours, at_least=at_least, detail=f"{ours:.3g} s against {peer:.3g} s")


def within(work, ours, peer, at_most):
    """Report our time as a multiple of a peer's, given both in seconds."""
    row(work, ours / peer, at_most=at_most, detail=f"{ours:.3g} s against {peer:.3g} s")
