"""What the benchmarks share: the real data, timing side by side, and running parts by name."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SHARED = Path(os.environ.get("GROUPWORK_SHARED", Path(__file__).parents[2] / "shared"))


def side_by_side(contenders, repeats=5, warm=True, clock=time.perf_counter):
    """Each contender's median seconds. They take turns, so that drift in the machine hits all alike."""
    seconds = {name: [] for name in contenders}
    for _ in range(repeats + warm):
        for name, work in contenders.items():
            started = clock()
            work()
            seconds[name].append(clock() - started)
    return {name: statistics.median(times[warm:]) for name, times in seconds.items()}


def command_cost(*arguments):
    """The seconds and peak megabytes of one `groupwork` command, from start to exit."""
    # A child starts with its parent's peak, so a small process in between does the measuring.
    between = (
        "import resource as r, subprocess as s, sys, time; t = time.perf_counter();"
        "s.run(sys.argv[1:], check=True, capture_output=True);"
        "print(time.perf_counter() - t, r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    command = [sys.executable, "-c", between, sys.executable, "-m", "groupwork", *arguments]
    seconds, megabytes = map(float, subprocess.check_output(command).split())
    return seconds, megabytes


def ten_times(command_lines):
    """Time the (title, arguments) that `command_lines(folder, size)` gives, at sizes 1 and 10."""
    found = {}
    for size in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            for title, arguments in command_lines(Path(folder), size):
                found.setdefault(title, []).append(command_cost(*arguments))
    for title, ((s, mb), (big_s, big_mb)) in found.items():
        show(title, f"{s:.1f} s | {big_s:.1f} s | {big_s / s:.1f}x | {mb:.0f} MB | {big_mb:.0f} MB")


def show(what, figure):
    print(f"{what:<78} {f'{figure:.4g}' if isinstance(figure, float) else figure}", flush=True)


def run_parts(*parts):
    """Run the functions named on the command line, or else all of them."""
    known = {part.__name__: part for part in parts}
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"No such part: {', '.join(unknown)}. Choose from: {', '.join(known)}.")
    for name in sys.argv[1:] or known:
        print(f"\n{name}: {known[name].__doc__ or ''}", flush=True)
        known[name]()
