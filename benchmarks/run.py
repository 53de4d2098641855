"""Runs rlcanon beside its peers: python benchmarks/run.py [CASE ...]

Each measurement is a process of its own, and the contenders take turns, so that a slow minute on
the machine falls on all of them. Results go to benchmarks/results/CASE.json.
"""

import argparse
import json
import os
import queue
import subprocess
import sys
import tempfile
import time
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cases import CASES, CONTENDERS, PACKAGES

HERE = Path(__file__).parent


def interpreter(environment):
    if environment is None:
        return sys.executable
    folder = HERE / ".venvs" / environment
    python = folder / "bin" / "python"
    if not (folder / "ready").exists():
        venv.create(folder, with_pip=True, clear=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PACKAGES[environment]], check=True)
        (folder / "ready").touch()
    return python


def measure(case, label, seed, cache, core=None):
    contender, changes = case.rows[label]
    script, environment = CONTENDERS[contender]
    command = [interpreter(environment), HERE / "contenders" / script]
    library = contender.partition(":")[0]
    job = case.job | changes | {"library": library, "seed": seed, "launched": time.time()}
    job["device"] = "cuda" if case.on_gpu else "cpu"
    variables = {"JAX_PLATFORMS": job["device"], "XDG_CACHE_HOME": cache}
    pinned = [] if core is None else ["taskset", "-c", str(core)]
    done = subprocess.run(
        [*pinned, *command, json.dumps(job)],
        capture_output=True,
        text=True,
        env=os.environ | variables | {"MPLCONFIGDIR": str(HERE / ".venvs" / "fonts")},
    )
    if done.returncode:
        raise RuntimeError(f"{label} failed:\n{done.stderr}")
    return {"seed": seed} | json.loads(done.stdout.splitlines()[-1])


def run(name, labels):
    case, path = CASES[name], HERE / "results" / f"{name}.json"
    labels = [label for label in case.rows if not labels or label in labels]
    cores = queue.Queue()
    for core in os.sched_getaffinity(0) if case.one_core else [None]:
        cores.put(core)

    def turn(label, seed):
        core = cores.get()
        try:
            with tempfile.TemporaryDirectory() as cache:
                for _ in range(2 if label in case.warm else 1):
                    figures = measure(case, label, seed, cache, core)
        finally:
            cores.put(core)  # or after a failure the other turns would wait for ever
        print(name, label, figures, flush=True)
        return figures

    for label in labels:
        interpreter(CONTENDERS[case.rows[label][0]][1])
    with ThreadPoolExecutor(cores.qsize()) as pool:
        turns = [(label, pool.submit(turn, label, seed)) for seed in case.seeds for label in labels]
    results = json.loads(path.read_text()) if path.exists() else {}
    failed = {label: done.exception() for label, done in turns if done.exception()}
    for label in set(labels) - failed.keys():
        results[label] = [done.result() for of, done in turns if of == label]
    path.parent.mkdir(exist_ok=True)
    ordered = {label: results[label] for label in case.rows if label in results}
    path.write_text(json.dumps(ordered, indent=1) + "\n")
    if failed:
        sys.exit("\n".join(map(str, failed.values())))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--only", action="append", metavar="ROW", help="Measure only this row")
    parser.add_argument("--gpu", action="store_true", help="Run the GPU's cases, not the CPU's")
    options = parser.parse_args()
    if strays := set(options.cases) - set(CASES):
        parser.error(f"no case is named {', '.join(strays)}")
    for name in options.cases or [n for n, case in CASES.items() if case.on_gpu == options.gpu]:
        run(name, options.only)
