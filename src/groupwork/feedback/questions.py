"""What a question asks for, and so what a bare answer to it means."""

import re

from groupwork.feedback.text import plain

BARE_WORDS = 6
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
_CLOSED = re.compile(r"[\W\d]*(how|did|do|does|was|were|is|are|would|rate)\b")
_EVERYTHING = re.compile(
    r"((almost|absolutely|pretty much|literally) )?(everything|all( of it)?|the whole \w+)"
)
_NOTHING = re.compile(
    r"((absolutely|literally) )?nothing( (at all|really|much))?|not (much|a lot)|very little"
)
_ALTER = r"(improve|change|add|fix|suggest|dislike)(e?d|ing|ments?|s)?"
_NO_CHANGE = (
    rf"nothing (\w+ )?(to( be)?|(needs?|could|should|has)( to)?( be)?"
    rf"|(that )?i('d| would)?) {_ALTER}"
    r"( (on|about it))?"
    rf"|(i )?(would|do)(n'?t| not) (really )?change (anything|a thing)"
    rf"|no {_ALTER}( (is |are )?(needed|required))?"
    rf"|(i )?(don'?t|do not) think anything (needs|should)( to)?( be)? {_ALTER}"
    rf"|(i )?(can|could)(n?'?t| ?not) (really )?think of any(thing)?( to {_ALTER})?"
)
_NO_FAULT = r"(nothing|none|not (much|really)|no|n/a)( (at all|really|much))?"
# What follows begins after a mark, or with "it" or "everything". A "but" there takes the denial back.
_THEN = (
    r"( (really|at all|at the moment|right now))?"
    r"(\W*$|(\s*[,.!;:\u2013\u2014]|\s+-|(?= (it|everything)\b))\W*+"
    r"(?!(but|except|apart|other than|maybe|perhaps|just|only|(al)?though)\b))"
)
_DECLINES, _DECLINES_TO_FAULT = (
    re.compile(rf"\s*({opening}){_THEN}", re.IGNORECASE)
    for opening in (_NO_CHANGE, f"{_NO_CHANGE}|{_NO_FAULT}")
)
# An answer with one of these says something itself, where "The exams" only names a thing.
_OWN_VIEW = re.compile(
    r"\b(i|is|are|was|were|it's|its|no|not|none|nothing|\w+n't|but|thanks?|good|great|fine|ok|okay|nice"
    r"|perfect|excellent|amazing|awesome|brilliant|(love|like|enjoy|hate)e?d?|keep|too|bad|boring|please"
    r"|more|less|fewer)\b"
)


def asks_for_change(question: str | None) -> bool:
    """Whether a question is like "What could be improved?", so that any answer but praise is a request."""
    return bool(question and _ASKS_FOR_CHANGE.search(plain(question[:500])))


def own_words(question: str | None, answer: str) -> str:
    """An answer without an opening such as "Nothing to improve", which read alone seems a complaint."""
    if not question:
        return answer
    text = answer[:200].replace("\u2019", "'")
    if not (found := _DECLINES_TO_FAULT.match(text)):
        return answer
    asked = plain(question[:500])
    if _ASKS_FOR_PRAISE.search(_ASKS_FOR_BLAME.sub("", asked)):
        return answer
    if not (asks_for_change(question) or _ASKS_FOR_BLAME.search(asked)):
        found = _DECLINES.match(text)
    return answer[found.end() :] if found else answer


def implied_label(question: str | None, answer: str, complaint: bool) -> str | None:
    """The sentiment that a bare answer takes from its question, or None if the answer speaks for itself.

    `complaint` says that the answer is clearly negative when read alone.
    """
    if not question or len(answer.split()) > BARE_WORDS:
        return None
    asked, said = plain(question[:500]), " ".join(re.findall(r"[\w']+", plain(answer)))
    blame, change = bool(_ASKS_FOR_BLAME.search(asked)), asks_for_change(question)
    praise = bool(_ASKS_FOR_PRAISE.search(_ASKS_FOR_BLAME.sub("", asked)))
    if praise == (blame or change) or (praise and _CLOSED.match(asked)):
        return None
    if _NOTHING.fullmatch(said):
        return "negative" if praise else None
    if _EVERYTHING.fullmatch(said):
        return "positive" if praise else "negative"
    if complaint or not said or _OWN_VIEW.search(said):
        return None
    return "positive" if praise else "negative" if blame else "neutral"
