"""What a survey's column holds, going by its title and its answers."""

import re
from collections import Counter
from enum import Enum, auto

import polars as pl

from groupwork.data.words import column_key, normalise_name

ROLES = {
    "id": r"id|response(_number|_id)?",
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
_NOT_COMMENTS = re.compile(
    r"timestamp|(start|completion|last_modified)_time|date|submitted_on|(total_)?(score|points)"
    r"|points_.*|language|response_number"
    r"|groups?|department|institution|complete|(q?\d+_)?(what_is_|what_s_|please_enter_|enter_)?(your_)?"
    r"((user|full|first|last|student|teacher|lecturer|instructor|tutor)_?)*(name|surname"
    r"|e_?mail(_address)?|id|number)"
    r"(_?\d|_optional)?"
)
# Where a quiz keeps the teacher's marks and replies.
_MARKING = re.compile(r"quiz feedback|(points|feedback) - .+|.+ \[(score|feedback)\]")
# A title that asks who someone is. "Name one thing you liked" does not.
_ASKS_WHO = re.compile(
    r"\b((your|full|first|last|given|family|preferred|user|their|s|members?|student|teacher|tutor) names?"
    r"|names? (of|and)|surname|initials|e ?mail address|your (\w+ )?e ?mail|(tele)?phone number"
    r"|(student|id|mobile|candidate) (number|id)|contact (details|info\w*)|who (is|was|are|were|else|did))\b"
    r"|^(q?\d+ )?(e ?mail|names?)\b(?! (one|two|three|an?|any\w*|some\w*|the|up to|at least|what|\d+)\b)"
    r"|\b(name|list) (\w+ ){0,3}(members|partners?|teammates)\b"
    r"|^(q?\d+ )?(your |which )?(teacher|lecturer|instructor|tutor|professor|student)$"
)
_SENTENCE_WORD = re.compile(r"\b(the|was|were|is|are|it|too|more|very|to|of|for|not|we|should)\b")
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
_NO_COMMENT = re.compile(
    r"(none|n ?a|nil|null|nan|no|nope|non|nothing|not applicable|not really|x+|idk|i ?(do not|don ?t) know"
    r"|no (further |other |more )?(comments?|suggestions?|answer|response|opinion|idea|remarks?|feedback)"
    r"|i have (nothing|no comments?))"
    r"( (else|really|much|special|in particular|to (add|say|mention)|comes to mind|i can think of|so far"
    r"|at (all|the moment|this time)|for now|thanks|thank you))*|"
)


class Holds(Enum):
    COMMENTS = auto()
    OTHER_WORDS = auto()
    NO_WORDS = auto()
    BOOKKEEPING = auto()


def is_no_comment(text: str | None) -> bool:
    """Blank, "-", "none", "n/a", "nothing to add" and the like. An emoji or a smiley is a comment."""
    if not text:
        return True
    if len(text) > 60 or re.search(r"[\u2600-\u27bf\U0001f300-\U0001faff]|[:;]-?[()]", text):
        return False
    return bool(_NO_COMMENT.fullmatch(" ".join(re.findall(r"\w+", normalise_name(text).replace("_", " ")))))


def has_role(role: str, title: str, cells: pl.Series) -> bool:
    """Whether this is the column of ids, courses or another of `ROLES`. "Response" may also hold comments."""
    if not re.fullmatch(ROLES[role], column_key(title[:300])):
        return False
    return role not in ("id", "course") or not _is_prose(_answers(cells), 7 if role == "course" else 3)


def invites_comments(title: str) -> bool:
    return bool(_OPEN_QUESTION.search(_in_words(title)))


def is_bookkeeping(title: str) -> bool:
    return bool(_NOT_COMMENTS.fullmatch(column_key(title[:300])) or _MARKING.fullmatch(normalise_name(title)))


def holds(title: str, cells: pl.Series) -> Holds:
    """Choices and names are `OTHER_WORDS`, which the user is told of, since the guess may be wrong."""
    if is_bookkeeping(title):
        return Holds.BOOKKEEPING
    answers, asked = _answers(cells), _in_words(title)
    written = [text for text in answers if not _SCALE.fullmatch(normalise_name(text[:40]))]
    # A row of a grid is "Question [row]" in Google Forms, and "Question->row" in Moodle.
    if _tells_who(asked, answers) or _is_rating(asked, written, title.endswith("]") or "->" in title):
        return Holds.OTHER_WORDS
    worded = any(map(str.isalpha, "".join(answers))) if answers else title.endswith("?")
    if worded and _ANY_COMMENTS.fullmatch(asked):
        return Holds.COMMENTS
    if invites_comments(title):
        times = Counter(written)
        varied = len(times) >= min(25, max(1, 0.4 * len(answers)))
        said = any(len(text.split()) > 4 and (n == 1 or "what" in asked.split()) for text, n in times.items())
        if varied or said:
            return Holds.COMMENTS
    elif _is_prose(answers) and not _are_ticked(answers):
        return Holds.COMMENTS
    return Holds.OTHER_WORDS if written else Holds.NO_WORDS


def _in_words(title: str) -> str:
    return column_key(title[:300]).replace("_", " ")


def _are_ticked(answers: list[str]) -> bool:
    """Made almost wholly of a few options that recur to the letter, alone or listed."""
    parts = Counter(part.strip() for text in answers for part in re.split(r"[,;\n]", text) if part.strip())
    options = [n for n in parts.values() if n > 1]
    return len(answers) >= 5 and len(options) <= 20 and sum(options) >= 0.8 * parts.total()


def _answers(cells: pl.Series) -> list[str]:
    """A sample of what was written, less what a rating scale, a date or an address would hold."""
    given = cells.drop_nulls()
    sample = given.gather_every(len(given) // 500 + 1).str.slice(0, 300)
    return [text for text in sample if not is_no_comment(text)]


def _is_prose(answers: list[str], words: int = 3) -> bool:
    """Mostly different answers of several words, not written as names are."""
    sentences = {text for text in answers if len(text.split()) >= words and not _is_choice(text)}
    return len(sentences) >= min(25, max(1, 0.4 * len(answers)))


def _is_choice(text: str) -> bool:
    """A point on a scale, a name, a date, an address, or ticked boxes."""
    return bool(
        _SCALE.fullmatch(normalise_name(text[:40]))
        or (text.istitle() and len(text) < 40)
        or re.fullmatch(r"\S+[@/]\S+|.*;", text)
        or re.match(r"(\w+, )?\d+\W+\w+\W+\d+,? +\d+:\d\d", text)
    )


def _tells_who(title: str, answers: list[str]) -> bool:
    """Names or addresses. Sentences under "Any comments? Add your name for a reply" are still comments."""
    addresses = sum(bool(re.search(r"\w@\w+[.-]\w", text)) and len(text.split()) <= 4 for text in answers)
    worded = sum(bool(_SENTENCE_WORD.search(normalise_name(text))) for text in answers)
    return addresses > len(answers) / 2 or (bool(_ASKS_WHO.search(title)) and worded < 0.4 * len(answers))


def _is_rating(title: str, written: list[str], in_grid: bool) -> bool:
    """Answers to "How did you like the pace?" that are degrees, or a few short choices that recur."""
    choices = set(written)
    if not choices or len(choices) > 7 or not (in_grid or _ASKS_HOW_MUCH.match(title)):
        return False
    recur = (in_grid or len(written) >= 2 * len(choices)) and all(len(text.split()) <= 5 for text in choices)
    return recur or all(_DEGREE.fullmatch(normalise_name(text)) for text in choices)
