import numpy as np
import polars as pl
import pytest

from groupwork.api import movement
from groupwork.learning.experiment import save_model

GRAVITY = np.array([0.0, 9.81, 0.0])
# Made-up rhythms that show whether the code works: hertz, and the swing on each axis.
RHYTHMS = {"Nodding": (1.5, [0, 1, 2]), "Clapping": (4.0, [3, 3, 0]), "Turning around": (0.5, [3, 0.6, 0])}


def simulated(label, t_s, rng):
    hertz, swing = RHYTHMS.get(label, (0, [0, 0, 0]))
    wave = np.sin(2 * np.pi * hertz * rng.uniform(0.92, 1.08) * t_s + rng.uniform(0, 6))
    return GRAVITY + np.outer(wave, swing) * rng.uniform(0.8, 1.2) + rng.normal(0, 0.05, (len(t_s), 3))


@pytest.fixture(scope="session")
def simulate():
    return simulated


@pytest.fixture(scope="session")
def samples():
    rng, t_s = np.random.default_rng(0), np.arange(0, 6, 0.02)
    return pl.concat(
        pl.DataFrame(simulated(label, t_s, rng), list("xyz")).select(
            subject=pl.lit(f"P{person}"),
            recording=pl.lit(f"{label} {n}"),
            label=pl.lit(label),
            t_s=t_s,
            x="x",
            y="y",
            z="z",
        )
        for person in range(4)
        for label in RHYTHMS
        for n in range(5)
    )


@pytest.fixture(scope="session")
def data(samples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    samples.write_parquet(folder / "samples.parquet")
    return folder


@pytest.fixture(scope="session")
def model(samples):
    return movement.train(samples)


@pytest.fixture(scope="session")
def model_file(model, tmp_path_factory):
    return save_model(model, tmp_path_factory.mktemp("model") / "movement.safetensors")


@pytest.fixture(scope="session")
def lesson():
    """A minute at 100 Hz: still, but for nodding from 10 to 20 s and clapping from 40 to 50 s."""
    rng, t_s = np.random.default_rng(1), np.arange(0, 60, 0.01)
    xyz = simulated("still", t_s, rng)
    xyz[1000:2000], xyz[4000:5000] = (
        simulated("Nodding", t_s[:1000], rng),
        simulated("Clapping", t_s[:1000], rng),
    )
    return t_s, xyz
