"""Sessions as labelled cases for a method, with the clock as their control."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from groupwork.affect.features.moments import modalities_read, names_in
from groupwork.affect.methods.detector import NOTHING, Detector, ElapsedTime, rested_on
from groupwork.data.arrays import Mask
from groupwork.data.errors import InputError
from groupwork.data.research import RESEARCH_ONLY
from groupwork.data.sessions import JOINTS, Sessions, joint_of
from groupwork.data.words import count, listing
from groupwork.learning.cases import Cases, Control

CLOCK = "elapsed time"
CLOCK_MEANS = (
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
            method.moments(sessions.signals.get(part["session"][0], {}), part["t_s"].to_numpy())
            for part in observations.partition_by("session", maintain_order=True)
        ]
    )
    sensors = rested_on(inputs, names_in(inputs))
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
        controls={CLOCK: Control(ElapsedTime(), observations["t_s"].to_numpy(), CLOCK_MEANS)},
        people=[[name] for name in observations["subject"]] if by_person else None,
        notes=(*sessions.notes, *_absent_joints(sessions), method.sees, _tally(sensors), RESEARCH_ONLY),
    )


def complete(cases: Cases, modalities: list[str]) -> Mask:
    """The cases that have every one of the modalities."""
    read = modalities_read(cases.inputs, names_in(cases.inputs), modalities)
    whole: Mask = np.all(list(read.values()), axis=0)
    if not whole.any():
        raise InputError(
            f"The paper's methods need {listing(modalities)} together, and no observation has them all. "
            "Choose fewer with --modality, or use the default method."
        )
    return whole


def only(cases: Cases, kept: Mask) -> Cases:
    """The cases without those that the paper would discard, and a note of how many that is."""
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


def one_state(cases: Cases, state: str) -> Cases:
    """The cases as one state's detector sees them: that state, or any other."""
    return replace(cases, truth=(cases.names == state).astype(np.int64), labels=(f"not {state}", state))


def _tally(sensors: list[str]) -> str:
    kinds = [f"{name} for {n:,}" for name, n in Counter(sensors).most_common()]
    guessed = " With nothing to go on, the answer is the commonest label." * (NOTHING in sensors)
    return f"The observations have readings of {listing(kinds)}.{guessed}"


def _absent_joints(sessions: Sessions) -> list[str]:
    found = {
        joint_of(c) for signals in sessions.signals.values() for s in signals.values() for c in s.channels
    }
    absent = [joint for joint in JOINTS if joint not in found]
    return [f"The skeleton has no {listing(absent)}, so those features are left out."] * (
        0 < len(absent) < len(JOINTS)
    )
