"""Read the comments from a table of posts, or from a survey export with a column for each question."""

import html
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from groupwork.data.errors import InputError, suggest
from groupwork.data.words import column_key, listing, normalise_name
from groupwork.feedback.readers import moodle, qualtrics
from groupwork.feedback.readers.columns import Column, Content, Survey, UnclearColumnError
from groupwork.feedback.readers.content import (
    ROLES,
    content_of,
    has_role,
    invites_comments,
    is_metadata_title,
)
from groupwork.feedback.readers.plain_table import read_plain_table
from groupwork.formats.readers import choose_reader
from groupwork.formats.tables.reader import Sheet, read_sheets

# A sheet that none of these recognises is read as a plain table.
LAYOUTS = [moodle.LAYOUT, qualtrics.LAYOUT]
MAX_COMMENTS = 200_000
MAX_CHARACTERS = 50_000
TRAINING_COLUMNS = ("label", "split", "themes", "request")
COLUMNS = ("row", "id", "course", "question", "text", "image", *TRAINING_COLUMNS)
# What `feedback predict` adds to a table. It needs no note when that table is read again.
_RESULT_COLUMNS = ("status", "predicted", "concern", "read_first")


@dataclass(frozen=True, eq=False)
class Comments:
    """What a file holds.

    Attributes:
        table: `COLUMNS`, with a row for each answer to each question, blank answers too.
        notes: What the user should know of how the file was read.
        columns: The `number` and `title` of every column that holds text, and what it was `read_as`.
    """

    table: pl.DataFrame
    notes: tuple[str, ...]
    columns: list[dict[str, str | int]]


def read_comments(path: Path, columns: Sequence[str] = (), course: str | None = None) -> Comments:
    """Read every visible sheet that has comments.

    `columns` and `course` name columns by title, by the start of a title, or by number.
    """
    sheets = [sheet for sheet in read_sheets(path) if len(sheet.cells)]
    if not sheets:
        raise InputError(f"{path.name} is empty.")
    parts, unclear = {}, {}
    for sheet in sheets:
        try:
            parts[sheet] = _read_sheet(sheet, columns, course)
        except UnclearColumnError as error:
            unclear[sheet] = error
    if not parts:
        raise unclear[max(unclear, key=lambda sheet: len(sheet.cells))]
    used = {sheet: part for sheet, part in parts.items() if not sheet.hidden} or parts
    # Several sheets of comments are most often a sheet for each course.
    table = pl.concat(
        part.table.with_columns(pl.col("course").fill_null(sheet.tab)) if len(used) > 1 else part.table
        for sheet, part in used.items()
    )
    _check_limits(table, path.name)
    notes = [note for part in used.values() for note in part.notes]
    notes += [f"{sheet.name} was left out: no column of comments was found." for sheet in unclear]
    notes += [f"{sheet.name} was left out, since it is hidden." for sheet in parts if sheet not in used]
    return Comments(
        table.with_columns(_with_one_spelling(table[name]) for name in ("course", "question")),
        tuple(notes),
        [column for part in used.values() for column in part.columns],
    )


def _check_limits(table: pl.DataFrame, name: str) -> None:
    if len(table) > MAX_COMMENTS:
        raise InputError(f"{name} has {len(table):,} answers; the limit is {MAX_COMMENTS:,}. Split it up.")
    for row in table.filter(pl.col("text").str.len_chars() > MAX_CHARACTERS)["row"]:
        raise InputError(f"{name}, row {row}: a comment is over {MAX_CHARACTERS:,} characters. Split it up.")


def _with_one_spelling(names: pl.Series) -> pl.Series:
    """Students type both "Biology 101" and "biology 101.". The commonest spelling stands for all."""
    usual: dict[str, str] = {}
    spellings = Counter(names.drop_nulls()).most_common()
    return names.replace({name: usual.setdefault(_spelling_key(name), name) for name, _ in spellings})


def _spelling_key(name: str) -> str:
    return normalise_name(name).rstrip(".")


def _read_sheet(sheet: Sheet, wanted: Sequence[str], course: str | None) -> Comments:
    layout = choose_reader(LAYOUTS, sheet, sheet.name)
    survey: Survey = (layout.read if layout else read_plain_table)(sheet, wanted)
    posts = [column for column in survey.columns if _key(column) == "text"]
    roles = _find_roles(survey, is_table_of_posts=bool(posts))
    if course and survey.has_row_per_student:
        roles["course"] = _named_column(course, survey.columns, sheet.name)
    contents = {
        column: content_of(column)
        for column in survey.columns
        if column not in [*posts, *roles.values()] and not (posts and _key(column) in _RESULT_COLUMNS)
    }
    named = list(dict.fromkeys(_named_column(name, survey.columns, sheet.name) for name in wanted))
    chosen = named or posts or _choose_comments(sheet.name, contents, has_images="image" in roles)
    if len(chosen) > 1:
        # It cannot be known which of a student's answers a label is for.
        for role in roles.keys() & {"label", "themes", "request"}:
            contents[roles.pop(role)] = Content.OTHER_TEXT
    left_out = {
        c: content for c, content in contents.items() if c not in chosen and content != Content.NO_TEXT
    }
    read_as = (
        {column: f"not read: {content}" for column, content in left_out.items()}
        | {column: role for role, column in roles.items()}
        | dict.fromkeys(chosen, str(Content.COMMENTS))
    )
    return Comments(
        _stack(chosen, roles),
        (*([] if named else _notes_on(left_out, sheet.name)), *survey.notes),
        [
            {"number": c.number, "title": c.title, "read_as": read_as[c]}
            for c in survey.columns
            if c in read_as
        ],
    )


def _key(column: Column) -> str:
    return column_key(column.title[:300])


def _find_roles(survey: Survey, is_table_of_posts: bool) -> dict[str, Column]:
    """The first column for each of `ROLES`, and in a table of posts those of themes and requests."""
    roles: dict[str, Column] = {}
    for column in survey.columns if survey.has_row_per_student else ():
        for role in ROLES:
            if role not in roles and has_role(role, column):
                roles[role] = column
        # In a survey, "Request" is a question like any other.
        is_request = _key(column) == "request" and content_of(column) is not Content.COMMENTS
        if is_table_of_posts and (is_request or _key(column) == "themes"):
            roles.setdefault(_key(column), column)
    return roles


def _named_column(name: str, columns: list[Column], sheet: str) -> Column:
    """The column that the user means by a title, a short name, a number, or the start of a title."""
    key = normalise_name(name)
    matches = (
        [c for c in columns if key in (normalise_name(c.title), normalise_name(c.short_name) or None)]
        or [c for c in columns if key == str(c.number)]
        or [c for c in columns if normalise_name(c.title).startswith(key)]
    )
    if len(matches) > 1:
        numbers = listing(str(column.number) for column in matches)
        raise InputError(
            f'{sheet}: "{name}" could be columns {numbers}. Give the number of the one you mean.'
        )
    if not matches:
        raise UnclearColumnError(
            f'{sheet} has no column "{name}". {suggest(name, [c.title for c in columns])}'
        )
    return matches[0]


def _choose_comments(sheet: str, contents: dict[Column, Content], has_images: bool) -> list[Column]:
    """The columns of comments. With none that is clear, the user must choose, unless there are pictures."""

    def holding(*kinds: Content) -> list[Column]:
        return [column for column, content in contents.items() if content in kinds]

    clear, doubtful = holding(Content.COMMENTS), holding(Content.OTHER_TEXT)
    rest = [column for column in holding(Content.SCALE, Content.NO_TEXT) if not _is_metadata(column)]
    # The only question there is holds the comments, even if each is one word.
    if not (clear or doubtful) and len(rest) == 1 and invites_comments(rest[0].title):
        return rest
    if clear or (has_images and not doubtful):
        return clear
    choices = tuple(column.title for column in doubtful or rest or contents)
    if not choices:
        raise UnclearColumnError(f"{sheet} has no question with written answers.")
    quoted = listing((f'"{title}"' for title in choices), 15)
    raise UnclearColumnError(
        f"{sheet}: which column holds the comments? Name it with --column. The choices are {quoted}.",
        choices=choices,
    )


def _is_metadata(column: Column) -> bool:
    return column.declared is Content.METADATA or is_metadata_title(column.title)


def _notes_on(left_out: Mapping[Column, Content], sheet: str) -> list[str]:
    """Account for the columns of text that were not read. Each that could hold a comment is named."""
    doubtful, others = [], []
    for column, content in left_out.items():
        if content in (Content.COMMENTS, Content.OTHER_TEXT):
            doubtful.append(f'"{column.title[:200]}" (column {column.number})')
        else:
            others.append(f'"{column.title[:60]}"')
    notes = []
    if doubtful:
        notes.append(
            f"{sheet}: not read as comments: {listing(doubtful, len(doubtful))}. "
            "To choose columns, use --column."
        )
    if others:
        more = " `groupwork inspect` lists every column." if len(others) > 8 else ""
        notes.append(f"{sheet}: left out as scales, names or dates: {listing(others, 8)}.{more}")
    return notes


def _stack(chosen: list[Column], roles: dict[str, Column]) -> pl.DataFrame:
    """`COLUMNS`, with a row for each answer in the chosen columns, or for each picture if none is chosen."""
    shared = {role: column.cells for role, column in roles.items()}
    parts = [] if chosen else [{"row": roles["image"].rows, **shared}]
    # A form may have "Comments" after each rating, and these are different questions.
    repeats = Counter(_spelling_key(column.title) for column in chosen)
    for column in chosen:
        part = {"row": column.rows, "text": column.cells}
        if _key(column) != "text":
            number = f" (column {column.number})" if repeats[_spelling_key(column.title)] > 1 else ""
            question = pl.repeat(column.title + number, len(column.rows), eager=True)
            part |= {"text": _without_entities(column.cells), "question": question}
        parts.append(part | shared)
        shared.pop("image", None)  # A student's picture counts once, with the first answer.
    empty = pl.DataFrame(schema=dict.fromkeys(COLUMNS, pl.String) | {"row": pl.Int64})
    return pl.concat([empty, *map(pl.DataFrame, parts)], how="diagonal").sort("row", maintain_order=True)


def _without_entities(cells: pl.Series) -> pl.Series:
    """Moodle exports an apostrophe as &#039; and a new line as <br />."""
    marks = cells.str.extract_all(r"&#?[0-9A-Za-z]{1,10};").explode().drop_nulls().unique()
    plain = cells.str.replace_all(r"<br ?/>\n?", "\n")
    return plain.str.replace_many({mark: html.unescape(mark) for mark in marks}) if len(marks) else plain
