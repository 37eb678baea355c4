import numpy as np
import polars as pl
import pytest

from groupwork.affect.readers.folder import affect_files
from groupwork.data.sessions import Sessions
from groupwork.data.signal import Signal
from groupwork.formats.output import write_new_files


def simulate(labels=("calm", "tense"), people=6, minutes=12, fixed_order=False, seed=0):
    """Made-up sessions in which each label moves the skin and the head, on top of each person's own level."""
    rng, signals, observations = np.random.default_rng(seed), {}, []
    t_s = np.arange(minutes * 60 * 4 + 1) / 4
    for person in range(people):
        states = np.arange(minutes) * len(labels) // minutes
        states = states if fixed_order else rng.permutation(states)
        state = states[np.maximum(np.ceil(t_s / 60).astype(int) - 1, 0)]
        eda = rng.uniform(1, 1.5) * (2 + state + rng.normal(0, 0.05 * (1 + state)))
        head = {f"head_{axis}": rng.normal(0, 0.01 * (1 + state)) for axis in "xz"}
        signals[f"p{person}"] = {"eda": Signal.of(t_s, {"eda": eda}, "µS"), "posture": Signal.of(t_s, head)}
        observations += [
            (f"p{person}", float(t), labels[state[4 * t]]) for t in range(20, minutes * 60 + 1, 20)
        ]
    return Sessions(signals, pl.DataFrame(observations, ["session", "t_s", "label"], orient="row"))


@pytest.fixture(scope="session")
def simulated():
    return simulate


@pytest.fixture
def folder(tmp_path):
    write_new_files(tmp_path / "data", affect_files(simulate()))
    return tmp_path / "data"


@pytest.fixture
def body(shared):
    return shared / "samples/body"
