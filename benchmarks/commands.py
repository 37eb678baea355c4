"""Whole commands as users run them, from start to exit."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from measure import run_parts, show, side_by_side, ten_times

import groupwork
from groupwork.collaboration.simulation import simulate_study
from groupwork.formats.output import write_new_files
from groupwork.formats.study.writer import elan_files


def start():
    """`groupwork --help` beside a bare import of the two libraries that it is built on."""
    commands = {
        "import typer, rich": [sys.executable, "-c", "import typer, rich"],
        "groupwork --help": [Path(sys.executable).with_name("groupwork"), "--help"],
    }
    runs = {name: partial(subprocess.run, c, check=True, capture_output=True) for name, c in commands.items()}
    bare, ours = side_by_side(runs, repeats=15).values()
    show(
        "groupwork --help against the bare import", f"{ours:.3f} s against {bare:.3f} s ({ours / bare:.1f}x)"
    )


def scale():
    """Each command on the simulated study's ELAN files, and on a study ten times the size."""
    ten_times(command_lines)


def command_lines(out, size):
    model = ["--model", out / "m.safetensors"]
    write_new_files(out / "study", elan_files(simulate_study(seed=1, groups=15 * size)))
    commands = {
        "import": ["import", "--out", out / "tables"],
        "agreement": ["agreement"],
        "export --to features": ["export", "--to", "features", "--out", out / "features"],
        "export --to eaf": ["export", "--to", "eaf", "--out", out / "eaf"],
        "assess": ["assess"],
        "recommend": ["recommend"],
        "train": ["train", "--out", model[1]],
        "evaluate": ["evaluate"],
        "compare --method svm": ["compare", "--method", "svm"],
        "assess --model --figures": ["assess", *model, "--figures", out / "figures"],
        "assess --model --report": ["assess", *model, "--report", out / "report.html"],
    }
    return [(title, [*command, out / "study"]) for title, command in commands.items()]


def calls():
    """The same jobs in Python, on a study that is already read."""
    jobs = {
        "assess(study).table()": lambda study: groupwork.assess(study).table(),
        "recommend(study).changes()": lambda study: groupwork.recommend(study).changes(),
        "evaluate(study).record()": lambda study: groupwork.evaluate(study).record(),
        "assess(study).html()": lambda study: groupwork.assess(study).html(),
    }
    studies = [simulate_study(seed=1, groups=groups) for groups in (15, 150)]
    for title, job in jobs.items():
        job(studies[0])
        s, big_s = side_by_side(dict(enumerate(partial(job, study) for study in studies)), 1, False).values()
        show(title, f"{s:.2f} s | {big_s:.2f} s | {big_s / s:.1f}x")


if __name__ == "__main__":
    run_parts(start, scale, calls)
