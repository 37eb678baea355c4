"""A study whose ELAN files keep the words on speech tiers, apart from the codes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from groupwork.data.rubric import Rubric, builtin_rubric
from groupwork.data.study import TASK, Study
from groupwork.data.transcript import UTTERANCES
from groupwork.formats.elan.tier_roles import TierReader
from groupwork.formats.elan.tier_tables import TierTables, tier_roles
from groupwork.formats.elan.tiers import Document
from groupwork.formats.study.reader import assemble, find_rubric, load_parts
from groupwork.talk.readers.speech_tiers import read_speech, speech_tiers


def read_spoken_study(
    paths: Sequence[Path], rubric: Rubric | None = None
) -> tuple[Study, pl.DataFrame | None]:
    """Read a study, and return it with the utterances on its ELAN speech tiers, or None if it has none."""
    parts, notes, faults = load_parts(paths)
    rubric = rubric or find_rubric(paths) or builtin_rubric()
    reader, speech = TierReader(rubric), []

    def without_speech(document: Document) -> Document:
        """Move the speech tiers that are no layer of the rubric out of the document, into `speech`."""
        spoken = speech_tiers(document)
        roles = zip(document.tiers, tier_roles(document, reader), strict=True)
        names = [
            tier.name
            for tier, role in roles
            if tier in spoken
            and (
                role.use in ("unknown", "ignored")
                or (role.use == "codes" and not reader.layer_of(tier.values))
            )
            and tier.name != f"text of {tier.parent}"
        ]
        rest = replace(document, tiers=[tier for tier in document.tiers if tier.name not in names])
        if names:
            with faults.gather():
                speech.append(_in_tasks(read_speech(document, names)[0], rest, rubric))
        return rest

    parts = [replace(part, documents=list(map(without_speech, part.documents))) for part in parts]
    return assemble(parts, rubric, notes, faults, paths), pl.concat(speech) if speech else None


def _in_tasks(utterances: pl.DataFrame, document: Document, rubric: Rubric) -> pl.DataFrame:
    """Put each utterance in the task in which it starts, and count its times from that task's start."""
    tables = TierTables(rubric)
    tables.add(document)
    opens = pl.col("offset_s").cast(pl.Float64).fill_null(0) - document.origin_s
    tasks = tables.tables()[0]["tasks"].select(*TASK, pl.col("duration_s").cast(pl.Float64), opens=opens)
    placed = utterances.sort("start_s").join_asof(tasks.sort("opens"), left_on="start_s", right_on="opens")
    timed = placed.with_columns(
        (pl.col("start_s", "end_s") - pl.col("opens")).round(6), pl.col("text").str.strip_chars()
    )
    inside = pl.col("start_s") <= pl.col("duration_s").fill_null(float("inf"))
    return timed.filter(inside, pl.col("text") != "").select(*UTTERANCES)
