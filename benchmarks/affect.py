"""Affect detection on the two real sets, and its speed beside scikit-learn and pandas."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
from measure import SHARED, run_parts, show, side_by_side, ten_times
from scipy.stats import spearmanr
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.metrics import cohen_kappa_score, make_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVC, LinearSVC

from groupwork.affect.features.feature_rows import feature_matrix, feature_names
from groupwork.affect.features.window_statistics import WindowStatistics, rows_between
from groupwork.affect.methods.discriminant import MODES
from groupwork.affect.methods.forward_selection import forward_selection
from groupwork.api import affect
from groupwork.learning.folds import unit_folds

SETS = ("stress_predict", "swell_kw")
WIDTHS = (5, 10, 20)


def read(name, *modalities):
    return affect.read_sessions(SHARED / "data/affect" / name, modalities)


def report(what, evaluation, controls=False):
    beats = "beats" if evaluation.beats_controls else "does not beat"
    show(f"{what} ({len(evaluation.tested)} scored, {beats} the controls)", str(evaluation.scores()["kappa"]))
    for name in evaluation.controls if controls else ():
        show(f"    control: {name}", str(evaluation.scores(name)["kappa"]))


def default():
    """Kappa of the default in both modes, ten folds by person, and whether it reads the clock."""
    for name in SETS:
        sessions = read(name)
        for mode in MODES:
            experiment = affect.experiment(sessions, mode=mode)
            cases, found = experiment.cases, experiment.evaluate(folds=10, jobs=1)
            report(f"{name}, {mode}", found, controls=mode == "live")
            t_s = cases.ids["t_s"].to_numpy()
            late = t_s > 600
            show(
                "    after the first ten minutes", cohen_kappa_score(found.truth[late], found.predicted[late])
            )
            values = feature_matrix(cases.inputs, feature_names(cases.inputs))
            show("    largest rank correlation of a feature with the clock", _clock_likeness(values, t_s))
            report(
                "    shuffled labels", replace(experiment, cases=cases.shuffled(0)).evaluate(folds=10, jobs=1)
            )


def _clock_likeness(values, t_s):
    known = ~np.isnan(values)
    return max(abs(spearmanr(v[k], t_s[k])[0]) for v, k in zip(values.T, known.T, strict=True))


def missing():
    """stress_predict with one modality removed for every other five minutes, in training and test alike."""
    sessions = read("stress_predict")
    for mode in MODES:
        for modality in sessions.modalities:
            alone = affect.evaluate(sessions, mode=mode, modalities=[modality], jobs=1)
            report(f"{mode}, {modality} alone", alone)
            signals = {
                name: found | {modality: _half_gone(found[modality], 300 * i)}
                for i, (name, found) in enumerate(sessions.signals.items())
            }
            halved = affect.evaluate(replace(sessions, signals=signals), mode=mode, jobs=1)
            share = 1 - halved.cases.ids["rested_on"].str.contains(modality).mean()
            report(f"{mode}, {modality} missing for {share:.0%}", halved)


def _half_gone(signal, shift_s):
    # An observation keeps a modality for 20 s after its last reading.
    kept = (signal.t_s + shift_s) % 600 < 280
    return replace(signal, t_s=signal.t_s[kept], values=signal.values[kept])


def _tables(rows):
    for name in SETS:
        for title, builders in affect.plan(read(name)).items():
            for row in filter(rows.__contains__, builders):
                report(
                    f"{name}, {title}, {row}",
                    builders[row]().evaluate(folds=10, jobs=1),
                    row == "Late fusion",
                )


def paper():
    """The paper's SVMs and fusions, ten folds by person, and the default on the same observations."""
    _tables({"SVM", "Early fusion 1", "Early fusion 2", "Late fusion", "Default"})


def paper_networks():
    """The paper's network on each modality."""
    _tables({"Network"})


def _selection_data():
    cases = affect.experiment(read("stress_predict"), "svm").cases
    values = feature_matrix(cases.inputs, feature_names(cases.inputs))
    whole = ~np.isnan(values).any(axis=1)
    return values[whole], cases.truth[whole] == 1, cases.units[whole]


def _selectors(X, positive, units, kernel_svm=False):
    """Each selects by kappa on the same three folds of people, until no feature raises it."""
    folds, majority = unit_folds(units, 3), np.bincount(positive).max()
    weights = dict(zip([False, True], majority / np.bincount(positive), strict=True))

    def peer(svm):
        selector = SequentialFeatureSelector(svm, tol=1e-9, scoring=make_scorer(cohen_kappa_score), cv=folds)
        return lambda: selector.fit(X, positive).get_support(indices=True)

    written_out = LinearSVC(dual=False, fit_intercept=False, tol=1e-2, class_weight=weights)
    kernel = SVC(kernel="poly", degree=2, gamma=1, coef0=1, class_weight=weights)
    return {
        "groupwork": lambda: forward_selection(X, positive, folds),
        "scikit-learn with LinearSVC": peer(make_pipeline(PolynomialFeatures(2), written_out)),
    } | ({"scikit-learn with SVC": peer(kernel)} if kernel_svm else {})


def selection_kappa():
    """Kappa of an RBF SVM on each selector's features, selected inside each of ten folds by person."""
    values, positive, units = _selection_data()
    answers = {}
    for train, test in unit_folds(units):
        X = (values - values[train].mean(axis=0)) / values[train].std(axis=0)
        for name, select in _selectors(X[train], positive[train], units[train]).items():
            columns = select()
            svm = SVC(class_weight="balanced").fit(X[train][:, columns], positive[train])
            answers.setdefault(name, np.zeros(len(X), bool))[test] = svm.predict(X[test][:, columns])
    for name, predicted in answers.items():
        show(name, cohen_kappa_score(positive, predicted))


def selection_speed():
    """Seconds for one forward selection, on as many observations as the paper had and on all."""
    values, positive, units = _selection_data()
    for size in (422, len(values)):
        rows = np.random.default_rng(0).permutation(len(values))[:size]
        X = (values[rows] - values[rows].mean(axis=0)) / values[rows].std(axis=0)
        selectors = _selectors(X, positive[rows], units[rows], kernel_svm=size < 1000)
        _race(f"{size} observations of {X.shape[1]} features", selectors, repeats=1, warm=False)


def window_speed():
    """Seconds for the mean, variance, minimum and maximum of the 5, 10 and 20 s before each observation."""
    sessions = read("stress_predict")
    times = {name: part["t_s"].to_numpy() for (name,), part in sessions.observations.group_by("session")}
    for modality, names in (("eda", ["S02"]), ("eda", list(times)), ("acc", list(times))):
        work = [(sessions.signals[name][modality], times[name]) for name in names]
        frames = [pd.DataFrame(signal.values, signal.t_s) for signal, _ in work]

        def ours(work=work):
            return [_our_windows(signal, t_s) for signal, t_s in work]

        def theirs(work=work, frames=frames):
            return [
                _pandas_windows(frame, s.step_s, t_s) for frame, (s, t_s) in zip(frames, work, strict=True)
            ]

        np.testing.assert_allclose(ours()[0], theirs()[0], atol=1e-7)
        _race(
            f"{modality}, {sum(map(len, frames)):,} samples", {"groupwork": ours, "pandas": theirs}, repeats=3
        )


def _our_windows(signal, t_s):
    windows = WindowStatistics(signal.values, *rows_between(signal.t_s, t_s - np.array(WIDTHS)[:, None], t_s))
    return np.stack([windows.mean, windows.variance, windows.minimum, windows.maximum], axis=1)


def _pandas_windows(frame, step_s, t_s):
    """Windows of a fixed number of rows, which pandas rolls faster than windows of time."""
    rows = frame.index.searchsorted(t_s, "right") - 1
    rolled = (frame.rolling(round(width / step_s), min_periods=1) for width in WIDTHS)
    return np.array(
        [[s.to_numpy()[rows] for s in (r.mean(), r.var(ddof=0), r.min(), r.max())] for r in rolled]
    )


def _race(what, contenders, **timing):
    seconds = side_by_side(contenders, **timing)
    for name, taken in seconds.items():
        show(f"{what}: {name}", f"{taken:.4f} s, {taken / seconds['groupwork']:.1f}x")


def commands():
    """Each command on 3 and 30 real sessions of about an hour, and on 1 and 10 minutes of OpenPose frames."""
    sessions = read("stress_predict")
    ten_times(lambda out, size: command_lines(out, sessions, size).items())


def command_lines(out, sessions, size):
    names, raw, data = list(sessions.signals)[: 3 * size], out / "raw", out / "data"
    for name in names:
        (raw / name).mkdir(parents=True)
        for sensor, factor in (("eda", 1), ("acc", 64 / 9.80665)):
            signal = sessions.signals[name][sensor]
            head = np.outer([1.7e9, round(1 / signal.step_s)], np.ones(len(signal.channels)))
            rows = pl.DataFrame(np.vstack([head, signal.values * factor]).round(6), orient="row")
            rows.write_csv(raw / name / f"{sensor.upper()}.csv", include_header=False)
    sessions.observations.filter(pl.col("session").is_in(names)).write_csv(raw / "observer.csv")
    frames = [path.read_bytes() for path in sorted((SHARED / "samples/body/openpose").rglob("*.json"))]
    (out / "video").mkdir()
    for i in range(1800 * size):
        (out / f"video/v_{i:012}_keypoints.json").write_bytes(frames[abs(i % 58 - 29)])
    model = out / "m.safetensors"
    return {
        "import, E4": ["affect", "import", raw, "--out", data, "--together"],
        "import, OpenPose": ["affect", "import", out / "video", "--out", out / "posture"],
        "inspect": ["inspect", data],
        "evaluate --folds 3": ["affect", "evaluate", data, "--folds", "3"],
        "train --folds 3": ["affect", "train", data, "--folds", "3", "--out", model],
        "compare --folds 3 --no-networks": ["affect", "compare", data, "--folds", "3", "--no-networks"],
        "predict": ["affect", "predict", data, "--model", model, "--out", out / "events.csv"],
    }


if __name__ == "__main__":
    run_parts(
        default, missing, paper, paper_networks, selection_kappa, selection_speed, window_speed, commands
    )
