"""Working out a study's design: which tasks had which condition, and what the independent units are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from groupwork.collaboration.task_columns import find_column, own_columns, task_values
from groupwork.data.arrays import Floats, Ints
from groupwork.data.errors import InputError, choose
from groupwork.data.name_collisions import SETTINGS
from groupwork.data.pseudonyms import Pseudonyms, numbered_identifiers
from groupwork.data.selection import Selection
from groupwork.data.study import TASK, Study
from groupwork.data.words import column_key, count, listing, natural_key, normalise_name

MAX_CONDITIONS = 12
MAX_CATEGORIES = 30
# A condition whose name starts with one of these words is the one that the others are compared with.
REFERENCE_WORDS = ("control", "baseline", "before", "pre", "pretest")
# Covariates that every task has, with no column of the user's.
TASK_FACTS = ("duration_s", "students")
NO_CLASS = "(no class)"


@dataclass(frozen=True, eq=False)
class Design:
    """Who had which condition. The arrays have an entry for each row of `tasks`.

    Attributes:
        column: The title of the column that holds the conditions.
        conditions: Their names. The first is the reference, with which each other one is compared.
        tasks: The (group, task) rows that take part, with their `condition` and `class` by name.
        condition: Each task's place in `conditions`.
        group: Each task's group, numbered from 0.
        class_column: The title of the column that holds the classes, if there are two or more.
        class_of_group: Each group's class, numbered from 0.
        within: Whether groups are compared with themselves, as in before and after.
        unit: What counts as one independent observation.
        covariates: (tasks, columns) numbers, with a column for each category but the first.
    """

    column: str
    conditions: list[str]
    tasks: pl.DataFrame
    condition: Ints
    group: Ints
    class_column: str | None
    class_of_group: Ints
    within: bool
    unit: Literal["group", "class"]
    covariate_names: list[str]
    covariates: Floats
    notes: list[str]

    @property
    def groups(self) -> int:
        return len(self.class_of_group)

    @property
    def classes(self) -> int:
        return int(self.class_of_group.max()) + 1

    @property
    def given_to_classes(self) -> bool:
        """Whether there are classes, and each had a single condition."""
        return bool(self.class_column) and self.tasks.n_unique(["class", "condition"]) == self.classes

    @property
    def blocked(self) -> bool:
        """Whether groups are compared only with other groups of their own class."""
        return bool(self.class_column) and not self.within and not self.given_to_classes

    @property
    def units(self) -> dict[str, int]:
        """How many groups, or classes, had each condition."""
        counts = dict(self.tasks.group_by("condition").agg(pl.col(self.unit).n_unique()).rows())
        return {name: counts[name] for name in self.conditions}

    @property
    def description(self) -> str:
        """The design in a sentence or two."""
        plural = "classes" if self.unit == "class" else "groups"
        sizes = listing((f'{count(n, self.unit, plural)} had "{name}"' for name, n in self.units.items()), 12)
        how = "varies between groups"
        if self.within:
            how = "varies within groups, so each group is compared with itself"
        elif self.given_to_classes:
            how = f'was given to whole classes ("{self.class_column}")'
        elif self.blocked:
            how += f', which are compared within their own class ("{self.class_column}")'
        text = f'"{self.column}" {how}. {plural.title()} are the unit: {sizes}.'
        return text + (
            f" Differences allow for {listing(self.covariate_names)}." if self.covariate_names else ""
        )

    @property
    def cautions(self) -> list[str]:
        if self.given_to_classes and self.unit == "group":
            return [
                "Whole classes had each condition, but groups are taken as the unit. A difference may be "
                "one between these classes, and not an effect of the condition."
            ]
        return []

    def pseudonymised(self, pseudonyms: Pseudonyms, keep_conditions: bool) -> "Design":
        """The same design with numbers for groups, tasks, classes and conditions, which may name people."""
        conditions = {
            name: name if keep_conditions else f"Condition {n}" for n, name in enumerate(self.conditions, 1)
        }
        tasks = pseudonyms.table(self.tasks).with_columns(
            pl.col("condition").replace(conditions), *numbered_identifiers(self.tasks.select("class"))
        )
        return replace(self, conditions=list(conditions.values()), tasks=tasks)

    def record(self) -> dict[str, object]:
        """The design as JSON values."""
        return {
            "by": self.column,
            "reference": self.conditions[0],
            "varies": "within" if self.within else "between",
            "unit": self.unit,
            "units": self.units,
            "classes": self.class_column,
            "covariates": self.covariate_names,
        }


def find_design(
    study: Study,
    selection: Selection,
    tasks: pl.DataFrame,
    by: str,
    *,
    reference: str | None = None,
    covariates: Sequence[str] = (),
    classes: str | None = None,
    unit: str | None = None,
) -> Design:
    """Read the design from the study's tables. The keyword parameters are those of `groupwork.contrast`.

    `tasks` has a row for each (group, task) that could take part, and the `TASK_FACTS` if `covariates` may
    name them. The condition varies within groups if at least half of them had more than one.
    """
    column, notes = find_column(study, by, ("task",)), []
    names = [find_column(study, name, ("task", *TASK_FACTS)) for name in covariates]
    class_column = _class_column(study, classes, column)
    values = {f"covariate {name}": _values(study, selection, name, tasks) for name in dict.fromkeys(names)}
    rows = tasks.select(TASK).with_columns(
        _classes(study, selection, class_column, tasks).alias("class"),
        condition=_values(study, selection, column, tasks),
        **values,
    )
    for title, name in {"condition": column, **{f"covariate {name}": name for name in names}}.items():
        if blank := rows[title].null_count():
            notes.append(f'Left out {count(blank, "task")} with no value of "{name}".')
            rows = rows.drop_nulls(title)

    has_several = pl.col("condition").n_unique().over("group") > 1
    crossing = rows.filter(has_several)["group"].n_unique()
    within = 2 * crossing >= rows["group"].n_unique()
    kept = rows.filter(has_several if within and crossing else ~has_several)
    if left_out := rows["group"].n_unique() - kept["group"].n_unique():
        had = "only one value" if within else "several values"
        notes.append(f'Left out {count(left_out, "group")} with {had} of "{column}", unlike the others.')
    conditions = _conditions(study, column, kept["condition"], reference)

    _, first_row, group = np.unique(kept["group"].to_numpy(), return_index=True, return_inverse=True)
    class_of_group = np.unique(kept["class"].to_numpy()[first_row], return_inverse=True)[1]
    if class_column and (unplaced := kept.filter(pl.col("class") == NO_CLASS)["group"].n_unique()):
        notes.append(f'"{class_column}" is empty for {count(unplaced, "group")}, taken to be one more class.')
    design = Design(
        column=column,
        conditions=conditions,
        tasks=kept.select(*TASK, "class", "condition"),
        condition=kept["condition"].cast(pl.Enum(conditions)).to_physical().cast(pl.Int64).to_numpy(),
        group=group,
        class_column=class_column if class_of_group.max() else None,
        class_of_group=class_of_group,
        within=within,
        unit="group",
        covariate_names=list(dict.fromkeys(names)),
        covariates=np.hstack([np.empty((len(kept), 0)), *(_as_numbers(kept[title]) for title in values)]),
        notes=notes,
    )
    return _with_unit(design, unit)


def _with_unit(design: Design, unit: str | None) -> Design:
    """The design with the unit asked for or else, if whole classes had each condition, with classes."""
    if unit is None and design.within and design.class_column:
        note = (
            "The result holds for new groups in these classes. If whole classes changed together and it "
            "should hold for other classes, use --unit class."
        )
        return replace(design, notes=[*design.notes, note])
    default = "class" if design.given_to_classes else "group"
    if choose(unit or default, ("group", "class"), "a unit") == "group":
        return design
    if not design.class_column:
        raise InputError("Classes cannot be the unit without two or more. Name their column with --classes.")
    if design.blocked:
        raise InputError(
            f'Groups of one class differ in "{design.column}", so they are the unit. Leave out --unit.'
        )
    return replace(design, unit="class")


def _values(study: Study, selection: Selection, title: str, tasks: pl.DataFrame) -> pl.Series:
    """Each task's value, as text, of one of its own facts, of a rating dimension or of a user's column."""
    if title in ("task", *TASK_FACTS):
        return tasks[title].cast(pl.String)
    return task_values(study, selection, title, tasks)


def _class_column(study: Study, chosen: str | None, condition: str) -> str | None:
    """The column of classes: the one chosen, or one with a usual title. None if it holds the conditions."""
    titles = {column_key(title): title for title in own_columns(study)}
    usual = sorted((key for key in SETTINGS if key in titles), key=lambda key: key.startswith("school"))
    title = find_column(study, chosen) if chosen else next((titles[key] for key in usual), None)
    return None if title == condition else title


def _classes(study: Study, selection: Selection, title: str | None, tasks: pl.DataFrame) -> pl.Series:
    """Each task's class, which is its group's: it need be given for only one of the group's tasks."""
    if title is None:
        return pl.repeat(NO_CLASS, len(tasks), eager=True)
    rows = tasks.select("group", value=task_values(study, selection, title, tasks))
    known = pl.col("value").drop_nulls()
    if len(mixed := rows.filter(known.n_unique().over("group") > 1)):
        raise InputError(
            f'Group "{mixed["group"][0]}" is in more than one "{title}". If these are different groups, '
            "give them different names."
        )
    return rows.select(known.first().over("group").fill_null(NO_CLASS)).to_series()


def _conditions(study: Study, column: str, values: pl.Series, reference: str | None) -> list[str]:
    """The conditions in order, with the reference first."""
    names = sorted(values.unique(), key=natural_key)
    if len(names) < 2:
        has = f'only the value "{names[0]}"' if names else "no value"
        raise InputError(f'"{column}" has {has} in the tasks that can be compared. It needs two or more.')
    if len(names) > MAX_CONDITIONS:
        raise InputError(
            f'"{column}" has {len(names):,} values, and up to {MAX_CONDITIONS} conditions can be compared. '
            "Sort the values into fewer, or give the column as a covariate."
        )
    if column in study.rubric.scales:
        names.sort(key=study.rubric.scales[column].index)
    usual = [n for n in names if column_key(normalise_name(n)).split("_")[0] in REFERENCE_WORDS]
    first = choose(reference, names, f'a value of "{column}"') if reference else (usual or names)[0]
    return [first, *(name for name in names if name != first)]


def _as_numbers(values: pl.Series) -> Floats:
    """(tasks, columns): a covariate's numbers, or else an indicator for each category but the first."""
    numbers = values.str.replace(r"^(-?\d+),(\d+)$", "$1.$2").cast(pl.Float64, strict=False)
    if numbers.is_finite().sum() == len(values):
        return numbers.to_numpy()[:, None]
    if numbers.is_finite().sum() > len(values) / 2 or values.n_unique() > MAX_CATEGORIES:
        word = values.filter(~numbers.is_finite().fill_null(False))[0]
        raise InputError(
            f'The {values.name} holds "{word}", which is not a number. Give numbers throughout and leave '
            f"unknown ones empty, or give up to {MAX_CATEGORIES} categories as words."
        )
    categories = values.unique().sort().to_numpy()[1:]
    indicators: Floats = (values.to_numpy()[:, None] == categories).astype(float)
    return indicators
