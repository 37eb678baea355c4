import numpy as np
import polars as pl
import pytest

from groupwork.affect.readers.folder import affect_files
from groupwork.affect.sessions import Sessions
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
    """Real devices' files."""
    return shared / "samples/body"


@pytest.fixture(scope="session")
def devices(tmp_path_factory):
    """Made-up files in the formats of an E4 (three minutes), a Q-Sensor (one minute) and two Kinects."""
    root, rng = tmp_path_factory.mktemp("devices"), np.random.default_rng(0)
    (e4 := root / "S02").mkdir()
    sensors = {
        "EDA": (0, 4, np.r_[0, rng.normal(2, 0.05, 719)]),  # The first reading is off the skin.
        "ACC": (0, 32, rng.integers(-3, 4, (180 * 32, 3)) + np.array([0, 0, 64])),
        "BVP": (0, 64, rng.normal(0, 20, 640)),
        "TEMP": (0, 4, rng.normal(33, 0.1, 720)),
        "HR": (10, 1, rng.normal(70, 3, 170)),
    }
    for name, (late_s, rate, values) in sensors.items():
        values = values.reshape(len(values), -1)
        header = np.outer([1644227574 + late_s, rate], np.ones(values.shape[1]))
        np.savetxt(e4 / f"{name}.csv", np.vstack([header, values]), "%.6f", ",")
    lines = [
        "Log File Created by Q Analytics",
        "Sampling Rate: 32",
        "Start Time: 2016-10-17 15:06:28 Offset:-05",
        "Z-axis | Y-axis | X-axis | Battery | Celsius | EDA(uS)",
        "-" * 50,
        *(f"0.1,1.0,{x:.2f},4,30.5,{eda:.3f}" for x, eda in rng.normal([0, 2], 0.05, (60 * 32, 2))),
    ]
    (root / "qsensor.csv").write_text("\n".join(lines))
    joints = np.concatenate([rng.normal(1, 0.1, (90, 25, 3)), np.full((90, 25, 1), 2)], axis=2)
    ticks = 5e9 + np.arange(90) * 333_333
    np.savetxt(root / "kinect_v2.csv", np.c_[ticks, joints.reshape(90, -1)], "%.12g", ",")
    frames = (f"20190807T151230\t{i:07}_15135{i // 30}\t0.1\t0.{i + 1}\t2" for i in range(90))
    (root / "kinect_v1.tsv").write_text("\n".join(["Subject\tFrame\tHead_X\tHead_Y\tHead_Z", *frames]))
    return root
