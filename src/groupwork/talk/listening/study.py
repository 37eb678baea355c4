"""Discussions as a study: the roles and utterances as a model's drafts, which a person can correct."""

from collections.abc import Sequence
from dataclasses import astuple

import polars as pl

from groupwork.data.rubric import Rubric
from groupwork.data.study import TALK_CODER, TASK, Study
from groupwork.data.transcript import UNCLEAR, UTTERANCE_LAYER, Transcript
from groupwork.data.validation import validate_study
from groupwork.talk.coding.ready import ready_rubric
from groupwork.talk.listening.discussion import Discussion

_SPAN = {**dict.fromkeys([*TASK, "student"], pl.String), "start_s": pl.Float64, "end_s": pl.Float64}
_TASKS = {**dict.fromkeys(TASK, pl.String), "duration_s": pl.Float64, "media": pl.String, "topic": pl.String}


def drafted_study(
    discussions: Sequence[Discussion],
    judged: pl.DataFrame,
    transcript: Transcript,
    rubric: Rubric,
    layer: str,
) -> Study | None:
    """The study of the tasks in which anyone was heard, with the roles in `layer`; None if there is none."""
    heard = [discussion for discussion in discussions if discussion.utterances]
    if not heard:
        return None
    roles = pl.DataFrame(
        [(d.group, d.task, *astuple(role)) for d in heard for role in d.roles],
        _SPAN | {"code": pl.String},
        orient="row",
    )
    estimated = transcript.tasks.filter(~pl.col("measured")).select(*TASK, timing=pl.lit("estimated"))
    utterances = judged.join(estimated, on=TASK, how="left", maintain_order="left").select(
        *_SPAN,
        "timing",
        layer=pl.lit(UTTERANCE_LAYER),
        # Speech that was not understood still shows who spoke, so it is kept, with no confidence in its code.
        code=pl.col("code").fill_null("Other"),
        confidence=pl.col("confidence").fill_null(0.0),
        text=pl.col("text").fill_null(UNCLEAR),
    )
    events = pl.concat([roles.with_columns(layer=pl.lit(layer)), utterances], how="diagonal")
    tasks = [
        (d.group, d.task, d.duration_s, d.recording and d.recording.resolve().as_uri(), d.topic)
        for d in heard
    ]
    members = [
        (d.group, s.student, d.task) for d in heard if d.participation for s in d.participation.speakers
    ]
    return validate_study(
        events.with_columns(coder=pl.lit(TALK_CODER), source=pl.lit("model")),
        tasks=pl.DataFrame(tasks, _TASKS, orient="row"),
        members=pl.DataFrame(members, dict.fromkeys(["group", "student", "task"], pl.String), orient="row"),
        rubric=rubric.with_layers(ready_rubric().layers),
    )
