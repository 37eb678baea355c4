"""Movement: accuracy, speed and false events on the three real sets, people held out.

    python benchmarks/movement.py [accuracy] [false_events] [speed] [commands]

`accuracy` and `speed` need aeon (the `movement-peers` extra); `accuracy` needs the `networks` extra too.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
from measure import SHARED, run_parts, show, side_by_side, ten_times
from scipy.spatial.transform import Rotation
from threadpoolctl import threadpool_limits

from groupwork.api import movement
from groupwork.learning.folds import unit_folds
from groupwork.learning.metrics import interval, resamples
from groupwork.movement.methods.kernel import KernelRecogniser

SETS = ("head", "utd_mhad", "wisdm_watch")


@cache
def cases_of(name):
    return movement.experiment(SHARED / "data/movement" / name).cases


def turned(windows, seed):
    """Each window as a device would have recorded it at another angle, drawn at random."""
    rotations = Rotation.random(len(windows), np.random.default_rng(seed)).as_matrix()
    return (rotations @ windows).astype(np.float32)


def minirocket(cases, train):
    from aeon.classification.convolution_based import MiniRocketClassifier

    return MiniRocketClassifier(random_state=0).fit(cases.inputs[train], cases.names[train])


def ours(method):
    return lambda cases, train: replace(method).fit(
        cases.inputs[train], cases.names[train], cases.units[train]
    )


def over_people(cases, values):
    """A mean over windows, with its 95% bootstrap interval over people."""
    draws = resamples(cases.units.max() + 1, 0)
    means = draws @ np.bincount(cases.units, values) / (draws @ np.bincount(cases.units))
    low, high = interval(means, draws.shape[1])
    return f"{values.mean():.3f} ({low:.3f} to {high:.3f})"


def accuracy():
    """Every method on the same windows and folds, as recorded and with each test window turned at random."""
    methods = {
        "default": ours(KernelRecogniser()),
        "any orientation": ours(KernelRecogniser(any_orientation=True)),
        "paper": ours(movement.METHODS("spectrum-cnn")()),
        "paper's ensemble": ours(movement.METHODS("spectrum-ensemble")()),
        "MiniRocket": minirocket,
    }
    for name in SETS:
        cases, right = cases_of(name), {}
        show(
            f"{name}: windows, people, labels",
            (len(cases.truth), int(cases.units.max()) + 1, len(cases.labels)),
        )
        tests = {"": cases.inputs, ", turned": turned(cases.inputs, 0)}
        for title, fit in methods.items():
            if "ensemble" in title and cases.units.max() < 11:
                continue
            found = {how: np.zeros(len(cases.truth)) for how in tests}
            for train, test in unit_folds(cases.units):
                model = fit(cases, train)
                for how, windows in tests.items():
                    found[how][test] = model.predict(windows[test]) == cases.names[test]
            right[title] = found[""]
            for how in tests:
                show(f"{name}: {title}{how}", over_people(cases, found[how]))
        show(
            f"{name}: default's errors over the paper's",
            (1 - right["default"].mean()) / (1 - right["paper"].mean()),
        )
        each = np.bincount(cases.units, right["default"]) / np.bincount(cases.units)
        show(f"{name}: the default's five lowest people", np.sort(each)[:5].round(2))
        show(f"{name}: default less MiniRocket", over_people(cases, right["default"] - right["MiniRocket"]))


def false_events():
    """`predict` on whole recordings, with a quarter of the people and of the labels held out in turn."""
    for name in SETS:
        for any_orientation in (False, True):
            found = movement.false_events(SHARED / "data/movement" / name, any_orientation=any_orientation)
            show(
                f"{name}{', any orientation' * any_orientation}",
                {k: round(v, 2) for k, v in found.record().items()},
            )


def speed():
    """Fitting on one fold and predicting its held-out people, on one core, after compiling."""
    minirocket(cases_of("head"), slice(0, None, 10)).predict(cases_of("head").inputs[:5])
    for name in SETS:
        cases = cases_of(name)
        train, test = unit_folds(cases.units)[0]
        fits, models = {"default": ours(KernelRecogniser()), "MiniRocket": minirocket}, {}
        big = len(train) > 2000
        fitting = side_by_side(
            {
                k: lambda k=k, m=models, f=fit, c=cases, t=train: m.update({k: f(c, t)})
                for k, fit in fits.items()
            },
            repeats=1 if big else 3,
            warm=not big,
        )
        windows = cases.inputs[test]
        predicting = side_by_side(
            {k: lambda m=model, w=windows: m.predict(w) for k, model in models.items()}, 3
        )
        for what, seconds in (("fit", fitting), ("predict", predicting)):
            ratio = seconds["MiniRocket"] / seconds["default"]
            show(
                f"{name}: {what}",
                f"{seconds['default']:.3f} s against {seconds['MiniRocket']:.3f} s, {ratio:.1f}x",
            )


def commands():
    """Each command on real readings of 4 and 40 people, and of 6 and 60 minutes at 100 Hz."""
    watch = pl.read_parquet(SHARED / "data/movement/wisdm_watch/samples.parquet")
    ten_times(lambda out, size: command_lines(out, watch, size).items())


def command_lines(out, watch, size):
    people = watch["subject"].unique().sort().head(4 * size).to_list()
    samples = watch.filter(pl.col("subject").is_in(people), pl.col("t_s") < 30)
    samples.write_parquet(data := out / "samples.parquet")
    files = []
    for (subject, label), rows in samples.partition_by("subject", "label", as_dict=True).items():
        files.append(out / f"{subject}_{label}.csv")
        rows.select("t_s", "x", "y", "z").write_csv(files[-1])
    rows = np.arange(36_000 * size)
    phone = watch.select("x", "y", "z")[rows // 5].with_columns(seconds_elapsed=rows / 100)
    titles = {axis: f"Acceleration {axis} (m/s^2)" for axis in "xyz"} | {"seconds_elapsed": "Time (s)"}
    phone.rename(titles).write_csv(out / "phyphox.csv")
    phone = phone.with_columns(time=17 * 10**17 + rows * 10**7).cast(pl.String)
    sensors = ("TotalAcceleration", "Accelerometer", "Gravity", "Gyroscope")
    pl.concat(phone.select(pl.lit(s).alias("sensor"), pl.all()) for s in sensors).write_json(
        out / "logger.json"
    )
    predict = ["movement", "predict", "--model", out / "m.safetensors", "--out", out / "events.csv"]
    return {
        "import": ["movement", "import", *files, "--out", out / "imported"],
        "evaluate --folds 4": ["movement", "evaluate", data, "--folds", "4"],
        "train --folds 4": ["movement", "train", data, "--folds", "4", "--out", out / "m.safetensors"],
        "false-events": ["movement", "false-events", data],
        "compare --folds 2": ["movement", "compare", data, "--folds", "2"],
        "inspect, phyphox": ["inspect", out / "phyphox.csv"],
        "predict, phyphox": [*predict, out / "phyphox.csv"],
        "predict, Sensor Logger's JSON": [*predict, out / "logger.json"],
        "predict --report": [*predict, out / "phyphox.csv", "--report", out / "report.html"],
    }


if __name__ == "__main__":
    with threadpool_limits(1):
        run_parts(accuracy, false_events, speed, commands)
