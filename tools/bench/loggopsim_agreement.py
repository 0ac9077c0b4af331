#!/usr/bin/env python3
"""Runs every built-in algorithm's GOAL export through LogGOPSim, and sets its times against collsim's.

Prints the table of docs/schedules.md, and every case on standard error. Needs a finished build, and LogGOPSim
and its txt2bin on the PATH. Exits with 1 if any export does not finish there.
"""

import itertools
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

BIN = Path(__file__).resolve().parents[2] / "build" / "bin"
RANKS = [2, 8, 16]
PLACEMENTS = ["--out-of-place", "--in-place"]
# Every message of the first size is below LogGOPSim's eager limit of 65,535 bytes, and of the second above it.
SIZES = ["4K", "16M"]
# One network in the words of each: 2.5 us, 1 ns a byte, and no other cost.
OUR_NETWORK = ["--latency", "2500ns", "--bandwidth", "1GB/s"]
THEIR_NETWORK = ["-L", 2500, "-G", 1, "-o", 0, "-g", 0, "-O", 0]


def output_of(*command: Any) -> str:
    return subprocess.check_output([str(word) for word in command], text=True, timeout=60)


def loggopsim_us(schedule: list[Any], work: Path) -> float | None:
    """The time at which the last rank ends, or None after a deadlock, when LogGOPSim prints no times."""
    output_of(BIN / "collc", "export", *schedule, "--to", "goal", "-o", work / "x.goal")
    output_of("txt2bin", "-i", work / "x.goal", "-o", work / "x.bin")
    report = output_of("LogGOPSim", "-f", work / "x.bin", "--batchmode", *THEIR_NETWORK)
    end = re.search(r"Maximum finishing time at host \d+: (\d+)", report)
    return int(end[1]) / 1000 if end else None


def collsim_us(schedule: list[Any]) -> float:
    return float(json.loads(output_of(BIN / "collsim", *schedule, *OUR_NETWORK, "--no-data", "--json"))["time_us"])


def examine(names: list[str], ranks: int, size: str, work: Path) -> bool:
    """Prints one row, and returns whether every export finished."""
    differences = []
    for name, placement in itertools.product(names, PLACEMENTS):
        schedule = [name, "--ranks", ranks, "--ranks-per-node", min(ranks // 2, 4), placement, "--size", size]
        theirs, ours = loggopsim_us(schedule, work), collsim_us(schedule)
        if theirs is None:
            print(*schedule, "deadlocks", file=sys.stderr)
            continue
        differences.append((100 * (theirs / ours - 1), name))
        print(*schedule, f"{theirs:.1f} us against {ours:.1f} us: {differences[-1][0]:+.1f}%", file=sys.stderr)
    cases = len(names) * len(PLACEMENTS)
    distances = [abs(percent) for percent, _ in differences]
    furthest, name = max(differences, key=lambda difference: abs(difference[0]))
    print(
        f"| {ranks} | {size} | {len(differences)} of {cases} | {sum(distance <= 1 for distance in distances)} "
        f"| {statistics.mean(distances):.1f}% | {furthest:+.1f}%, `{name}` |"
    )
    return len(differences) == cases


def main() -> int:
    for program in ["LogGOPSim", "txt2bin"]:
        if shutil.which(program) is None:
            sys.exit(f"{program} is not on the PATH")
    names = re.findall(r"^\w+/\w+", output_of(BIN / "collc", "list"), re.MULTILINE)
    print("| ranks | size | finish | within 1% | mean distance | furthest |\n| --- | --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as work:
        finished = [examine(names, ranks, size, Path(work)) for size in SIZES for ranks in RANKS]
    return 0 if all(finished) else 1


if __name__ == "__main__":
    sys.exit(main())
