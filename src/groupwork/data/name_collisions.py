"""Finding two groups, lessons or codings that share one name, and so would silently be merged."""

import re
from collections.abc import Iterator

import polars as pl

from groupwork.data.intervals import already_covered_by_key_s
from groupwork.data.rubric import Rubric
from groupwork.data.study import MAX_TASK_S, TASK
from groupwork.data.words import listing

# Titles of further columns that tell groups apart, and of those that tell one group's tasks apart.
SETTINGS = ("class", "class_id", "class_name", "classroom", "school", "school_id", "cohort", "section")
OCCASIONS = ("date", "day", "week", "lesson", "session", "period", "teacher", "course", "year")
CONTEXT = (*SETTINGS, *OCCASIONS)
DUPLICATE_S, REACTION_S = 2, 5
MIN_DOUBLED_EVENTS = 6
_CODING = [*TASK, "layer", "modality", "rank", "source"]
_LONE_LETTER = re.compile(r"\b[^\W\d_]\b")
_NAME_THE_CODERS = (
    'Say whose each is in a "coder" column or in the tiers\' names, '
    "or give different groups and tasks different names."
)


def merged_groups(table: pl.DataFrame, column: str, title: str) -> Iterator[str]:
    """A fault if one group, or one task, has several values in a column such as `class` or `date`.

    `title` is the column's key, which is one of `CONTEXT`.
    """
    coded = "code" in table
    unit = ["group"] if title in SETTINGS and "student" in table else TASK
    value = pl.col(column).str.strip_chars().str.to_lowercase()
    rows = table.filter(value != "").filter(value.n_unique().over(unit) > 1)
    if not len(rows) or (title in OCCASIONS and not coded):
        return
    if coded and title in OCCASIONS:  # The parts of one long task follow one another.
        parts = rows.group_by(*unit, value).agg(pl.col("start_s").min(), pl.col("end_s").max())
        again = pl.col("start_s") < pl.col("end_s").shift().over(unit)
        rows = rows.join(parts.sort("start_s", "end_s").filter(again), on=unit, how="semi")
    elif coded and rows.n_unique([column, "code"]) == rows.n_unique("code"):
        # Each code has its class, and a student has codes of several: it is a class of codes.
        rows = (
            rows.clear()
            if rows.n_unique([column, *unit, "student"]) > rows.n_unique([*unit, "student"])
            else rows
        )
    if len(rows):
        first = rows.join(rows.head(1), on=unit, how="semi", maintain_order="left")
        group, task, values = first["group"][0], first["task"][0], first[column].unique().sort()
        what, name = ("group", group) if title in SETTINGS else ("task", task)
        yield (
            f'{listing(first["_file"].unique(maintain_order=True))}: group "{group}"'
            + (f', task "{task}"' if unit == TASK else "")
            + f' stands under more than one "{title}" ({listing(values)}), and these would be merged. '
            f'Give each {what} a name of its own, such as "{values[0]} {name}". '
            f"If it is one {what}, remove that column."
        )


def groups_by_case(events: pl.DataFrame) -> Iterator[str]:
    """Faults for groups such as "A" and "a" that seem to be two, though names ignore letter case.

    Groups that are lettered past Z often go on with a. They are taken to be two if each has its own students,
    or if much of the time is coded under both.
    """
    first, pairs = dict[str, str](), []
    for name in events["group"].drop_nulls().unique().sort():
        if (other := first.setdefault(_LONE_LETTER.sub(lambda found: found[0].lower(), name), name)) != name:
            pairs.append((other, name))
    if not pairs:
        return
    timed = events.filter(pl.col(c).is_between(0, MAX_TASK_S) for c in ("start_s", "end_s"))
    groups, key = timed.partition_by("group", as_dict=True), [*_CODING[1:], "student", "coder"]
    for other, name in pairs:
        parts = [groups.get((group,), timed.clear()) for group in (other, name)]
        rows, (one, two) = pl.concat(parts), (set(part["student"]) for part in parts)
        shared = (
            already_covered_by_key_s(rows, key).sum() - already_covered_by_key_s(rows, ["group", *key]).sum()
        )
        doubled = shared > 0.25 * float((rows["end_s"] - rows["start_s"]).sum())
        if min(len(one), len(two)) > 1 and (doubled or not one & two):
            yield (
                f'{listing(rows["_file"].unique(maintain_order=True))}: "{other}" and "{name}" seem to be '
                "two groups, but letter case does not tell names apart. Rename one, or spell them alike."
            )


def merged_codings(events: pl.DataFrame, rubric: Rubric) -> Iterator[str]:
    """A fault if a state layer is coded twice over, differently, with no coder's name on either coding.

    In a layer without weights a student may do two things at once. There, the sign of a second coding is that
    one code often overlaps itself.
    """
    states = [name for name, layer in rubric.layers.items() if layer.kind == "state"]
    rows = events.filter(pl.col("coder").is_null(), pl.col("layer").is_in(states))
    if not len(rows) or not (twice := already_covered_by_key_s(rows, [*_CODING, "student"])).any():
        return
    rows = rows.with_columns(twice=twice, same=already_covered_by_key_s(rows, [*_CODING, "student", "code"]))
    found = rows.group_by(_CODING, maintain_order=True).agg(
        pl.col("twice", "same").sum(),
        seen=(pl.col("end_s") - pl.col("start_s") - pl.col("twice")).sum(),
        doubled=pl.col("student").filter(pl.col("twice") > 0).n_unique(),
        students=pl.col("student").n_unique(),
        file=pl.col("_file").first(),
    )
    weighted = pl.col("layer").is_in([name for name in states if rubric.layers[name].weights])
    found = found.filter(
        pl.col("twice") > 0.5 * pl.col("seen"),
        pl.col("twice") > pl.col("same") + 0.01,
        weighted | (pl.col("same") > 0.25 * pl.col("seen")),
        pl.col("doubled") > 1,
    )
    if len(found):
        yield (
            f'{_describe_first(found)} has two different codings of "{found["layer"][0]}" for the same '
            f"students and minutes. {_NAME_THE_CODERS} If students do two things at once, give the lesser "
            'the rank "secondary".'
        )


def doubled_events(events: pl.DataFrame, rubric: Rubric) -> Iterator[str]:
    """A fault if many of a task's events stand twice with no coder's name, and so would count double.

    There are two signs. Many events have a duplicate, which starts with them and overlaps them. Or most
    events come in isolated pairs a few seconds apart, as when two coders react at different speeds. A burst
    shows neither, and nor does a tally, which repeats a row for each time in its minute.
    """
    event_layers = [name for name, layer in rubric.layers.items() if layer.kind == "event"]
    if not event_layers or not events["coder"].null_count():
        return
    rows = events.filter(
        pl.col("coder").is_null(), pl.col("layer").is_in(event_layers), pl.col("source").ne_missing("model")
    )
    start, end, student = pl.col("start_s"), pl.col("end_s"), [*_CODING, "student"]
    # The rows of one `entry` have the same times and stand together in the file, as a tally's do.
    rows = rows.sort(student, maintain_order=True).with_columns(
        entry=pl.struct(*student, start, end).rle_id()
    )
    rows = rows.sort(*student, "code", start)
    same_code = pl.struct(*student, "code").rle_id().diff() == 0
    overlaps = (start < end.shift()) | (start.shift() == end.shift())
    duplicates = _clusters(rows, same_code & (start.diff() <= DUPLICATE_S) & overlaps)
    near = _clusters(rows, same_code & (start.diff() <= REACTION_S))

    size, same_text = pl.col("size"), pl.col("same_text")
    separate = same_text & (pl.col("entries") > 1)
    # Two coders seldom share fewer events than these bounds, and one coder seldom repeats so many.
    many_duplicates = size.filter(separate, pl.col("spread_s") <= DUPLICATE_S).sum() >= 0.4 * size.sum() + 4
    all_duplicates = ((size == 2) & same_text).all() & (size.sum() >= MIN_DOUBLED_EVENTS)
    # By chance, at most 30% of one coder's events lie in isolated pairs, however dense they are.
    many_pairs = size.filter(separate, size == 2, ~pl.col("abutting")).sum() >= 0.45 * size.sum() + 6
    found = pl.concat(
        clusters.group_by(_CODING, maintain_order=True).agg(doubled=sign, file=pl.col("_file").first())
        for clusters, sign in ((duplicates, many_duplicates | all_duplicates), (near, many_pairs))
    ).filter("doubled")
    if len(found):
        yield (
            f'{_describe_first(found)} has many events of "{found["layer"][0]}" twice, as if from two '
            f"coders. {_NAME_THE_CODERS}"
        )


def _clusters(events: pl.DataFrame, joins_previous: pl.Expr) -> pl.DataFrame:
    """A row for each run of sorted events in which each but the first `joins_previous`."""
    start = pl.col("start_s")
    return events.group_by(cluster=(~joins_previous.fill_null(False)).cum_sum(), maintain_order=True).agg(
        pl.col(*_CODING, "_file").first(),
        size=pl.len(),
        entries=pl.col("entry").n_unique(),
        spread_s=start.max() - start.min(),
        abutting=(start.last() == pl.col("end_s").first()) & (start.last() > start.first()),
        same_text=pl.col("text").drop_nulls().n_unique() <= 1,
    )


def _describe_first(found: pl.DataFrame) -> str:
    """The file, group and task of the first row, and how many other tasks there are."""
    row, tasks = found.row(0, named=True), found.n_unique(TASK)
    more = f" (and {tasks - 1:,} more)" if tasks > 1 else ""
    return f'{row["file"]}: group "{row["group"]}", task "{row["task"]}"{more}'
