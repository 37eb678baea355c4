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

REPLY_S = 5.0  # A turn that starts later than this after the last one is no reply to it.
OVERLAP_S = 0.3  # A shorter overlap is ordinary turn-taking.
MAX_SPEAKERS = 200


def participation(transcript: Transcript) -> list[Participation]:
    """Each task's participation, in the transcript's order."""
    members = transcript.members.partition_by("group", as_dict=True)
    partly_recorded = set(transcript.recordings.filter(~pl.col("whole")).select(*TASK, "student").rows())
    # An ignored speaker, such as the teacher, counts as unknown: that time is no silence, and gets no reply.
    others = transcript.ignored.join(transcript.utterances, on=TASK, how="semi")
    utterances = pl.concat([transcript.utterances, others.with_columns(student=pl.lit(UNKNOWN_SPEAKER))])
    length = pl.col("end_s") - pl.col("start_s")
    share = length.filter(pl.col("student") == UNKNOWN_SPEAKER).sum() / length.sum()
    unnamed = {row[:2]: row[2] for row in transcript.utterances.group_by(TASK).agg(share.fill_nan(0)).rows()}
    utterances = in_order(utterances).with_columns(words=WORDS)
    estimated = set(transcript.tasks.filter(~pl.col("measured")).select(TASK).rows())
    found = []
    for (group, task), own in utterances.partition_by(TASK, as_dict=True, maintain_order=True).items():
        listed = members[(group,)].select("student", "task").rows() if (group,) in members else []
        present = [student for student, only in listed if only in (None, task)]
        found.append(
            _task_participation(
                group,
                task,
                own,
                present,
                partly_recorded,
                unnamed[group, task],
                (group, task) not in estimated,
            )
        )
    return found


def _task_participation(
    group: str,
    task: str,
    utterances: pl.DataFrame,
    present: list[str],
    partly_recorded: set[tuple[str, ...]],
    unnamed_share: float,
    measured: bool,
) -> Participation:
    """Measure one task's utterances. `present` names its members, who need not have spoken."""
    who, start, end = (
        utterances["student"].to_list(),
        utterances["start_s"].to_numpy(),
        utterances["end_s"].to_numpy(),
    )
    names = sorted(
        {normalise_name(name): name for name in [*present, *who] if name != UNKNOWN_SPEAKER}.values(),
        key=natural_key,
    )
    if len(names) > MAX_SPEAKERS:
        raise InputError(
            f'Group "{group}", task "{task}" has {len(names):,} speakers; the limit is {MAX_SPEAKERS}. '
            'If these are several groups, add a "group" column.'
        )
    owner, words = np.array(who), utterances["words"].to_numpy()
    spans = {name: union(start[owner == name], end[owner == name]) for name in [*names, UNKNOWN_SPEAKER]}
    seconds = {name: total_s(own) for name, own in spans.items()}
    amounts = {
        name: seconds[name] if measured or not words.any() else words[owner == name].sum() for name in names
    }
    turns, replies, answered, overlaps = _count_turn_taking(who, start.tolist(), end.tolist(), measured)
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
            (group, task, name) in partly_recorded,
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
        round(unnamed_share, 4),
    )
    if not found.enough:
        return found
    reasons = left_out_reasons(
        [Involvement(s.share, not s.partly_recorded, s.turns, s.answered) for s in speakers]
    )
    return replace(
        found, speakers=[replace(s, left_out=why) for s, why in zip(speakers, reasons, strict=True)]
    )


def _count_turn_taking(
    who: list[str], start: list[float], end: list[float], measured: bool
) -> tuple[Counter[str], Counter[tuple[str, str]], Counter[str], Counter[str]]:
    """Follow who holds the floor through utterances in order of their starts.

    Returns:
        Four counts: each speaker's turns; replies, by (speaker, whom they follow); each speaker's turns that
        got a reply; and each speaker's starts over someone else.
    """
    turns, answered, overlaps = Counter[str](), Counter[str](), Counter[str]()
    replies = Counter[tuple[str, str]]()
    floor, floor_end, has_reply = UNKNOWN_SPEAKER, -np.inf, False
    for name, run in groupby(zip(who, start, end, strict=True), key=lambda utterance: utterance[0]):
        for position, (_, begins, ends) in enumerate(run):
            soon = not measured or begins - floor_end <= REPLY_S
            if name == floor and soon:
                floor_end = max(floor_end, ends)
                continue
            # A backchannel, such as a "yeah" within another's turn, does not take the floor from them.
            is_backchannel = measured and ends < floor_end
            if not (is_backchannel and position):
                turns[name] += 1
                if soon and UNKNOWN_SPEAKER not in (name, floor):
                    replies[name, floor] += 1
                    answered[floor] += not has_reply
                    overlaps[name] += min(floor_end, ends) - begins >= OVERLAP_S
                    has_reply = True
            if not is_backchannel:
                floor, floor_end, has_reply = name, ends, False
    return turns, replies, answered, overlaps
