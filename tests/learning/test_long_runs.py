"""Folds across cores and machines, and runs that are interrupted."""

import os
import signal
import subprocess
import sys
import textwrap
import time
from dataclasses import replace

import distributed
import numpy as np
import polars as pl
import pytest

from groupwork.data.errors import InputError
from groupwork.learning.cases import Cases
from groupwork.learning.controls import OrdinalRegression
from groupwork.learning.evaluation import evaluate, fit_and_predict
from groupwork.learning.jobs import cluster, resume
from groupwork.learning.jobs.parallel import run_jobs

X = np.random.default_rng(0).normal(size=(40, 2))
CASES = Cases(X, (X[:, 0] > 0) * 1, ("low", "high"), pl.DataFrame({"group": np.arange(40) // 5}), "group")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GROUPWORK_CACHE", str(tmp_path))
    monkeypatch.setattr(resume, "WORTH_KEEPING_S", 0)


def stopping_after(folds, calls):
    def trial(*given):
        if len(calls) == folds:
            raise KeyboardInterrupt
        calls.append(given)
        return fit_and_predict(*given)

    return trial


def interrupt(folds):
    with pytest.raises(KeyboardInterrupt):
        evaluate(OrdinalRegression(), CASES, jobs=1, runner=stopping_after(folds, []))


def test_an_interrupted_run_carries_on_and_leaves_nothing_behind(capsys):
    whole = evaluate(OrdinalRegression(), CASES)
    interrupt(3)
    assert "Kept 3 finished folds" in capsys.readouterr().err
    resumed = evaluate(OrdinalRegression(), CASES, jobs=1, runner=stopping_after(99, calls := []))
    assert len(calls) == 5
    assert (resumed.probabilities == whole.probabilities).all()
    assert not list(resume.folds_folder().iterdir())


@pytest.mark.parametrize(
    ("method", "cases"),
    [
        (OrdinalRegression(seed=1), CASES),
        (OrdinalRegression(), replace(CASES, inputs=X + 1e-9)),
        (OrdinalRegression(), CASES.shuffled(0)),
    ],
)
def test_kept_folds_serve_only_the_same_settings_and_data(method, cases):
    interrupt(3)
    evaluate(method, cases, jobs=1, runner=stopping_after(99, calls := []))
    assert len(calls) == 8


def test_kept_folds_do_not_outlive_a_change_of_the_code(monkeypatch):
    interrupt(3)
    monkeypatch.setattr(resume, "_source_hash", lambda: b"upgraded")
    evaluate(OrdinalRegression(), CASES, jobs=1, runner=stopping_after(99, calls := []))
    assert len(calls) == 8


def test_no_fold_is_kept_with_the_cache_off(monkeypatch, tmp_path):
    monkeypatch.setenv("GROUPWORK_CACHE", "off")
    monkeypatch.chdir(tmp_path)
    interrupt(3)
    assert list(tmp_path.iterdir()) == []


def test_a_damaged_fold_is_run_again():
    interrupt(3)
    next(resume.folds_folder().glob("*/1.safetensors")).write_bytes(b"cut")
    evaluate(OrdinalRegression(), CASES, jobs=1, runner=stopping_after(99, calls := []))
    assert len(calls) == 6


def test_cores_give_what_one_core_gives():
    one, two = (evaluate(OrdinalRegression(), CASES, jobs=jobs) for jobs in (1, 2))
    assert (one.probabilities == two.probabilities).all()
    assert os.getpid() not in run_jobs(lambda _: os.getpid(), range(4), "", 2)


def test_ctrl_c_stops_the_workers_and_keeps_their_folds():
    script = """
        import sys, time, numpy
        from groupwork.learning.jobs.parallel import run_jobs
        from groupwork.learning.jobs.resume import Checkpoint, resumable

        def work(i):
            time.sleep(0.6 if i < 2 else 100)
            return (numpy.array([i]),)

        try:
            with resumable():
                run_jobs(work, range(6), "", 2, Checkpoint("a run"))
        except KeyboardInterrupt:
            sys.exit(130)
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and len(list(resume.folds_folder().glob("*/*.safetensors"))) < 2:
            time.sleep(0.1)
        time.sleep(0.5)
        os.killpg(process.pid, signal.SIGINT)
        said = process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert said == "Kept 2 finished folds. Run the same command to carry on.\n"


@pytest.fixture
def scheduler():
    settings = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, **settings) as local:
        yield local


def test_a_cluster_survives_a_killed_worker(scheduler, tmp_path):
    killed = tmp_path / "killed"

    def trial(method, inputs, names, units, fold):
        assert distributed.get_worker()
        if fold[1][0] == 15 and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return fit_and_predict(method, inputs, names, units, fold)

    with cluster.on_cluster(scheduler.scheduler_address):
        there = evaluate(OrdinalRegression(), CASES, runner=trial)
        with pytest.raises(InputError, match="not one of the labels"):
            run_jobs(lambda y: OrdinalRegression(labels=["a"]).fit(X[:1], [y]), ["b"], "")
    assert killed.exists()
    assert (there.probabilities == evaluate(OrdinalRegression(), CASES).probabilities).all()


def test_a_scheduler_without_workers_or_gone_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "TIMEOUT_S", 2)
    with distributed.LocalCluster(n_workers=0, dashboard_address=None, host="127.0.0.1") as local:
        address = local.scheduler_address
        with pytest.raises(InputError, match="has no workers"), cluster.on_cluster(address):
            pass
    monkeypatch.setattr(cluster, "TIMEOUT_S", 0.3)
    with pytest.raises(InputError, match="No Dask scheduler answers"), cluster.on_cluster(address):
        pass
