"""A detector's predictions as events, in a layer that no rating accepts."""

import numpy as np
import polars as pl

from groupwork.affect.features.feature_rows import OBSERVED_S
from groupwork.affect.features.window_statistics import rows_between
from groupwork.affect.methods.detector import NOTHING, Detector
from groupwork.affect.sessions import Sessions
from groupwork.data.errors import InputError
from groupwork.data.words import count, listing

LAYER = "affect"
SessionOwners = dict[str, tuple[str, ...]]
"""Each session's group, task and student."""


def session_owners(
    sessions: Sessions, group: str | None, task: str | None, student: str | None
) -> SessionOwners:
    """The group, task and student for each session's events. The student defaults to its subject or name."""
    if student and len(sessions.signals) > 1:
        raise InputError(
            f"There are {len(sessions.signals)} sessions, and each names its own student. Leave out "
            "--student."
        )
    observations = sessions.observations
    subjects = dict(observations.select("session", "subject").rows()) if "subject" in observations else {}
    return {
        session: (
            group or "1",
            # One person's sessions would otherwise lie on top of each other.
            " ".join(filter(None, [task, session if session in subjects else None])) or "1",
            student or subjects.get(session) or session,
        )
        for session in sessions.signals
    }


def affect_events(
    sessions: Sessions, model: Detector, owners: SessionOwners
) -> tuple[pl.DataFrame, list[str]]:
    """An event for each 20 s with usable readings, and notes on what had none. Gaps get no event."""
    parts, unanswered = [], 0
    for session, signals in sessions.signals.items():
        last_s = max((signal.t_s[-1] for signal in signals.values()), default=0.0)
        starts = np.arange(0, last_s, OBSERVED_S)
        # The last window ends with the recording, not after it.
        ends, covered = np.minimum(starts + OBSERVED_S, last_s), np.zeros(len(starts), bool)
        for signal in signals.values():
            covered |= np.less(*rows_between(signal.t_s, ends - OBSERVED_S, ends))
        unanswered += len(starts)
        if not covered.any():
            continue
        inputs = model.extract_features(signals, ends[covered])
        predicted, probabilities = model.predict_with_proba(inputs)
        columns = {
            **dict(zip(("group", "task", "student", "layer"), (*owners[session], LAYER), strict=True)),
            "code": model.labels_[predicted],
            "start_s": starts[covered],
            "end_s": ends[covered],
            "source": "model",
            "confidence": probabilities[np.arange(len(predicted)), predicted].round(4),
            "rested_on": model.rested_on(inputs),
            **{f"p_{label}": probabilities[:, i].round(4) for i, label in enumerate(model.labels_)},
        }
        parts.append(pl.DataFrame(columns).filter(pl.col("rested_on") != NOTHING))
        unanswered -= len(parts[-1])
    needed = {name[:2] for name in model.names_}
    given = {(m, c) for signals in sessions.signals.values() for m, s in signals.items() for c in s.channels}
    if not any(map(len, parts)):
        raise InputError(
            f"The model reads {_channels(needed)}, and there are no usable readings of those here "
            f"(found: {_channels(given)}). A recording needs at least 20 s, with the sensor on the person."
        )
    notes = []
    if unanswered:
        notes.append(f"No answer is given for {count(unanswered, 'window')} of 20 s with no usable readings.")
    if lacking := needed - given:
        notes.append(f"The model also reads {_channels(lacking)}, which this lacks; its score may not hold.")
    return pl.concat(parts), notes


def _channels(names: set[tuple[str, str]]) -> str:
    """(modality, channel) pairs in words, such as "eda and posture head_x"."""
    return listing(m if m == c else f"{m} {c}" for m, c in sorted(names)) or NOTHING
