"""From tables as they were read to a checked Study, with every fault reported together.

A reader may add the columns `_file`, `_tier` and `_row`, which give each fault its place.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from typing import Any, Protocol, cast, runtime_checkable

import polars as pl

from groupwork.data.errors import Faults, suggest
from groupwork.data.name_collisions import (
    CONTEXT,
    doubled_events,
    groups_by_case,
    merged_codings,
    merged_groups,
)
from groupwork.data.names import doubtful_names, map_distinct, unify_names
from groupwork.data.rubric import Code, Layer, Rubric, builtin_rubric
from groupwork.data.similar_names import students_spelt_twice
from groupwork.data.study import EVENTS, ISO_DATE, MAX_TASK_S, REQUIRED, TABLES, TASK, Columns, Study
from groupwork.data.words import clock, column_key, count, listing, normalise_name

PLACE: Columns = {"_file": pl.String, "_tier": pl.String, "_row": pl.Int64}
_CHOICES = {
    "rank": {"primary": "primary", "1": "primary", "secondary": "secondary", "2": "secondary"},
    "source": {name: name for name in ("human", "model", "simulated")},
    "timing": {name: name for name in ("measured", "estimated")},
}
_PANDAS_MISSING = {"none", "na", "n/a", "nan", "null"}
MAX_OFFSET_S = 30 * MAX_TASK_S
Row = dict[str, Any]


@runtime_checkable
class Frame(Protocol):
    """A Polars or pandas data frame."""

    @property
    def columns(self) -> Any: ...


def validate_study(
    events: Frame,
    ratings: Frame | None = None,
    tasks: Frame | None = None,
    members: Frame | None = None,
    *,
    rubric: Rubric | None = None,
    notes: Iterable[str] = (),
) -> Study:
    """Check Polars or pandas tables, and return them as a Study with names spelt as in the rubric."""
    check = _Validator(rubric or builtin_rubric(), list(notes))
    for name, frame in zip(TABLES, (events, ratings, tasks, members), strict=True):
        if frame is not None and not isinstance(frame, pl.DataFrame):
            check.faults.extend(_blanked_by_pandas(name, frame, check.rubric))
    frames = (None if table is None else _to_polars(table) for table in (events, ratings, tasks, members))
    given = dict(zip(TABLES, frames, strict=True))
    tables = {name: check.select_columns(name, table) for name, table in given.items()}
    check.faults.extend(groups_by_case(tables["events"]))
    check.faults.raise_any()
    tables = unify_names(tables)
    if "_file" in events.columns:
        check.faults.extend(doubtful_names(tables))
    if ratings is not None and len(tables["ratings"]) and not set(ratings.columns) & set(check.rubric.scales):
        check.faults.append(
            f'{tables["ratings"]["_file"][0]} has no column "quality". Put the ratings there, with a row for '
            'each task and coder, and say whose each is in a column "coder".'
        )
    for name, table in tables.items():
        check.required_cells(name, table)
        check.context_columns(name, table)
    tables["events"] = check.drop_repeats_across_files(
        check.times(check.codes(check.rank_and_source(tables["events"])))
    )
    tables["ratings"] = check.ratings(check.rank_and_source(tables["ratings"]))
    tables["tasks"] = check.tasks(tables["tasks"])
    tables["members"] = tables["members"].unique(list(TABLES["members"]), keep="first", maintain_order=True)
    check.faults.raise_any()
    coded = tables["events"].select(*EVENTS, *PLACE)
    check.student_spellings(coded, tables["members"])
    check.faults.extend(merged_codings(coded, check.rubric))
    check.faults.extend(doubled_events(coded, check.rubric))
    check.faults.raise_any()
    check.add_notes(tables)
    return Study(check.rubric, notes=tuple(check.notes), **{n: t.drop(*PLACE) for n, t in tables.items()})


def _to_polars(table: Frame) -> pl.DataFrame:
    if isinstance(table, pl.DataFrame):
        return table
    # By way of lists, since Polars's own conversion needs pyarrow. pandas makes 7.0 of a 7 beside a gap.
    plain = cast(Any, table).convert_dtypes().astype(object)
    plain = plain.where(plain.notna(), None)
    return pl.DataFrame(plain.where(plain != "", None).rename(columns=str).to_dict("list"), strict=False)


def _blanked_by_pandas(name: str, frame: Any, rubric: Rubric) -> Iterator[str]:
    """Faults for missing values that were probably words such as None, which pandas reads as missing."""
    allowed = rubric.scales if name == "ratings" else {}
    for column in dict.fromkeys([*REQUIRED[name], *allowed]):
        if column.endswith("_s") or column not in frame.columns or not (blank := frame[column].isna().sum()):
            continue
        present = {normalise_name(str(value)) for value in frame[column].dropna().unique()}
        lost = [w for w in allowed.get(column, ()) if normalise_name(w) in _PANDAS_MISSING - present]
        if lost or column in REQUIRED[name]:
            yield (
                f'The {name} table has {count(blank, "missing value")} in "{column}". pandas reads '
                'the words "None", "NA" and "null" as missing. If that is the cause, read the file with '
                "keep_default_na=False, or give groupwork its path."
            )


def _describe_place(row: Row) -> str:
    """A row's place in its file: the row number, or for ELAN the tier and time."""
    if row["_tier"] is not None:
        return f'{row["_file"]}, tier "{row["_tier"]}", {clock(row["_row"] / 1000)}'
    return f"{row['_file']}, row {row['_row']}"


class _Validator:
    """The checks, in the order that `validate_study` applies them. Each adds to `faults` or `notes`."""

    def __init__(self, rubric: Rubric, notes: list[str]) -> None:
        self.rubric, self.notes, self.faults = rubric, notes, Faults()

    def refuse(self, table: pl.DataFrame, wrong: pl.Expr | pl.Series, message: Callable[[Row], str]) -> None:
        """Add a fault for each row in which `wrong` holds."""
        self.faults.extend(
            f"{_describe_place(row)}: {message(row)}" for row in table.filter(wrong).iter_rows(named=True)
        )

    def select_columns(self, name: str, table: pl.DataFrame | None) -> pl.DataFrame:
        """The table with all its standard columns in their types, and then the user's own as text."""
        schema = {**TABLES[name], **PLACE}
        if table is None:
            return pl.DataFrame(schema=schema)
        self.faults.extend(f'The {name} table has no column "{c}".' for c in REQUIRED[name] if c not in table)
        absent = {"_file": pl.lit(name), "_row": pl.int_range(1, pl.len() + 1)}
        extra = [
            c
            for c, kind in table.schema.items()
            if c not in schema and not kind.is_nested() and kind != pl.Object
        ]
        return table.select(
            *(
                (pl.col(c) if c in table else absent.get(c, pl.lit(None))).cast(kind, strict=False).alias(c)
                for c, kind in schema.items()
            ),
            *(pl.col(f"^{re.escape(c)}$").cast(pl.String) for c in extra),
        )

    def required_cells(self, name: str, table: pl.DataFrame) -> None:
        """Refuse rows with an empty cell in a required column."""
        for column in REQUIRED[name]:
            if table[column].null_count():
                message = f'"{column}" is empty. Fill it in or remove the row.'
                self.refuse(table, pl.col(column).is_null(), lambda _, message=message: message)  # type: ignore[misc]

    def context_columns(self, name: str, table: pl.DataFrame) -> None:
        """Refuse a name that a column such as `class` shows to stand for two groups or tasks."""
        context = [c for c in table.columns if column_key(c) in CONTEXT and c not in self.rubric.dimensions]
        for column in context:
            self.faults.extend(merged_groups(table, column, column_key(column)))

    def student_spellings(self, events: pl.DataFrame, members: pl.DataFrame) -> None:
        """Refuse two names in a group that seem to be one student."""

        def spelt(group: str, name: str) -> str:
            found = (table.filter(group=group, student=name) for table in (events, members))
            return (
                f'"{name}" ({_describe_place(next(rows for rows in found if len(rows)).row(0, named=True))})'
            )

        states = [name for name, layer in self.rubric.layers.items() if layer.kind == "state"]
        self.faults.extend(
            f'In group "{group}", {spelt(group, one)} and {spelt(group, other)} seem to be one student. Use '
            "one spelling. If they are two, list both in members.csv, with the columns group and student."
            for group, one, other in students_spelt_twice(events, members, states)
        )

    def match_spelling(
        self, table: pl.DataFrame, column: str, known: Mapping[str, str], what: str
    ) -> pl.DataFrame:
        """Replace each value by its spelling in `known`, and refuse those that are not in it."""
        spelt = map_distinct(table[column], lambda value: known.get(normalise_name(value)))
        if spelt.null_count() > table[column].null_count():
            suggestion = cache(lambda value: suggest(value, known.values()))
            # R writes an empty cell as NA.
            unknown = spelt.is_null() & table[column].ne_missing("NA") & table[column].is_not_null()
            self.refuse(
                table, unknown, lambda row: f'"{row[column]}" is not {what}. {suggestion(row[column])}'
            )
        return table.with_columns(spelt)

    def rank_and_source(self, table: pl.DataFrame) -> pl.DataFrame:
        """Check the two columns that take one of a few fixed words."""
        for column, known in _CHOICES.items():
            if column in table:
                table = self.match_spelling(table, column, known, f"a {column}")
        return table

    def codes(self, events: pl.DataFrame) -> pl.DataFrame:
        """Spell layers and codes as the rubric does, and fill in a missing layer from its code."""
        self._add_detector_layers(events)
        layers = self.rubric.layer_spellings()
        codes = {name: layer.spellings() for name, layer in self.rubric.layers.items()}
        found: list[tuple[str | None, ...]] = []
        for layer, code in events.select("layer", "code").drop_nulls("code").unique().iter_rows():
            named = [name for name in codes if layer is None or name == layers.get(normalise_name(layer))]
            layers_with_code = [name for name in named if normalise_name(code) in codes[name]]
            if len(layers_with_code) == 1:
                found.append(
                    (layer, code, layers_with_code[0], codes[layers_with_code[0]][normalise_name(code)], None)
                )
            else:
                found.append(
                    (layer, code, None, None, self._code_fault(layer, code, named, layers_with_code))
                )
        columns = dict.fromkeys(["layer", "code", "_layer", "_code", "_fault"], pl.String)
        lookup = pl.DataFrame(found, schema=columns, orient="row")
        if all(row[:2] == row[2:4] for row in found):
            return events
        events = events.join(
            lookup, on=["layer", "code"], how="left", nulls_equal=True, maintain_order="left"
        )
        self.refuse(events, pl.col("_fault").is_not_null(), lambda row: str(row["_fault"]))
        return events.with_columns(layer="_layer", code="_code").drop("_layer", "_code", "_fault")

    def _code_fault(self, layer: str | None, code: str, named: list[str], layers_with_code: list[str]) -> str:
        """Why a code fits no layer, or several. `named` are the layers in which it was looked for."""
        if layer is not None and not named:
            return (
                f'"{layer}" is not a layer of the rubric "{self.rubric.name}". '
                f"{suggest(layer, self.rubric.layers)} "
                "For a scheme of your own, `groupwork init` drafts a rubric from your files."
            )
        if layers_with_code:
            return f'"{code}" is a code of {listing(layers_with_code)}. Add a "layer" column that says which.'
        known = [c for name in named for c in self.rubric.layers[name].codes]
        usual = {s: c for name in named for s, c in self.rubric.layers[name].spellings().items()}
        near = re.fullmatch(r'Did you mean "(.*)"\?', suggest(code, usual))
        suggestion = f'Did you mean "{usual[near[1]]}"?' if near else suggest(code, known)
        what = f'the layer "{named[0]}"' if len(named) == 1 else f'the rubric "{self.rubric.name}"'
        return f'"{code}" is not a code of {what}. {suggestion}'

    def _add_detector_layers(self, events: pl.DataFrame) -> None:
        """Add to the rubric any unknown layer of a model's drafts, with the codes that it uses."""
        drafts = events.filter(pl.col("source") == "model").select("layer", "code").drop_nulls().unique()
        for (name,), rows in drafts.sort("layer", "code").group_by("layer", maintain_order=True):
            if normalise_name(str(name)) not in self.rubric.layer_spellings():
                codes = {code: Code() for code in {normalise_name(c): c for c in rows["code"]}.values()}
                self.rubric = self.rubric.with_layers({str(name): Layer(kind="event", codes=codes)})
            elif (layer := self.rubric.layers.get(str(name))) and layer.kind == "event" and not layer.weights:
                # A later detector may know more codes than the rubric. One that is nearly known is a typo.
                known = layer.spellings()
                new = {
                    c: Code() for c in rows["code"] if not get_close_matches(normalise_name(c), known, 1, 0.7)
                }
                extended = layer.model_copy(update={"codes": layer.codes | new})
                self.rubric = self.rubric.with_layers({str(name): extended})

    def times(self, events: pl.DataFrame) -> pl.DataFrame:
        """Refuse events that end before they start, or lie outside the longest possible task."""
        start, end = pl.col("start_s"), pl.col("end_s")

        def message(row: Row) -> str:
            span = f"from {row['start_s']:.10g} s to {row['end_s']:.10g} s"
            if row["end_s"] < row["start_s"]:
                return f"it runs {span}, so it ends before it starts. Correct one of the times."
            return f"it runs {span}. Times are seconds from the task's start, from 0 to {MAX_TASK_S:,}."

        self.refuse(events, ~(start.is_between(0, end) & (end <= MAX_TASK_S)), message)
        return events

    def drop_repeats_across_files(self, events: pl.DataFrame) -> pl.DataFrame:
        """Count once an event that is in two files. Refuse files that code the same minutes differently."""
        if events["_file"].n_unique() == 1 or self.faults:
            return events
        coding = [*TASK, "student", "layer", "coder", "modality", "rank", "source"]
        shared = events.group_by(*TASK, "coder", "modality").agg(pl.col("_file").n_unique())["_file"].max()
        if shared in (1, None):
            return events
        same = [*coding, "code", pl.col("start_s").round(2), pl.col("end_s").round(2)]
        kept = events.filter(pl.col("_file") == pl.col("_file").first().over(same))
        if len(kept) < len(events):
            self.notes.append(
                f"{count(len(events) - len(kept), 'event')} stood in two files, and counted once."
            )
        spans = kept.group_by(*coding, "_file").agg(pl.col("start_s").min(), pl.col("end_s").max())
        pairs = spans.join(spans, on=coding, nulls_equal=True).filter(
            pl.col("_file") < pl.col("_file_right"),
            pl.col("start_s") < pl.col("end_s_right"),
            pl.col("start_s_right") < pl.col("end_s"),
        )
        self.faults.extend(
            f'{one} and {other} both code group "{group}", task "{task}" for the same minutes. If they are '
            "different coders or tasks, say so in their names or columns; if one is a copy, move it away."
            for one, other, group, task in pairs.select("_file", "_file_right", *TASK)
            .unique()
            .sort("*")
            .rows()
        )
        return kept

    def ratings(self, ratings: pl.DataFrame) -> pl.DataFrame:
        """Spell ratings as the rubric does, and merge the rows for one task and coder."""
        key = [*TASK, "coder", "modality"]
        for dimension in self.rubric.scales:
            if dimension not in ratings or ratings[dimension].null_count() == len(ratings):
                continue
            if not self.rubric.scales[dimension]:
                self.faults.append(
                    'There are ratings, but the rubric lists none. Add them: quality = ["Low", "High"]'
                )
                continue
            ratings = self.match_spelling(
                ratings, dimension, self.rubric.rating_spellings(dimension), "a rating"
            )
            self.refuse(
                ratings,
                pl.col(dimension).drop_nulls().n_unique().over(key) > 1,
                lambda row: (
                    f'group "{row["group"]}", task "{row["task"]}" has different ratings from one coder. '
                    'Keep one, or say whose they are in a "coder" column.'
                ),
            )
        return (
            ratings.group_by(key, maintain_order=True)
            .agg(pl.all().drop_nulls().first())
            .select(ratings.columns)
        )

    def tasks(self, tasks: pl.DataFrame) -> pl.DataFrame:
        """Check durations and offsets, and merge the rows for one task."""
        self.refuse(
            tasks,
            ~pl.col("duration_s").is_between(0, MAX_TASK_S),
            lambda row: f"a task cannot last {row['duration_s']:.10g} s. Give seconds, up to {MAX_TASK_S:,}.",
        )
        self.refuse(
            tasks,
            ~pl.col("offset_s").is_between(-MAX_TASK_S, MAX_OFFSET_S),
            lambda row: f"a task cannot start {row['offset_s']:.10g} s into its recording. Give seconds.",
        )
        first = pl.exclude("duration_s").drop_nulls().first()
        merged = tasks.group_by(TASK, maintain_order=True).agg(pl.col("duration_s").max(), first)
        return merged.select(tasks.columns)

    def add_notes(self, tables: dict[str, pl.DataFrame]) -> None:
        """Note ratings with no codes, dates that cannot be read, and states of no length."""
        events = tables["events"]
        uncoded = tables["ratings"].join(events.select(TASK).unique(), on=TASK, how="anti")
        if names := sorted({f"{group}/{task}" for group, task in uncoded.select(TASK).rows()}):
            self.notes.append(f"{count(len(names), 'rated task')} had no codes: {listing(names)}.")
        if len(undated := tables["tasks"].filter(~pl.col("started_at").str.contains(ISO_DATE))):
            self.notes.append(
                f'{_describe_place(undated.row(0, named=True))}: "{undated["started_at"][0]}" is not a '
                "date that can be read in only one way, so it does not put tasks in order. "
                "Write dates as 2026-03-31."
            )
        states = [name for name, layer in self.rubric.layers.items() if layer.kind == "state"]
        points = events.filter(pl.col("start_s") == pl.col("end_s")).filter(pl.col("layer").is_in(states))
        if len(points):
            self.notes.append(
                f"{count(len(points), 'code')} of no length in a state layer counted as one second each. "
                f"If {listing(sorted(points['layer'].unique()))} holds moments, "
                'set kind = "event" in the rubric.'
            )
