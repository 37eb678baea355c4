"""Giving names to speakers after their talk has been read, with no second run of the speech models."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from groupwork.data.errors import InputError, choose
from groupwork.data.transcript import Transcript
from groupwork.data.words import count, listing, normalise_name

_PLACEHOLDER = re.compile(r"Speaker \d+")


def is_placeholder(name: str) -> bool:
    """Whether this is what a voice is called until someone names it, such as "Speaker 2"."""
    return bool(_PLACEHOLDER.fullmatch(name))


def renamed(transcript: Transcript, names: Mapping[str, str]) -> Transcript:
    """The transcript with speakers renamed. Two speakers who get one name become one.

    A key of `names` is a speaker or, where several groups have a speaker of that name, "GROUP/SPEAKER".
    """
    speakers = pl.concat(
        table.select("group", "student") for table in (transcript.utterances, transcript.members)
    ).unique(maintain_order=True)
    student = pl.col("student")
    for key, name in names.items():
        if not name.strip():
            raise InputError(f'"{key}" is given no name. Write it as "{key}=Ana".')
        group, old = _speaker_meant(key, speakers.rows())
        meant = (pl.col("group") == group) & (pl.col("student") == old)
        student = pl.when(meant).then(pl.lit(name.strip())).otherwise(student)
    tables = {name: table for name, table in transcript.tables().items() if "student" in table}
    return transcript.with_tables(
        {name: table.with_columns(student=student) for name, table in tables.items()}
    )


def _speaker_meant(key: str, speakers: list[tuple[str, str]]) -> tuple[str, str]:
    in_groups = {f"{group}/{student}": (group, student) for group, student in speakers}
    alike = [
        full for full, (_, student) in in_groups.items() if normalise_name(student) == normalise_name(key)
    ]
    if len(alike) > 1:
        raise InputError(f'{count(len(alike), "group")} have a "{key}". Say which, as in "{alike[0]}".')
    if not alike and "/" not in key:
        choose(key, dict.fromkeys(student for _, student in speakers), "a speaker")
    return in_groups[choose(alike[0] if alike else key, in_groups, "a speaker")]


def placeable_members(transcript: Transcript, members: Sequence[str]) -> tuple[Transcript, list[str]]:
    """The transcript, and those of the `members` who can be told from its unnamed voices.

    Any member may be one of those voices, and so none may be called silent. Where there are more members
    than voices, the rest did not speak, and they join the group under further placeholders.
    """
    heard = {normalise_name(name) for name in transcript.utterances["student"].unique()}
    unheard = [name for name in members if normalise_name(name) not in heard]
    tasks = transcript.utterances.group_by("group", "task", maintain_order=True).agg(
        pl.col("student").unique()
    )
    if len(tasks) > 1 and unheard:
        raise InputError(
            f"There are {len(tasks)} groups or tasks here, and it is not clear which {listing(unheard)} was in. "
            "Listen to one at a time to name its members."
        )
    voices = [name for names in tasks["student"] for name in names if is_placeholder(name)]
    if not (voices and unheard):
        return transcript, list(members) if len(tasks) == 1 else []
    last = max(int(name.split()[-1]) for name in voices)
    silent = [f"Speaker {last + n + 1}" for n in range(len(unheard) - len(voices))]
    note = f"It is not known which voices belong to {listing(unheard)}. Name the voices to see."
    return replace(transcript, notes=(*transcript.notes, note)), silent
