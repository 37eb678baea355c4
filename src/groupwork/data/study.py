"""A study: who did what and when, with the ratings that people gave."""

from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from groupwork.data.rubric import Rubric

TASK = ["group", "task"]
CONSENSUS = "consensus"
# The coder under whose name `listen` writes the roles that it drafts.
TALK_CODER = "talk"
WHOLE_GROUP = "whole group"
BOTH_MODALITIES = "audio+video"
MAX_TASK_S = 86_400
ISO_DATE = r"^\d{4}-\d\d-\d\d"

Columns = dict[str, type[pl.DataType]]
EVENTS: Columns = {
    **dict.fromkeys(["group", "task", "student", "layer", "code"], pl.String),
    "start_s": pl.Float64,
    "end_s": pl.Float64,
    **dict.fromkeys(["coder", "modality", "rank", "source"], pl.String),
    "confidence": pl.Float64,
    "text": pl.String,
    "timing": pl.String,
}
RATINGS: Columns = dict.fromkeys(["group", "task", "quality", "coder", "modality", "source"], pl.String)
TASKS: Columns = {
    "group": pl.String,
    "task": pl.String,
    "duration_s": pl.Float64,
    "started_at": pl.String,
    "media": pl.String,
    "offset_s": pl.Float64,
}
MEMBERS: Columns = {
    **dict.fromkeys(["group", "student", "task", "person"], pl.String),
    "joined_s": pl.Float64,
}
TABLES = {"events": EVENTS, "ratings": RATINGS, "tasks": TASKS, "members": MEMBERS}
REQUIRED = {
    "events": ["group", "task", "student", "code", "start_s", "end_s"],
    "ratings": TASK,
    "tasks": TASK,
    "members": ["group", "student"],
}


@dataclass(frozen=True, eq=False)
class Study:
    """Four checked tables and their rubric. Make one with `read_study` or `build_study`.

    Each table has all of its columns in `TABLES`, null where not given; any further columns of the
    user's, such as `class`, follow as text.
    Codes, layers and ratings are spelt as in the rubric, and times are seconds from the task's start.
    `notes` says what was left out or interpreted on the way in.
    """

    rubric: Rubric
    events: pl.DataFrame
    ratings: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=RATINGS))
    tasks: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=TASKS))
    members: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=MEMBERS))
    notes: tuple[str, ...] = ()

    @cached_property
    def simulated(self) -> bool:
        """Whether any of the codes were made up by a simulation."""
        return bool((self.events["source"] == "simulated").any())

    @property
    def layers(self) -> list[str]:
        """The layers that have events, in the rubric's order."""
        coded = set(self.events["layer"].unique())
        return [name for name in self.rubric.layers if name in coded]

    def tables(self) -> dict[str, pl.DataFrame]:
        """The tables that have rows, by name, without their unused optional columns."""
        tables = {
            name: getattr(self, name) for name in TABLES if name == "events" or len(getattr(self, name))
        }
        return {
            name: table.select(c.name for c in table if c.name in REQUIRED[name] or c.null_count() < len(c))
            for name, table in tables.items()
        }

    def __repr__(self) -> str:
        return (
            f"<Study of {self.events['group'].n_unique()} groups, {self.events.n_unique(TASK)} tasks, "
            f"{len(self.events):,} events, {len(self.ratings)} ratings>"
        )
