"""A study with both talk and people's roles, as cases for the role detector."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.rubric import Rubric
from groupwork.data.selection import IS_DRAFT, Selection
from groupwork.data.study import TASK, Study
from groupwork.data.timeline import build_timelines
from groupwork.data.transcript import UTTERANCE_LAYER, Transcript, study_transcript
from groupwork.data.words import count, listing, normalise_name
from groupwork.learning.cases import Cases, Control
from groupwork.learning.controls import LogisticControl
from groupwork.talk.coding.cases import linked_people, with_user_columns
from groupwork.talk.roles.features import student_steps

# A code is an utterance's if it starts and ends this near to it.
_SAME_SPAN_S = 1.0
_MIN_CODED_SHARE = 0.5


@dataclass(frozen=True, eq=False, kw_only=True)
class RoleCases(Cases):
    """A case for each student in each time step that has talk and a person's code in `layer`."""

    layer: str
    rubric: Rubric


def role_layers(study: Study, speech: pl.DataFrame | None) -> list[str]:
    """The state layers whose codes, given by people, describe stretches of time and not utterances.

    The kind alone cannot tell, since "state" is the default. So most events of such a layer must have no
    text, and must not start and end with one of the student's utterances.
    """
    start, end, key = pl.col("start_s"), pl.col("end_s"), [*TASK, "_student"]
    student = pl.col("student").str.to_lowercase().alias("_student")
    utterances = study_transcript(study, speech).utterances.select(*TASK, student, start, _end_s=end)
    states = [name for name in study.layers if study.rubric.layers[name].kind == "state"]
    events = study.events.filter(pl.col("layer").is_in(states), ~IS_DRAFT).with_columns(student)
    matched = events.sort(start).join_asof(
        utterances.sort(start),
        on="start_s",
        by=key,
        strategy="nearest",
        tolerance=_SAME_SPAN_S,
        check_sortedness=False,
    )
    on_utterance = ((end - pl.col("_end_s")).abs() <= _SAME_SPAN_S).fill_null(False)
    shares = dict(matched.group_by("layer").agg(on_utterance.mean()).rows())
    return [name for name in states if shares.get(name, 1) < 0.5]


def role_cases(study: Study, layer: str, selection: Selection, speech: pl.DataFrame | None) -> RoleCases:
    """Pair each student's talk in each step with the code that people gave them for most of it."""
    people_only = replace(study, events=study.events.filter(~IS_DRAFT))
    events = Selection([layer], selection.coder, selection.modality).events(people_only)
    coded = _codes_by_step(study, events, layer)
    transcript = _talk_of(study, speech, coded)
    rows, steps = student_steps(transcript, study.rubric.layers[layer].step_s)
    paired = rows.with_row_index().join(coded, on=[*TASK, "student", "step"], maintain_order="left")
    if paired.is_empty():
        raise InputError(
            f'No time with talk has a person\'s code in "{layer}". The talk and the codes need the same '
            "names of groups and tasks, and the same clock. `groupwork talk predict TRANSCRIPTS --elan "
            "STUDY` adds talk to a study."
        )
    notes = [*study.notes, *_name_notes(transcript, coded, layer)]
    if unpaired := len(coded) - len(paired):
        notes.append(
            f"Left out {count(unpaired, 'coded step')} in which the group had no or hardly any talk."
        )
    labels = tuple(code for code in study.rubric.layers[layer].codes if code in set(paired["code"]))
    ids = with_user_columns(paired.select(*TASK, "student", "start_s", "end_s"), study)
    context = paired.select("start_s", pl.col("student").n_unique().over(TASK)).to_numpy()
    return RoleCases(
        steps[paired["index"].to_numpy()],
        np.array([labels.index(code) for code in paired["code"]], np.int64),
        labels,
        ids,
        "group",
        controls={"elapsed time and group size": Control(LogisticControl(), context)},
        people=linked_people(ids, study),
        simulated=study.simulated,
        notes=tuple(notes),
        layer=layer,
        rubric=study.rubric,
    )


def _codes_by_step(study: Study, events: pl.DataFrame, layer: str) -> pl.DataFrame:
    """The longest-held code of each student in each step that was coded for at least half its length."""
    codes, rows = list(study.rubric.layers[layer].codes), []
    for timeline in build_timelines(study, events):
        shares = timeline.tracks[layer].cells
        for seat, step in np.argwhere(shares.sum(axis=2) >= _MIN_CODED_SHARE).tolist():
            code = codes[shares[seat, step].argmax()]
            rows.append((timeline.group, timeline.task, timeline.students[seat], step, code))
    schema = {**dict.fromkeys([*TASK, "student"], pl.String), "step": pl.Int64, "code": pl.String}
    return pl.DataFrame(rows, schema, orient="row")


def _talk_of(study: Study, speech: pl.DataFrame | None, coded: pl.DataFrame) -> Transcript:
    """The study's talk, without coders' comments on roles, and with everyone who has a role as a member."""
    is_talk = ~pl.col("layer").is_in(role_layers(study, speech)) | (pl.col("layer") == UTTERANCE_LAYER)
    transcript = study_transcript(replace(study, events=study.events.filter(is_talk)), speech)
    if transcript.utterances.is_empty():
        raise InputError(
            "No event in this study has text. Add talk with `groupwork talk predict TRANSCRIPTS --elan "
            'STUDY`, a "text" column, or a speech tier for each student.'
        )
    members = coded.select(*TASK, "student").unique(maintain_order=True)
    spelling = {normalise_name(name): name for name in members["student"]}
    speakers = {
        name: spelling.get(normalise_name(name), name) for name in transcript.utterances["student"].unique()
    }
    return replace(
        transcript,
        utterances=transcript.utterances.with_columns(pl.col("student").replace(speakers)),
        members=pl.concat([transcript.members, members], how="diagonal"),
    )


def _name_notes(transcript: Transcript, coded: pl.DataFrame, layer: str) -> list[str]:
    """Point out students who are coded and never speak: the transcript may know them by another name."""
    key, talk = [*TASK, "student"], transcript.utterances
    students = coded.select(key).unique(maintain_order=True).join(talk, on=TASK, how="semi")
    silent = students.join(talk, on=key, how="anti", maintain_order="left")
    names = listing(f'"{student}" in group "{group}"' for group, student in silent["group", "student"].rows())
    if len(silent) == len(students):
        raise InputError(
            f'Nobody with a code in "{layer}" ever speaks: {names}. Give the speakers these names.'
        )
    return [f"Coded but never heard, and so taken to be silent: {names}. Check their names."] if names else []
