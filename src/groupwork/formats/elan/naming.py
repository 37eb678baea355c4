"""Reading group, task, coder, student and layer out of the names of files and tiers."""

import re
from collections.abc import Iterable
from functools import lru_cache

from groupwork.data.rubric import NAME_FIELDS

Fields = dict[str, str]
_SEPARATORS = " _-@:./|,()[]"


@lru_cache(maxsize=1024)
def _whole_word(pattern: str) -> re.Pattern[str]:
    """A regular expression that matches only as a whole word, where "_" also separates words."""
    return re.compile(rf"(?<![^\W_])(?:{pattern})(?![^\W_])", re.IGNORECASE)


_NOT_PLURAL = r"(?!(?-i:s)(?![^\W_]))"
_ID = rf"{_NOT_PLURAL}(?:[ _-]?\d+[a-z]?|[ _-]?[a-z])"
_LABELLED = {
    "modality": _whole_word(r"audio[ _+&-]*(?:and[ _-])?video|video|av|audio"),
    "coder": _whole_word(
        rf"(?:coder|rater|annotator|observer){_NOT_PLURAL}(?:{_ID}|[ _-]?[^\W\d_]+)|consensus"
    ),
    "group": _whole_word(rf"(?:group|grp|team){_ID}|(?:group|team)[ -][^\W\d_]+|g\d+[a-z]?"),
    "task": _whole_word(rf"(?:task|activity|lesson|session){_ID}|t\d+[a-z]?"),
    "rank": _whole_word("primary|secondary"),
}
_DATE_OR_WEEK = _whole_word(
    r"\d{4}[-._]\d\d[-._]\d\d|\d\d?[-.]\d\d?[-.]\d{4}|20\d{6}|(?:week|wk|day)[ _-]?\d+"
)
_COPY = re.compile(r"(?<![^/])copy of |(?: -)? copy(?: \d+| \(\d+\))?$", re.IGNORECASE)
_VERSION = re.compile(r"(?: ?\(\d+\)|[ _-]+(?:copy|backup|old|new|final|edited|v\d+))+$", re.IGNORECASE)


@lru_cache(maxsize=256)
def _pattern_regex(pattern: str) -> re.Pattern[str]:
    """The regular expression for a pattern of the rubric, such as "{group}_{task}*"."""
    parts = re.split(rf"(\{{(?:{'|'.join(NAME_FIELDS)})\}}|\*)", pattern)
    pieces = (
        re.escape(p) if i % 2 == 0 else ".*?" if p == "*" else f"(?P<{p[1:-1]}>[^/]+?)"
        for i, p in enumerate(parts)
    )
    return re.compile("".join(pieces), re.IGNORECASE)


def match(patterns: Iterable[str], name: str) -> Fields | None:
    """The fields of the first pattern, such as "{layer}@{student}", that fits the whole name."""
    found = (_pattern_regex(pattern).fullmatch(name[:300]) for pattern in patterns)
    return next((fit.groupdict() for fit in found if fit), None)


def is_labelled(name: str) -> bool:
    """Whether a name says that it is a group's or a task's, as "Group 2" does. "G2" could be a student."""
    return len(name) > 4 and any(_LABELLED[kind].search(name[:300]) for kind in ("group", "task"))


def _extract_labelled(name: str, kinds: Iterable[str]) -> tuple[Fields, str]:
    """The labelled parts of a name, such as "group 3" or "coderA", and what is left of it."""
    fields = {}
    for kind in kinds:
        if found := list(_LABELLED[kind].finditer(name)):
            fields[kind] = found[-1][0]
            name = _LABELLED[kind].sub(lambda m, same=fields[kind]: "" if m[0] == same else m[0], name)  # type: ignore[misc]
    return fields, _trim(name)


def _trim(name: str) -> str:
    """Tidy the separators that are left once a part has been cut out of a name."""
    name = re.sub(r"([ _/-])[ _/-]+", r"\1", name).strip(_SEPARATORS)
    return name + ")" * (name.count("(") > name.count(")"))


def file_fields(name: str, patterns: Iterable[str], has_tasks: bool = False) -> Fields | None:
    """The group, task, coder and modality that a file's name gives. `name` is its path in the study, less
    suffix.

    With `patterns`, the first that fits decides, and None means that none does. Without them, labelled parts
    such as "group3" or "coderA" are taken first. Text before the group belongs to the group's name. Text
    after it is the task; or the coder, if it is one word and the tasks are already known (`has_tasks`).

    Marks such as "copy" or "v2" are ignored, so that one coding does not count as two. A date or week goes to
    the task, so that one group does not count as many and end up on both sides of a held-out score.
    """
    if patterns := [re.sub(r"\.\w{3,4}$", "", pattern) for pattern in patterns]:
        return match(patterns, name) or match(patterns, name.rpartition("/")[2])
    name = _COPY.sub("", name) or name
    unmarked = _VERSION.sub("", name) if len(name) < 300 else name
    if (has_tasks or _LABELLED["task"].search(unmarked)) and _LABELLED["group"].search(unmarked):
        name = unmarked
    fields, rest = _extract_labelled(name, ("modality", "coder", "task"))
    labelled = list(_LABELLED["group"].finditer(rest))
    if not labelled:
        return {**fields, "group": rest or name}
    before, after = rest[: labelled[-1].start()], _trim(rest[labelled[-1].end() :])
    if when := _DATE_OR_WEEK.findall(before):
        fields["task"] = " ".join(filter(None, [*when, fields.get("task")]))
    fields["group"] = (
        _trim(_DATE_OR_WEEK.sub("", before) + labelled[-1][0]) if when else before + labelled[-1][0]
    )
    if not after:
        return fields
    if (has_tasks or "task" in fields) and "coder" not in fields and re.fullmatch(r"[^\W\d_]+\d?", after):
        return {**fields, "coder": after}
    return {**fields, "task": " ".join(filter(None, [after, fields.get("task")]))}


def without_student(name: str, student: str) -> str:
    """A file's name less that of its only student, so that group1_Ana and group1_Ben are one task.

    The student's full or first name must be its last word, or stand beside a labelled group. Ana_bridge and
    Ben_bridge may well be two groups, and "team Ana" is a group's name.
    """
    words = re.findall(r"[^\W_]+", student[:300])
    if not words or len(words[0]) < 2 or words[0].isdigit():
        return name
    labels = [label.span() for pattern in _LABELLED.values() for label in pattern.finditer(name)]
    for found in _whole_word(f"{'[ _.-]*'.join(words)}|{words[0]}").finditer(name):
        rest = _trim(name[: found.start()] + name[found.end() :])
        in_label = any(start <= found.start() < end for start, end in labels)
        if rest and not in_label and (found.end() == len(name) or _LABELLED["group"].search(rest)):
            return rest
    return name


@lru_cache(maxsize=4096)
def tier_fields(name: str, layers: tuple[str, ...]) -> Fields:
    """What a tier's name says, given the layers' spellings: role@S1, S1_role, behaviour@S1@secondary."""
    fields = {}
    longest_first = sorted(layers, key=len, reverse=True)
    fits = (
        (layer, _whole_word(re.escape(layer).replace(r"\ ", "[ _-]")).search(name)) for layer in longest_first
    )
    layer, found = next(((layer, found) for layer, found in fits if found), ("", None))
    if found:
        fields["layer"] = layer
        name = f"{name[: found.start()]}{name[found.end() :]}"
    elif "@" in name:
        fields["layer"], _, name = name.partition("@")
    labelled, rest = _extract_labelled(
        name, ("rank", "coder", "modality") if "layer" in fields else ("rank",)
    )
    student, _, coder = (part.strip(_SEPARATORS) for part in rest.partition("@"))
    return {
        key: value
        for key, value in {"student": student, "coder": coder, **labelled, **fields}.items()
        if value
    }
