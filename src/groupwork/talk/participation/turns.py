"""Measuring who talks, who answers whom and who is left out. It takes no model, only speakers and times."""

from collections import Counter
from dataclasses import replace
from itertools import groupby

import numpy as np
import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.intervals import gaps, overlap_s, total_s, union
from groupwork.data.left_out import Involvement, left_out_reasons
from groupwork.data.study import TASK
from groupwork.data.transcript import UNKNOWN_SPEAKER, WORDS, Transcript, in_order
from groupwork.data.words import natural_key, normalise_name
from groupwork.talk.participation.summary import SILENCE_S, Participation, Speaker

REPLY_S = 5.0
OVERLAP_S = 0.3
MAX_SPEAKERS = 200


def participation(transcript: Transcript) -> list[Participation]:
    """Each task's participation, in the transcript's order."""
    members = transcript.members.partition_by("group", as_dict=True)
    partly = set(transcript.recordings.filter(~pl.col("whole")).select(*TASK, "student").rows())
    # The teacher's talk is nobody's, but it is no silence either, and who follows it answers no student.
    others = transcript.ignored.join(transcript.utterances, on=TASK, how="semi")
    said = pl.concat([transcript.utterances, others.with_columns(student=pl.lit(UNKNOWN_SPEAKER))])
    length = pl.col("end_s") - pl.col("start_s")
    share = length.filter(pl.col("student") == UNKNOWN_SPEAKER).sum() / length.sum()
    unnamed = {row[:2]: row[2] for row in transcript.utterances.group_by(TASK).agg(share.fill_nan(0)).rows()}
    said = in_order(said).with_columns(words=WORDS)
    estimated = set(transcript.tasks.filter(~pl.col("measured")).select(TASK).rows())
    found = []
    for (group, task), own in said.partition_by(TASK, as_dict=True, maintain_order=True).items():
        listed = members[(group,)].select("student", "task").rows() if (group,) in members else []
        present = [student for student, only in listed if only in (None, task)]
        found.append(
            _of_task(group, task, own, present, partly, unnamed[group, task], (group, task) not in estimated)
        )
    return found


def _of_task(
    group: str,
    task: str,
    said: pl.DataFrame,
    present: list[str],
    partly: set[tuple[str, ...]],
    unnamed: float,
    measured: bool,
) -> Participation:
    who, start, end = said["student"].to_list(), said["start_s"].to_numpy(), said["end_s"].to_numpy()
    names = sorted(
        {normalise_name(name): name for name in [*present, *who] if name != UNKNOWN_SPEAKER}.values(),
        key=natural_key,
    )
    if len(names) > MAX_SPEAKERS:
        raise InputError(
            f'Group "{group}", task "{task}" has {len(names):,} speakers; the limit is {MAX_SPEAKERS}. '
            'If these are several groups, add a "group" column.'
        )
    owner, words = np.array(who), said["words"].to_numpy()
    spans = {name: union(start[owner == name], end[owner == name]) for name in [*names, UNKNOWN_SPEAKER]}
    seconds = {name: total_s(own) for name, own in spans.items()}
    amounts = {
        name: seconds[name] if measured or not words.any() else words[owner == name].sum() for name in names
    }
    turns, replies, answered, overlaps = _exchanges(who, start.tolist(), end.tolist(), measured)
    speakers = [
        Speaker(
            name,
            round(seconds[name], 3),
            float(amounts[name] / (sum(amounts.values()) or 1)),
            int((owner == name).sum()),
            int(words[owner == name].sum()),
            turns[name],
            answered[name],
            overlaps[name] * measured,
            [(a, b) for a, b in spans[name].tolist()],
            (group, task, name) in partly,
        )
        for name in names
    ]
    silences = gaps(union(start, end)) if measured else np.empty((0, 2))
    found = Participation(
        group,
        task,
        measured,
        float(start.min()),
        float(end.max()),
        speakers,
        [[replies[name, other] for other in names] for name in names],
        round(overlap_s([spans[name] for name in names]), 3) * measured,
        round(total_s(silences), 3),
        [(a, b) for a, b in silences.tolist() if b - a >= SILENCE_S],
        round(seconds[UNKNOWN_SPEAKER], 3),
        round(unnamed, 4),
    )
    if not found.enough:
        return found
    reasons = left_out_reasons(
        [Involvement(s.share, not s.partly_recorded, s.turns, s.answered) for s in speakers]
    )
    return replace(
        found, speakers=[replace(s, left_out=why) for s, why in zip(speakers, reasons, strict=True)]
    )


def _exchanges(
    who: list[str], start: list[float], end: list[float], measured: bool
) -> tuple[Counter[str], Counter[tuple[str, str]], Counter[str], Counter[str]]:
    """Turns, replies by (who, to whom), turns that got a reply, and starts made over someone else."""
    turns, answered, overlaps = Counter[str](), Counter[str](), Counter[str]()
    replies = Counter[tuple[str, str]]()
    floor, floor_end, has_reply = UNKNOWN_SPEAKER, -np.inf, False
    for name, run in groupby(zip(who, start, end, strict=True), key=lambda said: said[0]):
        for position, (_, begins, ends) in enumerate(run):
            soon = not measured or begins - floor_end <= REPLY_S
            if name == floor and soon:
                floor_end = max(floor_end, ends)
                continue
            aside = (
                measured and ends < floor_end
            )  # A "yeah" within another's turn does not take it from them.
            if not (aside and position):
                turns[name] += 1
                if soon and UNKNOWN_SPEAKER not in (name, floor):
                    replies[name, floor] += 1
                    answered[floor] += not has_reply
                    overlaps[name] += min(floor_end, ends) - begins >= OVERLAP_S
                    has_reply = True
            if not aside:
                floor, floor_end, has_reply = name, ends, False
    return turns, replies, answered, overlaps
