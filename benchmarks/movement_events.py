"""Movement: the events that users get from a model of a few people, beside MiniRocket under the same rule.

    python benchmarks/movement_events.py [default] [minirocket] [--set NAME] [--people N ...] [--models N]

`minirocket` needs aeon (the `movement-peers` extra). It keeps 2 GB of features in the temporary folder.
"""

import argparse
import tempfile
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
from joblib import Memory
from measure import SHARED, show
from scipy.special import softmax
from sklearn.linear_model import RidgeClassifier, RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from groupwork.api import movement
from groupwork.learning.metrics import interval, resamples
from groupwork.movement.adaptation import example_windows, split_examples
from groupwork.movement.cases import movement_cases
from groupwork.movement.events.rule import EventRule
from groupwork.movement.events.scores import EventScores
from groupwork.movement.events.thresholds import EVERY_RUN, held_out_people, set_thresholds
from groupwork.movement.methods.kernel import KernelRecogniser
from groupwork.movement.methods.recogniser import Recogniser, WindowScores, margin

FOLDS = {"head": 5, "utd_mhad": 4, "wisdm_watch": 5}


@cache
def experiment(name):
    return movement.experiment(SHARED / "data/movement" / name)


def draws(name, people):
    """(training recordings, test recordings). Everyone is tested once in a round, by a model of others.

    A model of a few people depends much on who they are, so those get three rounds.
    """
    recordings = experiment(name).recordings
    subjects = sorted({recording.subject for recording in recordings})
    for seed in range(3 if people <= min(6, len(subjects) // 4) else 1):
        rng = np.random.default_rng(100 + seed)
        order = rng.permutation(subjects)
        for fold in range(FOLDS[name]):
            test = order[fold :: FOLDS[name]]
            train = rng.permutation(np.setdiff1d(order, test))[:people]
            if len(train) >= people:
                yield [[r for r in recordings if r.subject in side] for side in (train, test)]


def default(name, train, test):
    """Rows of (title, model, rule, one person's recordings)."""
    cases = movement_cases(train)
    model = KernelRecogniser(labels=cases.labels).fit(cases.inputs, cases.names, cases.units)
    set_thresholds(model, cases, train)
    for own in by_person(test, cases.labels):
        yield "default", model, EventRule.for_model(model), own
        examples, rest = split_examples(own)
        adapted = model.adapted(*example_windows(examples, cases.labels), every_label=True)
        yield "adapted", adapted, EventRule.for_model(adapted), rest


def minirocket(name, train, test):
    cases = movement_cases(train)
    features = rocket_features(name, cases.inputs)
    scaler, search = StandardScaler(with_mean=False), RidgeClassifierCV(np.logspace(-3, 3, 10))
    model = MiniRocket(data=name, labels=cases.labels)
    model.use(make_pipeline(scaler, search).fit(features, cases.names))

    def refit(rows):
        ridge = make_pipeline(StandardScaler(with_mean=False), RidgeClassifier(search.alpha_))
        return replace(model).use(ridge.fit(features[rows], cases.names[rows]))

    held_out = EventScores()
    for fold_model, own in held_out_people(refit, cases, train, 0):
        held_out.add(fold_model, own, EVERY_RUN)
    model.curve_ = held_out.curve()
    for own in by_person(test, cases.labels):
        yield "MiniRocket", model, EventRule.for_model(model), own


@dataclass(eq=False, kw_only=True)
class MiniRocket(Recogniser):
    """aeon's transform with its usual ridge. A window's strength is the margin of its best label."""

    data: str = ""
    _fit = state = restore = None

    def use(self, ridge):
        self.weights_ = (ridge[1].coef_ / ridge[0].scale_).T.astype(np.float32)
        self.bias_, self.labels_ = ridge[1].intercept_, ridge.classes_
        return self

    def _score_windows(self, windows):
        scores = rocket_features(self.data, windows) @ self.weights_ + self.bias_
        return WindowScores(softmax(scores, axis=1), np.ones(len(scores), bool), margin(scores))


@cache
def rocket(name):
    """The transform's biases are drawn once, from the whole set's unlabelled windows."""
    from aeon.transformations.collection.convolution_based import MiniRocket

    return MiniRocket(random_state=0).fit(experiment(name).cases.inputs)


@Memory(Path(tempfile.gettempdir()) / "groupwork-minirocket", verbose=0).cache
def stored_features(name, windows):
    return rocket(name).transform(windows).astype(np.float16)


def rocket_features(name, windows):
    return stored_features(name, np.ascontiguousarray(windows)).astype(np.float32)


def by_person(recordings, labels):
    people = defaultdict(list)
    for recording in recordings:
        if recording.label in labels:
            people[recording.subject].append(recording)
    return people.values()


def report(title, by_subject):
    """Pooled figures, with a 95% bootstrap interval over the people tested for the time found."""
    scores = [one for one in by_subject.values() if one.seconds]
    seconds, weights = np.array([one.seconds for one in scores]), resamples(len(scores), 0)
    segments = np.array([one.segments for one in scores])
    time_found, per_hour, time_false, found = (
        np.array([getattr(one, measure) for one in scores])
        for measure in ("time_found", "false_per_hour", "time_false", "found")
    )
    low, high = interval(weights @ (time_found * seconds) / (weights @ seconds), len(scores))
    show(
        title,
        f"time found {np.average(time_found, weights=seconds):.1%} ({low:.0%} to {high:.0%}), "
        f"segments {np.average(found, weights=segments):.0%}, "
        f"false {np.average(per_hour, weights=seconds):.1f} an hour "
        f"over {np.average(time_false, weights=seconds):.1%} of the time",
    )


def main():
    methods = {"default": default, "minirocket": minirocket}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=list(methods))
    parser.add_argument("--set", nargs="+", choices=FOLDS, default=FOLDS)
    parser.add_argument("--people", nargs="+", type=int, default=[3, 6, 10, 25])
    parser.add_argument("--models", type=int, help="stop after so many models of each size")
    options = parser.parse_args()
    for name in options.set:
        for people in options.people:
            scores = defaultdict(lambda: defaultdict(EventScores))
            for method in options.methods:
                for train, test in islice(draws(name, people), options.models):
                    for title, model, rule, own in methods[method](name, train, test):
                        if own:
                            scores[title][own[0].subject].add(model, own, rule)
            for title, by_subject in scores.items():
                report(f"{name}, from {people} people: {title}", by_subject)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
