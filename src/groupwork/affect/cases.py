"""Sessions as labelled cases for a method, with elapsed time as their control."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from groupwork.affect.features.feature_rows import feature_names, modalities_present
from groupwork.affect.methods.detector import NOTHING, Detector, rested_on
from groupwork.affect.methods.elapsed_time import ElapsedTime
from groupwork.affect.notice import RESEARCH_ONLY
from groupwork.affect.sessions import JOINTS, Sessions, joint_of
from groupwork.data.arrays import Mask
from groupwork.data.errors import InputError
from groupwork.data.words import count, listing
from groupwork.learning.cases import Cases, Control

ELAPSED_TIME = "elapsed time"
ELAPSED_TIME_MEANING = (
    "The time since a session began predicts the labels with no sensor at all, as it does when tasks run in "
    "a fixed order. A sensor may then be tracking only drift, warmth or tiredness, so this data cannot show "
    "that it detects affect. Vary the order of tasks between people."
)


def affect_cases(sessions: Sessions, method: Detector) -> Cases:
    """A case for every observation, with the modalities that it has in `rested_on`."""
    observations = sessions.observations.sort("session", "t_s")
    if not len(observations):
        raise InputError("There are no observations with a label. Add them to observations.csv.")
    inputs = np.concatenate(
        [
            method.extract_features(sessions.signals.get(part["session"][0], {}), part["t_s"].to_numpy())
            for part in observations.partition_by("session", maintain_order=True)
        ]
    )
    sensors = rested_on(inputs, feature_names(inputs))
    if set(sensors) == {NOTHING}:
        raise InputError(
            "No observation has a usable sensor reading in the 20 s before it. Check that the tables spell "
            "the sessions alike, and that every t_s is in seconds from the session's start."
        )
    labels, truth = np.unique(observations["label"].to_numpy().astype(str), return_inverse=True)
    by_person = "subject" in observations
    return Cases(
        inputs=inputs,
        truth=truth,
        labels=tuple(labels.tolist()),
        ids=observations.drop("label").with_columns(rested_on=pl.Series(sensors)),
        unit="subject" if by_person else "session",
        controls={ELAPSED_TIME: Control(ElapsedTime(), observations["t_s"].to_numpy(), ELAPSED_TIME_MEANING)},
        people=[[name] for name in observations["subject"]] if by_person else None,
        notes=(
            *sessions.notes,
            *_absent_joints_notes(sessions),
            method.time_scope,
            _sensor_counts_note(sensors),
            RESEARCH_ONLY,
        ),
    )


def complete_cases(cases: Cases, modalities: list[str]) -> Mask:
    """The cases that have every one of the modalities."""
    present = modalities_present(cases.inputs, feature_names(cases.inputs), modalities)
    complete: Mask = np.all(list(present.values()), axis=0)
    if not complete.any():
        raise InputError(
            f"The paper's methods need {listing(modalities)} together, and no observation has them all. "
            "Choose fewer with --modality, or use the default method."
        )
    return complete


def keep_cases(cases: Cases, kept: Mask) -> Cases:
    """Only the `kept` cases, with a note of how many the paper's methods must discard."""
    if kept.all():
        return cases
    note = (
        f"As in the paper, {(~kept).sum():,} of {count(len(kept), 'observation')} are left out "
        "because a modality was missing."
    )
    return replace(
        cases,
        inputs=cases.inputs[kept],
        truth=cases.truth[kept],
        ids=cases.ids.filter(kept),
        controls={
            name: replace(control, inputs=control.inputs[kept]) for name, control in cases.controls.items()
        },
        people=cases.people and [who for who, keep in zip(cases.people, kept, strict=True) if keep],
        notes=(*cases.notes[:-1], note, cases.notes[-1]),
    )


def one_against_rest(cases: Cases, state: str) -> Cases:
    """The cases as one state's detector sees them: that state, or any other."""
    return replace(cases, truth=(cases.names == state).astype(np.int64), labels=(f"not {state}", state))


def _sensor_counts_note(sensors: list[str]) -> str:
    """A sentence on how many observations have each combination of modalities."""
    kinds = [f"{name} for {n:,}" for name, n in Counter(sensors).most_common()]
    no_readings = " With nothing to go on, the answer is the commonest label." if NOTHING in sensors else ""
    return f"The observations have readings of {listing(kinds)}.{no_readings}"


def _absent_joints_notes(sessions: Sessions) -> list[str]:
    """A note if the skeletons have some of the paper's three joints, but not all."""
    found = {
        joint_of(c) for signals in sessions.signals.values() for s in signals.values() for c in s.channels
    }
    absent = [joint for joint in JOINTS if joint not in found]
    if not 0 < len(absent) < len(JOINTS):
        return []
    return [f"The skeleton has no {listing(absent)}, so those features are left out."]
