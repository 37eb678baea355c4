"""Giving names to speakers after their talk has been read, with no second run of the speech models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from groupwork.data.errors import InputError, choose
from groupwork.data.transcript import Transcript
from groupwork.data.words import count, listing, normalise_name
from groupwork.talk.participation.result import ADULTS_TITLE
from groupwork.talk.source import read_talk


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
            raise InputError(f'"{key}" is given no name. Write SPEAKER=NAME, as in "Speaker 1=Ana".')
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


def without_adults(transcript: Transcript, members: Sequence[str]) -> Transcript:
    """The transcript less speakers such as "Teacher" and "Ms Rao", unless they are among the `members`."""
    speakers, kept = (
        transcript.utterances["student"].unique(maintain_order=True),
        set(map(normalise_name, members)),
    )
    adults = [
        name
        for name in speakers.filter(speakers.str.contains(ADULTS_TITLE))
        if normalise_name(name) not in kept
    ]
    # Where most speakers have titles, it is a group of adults.
    if not adults or 2 * len(adults) > len(speakers):
        return transcript
    note = f"Left out as staff: {listing(adults)}. To count one as a student, name them with --member."
    return replace(read_talk(transcript, ignore=adults), notes=(*transcript.notes, note))
