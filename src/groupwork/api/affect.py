"""Detecting affect from posture and skin conductance, for research only. docs/affect.md is the guide."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from groupwork.affect.experiment import build_experiment, comparison_plan, make_method
from groupwork.affect.importing.imported import Imported
from groupwork.affect.importing.importer import import_files
from groupwork.affect.methods.detector import Detector
from groupwork.affect.methods.discriminant import AffectDetector
from groupwork.affect.methods.registry import METHODS
from groupwork.affect.prediction import Prediction, predict_affect
from groupwork.affect.readers.folder import is_affect_folder
from groupwork.affect.sessions import Sessions
from groupwork.affect.source import read_sessions
from groupwork.formats.study.source import File
from groupwork.learning.experiment import Experiment, Plan, run_evaluation
from groupwork.learning.scores import Evaluation
from groupwork.reports.comparison import Comparison, compare_plan

__all__ = [
    "METHODS",
    "AffectDetector",
    "Imported",
    "Prediction",
    "compare",
    "evaluate",
    "experiment",
    "import_files",
    "load_model",
    "plan",
    "predict",
    "read_sessions",
    "train",
]


def train(
    data: File | Sessions,
    method: str | None = None,
    *,
    mode: str | None = None,
    modalities: Sequence[str] = (),
    state: str | None = None,
    hold_out: str | None = None,
    folds: int | None = None,
    jobs: int | None = None,
    seed: int = 0,
) -> Detector:
    """Fit a detector on observed sessions, and score it on people held out.

    Args:
        data: An affect folder, or sessions from `read_sessions`.
        method: "discriminant" (the default), or the paper's "svm", "network", "early-fusion-1",
            "early-fusion-2" or "late-fusion".
        mode: "after-the-fact" (the default) may use the whole session; "live" uses only the past.
        modalities: Use only these, such as ["eda"]. By default, all.
        state: Detect this one label against all others.
        hold_out: The column whose values are held out whole. By default subjects, or else sessions.
        folds: How many folds. By default one for each person up to 25 people, else 10.
        jobs: How many cores to use. By default all, where that pays.
        seed: The same input and seed give the same result.

    Returns:
        The detector, with its scores in `held_out_`. Store it with `groupwork.save_model`.

    Example:
        >>> model = affect.train("data", mode="live")
    """
    built = experiment(data, method, mode=mode, modalities=modalities, state=state, seed=seed)
    return built.train(hold_out, folds, jobs)[0]


def evaluate(
    data: File | Sessions,
    method: str | None = None,
    *,
    mode: str | None = None,
    modalities: Sequence[str] = (),
    state: str | None = None,
    hold_out: str | None = None,
    folds: int | None = None,
    jobs: int | None = None,
    test: File | Sessions | None = None,
    control: str | Sequence[str] = (),
    seed: int = 0,
) -> Evaluation:
    """Score a method on people that it has not seen, beside chance and elapsed time.

    Args:
        data, method, mode, modalities, state, hold_out, folds, jobs, seed: As for `train`.
        test: A second data set to score on, in place of cross-validation.
        control: Columns of the observations that each serve as a further control for the method to beat.

    Returns:
        The scores with their intervals, and every held-out prediction.

    Example:
        >>> affect.evaluate("data", mode="live").beats_controls
    """
    build = partial(experiment, method=method, mode=mode, modalities=modalities, state=state, seed=seed)
    return run_evaluation(build, data, test=test, hold_out=hold_out, folds=folds, jobs=jobs, control=control)


def compare(
    data: File | Sessions,
    *,
    modalities: Sequence[str] = (),
    networks: bool = True,
    hold_out: str | None = None,
    folds: int | None = None,
    jobs: int | None = None,
    seed: int = 0,
) -> Comparison:
    """Score the paper's methods and the default on the same folds.

    Args:
        data, modalities, hold_out, folds, jobs, seed: As for `train`.
        networks: Include the paper's network, which takes most of the time.

    Returns:
        For each state, a table for each modality and one for fusion; then the default's own table.

    Example:
        >>> affect.compare("data", networks=False, folds=10).to_pandas()
    """
    return compare_plan(
        plan(data, modalities=modalities, networks=networks, seed=seed), hold_out, folds, jobs
    )


def load_model(path: File) -> Detector:
    """Read an affect model.

    Args:
        path: A model file, from `groupwork affect train` or `groupwork.save_model`.

    Returns:
        The fitted detector.

    Example:
        >>> affect.load_model("affect.safetensors").caution
    """
    return METHODS.load(path)


def predict(
    data: File | Sessions,
    model: Detector | File,
    *,
    group: str | None = None,
    task: str | None = None,
    student: str | None = None,
) -> Prediction:
    """Predict a state for each 20 s in which a sensor has usable readings.

    Args:
        data: An affect folder, sessions from `read_sessions`, or one device's raw recording.
        model: A detector, or its file.
        group, task: What to call them in the events. By default "1".
        student: Whose recording it is, if there is only one. By default each session's subject or name.

    Returns:
        The `events`, with `save`, `save_report` and `to_pandas`.

    Example:
        >>> affect.predict("data", "affect.safetensors").save("events.csv")
    """
    detector = model if isinstance(model, Detector) else load_model(model)
    if isinstance(data, Sessions) or is_affect_folder(Path(data)):
        sessions = read_sessions(data, labelled=False)
    else:
        sessions = import_files(data).sessions
    return predict_affect(sessions, detector, group, task, student)


def experiment(
    data: File | Sessions,
    method: str | None = None,
    *,
    mode: str | None = None,
    modalities: Sequence[str] = (),
    state: str | None = None,
    seed: int = 0,
) -> Experiment[Detector]:
    """Pair a method with its data, for when you want the cases, or a model and its scores together.

    Args:
        data, method, mode, modalities, state, seed: As for `train`.

    Returns:
        An experiment with `estimator`, `cases`, `evaluate()` and `train()`.

    Example:
        >>> model, scores = affect.experiment("data").train()
    """
    return build_experiment(make_method(method, mode, seed), read_sessions(data, modalities), state)


def plan(
    data: File | Sessions, *, modalities: Sequence[str] = (), networks: bool = True, seed: int = 0
) -> Plan[Detector]:
    """List what `compare` would run, without running it.

    Args:
        data, modalities, networks, seed: As for `compare`.

    Returns:
        By table and row, a function that builds the row's experiment.

    Example:
        >>> list(affect.plan("data"))
    """
    return comparison_plan(read_sessions(data, modalities), networks, seed)
