"""Telling the user why no movement was found in a recording, and what to try."""

import numpy as np

from groupwork.data.signal import Signal
from groupwork.data.words import count
from groupwork.movement import FALSE_PER_HOUR
from groupwork.movement.events.rule import EventRule, find_movements, window_batches
from groupwork.movement.labels import is_other
from groupwork.movement.methods.kernel import KernelRecogniser
from groupwork.movement.methods.recogniser import Recogniser


def explain_no_events(model: Recogniser, signal: Signal, rule: EventRule) -> str:
    """The main reason that the rule reports nothing in this signal, in a few sentences."""
    scores = [model.score_windows(windows) for _, windows in window_batches(signal)]
    familiar = np.concatenate([part.familiar for part in scores])
    best = np.concatenate([part.probabilities.argmax(axis=1) for part in scores])
    ordinary = familiar & np.array([is_other(label) for label in model.labels_])[best]
    advice = "Train it on more people."
    if isinstance(model, KernelRecogniser) and not model.is_adapted_:
        advice = "Adapt it to this student with `groupwork movement adapt`, or train it on more people."
    if doubtful := find_movements(model, signal, EventRule(threshold=0.0)):
        looser = "lower --confidence"
        if rule.threshold is not None:
            looser = f"raise --false-per-hour (by default {FALSE_PER_HOUR:g})"
        return (
            f"The model saw {count(len(doubtful), 'possible movement')}, but was not sure enough. {advice} "
            f"To see doubtful movements too, {looser}."
        )
    if ordinary.mean() >= 0.5:
        return f'The model took {ordinary.mean():.0%} of the recording for ordinary activity ("Other").'
    if familiar.mean() >= 0.5:
        return f"The model's answers changed too often for any movement to count. {advice}"
    worn = "the phone was worn in the same place as in training"
    if isinstance(model, KernelRecogniser) and not model.any_orientation:
        worn += " and the same way round, or train with --any-orientation"
    return (
        f"{1 - familiar.mean():.0%} of the recording is unlike any movement that the model learned. If the "
        f"student did make them, check that {worn}. {advice}"
    )
