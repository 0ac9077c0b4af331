#!/usr/bin/env python3
"""Calibrates on rate-limited hosts, then sets collsim's predictions against collrun's times.

Prints the table of docs/simulator.md, and every case on standard error. Needs root and a finished build.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BIN = ROOT / "build" / "bin"
ALGORITHMS = ["ring", "bidirectional_ring", "tree", "recursive_doubling", "rabenseifner", "all_pairs", "hierarchical"]


def json_of(command: list[Any], rate: str = "") -> Any:
    words = [str(word) for word in [*command, "--json"]]
    return json.loads(subprocess.check_output(words, env={**os.environ, "RATE": rate}, timeout=300))


def examine(label: str, launcher: list[Any], ranks: int, rate: str, mebibytes: int, work: Path) -> list[float]:
    """Prints one row, for this size and the two doublings above it, and returns its errors."""
    sizes = ["-b", f"{mebibytes}M", "-e", f"{4 * mebibytes}M", "-f", "2"]
    network = work / "network.toml"
    model = ["--ranks", ranks, "--network", network, *sizes]
    json_of([*launcher, BIN / "collrun", "calibrate", "--output", network], rate)

    def measure(name: str) -> list[float]:
        samples = 3 if rate else 41
        command = [*launcher, BIN / "collrun", name, *sizes, "--out-of-place", "-n", samples, "-w", 0]
        return [row["time_us"] for row in json_of(command, rate)["rows"]]

    names = [f"allreduce/{name}" for name in ALGORITHMS]
    measured = {name: measure(name) for name in names}
    predictions = json_of([BIN / "collsim", "compare", *names, *model])
    errors = []
    for curve in predictions["schedules"]:
        signed = [100 * (model_us / real_us - 1) for model_us, real_us in zip(curve["time_us"], measured[curve["name"]])]
        print(label, curve["name"], " ".join(f"{error:+.1f}%" for error in signed), file=sys.stderr)
        errors += [abs(error) for error in signed]

    choices = json_of([BIN / "collsim", "tune", *model, "--collective", "allreduce", "-o", work])["choices"]
    regrets = []
    for index, size in enumerate(predictions["sizes"]):
        pick = [choice["algorithm"] for choice in choices if choice["min_bytes"] <= size][-1]
        if pick not in measured:
            measured[pick] = measure(pick)
        regrets.append(100 * (measured[pick][index] / min(times[index] for times in measured.values()) - 1))
    print(f"| {label} | {statistics.mean(errors):.1f}% | {max(errors):.1f}% | {max(regrets):.1f}% |", flush=True)
    return errors


def main() -> None:
    print("| hosts x ranks | mean error | worst error | the tuner's pick is slower than the fastest by |")
    print("| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as work:
        errors = []
        for rate in ["250mbit", "500mbit"]:
            for hosts, each in [(4, 1), (6, 1), (2, 3)]:
                launcher = [ROOT / "tools" / "cluster", hosts, each]
                errors += examine(f"{hosts}x{each}, {rate}", launcher, hosts * each, rate, 2, Path(work))
        print(f"| all of these | {statistics.mean(errors):.1f}% | {max(errors):.1f}% | |")
        launcher = [ROOT / "tools" / "loopback", "mpirun", "-n", 2]
        for size in [1, 16]:
            examine(f"1x2, shared memory, {size} to {4 * size} MiB", launcher, 2, "", size, Path(work))


if __name__ == "__main__":
    main()
