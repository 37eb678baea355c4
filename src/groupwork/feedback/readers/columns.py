"""A survey as a list of columns: the form into which every export's layout is read."""

import re
from dataclasses import dataclass
from enum import StrEnum

import polars as pl
from lxml import etree, html

from groupwork.data.errors import InputError
from groupwork.data.words import normalise_name
from groupwork.formats.tables.reader import Sheet

# A closing tag, an attribute, a line break or an entity. A lone "<div>" may be what the question is about.
_MARKUP = re.compile(r"</[a-z]\w*\s*>|<[a-z]\w*\s+[\w-]+\s*=|<br\s*/?>|&#?\w{1,10};", re.IGNORECASE)
_BLOCK_TAG = re.compile(r"(?=</?(?:br|p|div|li|ul|ol|td|tr|h\d)\b)", re.IGNORECASE)
_NO_COMMENT = re.compile(
    r"(none|n ?a|nil|null|nan|no|nope|non|nothing|not applicable|not really|x+|idk|i ?(do not|don ?t) know"
    r"|no (further |other |more )?(comments?|suggestions?|answer|response|opinion|idea|remarks?|feedback)"
    r"|i have (nothing|no comments?))"
    r"( (else|really|much|special|in particular|to (add|say|mention)|comes to mind|i can think of|so far"
    r"|at (all|the moment|this time)|for now|thanks|thank you))*|"
)


class Content(StrEnum):
    """What a column holds. The values are shown to users."""

    COMMENTS = "comments"
    OTHER_TEXT = "other text"
    """Choices, names or short answers. They could be comments after all, so the user is told of each."""
    SCALE = "a scale"
    NO_TEXT = "no text"
    METADATA = "names, dates or the like"


@dataclass(eq=False)
class Column:
    """One question of a survey, or one fact about each response.

    Attributes:
        number: Its place in the sheet, from 1.
        title: The question, as plain text.
        cells: The answers, null where blank.
        rows: Each answer's row in the spreadsheet.
        declared: What the export itself says that the column holds, if it says.
        short_name: Another name by which the user may choose it, such as "Q2".
    """

    number: int
    title: str
    cells: pl.Series
    rows: pl.Series
    declared: Content | None = None
    short_name: str = ""


@dataclass(frozen=True, eq=False)
class Survey:
    """One sheet's columns. With `has_row_per_student`, a column such as "Course" describes the others."""

    columns: list[Column]
    has_row_per_student: bool = True
    notes: tuple[str, ...] = ()


class UnclearColumnError(InputError):
    """The table does not show which column holds the comments. `choices` are the likely titles."""

    def __init__(self, *faults: str, choices: tuple[str, ...] = ()) -> None:
        super().__init__(*faults)
        self.choices = choices


def columns_below(sheet: Sheet, header: int, skip: int = 0) -> list[Column]:
    """The columns under the titles at position `header` of `sheet.top()`, less `skip` more header rows."""
    body = sheet.below(header).slice(skip)
    if not len(body):
        raise UnclearColumnError(f"{sheet.name} has no rows under its titles.")
    try:
        cells = body.select(pl.exclude("_row").cast(pl.String).str.strip_chars().replace("", None))
    except pl.exceptions.PolarsError:
        raise InputError(f"{sheet.name} has a column that is not text or numbers. Remove it.") from None
    return [
        Column(number, without_html(title) or f"Column {number}", answers, body["_row"])
        for number, (title, answers) in enumerate(zip(sheet.top()[header], cells, strict=True), 1)
    ]


def without_html(title: str) -> str:
    """A question as students saw it, on one line. Survey editors store bold text and colours as HTML."""
    if _MARKUP.search(title):
        printable = re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", title)
        root = html.document_fromstring(f"<div>{_BLOCK_TAG.sub(' ', printable)}</div>")
        etree.strip_elements(root, "style", "script", with_tail=False)
        title = etree.tostring(root, method="text", encoding="unicode")
    return " ".join(title.split())


def is_no_comment(text: str | None) -> bool:
    """Whether an answer is blank, "-", "none", "n/a" or the like. An emoji or a smiley is a comment."""
    if not text:
        return True
    if len(text) > 60 or re.search(r"[\u2600-\u27bf\U0001f300-\U0001faff]|[:;]-?[()]", text):
        return False
    return bool(_NO_COMMENT.fullmatch(" ".join(re.findall(r"\w+", normalise_name(text).replace("_", " ")))))
