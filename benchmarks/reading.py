"""Reading ELAN beside other libraries, the commands that move studies, and agreement's intervals."""

import tempfile
from functools import partial
from pathlib import Path
from time import process_time
from timeit import timeit

import numpy as np
import pympi
import rustling
from measure import SHARED, command_cost, run_parts, show, side_by_side

import groupwork
from groupwork.collaboration.simulation import simulate_study
from groupwork.formats.elan.eaf import read_eaf
from groupwork.formats.study.reader import load_parts
from groupwork.learning.agreement import Codings, measure


def with_pympi(files):
    """Every annotation with its times, and no check of codes, names or tasks."""
    found = []
    for file in files:
        eaf = pympi.Eaf(str(file), suppress_version_warning=True)
        found += [eaf.get_annotation_data_for_tier(tier) for tier in eaf.get_tier_names()]
    return found


def with_rustling(files):
    read = rustling.elan.ELAN.from_files([str(file) for file in files])
    tiers = (tier for file in read.tiers() for tier in file.values())
    return [[(a.start_time, a.end_time, a.value) for a in tier.annotations] for tier in tiers]


def against_peers(files, **own):
    contenders = {
        "pympi-ling": partial(with_pympi, files),
        "rustling": partial(with_rustling, files),
        "groupwork, to tiers, one thread": lambda: [read_eaf(file) for file in files],
        "groupwork, to tiers": partial(load_parts, files),
    }
    seconds = side_by_side(contenders | own, repeats=9)
    for name, taken in seconds.items():
        show(
            f"{name}: seconds, and times as fast as pympi-ling",
            f"{taken:.3f}  {seconds['pympi-ling'] / taken:.1f}x",
        )


def demo():
    """The demo's 90 ELAN files."""
    with tempfile.TemporaryDirectory() as folder:
        files = [
            file for file in groupwork.export(simulate_study(), "eaf", folder).files if file.suffix == ".eaf"
        ]
        against_peers(files, **{"groupwork, to a checked study": partial(groupwork.read_study, folder)})


def public():
    """The public sample files that pympi-ling reads without an error."""
    files = []
    for file in sorted((SHARED / "samples" / "elan").glob("*.eaf")):
        try:
            with_pympi([file])
            files.append(file)
        except KeyError:
            show("pympi-ling fails on", file.name)
    against_peers(files)


def commands():
    """Seconds for 15 groups and for 150: whole commands from start to exit, then calls in Python."""
    found = {}
    for groups in (15, 150):
        study = simulate_study(seed=2, groups=groups)
        with tempfile.TemporaryDirectory() as name:
            out = Path(name)
            eaf, csv = (groupwork.export(study, to, out / to).folder for to in ("eaf", "csv"))
            runs = {
                "init, from ELAN files": ["init", out / "init", eaf],
                "inspect, ELAN files": ["inspect", eaf],
                "import, ELAN files": ["import", eaf, "--out", out / "import"],
                "agreement --report, CSV": ["agreement", csv, "--report", out / "agreement.html"],
                "agreement --disagreements, CSV": ["agreement", csv, "--disagreements", out / "differ"],
            }
            for to in ("eaf", "features"):
                runs[f"export --to {to}, CSV"] = ["export", csv, "--to", to, "--out", out / f"to {to}"]
            seconds = {title: command_cost(*run)[0] for title, run in runs.items()}
            calls = {
                "read_study(ELAN files)": partial(groupwork.read_study, eaf),
                "read_study(CSV)": partial(groupwork.read_study, csv),
                "agreement(study)": partial(groupwork.agreement, study),
                "features(study)": partial(groupwork.features, study),
            }
            for title, taken in (seconds | side_by_side(calls, repeats=1)).items():
                found.setdefault(title, []).append(taken)
    for title, (small, large) in found.items():
        show(title, f"{small:.2f} s | {large:.2f} s | {large / small:.1f}x")


def workbooks():
    """Processor seconds to write the workbook of 15 simulated groups, and to read it as a checked study."""
    study = simulate_study(seed=2, groups=15)
    with tempfile.TemporaryDirectory() as folder:
        write, read = partial(groupwork.export, study, "xlsx", folder), partial(groupwork.read_study, folder)
        for title, call in (("write", write), ("read", read)):
            show(
                f"{title} {len(study.events):,} events", f"{timeit(call, timer=process_time, number=1):.1f} s"
            )


def two_coders(rng, groups, tasks, skill):
    """Simulated ratings. How often a coder gives the true one varies by group, around `skill`."""
    n, cluster = groups * tasks, np.repeat(np.arange(groups), tasks)
    truth = rng.choice(5, (n, 1), p=[0.1, 0.2, 0.35, 0.25, 0.1])
    right = rng.random((n, 2)) < rng.beta(10 * skill, 10 * (1 - skill), (groups, 1))[cluster]
    given = np.where(right, truth, (truth + rng.choice([-2, -1, -1, 1, 1, 2], (n, 2))).clip(0, 4))
    return Codings(np.arange(n).repeat(2), np.tile([0, 1], n), given.ravel(), np.ones(n), cluster, 5, True)


def intervals():
    """How often agreement's 95% intervals hold the true figure, in 400 simulated studies of each size."""
    rng, names = np.random.default_rng(1), ("agreement", "cohen_kappa", "krippendorff_alpha", "icc")
    for skill in (0.7, 0.95):
        true = measure(two_coders(rng, 50_000, 4, skill), None).overall
        for groups, tasks in ((4, 1), (5, 3), (4, 40), (15, 8)):
            studies = [measure(two_coders(rng, groups, tasks, skill)).overall for _ in range(400)]
            spans = {
                name: np.array([s[name].interval for s in studies if s[name].interval]) for name in names
            }
            held = [
                ((s[:, 0] <= true[n].value) & (true[n].value <= s[:, 1])).mean() for n, s in spans.items()
            ]
            what = f"{groups} groups, {tasks} tasks each, kappa {true['cohen_kappa'].value:.2f}"
            show(f"{what}: least and most of four statistics", f"{min(held):.0%} to {max(held):.0%}")


if __name__ == "__main__":
    run_parts(demo, public, commands, workbooks, intervals)
