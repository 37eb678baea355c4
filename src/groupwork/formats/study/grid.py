"""A teacher's grid: students down the side and minutes along the top, or the other way round."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from groupwork.data.errors import Faults, InputError
from groupwork.data.name_collisions import SETTINGS
from groupwork.data.words import normalise_name
from groupwork.formats.elan.naming import is_labelled
from groupwork.formats.study.tables import TITLES
from groupwork.formats.tables.reader import Sheet, column_key
from groupwork.formats.tables.values import parse_times

_LABELS = {name: TITLES[name] for name in ("group", "task", "coder", "modality", "layer", "quality")}
_LABELS |= {name: [] for name in SETTINGS}
_STUDENT = {"student": TITLES["student"]}
_MINUTE = {"minute": ["min", "minutes", "mins"]}
_TIME = r"(?:[\d-]{10} )?\d+(?::\d\d){1,2}|\d+(?:[.,]\d+)?"
_STEP = re.compile(
    rf"(?:m|min|minute)?[ ._]*({_TIME})(?: ?(?:-|\u2013|to) ?({_TIME}))? ?(?:m|mins?|minutes?|')?", re.I
)
_UNOBSERVED = ["-", "\u2013", "\u2014", "?"]
_GROUP_OR_TASK = {column_key(title) for name in ("group", "task") for title in (name, *TITLES[name])}
_MONTH = "(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]?"
_DATE = re.compile(rf"^(?:20\d\d-\d\d-\d\d|{_MONTH}[ .-]+\d\d$|\d\d?[ .-]+{_MONTH}$)", re.I)
_REMARKS = re.compile(r"(notes?|comments?|remarks?|totals?|dates?|time)(_.*)?|")


def is_grid(sheet: Sheet) -> bool:
    """Whether a sheet has students along one side and minutes along the other."""
    return _find_header(sheet) is not None


def read_grid(sheet: Sheet) -> tuple[pl.DataFrame, pl.DataFrame | None, list[str]]:
    """The grid's events, its ratings if it has a column of them, and the titles that were not read."""
    found = _find_header(sheet)
    assert found is not None
    position, titles, minutes_across = found
    side = _STUDENT if minutes_across else _MINUTE
    _check_one_grid(sheet, position, titles)
    # One code is often merged over several minutes.
    cells = sheet.below(position)
    if sheet.spread is not None:
        cells = sheet.spread.filter(pl.col("_row").is_in(cells["_row"].implode()))
    body = Sheet(sheet.name, cells, titles=titles)
    rows = body.table({**side, **_LABELS}, list(side), others=True)
    labels = [name for name in _LABELS if name in rows]
    others = [title for title in rows.columns if title not in ("_row", *side, *labels)]
    columns = [
        t for t in others if (_STEP.fullmatch(t) if minutes_across else not _REMARKS.fullmatch(column_key(t)))
    ]
    if not columns:
        raise InputError(f"{sheet.name} has minutes but no students. Give each student a column.")
    _check_all_read(body, columns, [t for t in titles if t in others or not t])
    # People write a group's name once and merge the cells below it.
    rows = rows.with_columns(pl.col(name).forward_fill() for name in labels if name != "quality")
    ratings = (
        rows.select("_row", *(n for n in labels if n != "layer")).drop_nulls("quality")
        if "quality" in rows
        else None
    )

    heading = "minute" if minutes_across else "student"
    long = pl.concat(rows.with_columns(pl.lit(title).alias(heading), code=rows[title]) for title in columns)
    long = long.sort("_row", maintain_order=True).select(
        "_row", "student", "minute", "code", *(n for n in labels if n != "quality")
    )
    steps = _parse_minutes(
        columns if minutes_across else rows["minute"].drop_nulls().unique(maintain_order=True).to_list(),
        sheet.name,
    )
    events = long.filter(~pl.col("code").is_in(_UNOBSERVED)).join(
        steps, on="minute", how="left", maintain_order="left"
    )
    Faults(
        f"{sheet.name}, row {row}: the minute is missing. Fill it in or remove the row."
        for row in events.filter(pl.col("minute").is_null())["_row"]
    ).raise_any()
    return events.drop("minute"), ratings, [title for title in others if title not in columns]


def _check_one_grid(sheet: Sheet, position: int, titles: tuple[str, ...]) -> None:
    """Refuse grids stacked under headings: the students of the second would be taken for the first's."""
    if any(column_key(title) in _GROUP_OR_TASK for title in titles):
        return
    values = pl.exclude("_row")
    first = pl.coalesce(values)
    again = pl.all_horizontal(pl.nth(i + 1).eq_missing(t) for i, t in enumerate(sheet.top()[position]) if t)
    alone = pl.sum_horizontal(values.is_not_null()) == 1
    rows = sheet.cells.slice(position + 1).select(
        "_row", first.alias("text"), alone=alone, again=again.shift(-1)
    )
    for row, text, _, above_titles in rows.filter("alone").iter_rows():
        if (above_titles and position) or is_labelled(text):
            raise InputError(
                f'{sheet.name}, row {row}: "{text}" seems to start another grid. Put each on a sheet of its '
                'own, or give them a column "group" or "task" and remove the headings.'
            )


def _check_all_read(body: Sheet, columns: list[str], rest: list[str]) -> None:
    """Refuse a column that holds codes but would be left out because of its title."""
    cells = list(zip(body.top()[0], body.cells.drop("_row"), strict=True))
    codes = {
        normalise_name(str(v))
        for title, column in cells
        if title in columns
        for v in column.drop_nulls().unique()
    }
    for title, column in cells:
        values = column.drop_nulls().cast(pl.String)
        coded = 2 * sum(normalise_name(value) in codes for value in values) > len(values)
        if _DATE.search(title) and len(values):
            raise InputError(
                f'{body.name}: the title "{title}" is a date, which a spreadsheet makes of 1-5 or 6-10. '
                "Write 5, 10, 15, or format the titles as text."
            )
        if (
            title in rest
            and title not in columns
            and coded
            and not (title and _REMARKS.fullmatch(column_key(title)))
        ):
            what = (
                f'the column "{title}" holds codes, but its title is not a minute'
                if title
                else "a column holds codes but has no title"
            )
            raise InputError(f"{body.name}: {what}. Number the minutes 1, 2, 3, and name each student.")


def _find_header(sheet: Sheet) -> tuple[int, tuple[str, ...], bool] | None:
    """The header's position and titles, and whether the minutes run along it."""
    students = {column_key(title) for title in ("student", *TITLES["student"])}
    minutes = {column_key(title) for title in ("minute", *_MINUTE["minute"])}
    top = sheet.top()
    for position, row in enumerate(top):
        keys = {column_key(title[:200]) for title in row if title}
        steps = [i for i, title in enumerate(row) if _STEP.fullmatch(title[:200])]
        if keys & students and steps:
            return position, row, True
        if steps and steps[0] and _is_consecutive([row[i] for i in steps]):
            # The corner above the names is often left empty, or says "Minute".
            names = [below[steps[0] - 1] for below in top[position + 1 :]]
            if any(names) and not any(_STEP.fullmatch(name[:200]) for name in names):
                return position, (*row[: steps[0] - 1], "student", *row[steps[0] :]), True
        if keys & minutes and len(keys - set(_LABELS)) > 1 and not keys & (students | {"code"}):
            return position, row, False
    return None


def _is_consecutive(titles: list[str]) -> bool:
    """Whether three or more titles count up in ones, from 0 or 1."""
    numbers = [int(found[0]) for title in titles if (found := re.search(r"\d{1,6}", title))]
    return len(numbers) > 2 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def _parse_minutes(titles: Sequence[str], name: str) -> pl.DataFrame:
    """Each title's start and end. Numbers that begin with 0 say when a step starts, others when it ends."""
    matches = [_STEP.fullmatch(title) for title in titles]
    if None in matches or not matches:
        wrong = f'"{titles[matches.index(None)]}" is not a minute' if matches else "there are no minutes"
        raise InputError(f"{name}: {wrong}. Number the minutes 1, 2, 3.")
    given = pl.DataFrame([m.groups() for m in matches if m], dict.fromkeys("ab", pl.String), orient="row")
    clocks = bool(given["a"].str.contains(":").all())
    times = parse_times(given.with_columns(_row=1), ["a", "b"], name).select("a", "b").to_numpy() * (
        1 if clocks else 60
    )
    start, end = times.T
    gaps = np.diff(np.unique(start))
    width = gaps.min() if len(gaps) else 60
    if clocks and start.min() >= 300 and (start.min() >= 5 * 3600 or width < 60):
        raise InputError(
            f'{name}: "{titles[0]}" looks like a time of day. Number the minutes of the task: 1, 2, 3.'
        )
    if np.isnan(end).any() and not np.isnan(end).all():
        raise InputError(f"{name}: some minutes are ranges and some are not. Write them all in one way.")
    if np.isnan(end).any():
        start = start if clocks or start.min() == 0 else np.maximum(start - width, 0)
        end = start + width
    elif (
        not clocks and len(gaps) and (np.sort(start)[1:] - np.sort(end)[:-1] == 60).all()
    ):  # 1-5, 6-10 count both ends.
        start, end = (start - 60, end) if start.min() > 0 else (start, end + 60)
    return pl.DataFrame({"minute": titles, "start_s": start, "end_s": end})
