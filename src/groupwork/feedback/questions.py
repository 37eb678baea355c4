"""What a survey question asks for, and so what a bare answer to it, such as "The exams", means."""

import re

from groupwork.data.words import normalise_name

MAX_BARE_WORDS = 6
_ASKS_FOR_CHANGE = re.compile(
    r"\b((could|can|should|would|to)\b.*\b(improve\w*|change\w*|better|differently)|suggestions?"
    r"|improvements?)\b"
)
_ASKS_FOR_BLAME = re.compile(
    r"\b(dislike[ds]?|hated?|worst|weak(ness(es)?|est)|frustrat\w*|annoy\w*|went (badly|wrong)"
    r"|(not|\w+n'?t)( you)? (like|enjoy|work well|go well)|(like|enjoy)e?d? (the )?least"
    r"|least( (like|enjoy|favou?rite|useful|helpful|valuable)\w*)?(?<!at least))\b"
)
_ASKS_FOR_PRAISE = re.compile(
    r"\b((?<!would )you (most |really )?(like|enjoy|love)e?d?|best|favou?rite|strengths?"
    r"|(went|worked) well|most (useful|helpful|valuable|enjoyable))\b"
)
# "How did you like it?" and "Did you enjoy it?" leave the verdict to the student.
_YES_NO_OR_RATING = re.compile(r"[\W\d]*(how|did|do|does|was|were|is|are|would|rate)\b")
_EVERYTHING = re.compile(
    r"((almost|absolutely|pretty much|literally) )?(everything|all( of it)?|the whole \w+)"
)
_NOTHING = re.compile(
    r"((absolutely|literally) )?nothing( (at all|really|much))?|not (much|a lot)|very little"
)
_CHANGE_VERB = r"(improve|change|add|fix|suggest|dislike)(e?d|ing|ments?|s)?"
# Ways of saying "nothing to improve".
_NO_CHANGE = (
    rf"nothing (\w+ )?(to( be)?|(needs?|could|should|has)( to)?( be)?"
    rf"|(that )?i('d| would)?) {_CHANGE_VERB}"
    r"( (on|about it))?"
    rf"|(i )?(would|do)(n'?t| not) (really )?change (anything|a thing)"
    rf"|no {_CHANGE_VERB}( (is |are )?(needed|required))?"
    rf"|(i )?(don'?t|do not) think anything (needs|should)( to)?( be)? {_CHANGE_VERB}"
    rf"|(i )?(can|could)(n?'?t| ?not) (really )?think of any(thing)?( to {_CHANGE_VERB})?"
)
# These mean the same, but only under a question that asks for faults or changes.
_NO_FAULT = r"(nothing|none|not (much|really)|no|n/a)( (at all|really|much))?"
# The end of such an opening: punctuation, "it" or "everything". A "but" after it takes the opening back.
_END_OF_OPENING = (
    r"( (really|at all|at the moment|right now))?"
    r"(\W*$|(\s*[,.!;:\u2013\u2014]|\s+-|(?= (it|everything)\b))\W*+"
    r"(?!(but|except|apart|other than|maybe|perhaps|just|only|(al)?though)\b))"
)
_OPENS_WITH_NO_CHANGE, _OPENS_WITH_NO_FAULT = (
    re.compile(rf"\s*({opening}){_END_OF_OPENING}", re.IGNORECASE)
    for opening in (_NO_CHANGE, f"{_NO_CHANGE}|{_NO_FAULT}")
)
# An answer with one of these says something itself, where "The exams" only names a thing.
_STATES_AN_OPINION = re.compile(
    r"\b(i|is|are|was|were|it's|its|no|not|none|nothing|\w+n't|but|thanks?|good|great|fine|ok|okay|nice"
    r"|perfect|excellent|amazing|awesome|brilliant|(love|like|enjoy|hate)e?d?|keep|too|bad|boring|please"
    r"|more|less|fewer)\b"
)


def asks_for_change(question: str | None) -> bool:
    """Whether a question is like "What could be improved?", so that any answer but praise is a request."""
    return bool(question and _ASKS_FOR_CHANGE.search(normalise_name(question[:500])))


def without_nothing_to_change(question: str | None, answer: str) -> str:
    """Cut an opening such as "Nothing to improve" off an answer. Read alone, it would seem a complaint."""
    if not question:
        return answer
    text = answer[:200].replace("\u2019", "'")
    if not (opening := _OPENS_WITH_NO_FAULT.match(text)):
        return answer
    wording = normalise_name(question[:500])
    if _ASKS_FOR_PRAISE.search(_ASKS_FOR_BLAME.sub("", wording)):
        return answer
    if not (asks_for_change(question) or _ASKS_FOR_BLAME.search(wording)):
        opening = _OPENS_WITH_NO_CHANGE.match(text)
    return answer[opening.end() :] if opening else answer


def implied_label(question: str | None, answer: str, is_complaint: bool) -> str | None:
    """The sentiment that a bare answer takes from its question, or None if the answer speaks for itself.

    `is_complaint` says that the answer is clearly negative when read alone.
    """
    if not question or len(answer.split()) > MAX_BARE_WORDS:
        return None
    wording, words = normalise_name(question[:500]), " ".join(re.findall(r"[\w']+", normalise_name(answer)))
    wants_blame, wants_change = bool(_ASKS_FOR_BLAME.search(wording)), asks_for_change(question)
    wants_praise = bool(_ASKS_FOR_PRAISE.search(_ASKS_FOR_BLAME.sub("", wording)))
    if wants_praise == (wants_blame or wants_change) or (wants_praise and _YES_NO_OR_RATING.match(wording)):
        return None
    if _NOTHING.fullmatch(words):
        return "negative" if wants_praise else None
    if _EVERYTHING.fullmatch(words):
        return "positive" if wants_praise else "negative"
    if is_complaint or not words or _STATES_AN_OPINION.search(words):
        return None
    return "positive" if wants_praise else "negative" if wants_blame else "neutral"
