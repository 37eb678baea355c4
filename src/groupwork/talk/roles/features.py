"""What each student said in each time step, as features for the role detector."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from groupwork.data.arrays import Floats
from groupwork.data.study import TASK
from groupwork.data.timeline import step_count
from groupwork.data.transcript import UNKNOWN_SPEAKER, WORDS, Transcript
from groupwork.data.words import normalise_name
from groupwork.learning.model import Inputs
from groupwork.talk.coding.ready import CODES, ready_codes

# A step in which the whole group talks for less than this share of the time gets no roles.
MIN_TALK_SHARE = 0.05
_STEP, _STUDENT = [*TASK, "step"], [*TASK, "student"]


@dataclass(frozen=True, slots=True)
class StudentStep:
    """One student's talk in one time step.

    Attributes:
        amount: Their talk time: as a share of the group's, and relative to the task's and their own mean.
        acts: Their turns and ready codes, their share in the steps on either side, and the others' codes.
        text: Their words.
        silent: Whether they said nothing.
    """

    amount: Floats
    acts: Floats
    text: str
    silent: bool


def student_steps(transcript: Transcript, step_s: float) -> tuple[pl.DataFrame, Inputs]:
    """Cut talk into steps, for every speaker and member, and leave out the steps with hardly any talk.

    Returns:
        A table of group, task, student, step, start_s and end_s, and a `StudentStep` for each of its rows.
    """
    spoken = _totals(transcript.utterances, step_s)
    counts = spoken.drop(*_STEP, "student", "text").columns
    rows = _grid(transcript, step_s).join(spoken, [*_STEP, "student"], "left", maintain_order="left")
    rows = rows.with_columns(pl.col(counts).fill_null(0), pl.col("text").fill_null(""))
    talk, length = pl.col("talk_s"), pl.col("end_s") - pl.col("start_s")
    share, group_talk = pl.col("share"), talk.sum().over(_STEP)
    rows = rows.with_columns(share=talk / group_talk.clip(1), enough=group_talk >= MIN_TALK_SHARE * length)
    # Talk with no known speaker counts towards the group's, and gets no role.
    rows = rows.filter(pl.col("student") != UNKNOWN_SPEAKER)
    amount = [share, *(talk / talk.mean().over(key).clip(1e-3) for key in (TASK, _STUDENT))]
    acts = [pl.col(name).sqrt() for name in counts]
    acts += [share.shift(by).over(_STUDENT).fill_null(share) for by in (1, -1)]
    acts += [(pl.col(code).sum().over(_STEP) - pl.col(code)).clip(0).sqrt() for code in CODES]
    rows = rows.with_columns(amount=pl.concat_arr(amount), acts=pl.concat_arr(acts)).filter("enough")
    columns = (rows["amount"].to_numpy(), rows["acts"].to_numpy(), rows["text"], rows["talk_s"] == 0)
    steps = np.fromiter((StudentStep(*row) for row in zip(*columns, strict=True)), object, len(rows))
    return rows.select(*_STUDENT, "step", "start_s", "end_s"), steps


def _totals(utterances: pl.DataFrame, step_s: float) -> pl.DataFrame:
    """Each speaker's totals in each step. An utterance that crosses steps is shared among them by time."""
    start, end, step, student = pl.col("start_s"), pl.col("end_s"), pl.col("step"), pl.col("student")
    coded = utterances.hstack(ready_codes(utterances)).with_columns(
        end_s=pl.max_horizontal(end, start + 0.001), opens_turn=student.ne_missing(student.shift().over(TASK))
    )
    steps = pl.int_ranges((start / step_s).floor().cast(pl.Int64), (end / step_s).ceil().cast(pl.Int64))
    within_s = pl.min_horizontal(end, (step + 1) * step_s) - pl.max_horizontal(start, step * step_s)
    pieces = coded.with_columns(step=steps).explode("step").with_columns(talk_s=within_s)
    part = pl.col("talk_s") / (end - start)
    return pieces.group_by(*_STEP, "student").agg(
        pl.sum("talk_s"),
        pl.col("text").str.join(" "),
        longest_s=pl.max("talk_s"),
        words=(part * WORDS).sum(),
        turns=(part * pl.col("opens_turn")).sum(),
        reasons=(part * pl.col("gives_reason")).sum(),
        **{code: (part * pl.col(f"p_{code}")).sum() for code in CODES},
    )


def _grid(transcript: Transcript, step_s: float) -> pl.DataFrame:
    """A row for each student in each step of each task. A task ends with its last utterance."""
    members = transcript.members.select("group", "task", "student").rows_by_key("group")
    tasks = transcript.utterances.group_by(TASK, maintain_order=True)
    rows = []
    for group, task, speakers, end_s in tasks.agg(pl.col("student").unique().sort(), pl.max("end_s")).rows():
        listed = [student for only, student in members.get(group, []) if only in (None, task)]
        for student in {normalise_name(name): name for name in [*listed, *speakers]}.values():
            rows.append((group, task, student, end_s, list(range(step_count(end_s, step_s)))))
    grid = pl.DataFrame(rows, [*_STUDENT, "end_s", "step"], orient="row").explode("step")
    start_s = pl.col("step") * float(step_s)
    return grid.with_columns(start_s=start_s, end_s=pl.min_horizontal("end_s", start_s + step_s))
