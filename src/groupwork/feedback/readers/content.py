"""What a survey's column holds, judged by its title and its answers."""

import re
from collections import Counter

import polars as pl

from groupwork.data.words import column_key, normalise_name
from groupwork.feedback.readers.columns import Column, Content, is_no_comment

_SAMPLE, _LONGEST = 500, 10
# The titles of the columns that describe a comment, as patterns of `column_key`.
ROLES = {
    "id": r"id|response(_number|_?id)?",
    "image": r"(image|picture|photo)(_path|_file)?",
    "label": r"label|sentiment",
    "split": r"split",
    "question": r"question",
    "course": r"(q?\d+_)?((your|select_your|choose_your|name_of_(the|your))_)?"
    r"(course|module|class|unit|subject)"
    r"(_(name|code|title|id))?|(q?\d+_)?(which|what)_(course|module|class|unit|subject)(_(are|is|did"
    r"|were|do)_.*)?",
}
# What Google Forms, Microsoft Forms and Moodle add, and questions about who is answering.
_METADATA_TITLE = re.compile(
    r"timestamp|(start|completion|last_modified)_time|date|submitted_on|(total_)?(score|points)"
    r"|points_.*|language|response_number"
    r"|groups?|department|institution|complete|(q?\d+_)?(what_is_|what_s_|please_enter_|enter_)?(your_)?"
    r"((user|full|first|last|student|teacher|lecturer|instructor|tutor)_?)*(name|surname"
    r"|e_?mail(_address)?|id|number)"
    r"(_?\d|_optional)?"
)
# Where a quiz keeps the teacher's marks and replies.
_MARKING_TITLE = re.compile(r"quiz feedback|(points|feedback) - .+|.+ \[(score|feedback)\]")
# A title that asks who someone is. "Name one thing you liked" does not.
_ASKS_WHO = re.compile(
    r"\b((your|full|first|last|given|family|preferred|user|their|s|members?|student|teacher|tutor) names?"
    r"|names? (of|and)|surname|initials|e ?mail address|your (\w+ )?e ?mail|(tele)?phone number"
    r"|(student|id|mobile|candidate) (number|id)|contact (details|info\w*)|who (is|was|are|were|else|did))\b"
    r"|^(q?\d+ )?(e ?mail|names?)\b(?! (one|two|three|an?|any\w*|some\w*|the|up to|at least|what|\d+)\b)"
    r"|\b(name|list) (\w+ ){0,3}(members|partners?|teammates)\b"
    r"|^(q?\d+ )?(your |which )?(teacher|lecturer|instructor|tutor|professor|student)$"
)
# Words that sentences have and names do not.
_FUNCTION_WORD = re.compile(r"\b(the|was|were|is|are|it|too|more|very|to|of|for|not|we|should)\b")
_ASKS_HOW_MUCH = re.compile(
    r"(q?\d+ )?(how(?! (could|can|should|might|would (you )?(improve|change)))|rate)\b|.* (was|were|is|are)$"
)
_DEGREE = re.compile(r"(\w+ ){0,2}too \w+|(about|just) right|ok(ay)?|a (lot|little|bit)|(very )?much")
_OPEN_QUESTION = re.compile(
    r"\b(comments?|feedback|suggest\w*|improve\w*|why|explain|describe|anything|thoughts|remarks?|reviews?"
    r"|like|dislike|enjoy|change|text|answers?|responses?)\b"
)
_ANY_COMMENTS = re.compile(
    r"(q?\d+ )?((do you have|any|other|further|additional|general|final|your) )*"
    r"(comments?|suggestions?|remarks?|thoughts)( (or|and) \w+)?|.*\banything else\b.*"
)
_SCALE = re.compile(
    r"[\d\W]*((strongly|somewhat|slightly|very|mostly|extremely|neither|nor|not|at all|agree"
    r"|disagree|satisfied"
    r"|dissatisfied|neutral|likely|unlikely|yes|no|maybe|always|often|sometimes|rarely|never"
    r"|excellent|good|fair"
    r"|average|poor)\W*)*[\d\W]*"
)


def has_role(role: str, column: Column) -> bool:
    """Whether this is the column of ids, courses or another of `ROLES`. "Response" may also hold comments."""
    if not re.fullmatch(ROLES[role], column_key(column.title[:300])):
        return False
    if role not in ("id", "course"):
        return True
    return not _is_prose(_sample(column.cells), min_words=7 if role == "course" else 3)


def invites_comments(title: str) -> bool:
    """Whether a title is worded as an open question, such as "Why?" or "Any suggestions?"."""
    return bool(_OPEN_QUESTION.search(_title_words(title)))


def is_metadata_title(title: str) -> bool:
    """Whether a title is that of a time, a name, a score or the like."""
    return bool(_METADATA_TITLE.fullmatch(column_key(title[:300])) or _is_marking(title))


def content_of(column: Column) -> Content:
    """Judge whether a column holds comments, and if not, what it does hold."""
    title, answers, words = column.title, _sample(column.cells), _title_words(column.title)
    has_letters = any(map(str.isalpha, "".join(answers)))
    # "Points to improve" and "Language" are titles of metadata only while no sentences stand under them.
    by_title = is_metadata_title(title) and (_is_marking(title) or not _are_sentences(answers))
    if column.declared is Content.METADATA or by_title:
        return Content.METADATA if has_letters else Content.NO_TEXT
    written = [text for text in answers if not _is_scale_point(text)]
    # A row of a grid is "Question [row]" in Google Forms, and "Question->row" in Moodle.
    if _are_names(words, answers) or _are_ratings(words, written, title.endswith("]") or "->" in title):
        return Content.OTHER_TEXT
    if (has_letters if answers else title.endswith("?")) and _ANY_COMMENTS.fullmatch(words):
        return Content.COMMENTS
    if column.declared is Content.COMMENTS and any(len(t.split()) > 1 and not _is_choice(t) for t in written):
        return Content.COMMENTS
    if invites_comments(title):
        repeats = Counter(written)
        has_sentence = any(
            len(text.split()) > 4 and (times == 1 or "what" in words.split())
            for text, times in repeats.items()
        )
        if has_sentence or _are_many(len(repeats), answers):
            return Content.COMMENTS
    elif _is_prose(answers) and not _are_ticked_boxes(answers):
        return Content.COMMENTS
    return Content.OTHER_TEXT if written else Content.SCALE if has_letters else Content.NO_TEXT


def _title_words(title: str) -> str:
    return column_key(title[:300]).replace("_", " ")


def _is_marking(title: str) -> bool:
    return bool(_MARKING_TITLE.fullmatch(normalise_name(title)))


def _sample(cells: pl.Series) -> list[str]:
    """The starts of some 500 answers that are not blank. The longest are among them, however rare."""
    given = cells.drop_nulls()
    sample = given.gather_every(len(given) // _SAMPLE + 1)
    if len(sample) < len(given):
        unseen = given.filter(~given.is_in(sample.implode())).unique(maintain_order=True)
        sample = pl.concat([sample, unseen.gather(unseen.str.len_chars().arg_sort().tail(_LONGEST))])
    return [text for text in sample.str.slice(0, 300) if not is_no_comment(text)]


def _are_many(some: int, answers: list[str]) -> bool:
    """Whether `some` is two fifths of the answers, or 25 of them."""
    return some >= min(25, max(1, 0.4 * len(answers)))


def _is_prose(answers: list[str], min_words: int = 3) -> bool:
    """Whether many answers differ, have several words, and are not written as names or choices are."""
    return _are_many(len({t for t in answers if len(t.split()) >= min_words and not _is_choice(t)}), answers)


def _are_sentences(answers: list[str]) -> bool:
    """A stricter `_is_prose`, which "Department of Music" and "Ana de la Cruz" do not pass."""
    sentences = {t for t in answers if len(t.split()) > 4 and _FUNCTION_WORD.search(t.replace(" of ", " "))}
    return _are_many(len(sentences), answers) and _is_prose(answers)


def _is_scale_point(text: str) -> bool:
    """Whether an answer is a number, or like "Strongly agree"."""
    if len(text) > 40:
        return not any(map(str.isalpha, text))
    return bool(_SCALE.fullmatch(normalise_name(text)))


def _is_choice(text: str) -> bool:
    """Whether an answer is a point on a scale, a name, a date, an address, or a list of ticked boxes."""
    return bool(
        _is_scale_point(text)
        or (text.istitle() and len(text) < 40)
        or re.fullmatch(r"\S+[@/]\S+|.*;", text)
        or re.match(r"(\w+, )?\d+\W+\w+\W+\d+,? +\d+:\d\d", text)
    )


def _are_ticked_boxes(answers: list[str]) -> bool:
    """Whether the answers are made almost wholly of a few options that recur to the letter."""
    parts = Counter(part.strip() for text in answers for part in re.split(r"[,;\n]", text) if part.strip())
    options = [times for times in parts.values() if times > 1]
    return len(answers) >= 5 and len(options) <= 20 and sum(options) >= 0.8 * parts.total()


def _are_names(title: str, answers: list[str]) -> bool:
    """Whether the answers are names or addresses.

    Sentences under "Any comments? Add your name for a reply" are still comments.
    """
    addresses = sum(bool(re.search(r"\w@\w+[.-]\w", text)) and len(text.split()) <= 4 for text in answers)
    sentences = sum(bool(_FUNCTION_WORD.search(normalise_name(text))) for text in answers)
    return addresses > len(answers) / 2 or (bool(_ASKS_WHO.search(title)) and sentences < 0.4 * len(answers))


def _are_ratings(title: str, written: list[str], in_grid: bool) -> bool:
    """Whether answers to a question like "How was the pace?" are degrees, or a few recurring choices."""
    choices = set(written)
    if not choices or len(choices) > 7 or not (in_grid or _ASKS_HOW_MUCH.match(title)):
        return False
    recur = (in_grid or len(written) >= 2 * len(choices)) and all(len(text.split()) <= 5 for text in choices)
    return recur or all(_DEGREE.fullmatch(normalise_name(text)) for text in choices)
