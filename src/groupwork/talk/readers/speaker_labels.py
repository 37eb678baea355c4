"""Telling a student's name from other words that stand where a name could."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from groupwork.data.transcript import COMMON_WORDS
from groupwork.data.words import normalise_name

Spoken = tuple[str | None, str]
_LABEL = re.compile(
    r"(?P<dash>-|>>)?\s*(?:\[(?P<bracketed>[^\[\]]{1,80})\]:?(?:\s|$)"
    r"|(?P<plain>[^:\uff1a?!\"]{1,80})(?::(?:\s|$)|\uff1a))"
)
_NOT_NAMES = frozenset(
    """answer applause crosstalk example first inaudible laughs laughter listen look music next noise note
    question remember second silence step wait""".split()  # noqa: SIM905
)
_RECURS = 5
_NOBODY = re.compile(
    r"[-?\u2013\u2014 ]+|s\?|[(\[]?(all|both|everyone|everybody|several|many|multiple|(whole )?(group|class)"
    r"|students|unknown|unidentified|unclear|inaudible|someone|n/a)( (speaker|student|voice)s?)?[)\]?]?"
)
_SEVERAL = re.compile(r" ?[&+/,] ?| and ")
_REMARK = re.compile(r"(.+?) ?(?::|\((?:[A-Za-z]+(?:/[A-Za-z]+)+|to [^()]+|[a-z]+(?:ing|ly|s)|cont\S*)\))")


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
    spelt = {_name(label).casefold() for label in plain} if 2 * len(plain) > len(opening) else None
    seen = Counter(_name(label) for label in opening if spelt is None or _name(label).casefold() in spelt)
    names = {name for name, times in seen.items() if _is_name(name, times)}
    if 3 * sum(seen[name] for name in names) >= len(cues):
        return [_parts(lines, own, names) for lines, own in zip(cues, labels, strict=True)]
    above = Counter(lines[0] if len(lines) > 1 else "" for lines in cues)
    if 2 * len(above) <= len(cues) and all(_is_name(name, 1) for name in above):
        return [[(lines[0], " ".join(lines[1:]))] for lines in cues]
    return [[(None, " ".join(lines))] for lines in cues]  # Plain subtitles.


def students_meant(labels: Collection[str]) -> dict[str, str | None]:
    """Whom each of a group's labels stands for: a student, or None for "All", "?" or "Ana & Ben"."""
    known = {normalise_name(label): label for label in labels}
    remarked = {label: found for label in labels if (found := _REMARK.fullmatch(label))}
    # "Sam (he/him)" and "Sam (she/her)" are two students, and "Sam" could be either.
    pronouns = Counter(normalise_name(found[1]) for label, found in remarked.items() if "/" in label)

    def student(label: str) -> str | None:
        parts = _SEVERAL.split(key := normalise_name(label))
        if _NOBODY.fullmatch(key) or (len(parts) > 1 and set(parts) <= known.keys()):
            return None
        if key.endswith(("?", "(?)")) and key.rstrip("(?) ") in known:
            return None
        name = normalise_name(remarked[label][1]) if label in remarked else key
        return known.get(name, label) if pronouns[name] < 2 else label

    return {label: student(label) for label in labels}


def _name(label: re.Match[str]) -> str:
    return (label["bracketed"] or label["plain"]).strip()


def _parts(lines: list[str], labels: list[re.Match[str] | None], names: set[str]) -> list[Spoken]:
    parts: list[tuple[str | None, list[str]]] = [(None, [])]
    for line, label in zip(lines, labels, strict=True):
        if label and _name(label) in names:
            parts.append((_name(label), [line[label.end() :]]))
        else:
            parts[-1][1].append(line)
    return [(who, " ".join(said).strip()) for who, said in parts]


def _is_name(label: str, times: int) -> bool:
    """A student who speaks once matters most, so a name need not recur. It must not read as a sentence."""
    words = re.sub(r"\(.*\)", "", label).replace("\u2019", "'").replace(",", " ").split()
    words = [word for word in words if any(map(str.isalpha, word))]  # As in "So Yeon - Year 9 - Group 3".
    if not any(map(str.isalnum, label)):
        return False
    wordy = any(word in COMMON_WORDS or (word.lower() in COMMON_WORDS and "'" in word) for word in words)
    opener = bool(words) and words[0].lower() in _NOT_NAMES | (COMMON_WORDS - {"will", "a", "he", "do"})
    titled = len(words) > 1 and all(word[0].isupper() for word in words)
    sentence = len(words) > 2 and words[0][0].isupper() and words[-1].islower()  # in any language
    return times >= _RECURS or not (len(words) > 6 or wordy or sentence or (opener and not titled))
