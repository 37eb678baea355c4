"""Comments from a feedback table, or from a survey export with a column for each question."""

import html
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from groupwork.data.errors import InputError, suggest
from groupwork.data.words import column_key, listing, normalise_name
from groupwork.feedback.readers.survey_columns import (
    ROLES,
    Holds,
    has_role,
    holds,
    invites_comments,
    is_bookkeeping,
)
from groupwork.formats.tables.reader import Sheet, read_sheets

MAX_COMMENTS = 200_000
MAX_CHARACTERS = 50_000
COLUMNS = ("row", "id", "course", "question", "text", "image", "label", "split")


class UnclearColumnError(InputError):
    """The table does not show which column holds the comments. `choices` are the likely ones."""

    def __init__(self, *faults: str, choices: Sequence[str] = ()) -> None:
        super().__init__(*faults)
        self.choices = choices


@dataclass(frozen=True, eq=False)
class Comments:
    """`table` has `COLUMNS`, with a row for each answer to each question, blank ones too."""

    table: pl.DataFrame
    notes: tuple[str, ...]


def read_comments(path: Path, columns: Sequence[str] = (), course: str | None = None) -> Comments:
    """`columns` and `course` name columns by title, by the start of one, or by number."""
    sheets = [sheet for sheet in read_sheets(path) if len(sheet.cells)]
    if not sheets:
        raise InputError(f"{path.name} is empty.")
    found, faults = [], []
    for sheet in sheets:
        try:
            found.append((sheet, _read_analysis(sheet, columns) or _read_sheet(sheet, columns, course)))
        except UnclearColumnError as error:
            faults.append((sheet, error))
    if not found:
        raise max(faults, key=lambda fault: len(fault[0].cells))[1]
    hidden = [sheet for sheet, _ in found if sheet.hidden]
    if len(hidden) == len(found):
        hidden = []
    found = [(sheet, part) for sheet, part in found if sheet not in hidden]
    # Several sheets of comments are most often a sheet for each course.
    tab = [pl.lit(sheet.tab if len(found) > 1 else None, pl.String) for sheet, _ in found]
    table = pl.concat(
        part.table.with_columns(pl.col("course").fill_null(name))
        for (_, part), name in zip(found, tab, strict=True)
    )
    if len(table) > MAX_COMMENTS:
        raise InputError(
            f"{path.name} has {len(table):,} answers; the limit is {MAX_COMMENTS:,}. Split it up."
        )
    for row in table.filter(pl.col("text").str.len_chars() > MAX_CHARACTERS)["row"]:
        raise InputError(
            f"{path.name}, row {row}: a comment is over {MAX_CHARACTERS:,} characters. Split it up."
        )
    notes = [note for _, part in found for note in part.notes]
    notes += [f"{sheet.name} was left out: no column of comments was found." for sheet, _ in faults]
    notes += [f"{sheet.name} was left out, since it is hidden." for sheet in hidden]
    return Comments(
        table.with_columns(_one_spelling(table[name]) for name in ("course", "question")), tuple(notes)
    )


def _one_spelling(names: pl.Series) -> pl.Series:
    """Students type both "Biology 101" and "biology 101.". The commonest spelling stands for all."""
    usual: dict[str, str] = {}
    spellings = Counter(names.drop_nulls()).most_common()
    return names.replace(
        {name: usual.setdefault(normalise_name(name).rstrip("."), name) for name, _ in spellings}
    )


def _read_sheet(sheet: Sheet, columns: Sequence[str], course: str | None) -> Comments:
    position = _header(sheet, columns)
    titles = [title or f"Column {i + 1}" for i, title in enumerate(sheet.top()[position])]
    # Under its questions, Qualtrics has a row of their ids.
    ids = any(row[0].startswith('{"ImportId"') for row in sheet.top()[position + 1 : position + 2])
    body = sheet.below(position).slice(ids)
    if not len(body):
        raise UnclearColumnError(f"{sheet.name} has no rows under its titles.")
    try:
        cells = [column.cast(pl.String).str.strip_chars().replace("", None) for column in body.drop("_row")]
    except pl.exceptions.PolarsError:
        raise InputError(f"{sheet.name} has a column that is not text or numbers. Remove it.") from None
    keys = [column_key(title[:300]) for title in titles]
    roles = {
        role: i for role in ROLES for i in reversed(range(len(titles))) if has_role(role, titles[i], cells[i])
    }
    if course:
        roles["course"] = _column(course, titles, sheet.name)
    notes: list[str] = []
    if columns:
        chosen = list(dict.fromkeys(_column(column, titles, sheet.name) for column in columns))
    elif "text" in keys:
        chosen = [i for i, key in enumerate(keys) if key == "text"]
        others = (
            i for i in range(len(titles)) if i not in (*chosen, *roles.values()) and keys[i] != "read_first"
        )
        notes = _not_read(
            sheet.name, [titles[i] for i in others if holds(titles[i], cells[i]) is Holds.COMMENTS]
        )
    else:
        kinds = {i: holds(title, cells[i]) for i, title in enumerate(titles) if i not in roles.values()}
        chosen, notes = _find_comments(sheet.name, titles, kinds, "image" in roles)
    if len(titles) == 1 and not (titles[0].endswith("?") or invites_comments(titles[0])):
        notes.append(
            f'{sheet.name}: "{titles[0][:200]}" was taken as the title. If it is a comment, add a title.'
        )
    if "label" in roles and len(chosen) > 1:
        del roles["label"]  # It cannot be known which of the answers a label is for.

    # A form may have "Comments" after each rating, and these are different questions.
    times = Counter(normalise_name(titles[i]).rstrip(".") for i in chosen)
    questions = {
        i: " ".join(titles[i].split())
        + f" (column {i + 1})" * (times[normalise_name(titles[i]).rstrip(".")] > 1)
        for i in chosen
    }
    nothing = pl.lit(None, pl.String)
    parts: list[pl.DataFrame] = []
    for i in chosen or [None]:  # type: ignore[list-item]
        given = {role: cells[at] for role, at in roles.items()}
        if i is not None:
            given["text"] = cells[i] if keys[i] == "text" else _without_entities(cells[i])
        asked = nothing if i is None or keys[i] == "text" else pl.lit(questions[i])
        values = {name: given.get(name, asked if name == "question" else nothing) for name in COLUMNS[1:]}
        if parts:
            values["image"] = nothing
        parts.append(body.select(row="_row", **values))
    return Comments(pl.concat(parts).sort("row", maintain_order=True), tuple(notes))


def _read_analysis(sheet: Sheet, columns: Sequence[str]) -> Comments | None:
    """Moodle Feedback's "Export to Excel": a date and counts, then each question with its answers."""
    starts = [[normalise_name(cell) for cell in row[:3]] for row in sheet.top()[:6]]
    if (header := ["label", "question", "responses"]) not in starts[2:]:
        return None
    items = (
        sheet.cells.slice(starts.index(header) + 1)
        .select(
            row="_row",
            item=pl.nth(2).is_not_null().cum_sum(),
            question=pl.nth(2).forward_fill(),
            text=pl.nth(3),
            # A multiple choice has its options side by side, with counts under them.
            options=pl.nth(min(4, sheet.cells.width - 1)).is_not_null() & (sheet.cells.width > 4),
        )
        .filter(pl.col("item") > 0, ~pl.col("options").any().over("item"))
        .partition_by("item")
    )
    titles = [item["question"][0] for item in items]
    kinds = {i: holds(titles[i], item["text"]) for i, item in enumerate(items)}
    named = list(dict.fromkeys(_column(column, titles, sheet.name) for column in columns))
    chosen, notes = (named, []) if named else _find_comments(sheet.name, titles, kinds, False)
    table = pl.concat(items[i] for i in chosen)
    absent = {name: pl.lit(None, pl.String) for name in COLUMNS if name not in table}
    return Comments(table.with_columns(**absent).select(COLUMNS), tuple(notes))


def _header(sheet: Sheet, columns: Sequence[str]) -> int:
    """The first row that is about as full as any: rows above it are a title or a summary."""
    top = sheet.top()[:30]
    if [normalise_name("".join(row[:2])).replace(" ", "") for row in top[:2]] == ["startdateenddate"] * 2:
        return 1  # Qualtrics has short names above its questions.
    filled = [sum(map(bool, row)) for row in top]
    named = {"text", "comment", "comments", *map(column_key, columns)}
    wide = [i for i, cells in enumerate(filled) if cells >= min(max(filled), max(2, 0.7 * max(filled)))]
    titled = [i for i in wide[:5] if named & {column_key(cell[:300]) for cell in top[i]}]
    # A title above a single column is as full as the question under it.
    asking = [i for i in wide[:2] if max(filled) == 1 and "".join(top[i]).endswith("?")]
    position = (titled or asking or wide)[0]
    lone = [
        cell
        for row in top[:position]
        for cell in row
        if cell.endswith("?") or column_key(cell[:300]) in named
    ]
    if lone and not titled and not any(cell.endswith("?") or is_bookkeeping(cell) for cell in top[position]):
        row = sheet.cells["_row"][position]
        raise InputError(
            f'{sheet.name}: "{lone[-1][:200]}" looks like the only title, but row {row} '
            'has several cells. Put each comment in "quotes", or save the table as .xlsx. '
            "If that row has the titles, remove what is above it."
        )
    return position


def _column(name: str, titles: list[str], sheet: str) -> int:
    exact = [i for i, title in enumerate(titles) if normalise_name(title) == normalise_name(name)]
    if not exact and name.strip().isdecimal() and len(name) < 6 and 1 <= int(name) <= len(titles):
        return int(name) - 1
    found = exact or [
        i for i, title in enumerate(titles) if normalise_name(title).startswith(normalise_name(name))
    ]
    if len(found) == 1:
        return found[0]
    if found:
        numbers = listing(str(i + 1) for i in found)
        raise InputError(
            f'{sheet}: "{name}" could be columns {numbers}. Give the number of the one you mean.'
        )
    raise UnclearColumnError(f'{sheet} has no column "{name}". {suggest(name, titles)}')


def _find_comments(
    sheet: str, titles: list[str], kinds: dict[int, Holds], has_images: bool
) -> tuple[list[int], list[str]]:
    """The columns of free text, and a note on any that might be."""
    clear, doubtful, rest = (
        [i for i, kind in kinds.items() if kind is wanted]
        for wanted in (Holds.COMMENTS, Holds.OTHER_WORDS, Holds.NO_WORDS)
    )
    # The only question there is holds the comments, though each be one word.
    if not (clear or doubtful) and len(rest) == 1 and invites_comments(titles[rest[0]]):
        clear = rest
    if clear or (has_images and not doubtful):
        return clear, _not_read(sheet, [titles[i] for i in doubtful])
    choices = [titles[i] for i in doubtful or rest] or titles
    if not choices:
        raise UnclearColumnError(f"{sheet} has no question with written answers.")
    quoted = listing((f'"{title}"' for title in choices), 15)
    raise UnclearColumnError(
        f"{sheet}: which column holds the comments? Name it with --column. The choices are {quoted}.",
        choices=choices,
    )


def _not_read(sheet: str, titles: list[str]) -> list[str]:
    left = listing((f'"{title}"' for title in titles), 15)
    return [f"{sheet}: not read as comments: {left}. To choose columns, use --column."] if left else []


def _without_entities(cells: pl.Series) -> pl.Series:
    """Moodle exports an apostrophe as &#039; and a new line as <br />."""
    marks = cells.str.extract_all(r"&#?[0-9A-Za-z]{1,10};").explode().drop_nulls().unique()
    plain = cells.str.replace_all(r"<br ?/>\n?", "\n")
    return plain.str.replace_many({mark: html.unescape(mark) for mark in marks}) if len(marks) else plain
