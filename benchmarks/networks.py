"""The collaboration papers' networks: speed, memory, advice and scores. See docs/benchmarks/networks.md."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import psutil
import torch
from measure import SHARED, run_parts, show, side_by_side
from network_peers import plain_loop

import groupwork
from groupwork.api.collaboration import experiment
from groupwork.api.collaboration_comparison import OPTIMISTIC
from groupwork.api.collaboration_comparison import plan as comparison_plan
from groupwork.collaboration.advice.edits import apply_edits
from groupwork.collaboration.advice.moves import Moves
from groupwork.collaboration.advice.result import advise
from groupwork.collaboration.advice.search import search
from groupwork.collaboration.methods import METHODS
from groupwork.collaboration.networks import descent
from groupwork.collaboration.simulation import simulate_study
from groupwork.learning.evaluation import outer_folds
from groupwork.learning.folds import validation_split
from groupwork.reports.comparison import compare_plan

CORES = len(psutil.Process().cpu_affinity()) if hasattr(psutil.Process, "cpu_affinity") else os.cpu_count()
CNNS = (("role", 24, 2), ("role", 96, 4), ("behaviour", 96, 4))
demo = cache(simulate_study)
warnings.filterwarnings("ignore", "Using padding='same'")


def corpus(name):
    return demo() if name == "demo" else groupwork.read_study(SHARED / "data" / "studies" / name)


def on_demo(method, layer, **settings):
    selection = groupwork.Selection([layer])
    return experiment(demo(), method, selection, each_coder=True, stop_after=None, **settings)


def work_of(trial, folds):
    """Each fold's epochs, training steps in an epoch, and validation cases."""
    model, cases, work = trial.estimator, trial.cases, []
    for train, _ in outer_folds(cases, folds, 0):
        levels = cases.truth[train]
        learned, held = validation_split(cases.units[train], 0, labels=levels)
        samples = model.mixup * len(set(levels[learned])) or len(learned)
        work.append((model.epochs, -(-samples // model.batch), len(held)))
    return work


def against_plain_loop(trial, **sizes):
    """Seconds a step, ours and the plain loop's, over a cross-validation with a fold for each core."""
    model, cases, folds = trial.estimator, trial.cases, max(2, min(CORES, 14))
    brief = replace(model, epochs=1, mixup=min(model.mixup, 64))
    inputs = replace(brief).fit(cases.inputs, cases.names)._fit_inputs(cases.inputs)
    inputs = inputs.reshape(*inputs.shape[:2], -1) if inputs.ndim > 2 else inputs

    def plain(work):
        torch.set_num_threads(CORES)
        for fold in work:
            plain_loop(model.method, inputs, cases.truth, *fold, model.batch, **sizes)

    # Both sides start with PyTorch imported, ours in each worker.
    replace(trial, estimator=brief).evaluate(folds=2 * folds if folds < 8 else folds)
    plain([(1, 5, 5)])
    work = work_of(trial, folds)
    steps = sum(epochs * each for epochs, each, _ in work)
    contenders = {"ours": lambda: trial.evaluate(folds=folds), "plain": lambda: plain(work)}
    # On one core all the work is in this process, whose own clock leaves out other programs.
    clock = time.process_time if CORES == 1 else time.perf_counter
    seconds = side_by_side(contenders, repeats=1, warm=False, clock=clock)
    return seconds["ours"] / steps, seconds["plain"] / steps, inputs.shape[-1]


def cnn_speed():
    """An epoch of 5,000 mixup samples of each rating, in each fold."""
    for layer, filters, height in CNNS:
        sizes = {"filters": filters, "height": height}
        trial = on_demo("cnn", layer, epochs=1, mixup=5_000, **sizes)
        ours, plain, width = against_plain_loop(trial, **sizes)
        name = f"width {width}, {filters} filters of height {height}: ms a step, ours and plain"
        show(name, f"{1e3 * ours:.2f}, {1e3 * plain:.2f}: {plain / ours:.1f}x")


def mlp_resnet_speed():
    """Batches of 32, which is a tenth of the papers' training cases."""
    for method, layer, epochs in (("mlp", "role", 100), ("resnet", "role", 15)):
        own, plain, _ = against_plain_loop(on_demo(method, layer, epochs=epochs, batch=32))
        show(
            f"{method}: ms a step, ours and plain", f"{1e3 * own:.2f}, {1e3 * plain:.2f}: {plain / own:.1f}x"
        )


def memory():
    """The command with the papers' largest CNN, for two epochs: later ones allocate nothing new."""
    with tempfile.TemporaryDirectory() as folder:
        for name, table in demo().tables().items():
            table.write_parquet(Path(folder) / f"{name}.parquet")
        options = "--method cnn --layer behaviour --papers --set filters=96 --set height=4 --set epochs=2"
        program = [sys.executable, "-c", "from groupwork.cli import main; main()"]
        command = [*program, "evaluate", folder, *options.split(), "--folds", str(max(2, min(CORES, 15)))]
        process, peak = psutil.Popen(command, stdout=subprocess.DEVNULL), np.zeros(2)
        while process.poll() is None:
            time.sleep(0.25)
            with suppress(psutil.Error):
                each = [one.memory_full_info() for one in (process, *process.children(True))]
                peak = np.maximum(peak, np.sum([(one.pss, one.rss) for one in each], axis=0))
    assert process.returncode == 0
    show("peak memory of the command and its workers together (PSS, on Linux), MB", round(peak[0] / 1e6))
    show("the same with shared libraries counted in each process (RSS), MB", round(peak[1] / 1e6))


def accuracy():
    """Each method with its defaults on the real studies; then, on cotrack, the papers' optimistic figure."""
    for name, folds in (("cotrack", 11), ("delidata", 5)):
        plan = {name: {method: partial(experiment, corpus(name), method) for method in METHODS.names}}
        print_table(plan, name, folds)
    plan = comparison_plan(corpus("cotrack"), methods=["mlp", "cnn"], optimistic=True)
    print_table(plan, OPTIMISTIC, 11)


def print_table(plan, title, folds):
    for row in compare_plan({title: plan[title]}, folds=folds).table(title).iter_rows():
        print("|", " | ".join(row), "|", flush=True)


def stopped_early(model, timeline, layer, target, students):
    """A stronger rival than the paper's: stopped as soon as the rounded task reaches the target."""
    moves, tried = Moves(timeline.tracks[layer], students, True, model.known_codes(layer)), set()
    for blend, _, _ in descent.steps(model, timeline, layer, target, moves):
        if (leading := blend.argmax(axis=1).tobytes()) not in tried:
            tried.add(leading)
            edits = descent.rounded(moves, blend)
            if model.rate([apply_edits(timeline, layer, edits)[0]]).levels[0] >= target:
                return edits
    return []


def advice():
    """One rating up, on the tasks that a CNN was fitted on. Minutes are means over tasks that both reach."""
    for name, layer in (("demo", "role"), ("cotrack", "talk")):
        trial = experiment(corpus(name), "cnn", groupwork.Selection([layer]))
        cases = trial.cases
        model = trial.estimator.fit(cases.inputs, cases.names, cases.units)
        tasks = cases.inputs[model.rate(cases.inputs).levels < len(cases.labels) - 1]
        reached, minutes = {}, {}
        for finder in (search, descent.gradient, stopped_early):
            found = [advise(model, task, method=finder) for task in tasks]
            reached[finder] = np.array([one.reached >= one.target for one in found])
            minutes[finder] = np.array([sum(c.end_s - c.start_s for c in one.changes) / 60 for one in found])
            both = reached[search] & reached[finder]
            ours, theirs = minutes[search][both].mean(), minutes[finder][both].mean()
            said = f"{reached[finder].sum()} of {len(tasks)}; {theirs:.2f}; {ours:.2f}: {ours / theirs:.2f}"
            show(f"{name}, {finder.__name__}: reached; its minutes; the search's, and their share", said)


def shuffles():
    """Mean quadratic kappa over 10 shuffles of cotrack's ratings, in 3 folds of groups."""
    for method in METHODS.names:
        trial = experiment(corpus("cotrack"), method)
        found = [replace(trial, cases=trial.cases.shuffled(seed)).evaluate(folds=3) for seed in range(10)]
        kappas = [one.scores()["quadratic_kappa"].value or 0 for one in found]
        said = f"{np.mean(kappas):.3f} ± {np.std(kappas, ddof=1) / 10**0.5:.3f}"
        show(f"{method}: mean ± standard error, and wins", f"{said}, {sum(e.beats_controls for e in found)}")


if __name__ == "__main__":
    run_parts(cnn_speed, mlp_resnet_speed, memory, accuracy, advice, shuffles)
