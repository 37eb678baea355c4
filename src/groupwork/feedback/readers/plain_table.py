"""A table with one row of titles, as from Google Forms, Microsoft Forms, Moodle's responses or by hand."""

from collections.abc import Sequence

from groupwork.data.errors import InputError
from groupwork.data.words import column_key
from groupwork.feedback.readers.columns import Survey, columns_below
from groupwork.feedback.readers.content import invites_comments, is_metadata_title
from groupwork.formats.tables.reader import Sheet


def read_plain_table(sheet: Sheet, wanted: Sequence[str]) -> Survey:
    """The columns under the row of titles. `wanted` are titles that the user named, which help to find it."""
    columns = columns_below(sheet, _find_header(sheet, wanted))
    title = columns[0].title
    if len(columns) == 1 and not (title.endswith("?") or invites_comments(title)):
        note = f'{sheet.name}: "{title[:200]}" was taken as the title. If it is a comment, add a title.'
        return Survey(columns, notes=(note,))
    return Survey(columns)


def _find_header(sheet: Sheet, wanted: Sequence[str]) -> int:
    """The position of the first row that is about as full as any. Rows above it are a heading or summary."""
    top = sheet.top()[:30]
    filled = [sum(map(bool, row)) for row in top]
    known = {"text", "comment", "comments", *map(column_key, wanted)}
    full = [i for i, cells in enumerate(filled) if cells >= min(max(filled), max(2, 0.7 * max(filled)))]
    with_known_title = [i for i in full[:5] if known & {column_key(cell[:300]) for cell in top[i]}]
    # A heading above a single column is as full as the question under it.
    with_question = [i for i in full[:2] if max(filled) == 1 and "".join(top[i]).endswith("?")]
    position = (with_known_title or with_question or full)[0]
    titles_above = [
        cell
        for row in top[:position]
        for cell in row
        if cell.endswith("?") or column_key(cell[:300]) in known
    ]
    looks_like_titles = any(cell.endswith("?") or is_metadata_title(cell) for cell in top[position])
    if titles_above and not with_known_title and not looks_like_titles:
        # One column of comments whose commas are not quoted makes the first such comment seem the header.
        row = sheet.cells["_row"][position]
        raise InputError(
            f'{sheet.name}: "{titles_above[-1][:200]}" looks like the only title, but row {row} '
            'has several cells. Put each comment in "quotes", or save the table as .xlsx. '
            "If that row has the titles, remove what is above it."
        )
    return position
