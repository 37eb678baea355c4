"""Finding speakers' names in a transcript's text, and telling them from other words before a colon."""

import re
from collections import Counter
from collections.abc import Sequence

from groupwork.data.transcript import COMMON_WORDS

# A speaker, if one is named, and their words.
Spoken = tuple[str | None, str]
_LABEL = re.compile(
    r"(?P<dash>-|>>)?\s*(?:\[(?P<bracketed>[^\[\]]{1,80})\]:?(?:\s|$)"
    r"|(?P<plain>(?![^:]{0,80}//)[^:\uff1a?!\"]{1,80})(?::(?:\s|$)|\uff1a))"
)
_NOT_NAMES = frozenset(
    """answer applause crosstalk example first inaudible laughs laughter listen look music next noise note
    question remember second silence step wait""".split()  # noqa: SIM905
)
_SURELY_A_NAME_AFTER = 5  # uses as a label
# noScribe's mark for a remark made over the speaker: "//S01: No, use the clip. //".
_INTERJECTION = re.compile(r"(?<![:/\w])//\s?([^\s/:][^/:]{0,39}?) ?:\s(.*?)(?://|$)")


def split_speakers(cues: Sequence[list[str]]) -> list[list[Spoken]]:
    """Who says what in each cue's lines, which open with "Name: " or "[Name] ", or have the name above.

    A later line opens a new utterance if it has a dash before a name, or names a known speaker.
    """
    labels = [[_LABEL.match(line) for line in lines] for lines in cues]
    opening = [
        label
        for lines, own in zip(cues, labels, strict=True)
        for i, label in enumerate(own)
        if label and (not i or label["dash"]) and (label.end() < len(lines[i]) or i + 1 < len(lines))
    ]
    plain = [label for label in opening if label["plain"]]
    # Among names with colons, brackets mark sounds, as in "[coughs] So".
    with_colon = {_name(label).casefold() for label in plain} if 2 * len(plain) > len(opening) else None
    seen = Counter(
        _name(label) for label in opening if with_colon is None or _name(label).casefold() in with_colon
    )
    names = {name for name, times in seen.items() if is_name(name, times)}
    # Few cues have a name where it is given only at a change of speaker. Then the first cue has one.
    first = next((own[0] for own in labels if own), None)
    if 3 * sum(seen[name] for name in names) >= len(cues) or (
        len(names) > 1 and first and _name(first) in names
    ):
        return [_parts(lines, own, names) for lines, own in zip(cues, labels, strict=True)]
    above = Counter(lines[0] if len(lines) > 1 else "" for lines in cues)
    if len(above) < len(cues) and all(is_name(name, 1) for name in above):
        return [[(lines[0], " ".join(lines[1:]))] for lines in cues]
    return [[(None, " ".join(lines))] for lines in cues]  # Plain subtitles.


def split_interjections(text: str) -> tuple[str, list[tuple[str, str, float, float]]]:
    """Take others' overlapping remarks out of a speaker's text.

    Returns:
        The speaker's own words, and for each remark its speaker, its words, and where it starts and ends
        as shares of the text's length.
    """
    remarks = [
        (found[1], found[2].strip(), found.start() / len(text), found.end() / len(text))
        for found in _INTERJECTION.finditer(text)
    ]
    return " ".join(_INTERJECTION.sub(" ", text).split()), remarks


def _name(label: re.Match[str]) -> str:
    return (label["bracketed"] or label["plain"]).strip()


def _parts(lines: list[str], labels: list[re.Match[str] | None], names: set[str]) -> list[Spoken]:
    """Split one cue's lines at those that open with one of the `names`."""
    parts: list[tuple[str | None, list[str]]] = [(None, [])]
    for line, label in zip(lines, labels, strict=True):
        if label and _name(label) in names:
            parts.append((_name(label), [line[label.end() :]]))
        else:
            parts[-1][1].append(line)
    return [(who, " ".join(words).strip()) for who, words in parts]


def is_name(label: str, times: int) -> bool:
    """Whether a label that occurs so many `times` is a name, and not the start of a sentence.

    A name need not recur, since the student who speaks only once is the one who matters most.
    """
    words = re.sub(r"\(.*\)", "", label).replace("\u2019", "'").replace(",", " ").split()
    words = [word for word in words if any(map(str.isalpha, word))]  # As in "So Yeon - Year 9 - Group 3".
    if not any(map(str.isalnum, label)):
        return False
    if len(label) == 1 and label.isupper():  # An initial, even "I" for Ines or the interviewer.
        return True
    wordy = any(word in COMMON_WORDS or (word.lower() in COMMON_WORDS and "'" in word) for word in words)
    opener = bool(words) and words[0].lower() in _NOT_NAMES | (COMMON_WORDS - {"will", "a", "he", "do"})
    titled = len(words) > 1 and all(word[0].isupper() for word in words)
    sentence = len(words) > 2 and words[0][0].isupper() and words[-1].islower()  # in any language
    return times >= _SURELY_A_NAME_AFTER or not (
        len(words) > 6 or wordy or sentence or (opener and not titled)
    )
