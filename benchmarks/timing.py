"""Times whole processes, and prints a row of results."""

import subprocess
import sys
from pathlib import Path
from statistics import median

COMMAND = Path(sys.executable).with_name("forge-assets")
STOPWATCH = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(status, time.perf_counter() - start, usage.ru_maxrss, file=sys.stderr)
"""


def timed(command):
    """Wall seconds and peak megabytes. The small parent keeps our own memory out of the peak."""
    done = subprocess.run(
        [sys.executable, "-S", "-c", STOPWATCH, *command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    status, seconds, kilobytes = done.stderr.split()[-3:]
    assert status == "0", done.stderr
    return float(seconds), int(kilobytes) / 1000


def cli(root, *arguments):
    return [COMMAND, *arguments, "--project", root]


def versus(command, yardstick, before=lambda: None, rounds=5):
    """Our median seconds, their ratio to the yardstick's, and our peak megabytes."""
    ours, theirs = [], []
    for _ in range(rounds):
        before()
        ours.append(timed(command))
        theirs.append(timed(yardstick)[0])
    seconds = median(seconds for seconds, _ in ours)
    return seconds, seconds / median(theirs), max(megabytes for _, megabytes in ours)


def row(work, target, measured, met):
    print(f"| {work} | {target} | {measured} | {'yes' if met else '**no**'} |", flush=True)
