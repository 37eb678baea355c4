"""Finding a user's own column, such as the condition or the class, in whichever table of a study has it."""

from dataclasses import replace

import polars as pl

from groupwork.data.errors import InputError, suggest
from groupwork.data.selection import Selection
from groupwork.data.study import TABLES, TASK, Study
from groupwork.data.words import column_key, listing, normalise_name


def own_columns(study: Study) -> list[str]:
    """The titles of the columns that the user added to any of the study's tables, and of its ratings."""
    added = [c for name, known in TABLES.items() for c in getattr(study, name).columns if c not in known]
    rated = ["quality"] if study.ratings["quality"].count() else []
    return list(dict.fromkeys([*added, *rated]))


def find_column(study: Study, name: str, also: tuple[str, ...] = ()) -> str:
    """The title, among the study's own columns and `also`, that `name` spells in any case or spacing."""
    titles = [*own_columns(study), *also]
    for title in titles:
        if column_key(title) == column_key(name):
            return title
    raise InputError(
        f'"{name}" is not a column that describes this study\'s groups or tasks. {suggest(name, titles)} '
        "A column of your own can go in ratings.csv, tasks.csv, members.csv or events.csv."
    )


def task_values(study: Study, selection: Selection, title: str, tasks: pl.DataFrame) -> pl.Series:
    """A column's value as text for each (group, task) row of `tasks`; null where none is given.

    Spellings that differ only in case or spacing are one value. A row of members.csv that names no task
    holds for all of its group's tasks. For a rating dimension, the value is the rating that people agreed on.

    Raises:
        InputError: If a task has several values, as it does when the column describes single students.
    """
    if title in study.rubric.scales:
        agreed, scale = replace(selection, dimension=title).agreed(study), study.rubric.scales[title]
        return pl.Series(
            [scale[agreed[t]] if t in agreed else None for t in tasks[TASK].rows()], dtype=pl.String
        )
    parts = []
    for name in TABLES:
        table = getattr(study, name)
        for column in (c for c in table.columns if column_key(c) == column_key(title)):
            rows = table.select(*TASK, value=pl.col(column).cast(pl.String).str.strip_chars()).unique()
            for_all_tasks = rows.filter(pl.col("task").is_null()).drop("task")
            parts += [rows.drop_nulls("task"), tasks.select(TASK).join(for_all_tasks, on="group")]
    given = pl.concat(parts).filter(pl.col("value") != "").join(tasks, on=TASK, how="semi")
    first_spelling: dict[str, str] = {}
    spellings = {v: first_spelling.setdefault(normalise_name(v), v) for v in given["value"].unique().sort()}
    given = given.with_columns(pl.col("value").replace(spellings)).unique().sort(pl.all())
    if len(mixed := given.filter(pl.len().over(TASK) > 1)):
        group, task, _ = mixed.row(0)
        raise InputError(
            f'Group "{group}", task "{task}" has several values of "{title}" '
            f"({listing(mixed.filter(group=group, task=task)['value'])}). Whole groups are compared, so each "
            "task needs one value. If the value changes part-way, make each part a task of its own."
        )
    return tasks.select(TASK).join(given, on=TASK, how="left", maintain_order="left")["value"]
