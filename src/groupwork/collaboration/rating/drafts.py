"""Which ratings rest on a model's drafts and not on people's codes, and what must then be said."""

from collections.abc import Collection, Sequence
from typing import Literal

import polars as pl

from groupwork.data.selection import IS_DRAFT
from groupwork.data.study import TASK
from groupwork.data.words import count

DraftOrigin = Literal["talk", "model"]


def draft_origins(events: pl.DataFrame, talk_coders: Collection[str]) -> dict[tuple[str, str], DraftOrigin]:
    """For each (group, task) with drafts among `events`: "talk" if any is by `talk_coders`, else "model"."""
    by_talk = pl.col("coder").is_in(list(talk_coders)).any()
    tasks = events.filter(IS_DRAFT).group_by(TASK).agg(by_talk)
    return {(group, task): "talk" if from_talk else "model" for group, task, from_talk in tasks.iter_rows()}


def draft_cautions(origins: Sequence[DraftOrigin | None]) -> list[str]:
    """What to say beside a study's ratings, given each task's origin (None for people's codes)."""
    statements: dict[DraftOrigin, str] = {
        "talk": "comes from talk, and has not been checked against teachers' ratings. "
        "It rests on roles that a model drafted, which can be wrong",
        "model": "rests on codes that a model drafted, which can be wrong",
    }
    cautions = []
    for origin, statement in statements.items():
        if tasks := origins.count(origin):
            where = "The" if tasks == len(origins) else f"In {tasks} of {count(len(origins), 'task')}, the"
            cautions.append(f"{where} rating {statement}.")
    return cautions
