"""Counts, rates, durations and transitions for each task and student, with a codebook, for use elsewhere."""

from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from groupwork.collaboration.task_columns import own_columns, task_values
from groupwork.collaboration.timelines import task_timelines
from groupwork.data.active_coders import with_active_coders
from groupwork.data.errors import InputError
from groupwork.data.intervals import follows_gap, union_by_key
from groupwork.data.rubric import Layer
from groupwork.data.selection import Selection
from groupwork.data.study import MAX_TASK_S, TASK, Study
from groupwork.data.timeline import POINT_S
from groupwork.data.words import column_key

SAME_BOUT_S = 1.0
_STUDENT = [*TASK, "student"]
_CODEBOOK = ["column", "tables", "layer", "code", "unit", "description"]
_START, _END = pl.col("start_s"), pl.col("end_s")
Entry = tuple[str | None, ...]
_BOTH, _ALL = "features, task_features", "features, task_features, transitions"
_FIXED: list[tuple[str, str, str | None, str]] = [
    ("group", _ALL, None, "The group."),
    ("task", _ALL, None, "The task."),
    ("student", "features, transitions", None, "The student. A name means something only within its group."),
    ("students", _BOTH, "count", "How many students the group had in this task."),
    ("duration_s", _BOTH, "seconds", "The length of the task."),
    ("simulated", _BOTH, None, "Whether the study holds simulated data."),
    ("layer", "transitions", None, "The layer of both codes."),
    ("from", "transitions", None, "The earlier code."),
    ("to", "transitions", None, "The student's next primary code, with no unobserved time between."),
    ("count", "transitions", "count", "How often this happened, averaged over coders."),
]
_MEASURES = {
    "state": {
        "count": ("count", "Unbroken spells of {}, averaged over coders."),
        "per_min": ("per minute", "Spells of {} in each observed student minute."),
        "s": ("seconds", "Time spent in {}, as a primary or secondary code, averaged over coders."),
        "share": ("0 to 1", "The share of observed time spent in {}."),
    },
    "event": {
        "count": ("count", "Events of {}, averaged over coders."),
        "per_min": ("per minute", "Events of {} in each minute of the task."),
        "s": ("seconds", "The summed length of the events of {}, averaged over coders."),
        "share": ("0 to 1", "The share of this layer's events that are {}."),
    },
}


def feature_tables(study: Study, selection: Selection) -> dict[str, pl.DataFrame]:
    """The tables "features" (by student), "task_features", "transitions" and "codebook".

    A layer's cells are empty where it was not observed; they are never 0 for that.
    """
    events = selection.events(study)
    dimension, scale = selection.scale(study)
    agreed = {task: scale[level] for task, level in selection.agreed(study).items()}
    timelines = task_timelines(study, events)
    rows = [
        (
            t.group,
            t.task,
            student,
            len(t.students),
            t.duration_s,
            agreed.get((t.group, t.task)),
            study.simulated,
        )
        for t in timelines
        for student in t.students
    ]
    schema = dict.fromkeys(_STUDENT, pl.String) | {"students": pl.Int64, "duration_s": pl.Float64}
    students = pl.DataFrame(rows, schema | {dimension: pl.String, "simulated": pl.Boolean}, orient="row")
    tables = {
        "features": students,
        "task_features": students.drop("student").unique(TASK, maintain_order=True),
    }
    codebook: list[Entry] = [(name, where, None, None, unit, text) for name, where, unit, text in _FIXED]
    codebook.append(
        (dimension, _BOTH, None, None, None, "The rating that people gave: consensus, majority or median.")
    )
    layer_transitions, taken = [], {str(entry[0]) for entry in codebook}
    for title in [title for title in own_columns(study) if title not in taken]:
        if added := _own_column(study, selection, title, tables):
            tables |= {name: tables[name].with_columns(values.alias(title)) for name, values in added.items()}
            codebook.append(
                (title, ", ".join(added), None, None, None, "A column of the study's own tables.")
            )
            taken.add(title)
    for name in selection.layer_names(study):
        layer = study.rubric.layers[name]
        coded = [(t.group, t.task) for t in timelines if name in t.tracks]
        seen = students.join(
            pl.DataFrame(coded, students.select(TASK).schema, orient="row"), on=TASK, how="semi"
        )
        bouts, observed, transitions = _bouts(events.filter(pl.col("layer") == name), layer, seen)
        layer_transitions.append(
            transitions.select(*_STUDENT, pl.lit(name).alias("layer"), "from", "to", "count")
        )
        columns = list(_columns(name, layer, taken))
        codebook += [entry for entry, _ in columns]
        for table, key in (("features", _STUDENT), ("task_features", TASK)):
            totals = _totals(bouts, observed, transitions, list(layer.codes), key)
            row_totals = (
                tables[table]
                .select(*key, "duration_s")
                .join(totals, on=key, how="left", maintain_order="left")
            )
            values = row_totals.select(
                value.fill_nan(None).round(6).alias(str(entry[0])) for entry, value in columns
            )
            tables[table] = tables[table].hstack(values)
    order = students.select(_STUDENT)
    tables["transitions"] = order.join(
        pl.concat(layer_transitions).sort("layer", "from", "to").with_columns(pl.col("count").round(6)),
        on=_STUDENT,
        maintain_order="left_right",
    )
    return tables | {"codebook": pl.DataFrame(codebook, dict.fromkeys(_CODEBOOK, pl.String), orient="row")}


def _own_column(
    study: Study, selection: Selection, title: str, tables: dict[str, pl.DataFrame]
) -> dict[str, pl.Series]:
    """A user's column for the rows of each of the `tables` that it can describe.

    A column with one value for each task describes both, and one from members.csv at least the students.
    """
    with suppress(InputError):
        return {name: task_values(study, selection, title, table) for name, table in tables.items()}
    if title not in study.members:
        return {}
    given = study.members.drop_nulls(title).select(*_STUDENT, title).rows()
    values = {(group, task, student): value for group, task, student, value in given}
    students = tables["features"].select(_STUDENT).rows()
    by_student = [values.get((g, t, s), values.get((g, None, s))) for g, t, s in students]
    return {"features": pl.Series(by_student, dtype=pl.String)}


def _bouts(
    events: pl.DataFrame, layer: Layer, students: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Each coder's spells or events, each student's observed time, and the transitions.

    A coder's `weight` is 1 / coders where all coded the same time, and 1 where each coded a different part.
    An event has a `vote`: 1 / the coders who were active then.
    """
    coding, primary = [*_STUDENT, "coder"], pl.col("rank").ne_missing("secondary")
    seconds = (_END - _START).sum()
    if layer.kind == "state":
        events = events.with_columns(end_s=_END + (_START == _END) * POINT_S)
        once, each = (
            union_by_key(events, key).group_by(_STUDENT).agg(seconds.alias(name))
            for key, name in ((_STUDENT, "observed"), (coding, "coded"))
        )
        observed = once.join(each, on=_STUDENT).with_columns(weight=pl.col("observed") / pl.col("coded"))
        bouts = union_by_key(events, [*coding, "code"], SAME_BOUT_S)
        sequence = union_by_key(events.filter(primary), [*coding, "code"], SAME_BOUT_S)
    else:
        events = with_active_coders(events, TASK).with_columns(vote=1 / pl.col("active_coders").list.len())
        observed = students.with_columns(observed="duration_s", weight=1.0)
        bouts, sequence = events, events.filter(primary)
    observed = observed.select(*_STUDENT, "observed", "weight")
    vote = pl.lit(1.0) if layer.kind == "state" else pl.col("vote")
    sequence = sequence.sort(*coding, "start_s", "end_s", "code")
    follows = ~follows_gap(sequence, coding, SAME_BOUT_S if layer.kind == "state" else MAX_TASK_S)
    transitions = (
        sequence.with_columns(pl.col("code").shift().alias("from"), to="code")
        .filter(follows)
        .join(observed, on=_STUDENT)
        .group_by(*_STUDENT, "from", "to")
        .agg(count=(vote * pl.col("weight")).sum())
    )
    # A spell bridges the slivers that a coder leaves between annotations, but they are no time in it.
    timed = union_by_key(events, [*coding, "code"]) if layer.kind == "state" else bouts
    amounts = pl.concat(
        rows.select(*_STUDENT, "code", n=vote * n, s=vote * (_END - _START) * (1 - n))
        for rows, n in ((bouts, 1), (timed, 0))
    )
    weighted = amounts.join(observed, on=_STUDENT).with_columns(pl.col("n", "s") * pl.col("weight"))
    return weighted, observed, transitions


def _totals(
    bouts: pl.DataFrame, observed: pl.DataFrame, transitions: pl.DataFrame, codes: list[str], key: list[str]
) -> pl.DataFrame:
    """For each observed `key`: `observed`, `transitions`, and `n0`, `s0`, `n1`... for the codes."""
    sums = bouts.group_by(*key, "code").agg(pl.col("n", "s").sum())
    by_code = (
        pl.col(amount).filter(pl.col("code") == code).sum().alias(f"{amount}{k}")
        for k, code in enumerate(codes)
        for amount in "ns"
    )
    return (
        observed.group_by(key)
        .agg(pl.col("observed").sum())
        .join(sums.group_by(key).agg(pl.col("n").sum(), *by_code), on=key, how="left")
        .join(transitions.group_by(key).agg(transitions=pl.col("count").sum()), on=key, how="left")
        .fill_null(0)
    )


def _columns(name: str, layer: Layer, taken: set[str]) -> Iterator[tuple[Entry, pl.Expr]]:
    """Each column's codebook entry, and how it follows from the totals."""

    def title(*words: str) -> str:
        stem = unique = "_".join(column_key(word) or "x" for word in words)
        while unique in taken:
            unique = f"{stem}_{len(taken)}"
            stem += "_"
        taken.add(unique)
        return unique

    state = layer.kind == "state"
    seconds = pl.col("observed" if state else "duration_s")
    if state:
        text = "Time with any code of this layer; for a task, summed over students."
        yield (title(name, "observed_s"), _BOTH, name, None, "seconds", text), seconds
    text = "Moves from one code to the next, averaged over coders. The transitions table has each kind."
    yield (title(name, "transitions"), _BOTH, name, None, "count", text), pl.col("transitions")
    for k, code in enumerate(layer.codes):
        n, s = pl.col(f"n{k}"), pl.col(f"s{k}")
        rate = pl.when(seconds > 0).then(60 * n / seconds)
        values = {"count": n, "per_min": rate, "s": s, "share": s / seconds if state else n / pl.col("n")}
        for measure, (unit, text) in _MEASURES[layer.kind].items():
            yield (
                (title(name, code, measure), _BOTH, name, code, unit, text.format(f'"{code}"')),
                values[measure],
            )
