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
)
_LESS = re.compile(r"\b(less|fewer|reduc\w+|too (many|much)|no more|drop|get rid)\b")
_MORE = re.compile(r"\b((?<!no )more|increas\w+|not enough|too (few|little)|extra)\b")
_EASIER = re.compile(r"\b(easier|simpler|(too|less) (hard|difficult|challenging|advanced))\b")
_HARDER = re.compile(r"\b(harder|too (easy|basic|simple)|more (difficult|challenging|advanced))\b")
# For each change that has an opposite: the words for it, and the words against it.
DIRECTIONS = {
    "Slow down": (_SLOWER, _FASTER),
    "Speed up": (_FASTER, _SLOWER),
    "Make it less difficult": (_EASIER, _HARDER),
    "Make it more challenging": (_HARDER, _EASIER),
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
    words_for, words_against = DIRECTIONS[change]
    return bool(words_against.search(normalise_name(text))) and not words_for.search(normalise_name(text))
