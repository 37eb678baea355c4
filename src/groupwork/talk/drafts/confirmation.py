"""Turning checked drafts into a person's codes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.rubric import Rubric, builtin_rubric
from groupwork.data.selection import IS_DRAFT
from groupwork.data.transcript import UTTERANCE_LAYER
from groupwork.data.words import normalise_name
from groupwork.formats.elan.eaf_writer import eaf_bytes
from groupwork.formats.output import all_or_none, write_new_files
from groupwork.formats.study.reader import find_rubric
from groupwork.formats.study.source import File, as_paths, read_study
from groupwork.talk.coding.ready import ready_rubric
from groupwork.talk.drafts.elan import add_silent_members, holds_study, new_rubric_file, with_speech_tiers
from groupwork.talk.drafts.events import CODER
from groupwork.talk.readers.spoken_study import read_spoken_study


def confirm(draft: File | Sequence[File], coder: str, out: File) -> list[Path]:
    """Add checked drafts to a study as the codes of the person who checked them, for models to learn from.

    Args:
        draft: ELAN files or tables of drafts, or their folder. Every code in them must have been checked.
        coder: The person's name.
        out: The study's folder, which is made if need be. No file in it is replaced.

    Returns:
        The files that were written.

    Example:
        >>> talk.confirm("drafts.eaf", "Kim", "study")
    """
    if not coder.strip() or normalise_name(coder) == CODER:
        raise InputError("Give the name of the person who checked the drafts, with --coder.")
    out = Path(out)
    rubric = (find_rubric([out]) or builtin_rubric()) if holds_study(out) else None
    study = read_study(draft, rubric)
    if UTTERANCE_LAYER in study.layers:
        study = read_study(draft, rubric, fallback=ready_rubric())
    events = study.events.filter(IS_DRAFT)
    if events.is_empty():
        raise InputError("There are no drafts here to confirm: every code is a person's already.")
    if rubric:
        _check_codes(events, rubric, out)
    checked = events.with_columns(
        coder=pl.lit(coder.strip()), source=pl.lit("human"), confidence=pl.lit(None, pl.Float64)
    )
    study = replace(study, events=checked, ratings=study.ratings.clear())
    speech = read_spoken_study(as_paths(draft), study.rubric)[1]
    files = {document.file: eaf_bytes(document) for document in with_speech_tiers(study, speech)}
    with all_or_none():
        written = write_new_files(out, {**files, **new_rubric_file(study, out)})
        return [*written, *add_silent_members(study, out)]


def _check_codes(drafts: pl.DataFrame, rubric: Rubric, folder: Path) -> None:
    """Drafts may bring layers and codes of their own, but a person's codes must be in the study's rubric."""
    for layer, code in sorted(drafts.select("layer", "code").unique().rows()):
        if layer not in rubric.layers or code not in rubric.layers[layer].codes:
            lacking = f'code "{code}" in "{layer}"' if layer in rubric.layers else f'layer "{layer}"'
            raise InputError(
                f"The rubric of the study in {folder} has no {lacking}. Add it to a rubric.toml there, "
                "or choose another folder."
            )
