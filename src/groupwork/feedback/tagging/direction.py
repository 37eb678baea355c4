"""Which way a request points. Sentence encoders put "more homework" right beside "less homework".

The classifier finds what a request is about. These few words keep it from being counted as its opposite.
"""

import re

from groupwork.data.words import normalise_name

_OF_THE_PACE = r"\w* (\w+ ){0,3}(pace|speed)"
_SLOWER = re.compile(
    r"(?<!too )(?<!so )slow(er|ly|\b.* down)|(too|so|less) (\w+ )?(fast|quick)|rush"
    rf"|(reduc|lower|decreas){_OF_THE_PACE}"
)
_FASTER = re.compile(
    rf"(too|so|less) (\w+ )?slow|faster|quicker|more quickly|speed (\w+ )?up|increas{_OF_THE_PACE}"
    r"|(not|n't) (\w+ )?(fast|quick\w*) enough"
)
_LESS = re.compile(r"\b(less|fewer|reduc\w+|too (many|much)|no more|drop|get rid)\b")
_MORE = re.compile(r"\b((?<!no )more|increas\w+|not enough|too (few|little)|extra)\b")
_EASIER = re.compile(r"\b(easier|simpler|(too|less) (hard|difficult|challenging|advanced))\b")
_HARDER = re.compile(
    r"\b(harder|too (easy|basic|simple)|more (difficult|challenging|advanced)"
    r"|(not|\w+n't) (very |that |really )?(hard|difficult|challenging))\b"
)
_RECORDING, _NO_RECORDING = re.compile(r"\b(?<!no need for )record"), re.compile(r"\bno need for record")
# Words that name a fault point the same way in "it is too fast" and "don't go too fast", and turn round in
# "it isn't too fast". Words that name a wish turn round in "don't go faster".
_FAULT = re.compile(r"(too|so) |rush")
_AFTER_DENIAL = re.compile(r"(\b(is|are|was|were)(n'?t| not)|('s|'re) not|^not) (\w+ )?$")
_AFTER_REFUSAL = re.compile(
    r"((^|please,? )(do ?n'?o?t|stop)|do ?n'?o?t (need|want)|should ?n'?o?t|no need to) (\w+ ){0,4}$"
)
# For each change that has an opposite: the words for it, and the words against it.
DIRECTIONS = {
    "Slow down": (_SLOWER, _FASTER),
    "Speed up": (_FASTER, _SLOWER),
    "Make it less difficult": (_EASIER, _HARDER),
    "Make it more challenging": (_HARDER, _EASIER),
    "Make exams fairer": (_EASIER, _HARDER),
    "Record the lectures": (_RECORDING, _NO_RECORDING),
    "Set less work": (_LESS, _MORE),
    "Have less group work": (_LESS, _MORE),
    "Have more discussion and group work": (_MORE, _LESS),
    "Give more examples and practice": (_MORE, _LESS),
    "Hold more tutorials": (_MORE, _LESS),
    "Do more practical work": (_MORE, _LESS),
    "Spend longer on some topics": (_MORE, _LESS),
}


def contradicts(text: str, change: str) -> bool:
    """Whether a sentence has words against a named change, and none for it."""
    if change not in DIRECTIONS:
        return False
    text = normalise_name(text).replace("\u2019", "'")
    in_favour = [
        is_for != _is_negated(words)
        for is_for, pattern in zip((True, False), DIRECTIONS[change], strict=True)
        for words in pattern.finditer(text)
    ]
    return bool(in_favour) and not any(in_favour)


def _is_negated(words: re.Match[str]) -> bool:
    """Whether what stands before these words turns their meaning round."""
    negation = _AFTER_DENIAL if _FAULT.match(words[0]) else _AFTER_REFUSAL
    return bool(negation.search(words.string, max(words.start() - 100, 0), words.start()))
