"""Recognising body movements in phones' acceleration. docs/movement.md is the guide."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from os import PathLike
from pathlib import Path

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.frames import ResultTable
from groupwork.data.signal import Signal
from groupwork.formats.study.source import File, Source, read_study
from groupwork.learning.experiment import Experiment, Plan, run_evaluation
from groupwork.learning.scores import Evaluation
from groupwork.movement import SEGMENT_S
from groupwork.movement.adaptation import adapt_model
from groupwork.movement.alignment import align, find_task
from groupwork.movement.events.false_events import FalseEvents, count_false_events
from groupwork.movement.experiment import build_experiment, comparison_plan, growth_experiment, make_method
from groupwork.movement.importing import import_recordings, recording_name
from groupwork.movement.labels import LabelChoice
from groupwork.movement.methods.recogniser import Recogniser
from groupwork.movement.methods.registry import METHODS
from groupwork.movement.prediction import Prediction, predict_movements
from groupwork.movement.readers import motion
from groupwork.movement.readers.acceleration import Conventions
from groupwork.movement.readers.samples import labelled_recordings, load_samples
from groupwork.reports.comparison import Comparison, compare_plan

__all__ = [
    "METHODS",
    "Prediction",
    "adapt",
    "compare",
    "evaluate",
    "experiment",
    "false_events",
    "grow",
    "import_files",
    "load_model",
    "plan",
    "predict",
    "read_motion",
    "train",
]


def read_motion(
    path: File, *, unit: str | None = None, gravity: str | None = None, platform: str | None = None
) -> Signal:
    """Read a phone's recording. The options are needed only where the file does not say.

    Args:
        path: An export of phyphox, Sensor Logger or Physics Toolbox, or any table of time, x, y and z.
        unit: "m/s2", "g" or "mg".
        gravity: "included" or "removed".
        platform: "android", or "ios", whose signs are reversed.

    Returns:
        The channels x, y and z in m/s², with gravity.

    Example:
        >>> movement.read_motion("ana.zip")["z"].mean()
    """
    return motion.read_motion(Path(path), Conventions(unit, gravity, platform))


def import_files(
    files: File | Sequence[File],
    out: File,
    *,
    subject: str | None = None,
    label: str | None = None,
    spans: File | None = None,
    unit: str | None = None,
    gravity: str | None = None,
    platform: str | None = None,
) -> pl.DataFrame:
    """Add phone recordings to a folder of labelled samples. If one is refused, none is added.

    Args:
        files: The recordings, named after their subject and movement, as in "ana_nodding.zip".
        out: The folder to make or add to.
        subject: Who moved, in place of the name's first word.
        label: The movement, in place of the rest of the name.
        spans: A table of start_s, end_s and label, for the parts of a single recording.
        unit, gravity, platform: As for `read_motion`.

    Returns:
        All the samples that the folder now holds, a row for each reading.

    Example:
        >>> movement.import_files(["ana_nodding.zip", "ana_clapping.zip"], "data")
    """
    paths = [Path(files)] if isinstance(files, str | PathLike) else [Path(file) for file in files]
    conventions = Conventions(unit, gravity, platform)
    return ResultTable(
        import_recordings(paths, Path(out), subject, label, Path(spans) if spans else None, conventions)
    )


def train(
    data: File | pl.DataFrame,
    method: str | None = None,
    *,
    labels: LabelChoice = None,
    any_orientation: bool = False,
    segment_s: float = SEGMENT_S,
    hold_out: str | None = None,
    folds: int | None = None,
    jobs: int | None = None,
    seed: int = 0,
) -> Recogniser:
    """Fit a model on labelled recordings, score it on people held out, and set its threshold from them.

    Args:
        data: A folder with samples.parquet, such a table's file, or the table itself.
        method: "kernel" (the default), or the paper's "spectrum-cnn" or "spectrum-ensemble".
        labels: "communicative", "casual" or "all" for the paper's sets, or a list of the labels to keep.
        any_orientation: Give the same answer however the phone is turned.
        segment_s: Recordings give one window for each segment of this length.
        hold_out: The column whose values are held out whole for the scores. By default, subjects are.
        folds: How many folds. By default one for each person up to 25 people, else 10.
        jobs: How many cores to use. By default all, where that pays.
        seed: The same input and seed give the same result.

    Returns:
        The model, with its scores in `held_out_`. Store it with `groupwork.save_model`.

    Example:
        >>> model = movement.train("data", any_orientation=True)
    """
    built = experiment(
        data, method, labels=labels, any_orientation=any_orientation, segment_s=segment_s, seed=seed
    )
    return built.train(hold_out, folds, jobs)[0]


def evaluate(
    data: File | pl.DataFrame,
    method: str | None = None,
    *,
    labels: LabelChoice = None,
    any_orientation: bool = False,
    segment_s: float = SEGMENT_S,
    hold_out: str | None = None,
    folds: int | None = None,
    jobs: int | None = None,
    test: File | pl.DataFrame | None = None,
    control: str | Sequence[str] = (),
    seed: int = 0,
) -> Evaluation:
    """Score how well a method names single windows of people that it has not seen, beside controls.

    Args:
        data, method, labels, any_orientation, segment_s, hold_out, folds, jobs, seed: As for `train`.
        test: A second data set to score on, in place of cross-validation.
        control: Columns of the data that each serve as a further control for the method to beat.

    Returns:
        The scores with their intervals, the confusion matrix, and every held-out prediction.

    Example:
        >>> print(movement.evaluate("data", any_orientation=True))
    """
    build = partial(
        experiment,
        method=method,
        labels=labels,
        any_orientation=any_orientation,
        segment_s=segment_s,
        seed=seed,
    )
    return run_evaluation(build, data, test=test, hold_out=hold_out, folds=folds, jobs=jobs, control=control)


def compare(
    data: File | pl.DataFrame,
    *,
    labels: LabelChoice = None,
    segment_s: float = SEGMENT_S,
    hold_out: str | None = None,
    folds: int | None = None,
    jobs: int | None = None,
    seed: int = 0,
) -> Comparison:
    """Score every method on the same folds.

    Args:
        data, labels, segment_s, hold_out, folds, jobs, seed: As for `train`.

    Returns:
        A table of the methods' scores for each of the paper's label sets that the data has, or else one.

    Example:
        >>> movement.compare("data", folds=4).to_pandas()
    """
    return compare_plan(plan(data, labels=labels, segment_s=segment_s, seed=seed), hold_out, folds, jobs)


def load_model(path: File) -> Recogniser:
    """Read a movement model.

    Args:
        path: A model file, from `groupwork movement train` or `groupwork.save_model`.

    Returns:
        The fitted model.

    Example:
        >>> movement.load_model("movement.safetensors").labels_
    """
    return METHODS.load(path)


def adapt(model: Recogniser | File, data: File | pl.DataFrame, *, student: str | None = None) -> Recogniser:
    """Adapt a model to one student, from about ten seconds of each of the student's own movements.

    Args:
        model: A model of the default method, or its file. It is left as it is.
        data: The student's labelled recordings, in any form that `train` takes.
        student: Whose recordings to use, if the data has several subjects.

    Returns:
        A model for that student alone.

    Example:
        >>> movement.import_files(["cy_nodding.zip", "cy_clapping.zip"], "examples")
        >>> movement.predict("cy.zip", movement.adapt("movement.safetensors", "examples"))
    """
    return adapt_model(_as_model(model), labelled_recordings(load_samples(data)), student)


def predict(
    recording: Signal | File,
    model: Recogniser | File,
    *,
    group: str = "1",
    task: str = "1",
    student: str | None = None,
    offset_s: float | None = None,
    started_at: datetime | str | None = None,
    study: Source | None = None,
    false_per_hour: float | None = None,
    confidence: float | None = None,
    segment_s: float | None = None,
    unit: str | None = None,
    gravity: str | None = None,
    platform: str | None = None,
) -> Prediction:
    """Find the movements in a recording, as events on one student's timeline.

    Give at most one of `offset_s`, `started_at` and `study`. With none, recording and task began together.

    Args:
        recording: A phone's export, or a signal from `read_motion`.
        model: A model, or its file.
        group, task, student: Whose events these are. The student is by default the file's name.
        offset_s: The time in the task at which the recording began.
        started_at: The clock time at which the task began, with its time zone.
        study: A study whose tasks give that clock time and the task's length.
        false_per_hour: Use the threshold at which people held out gave this many false events. By default 10.
        confidence: In place of a threshold, count only the windows that have at least this probability.
        segment_s: Give each segment of this length one movement or none, as the paper does.
        unit, gravity, platform: As for `read_motion`.

    Returns:
        The `events`, with `save`, `save_report` and `to_pandas`. If there are none, `why_empty` says why.

    Example:
        >>> movement.predict("ana.zip", model, student="Ana", offset_s=12.5).save("events.csv")
    """
    if sum(given is not None for given in (offset_s, started_at, study)) > 1:
        raise InputError("Give only one of --offset, --started-at and --study.")
    model = _as_model(model)
    if isinstance(recording, Signal):
        signal, name = recording.select("x", "y", "z"), "1"
    else:
        signal = read_motion(recording, unit=unit, gravity=gravity, platform=platform)
        name = recording_name(Path(recording))
    duration_s = None
    if study is not None:
        row = find_task(read_study(study), group, task)
        group, task, started_at, duration_s = row["group"], row["task"], row["started_at"], row["duration_s"]
    return predict_movements(
        model,
        align(signal, offset_s, started_at, duration_s),
        {
            "group": group.strip() or "1",
            "task": task.strip() or "1",
            "student": (student or "").strip() or name,
        },
        fingerprint=signal.fingerprint,
        false_per_hour=false_per_hour,
        confidence=confidence,
        segment_s=segment_s,
    )


def false_events(
    data: File | pl.DataFrame,
    method: str | None = None,
    *,
    any_orientation: bool = False,
    false_per_hour: float | None = None,
    confidence: float | None = None,
    seed: int = 0,
) -> FalseEvents:
    """Count what `predict` reports when both the people and some movements are held out from training.

    Args:
        data, method, any_orientation, seed: As for `train`. The data needs four or more movements.
        false_per_hour, confidence: As for `predict`.

    Returns:
        The rates of false events, during trained and untrained movements, and the share of true ones found.

    Example:
        >>> print(movement.false_events("data", false_per_hour=30))
    """
    recordings = labelled_recordings(load_samples(data))
    return count_false_events(
        make_method(method, any_orientation, seed), recordings, false_per_hour, confidence
    )


def grow(
    model: Recogniser | File, data: File | pl.DataFrame, jobs: int | None = None
) -> tuple[Recogniser, Evaluation | None]:
    """Add a member to the paper's ensemble for each batch of ten new people.

    Args:
        model: A "spectrum-cnn" or "spectrum-ensemble" model, or its file.
        data: The new people's recordings, with the model's own labels.
        jobs: How many cores to use.

    Returns:
        The larger ensemble, and its scores on the new people held out, if there are two or more.

    Example:
        >>> larger, scores = movement.grow("ensemble.safetensors", "new-class")
    """
    return growth_experiment(_as_model(model), load_samples(data)).train(jobs=jobs)


def experiment(
    data: File | pl.DataFrame,
    method: str | None = None,
    *,
    labels: LabelChoice = None,
    any_orientation: bool = False,
    segment_s: float = SEGMENT_S,
    seed: int = 0,
) -> Experiment[Recogniser]:
    """Pair a method with its data, for when you want the windows, or a model and its scores together.

    Args:
        data, method, labels, any_orientation, segment_s, seed: As for `train`.

    Returns:
        An experiment with `estimator`, `cases`, `evaluate()` and `train()`.

    Example:
        >>> model, scores = movement.experiment("data").train()
    """
    return build_experiment(make_method(method, any_orientation, seed), load_samples(data), labels, segment_s)


def plan(
    data: File | pl.DataFrame, *, labels: LabelChoice = None, segment_s: float = SEGMENT_S, seed: int = 0
) -> Plan[Recogniser]:
    """List what `compare` would run, without running it.

    Args:
        data, labels, segment_s, seed: As for `train`.

    Returns:
        By table and row, a function that builds the row's experiment.

    Example:
        >>> movement.plan("data")["Movements"]["kernel"]().evaluate()
    """
    return comparison_plan(load_samples(data), labels, segment_s, seed)


def _as_model(model: Recogniser | File) -> Recogniser:
    return model if isinstance(model, Recogniser) else load_model(model)
