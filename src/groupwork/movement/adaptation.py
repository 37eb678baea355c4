"""Adapting a model to one student, from a few seconds of each of the student's own movements."""

from collections import defaultdict
from collections.abc import Sequence
from math import inf

import numpy as np

from groupwork.data.arrays import Ints
from groupwork.data.errors import InputError, choose
from groupwork.data.words import listing
from groupwork.movement.labels import match_label
from groupwork.movement.methods.kernel import KernelRecogniser
from groupwork.movement.methods.recogniser import Recogniser
from groupwork.movement.readers.samples import LabelledRecording
from groupwork.movement.windows import MIN_CLIP_S, SAMPLES, WINDOW_S, Windows, resampled_runs, sliding_windows

EXAMPLE_S = 10.0
"""The length of each movement's examples for which an adapted model's thresholds are measured."""
MAX_WINDOWS_PER_LABEL = 30


def adapt_model(
    model: Recogniser, recordings: Sequence[LabelledRecording], student: str | None
) -> KernelRecogniser:
    """The model adapted to `student`, who may go unnamed if all the recordings are of one person."""
    if not isinstance(model, KernelRecogniser):
        raise InputError("Only a model of the default method can be adapted. Train one without --method.")
    if model.is_adapted_:
        raise InputError("This model is already adapted to a student. Start from the one that `train` made.")
    subjects = sorted({recording.subject for recording in recordings})
    if student is None and len(subjects) > 1:
        raise InputError(f"These recordings are of {listing(subjects)}. Choose one with --student.")
    if student is not None:
        subject = choose(student, subjects, "a subject of these recordings")
        recordings = [recording for recording in recordings if recording.subject == subject]
    labels = model.labels_.tolist()
    examples = [
        r._replace(label=match_label(r.label, labels, "a movement of this model")) for r in recordings
    ]
    windows, y = example_windows(examples, labels)
    if not len(y):
        raise InputError(
            f"No recording has {MIN_CLIP_S:g} s of readings without a gap. "
            f"Record about {EXAMPLE_S:g} s of each movement."
        )
    has_thresholds = model.adapted_curve_ is not None
    return model.adapted(windows, y, every_label=has_thresholds and len(set(y.tolist())) == len(labels))


def example_windows(examples: Sequence[LabelledRecording], labels: Sequence[str]) -> tuple[Windows, Ints]:
    """Sliding windows of the examples, and each one's index into `labels`.

    A label with many windows keeps an evenly spread sample of them.
    """
    windows, y = [], []
    for number, label in enumerate(labels):
        own = [
            window
            for example in examples
            if example.label == label
            for _, run in resampled_runs(example.signal, min(example.signal.duration_s, WINDOW_S))
            for window in sliding_windows(run)
            if example.signal.duration_s >= MIN_CLIP_S
        ]
        kept = np.linspace(0, len(own) - 1, min(len(own), MAX_WINDOWS_PER_LABEL)).astype(int)
        windows += [own[i] for i in kept]
        y += [number] * len(kept)
    return np.array(windows, dtype=np.float32).reshape(-1, 3, SAMPLES), np.array(y, dtype=np.int64)


def split_examples(
    recordings: Sequence[LabelledRecording],
) -> tuple[list[LabelledRecording], list[LabelledRecording]]:
    """One person's first `EXAMPLE_S` of each label, to adapt to, and all the rest, to test on.

    Long recordings are cut. Short ones go whole to one side, and a label's first is always an example.
    """
    examples, rest, taken_s = [], [], defaultdict[str, float](float)
    for recording in recordings:
        signal, label = recording.signal, recording.label
        if not taken_s[label] and signal.duration_s > 2 * EXAMPLE_S:
            cut_s = signal.t_s[0] + EXAMPLE_S
            examples.append(recording._replace(signal=signal.between(-inf, cut_s)))
            rest.append(recording._replace(signal=signal.between(cut_s, inf)))
        elif not taken_s[label] or taken_s[label] + signal.duration_s <= EXAMPLE_S:
            examples.append(recording)
        else:
            rest.append(recording)
        taken_s[label] += signal.duration_s
    return examples, rest
