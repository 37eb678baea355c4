"""Finding one student who is spelt in two ways, and so would count as two."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import combinations, product
from os.path import commonprefix

import polars as pl

from groupwork.data.words import normalise_name

MAX_NAMES_COMPARED = 200
_CODING = ["task", "coder", "modality", "layer"]
_WITHOUT_DECOMPOSITION = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})


@lru_cache(maxsize=65536)
def letters_only(name: str) -> str:
    """A name without accents, spaces or punctuation. Numbers stay apart: 1.12 is not 11.2."""
    letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", normalise_name(name))).translate(
        _WITHOUT_DECOMPOSITION
    )
    return re.sub(r"[ _.,'`-]", "", re.sub(r"(?<=\d)[ _.,'`-]+(?=\d)", "/", letters)) or name


def spelling_variants(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The pairs of names that differ only in accents, spaces or punctuation."""
    first: dict[str, str] = {}
    for name in sorted(names):
        if (other := first.setdefault(letters_only(name), name)) != name:
            yield other, name


def _is_typo_or_short_form(one: str, other: str) -> bool:
    """Whether one name is the start of the other, or one typing error away from it.

    Names that differ in a number or a final initial, such as S1 and S2 or Ben K and Ben L, are not.
    """
    short, long = sorted((letters_only(one), letters_only(other)), key=len)
    if short[0] != long[0] or len(long) < 4 or sum(map(str.isalpha, short)) < 3:
        return False
    if re.findall(r"\d+", short) != re.findall(r"\d+", long):
        return False
    if all(re.search(r"(?:[\W_\d][^\W\d_]|[a-z][A-Z])\.?$", name) for name in (one, other)):
        return False
    shared = len(commonprefix([short, long]))  # noqa: RUF071
    a, b = short[shared:], long[shared:]
    return not a or a == b[1:] or a[1:] == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])


@lru_cache(maxsize=1024)
def _similar_pairs(names: frozenset[str]) -> list[tuple[str, str]]:
    """The pairs among a group's names that could be one student's."""
    pairs = combinations(sorted(names), 2) if len(names) <= MAX_NAMES_COMPARED else ()
    return sorted({*spelling_variants(names), *(pair for pair in pairs if _is_typo_or_short_form(*pair))})


def students_spelt_twice(
    events: pl.DataFrame, members: pl.DataFrame, state_layers: Collection[str]
) -> Iterator[tuple[str, str, str]]:
    """Each (group, name, other name) in which the two names seem to be one student's.

    Two names are two students if the members table lists both, or if one coder has both at the same moment.
    `state_layers` names the layers of the kind "state".
    """
    listed = defaultdict(set)
    for group, student in members.select("group", "student").iter_rows():
        listed[group].add(student)
    for group, coded in events.group_by("group").agg(pl.col("student").unique()).sort("group").iter_rows():
        for pair in _similar_pairs(frozenset(coded) | listed[group]):
            on_list = sum(name in listed[group] for name in pair)
            if on_list == 2:
                continue
            rows = events.filter(group=group)
            suspect = (
                on_list
                or letters_only(pair[0]) == letters_only(pair[1])
                or _substitutes_for_other(rows, pair, state_layers)
            )
            if suspect and not _seen_together(rows, pair):
                yield group, *pair


def _seen_together(events: pl.DataFrame, pair: tuple[str, str]) -> bool:
    """Whether one coding has both names at the same moment, so that they must be two students."""
    rows = events.filter(pl.col("student").is_in(pair)).sort("start_s", "end_s")
    for one, other in (pair, pair[::-1]):
        until = (pl.col("end_s") * (pl.col("student") == other)).cum_max().over(*_CODING, "rank")
        if len(rows.filter(pl.col("student") == one, pl.col("start_s") < until)):
            return True
    return False


def _substitutes_for_other(
    events: pl.DataFrame, pair: tuple[str, str], state_layers: Collection[str]
) -> bool:
    """Whether only one coder uses one of the names, and does so where another coding of the task has the
    other.
    """
    coded = events.group_by(_CODING).agg(pl.col("student").unique())
    codings = [(task, coder, layer, set(names)) for task, coder, _, layer, names in coded.iter_rows()]
    both = [layer for _, _, layer, names in codings if names >= set(pair)]
    if any(layer not in state_layers for layer in both):  # Students take turns, so they need never overlap.
        return False
    for rare, usual in (pair, pair[::-1]):
        with_rare = [coding for coding in codings if rare in coding[3]]
        if len({coder for _, coder, _, _ in with_rare}) > 1:
            continue
        without = [coding for coding in codings if usual in coding[3] and rare not in coding[3]]
        for (task, coder, _, names), (same_task, other_coder, _, others) in product(with_rare, without):
            # Coders who share no other student have divided the group between them.
            divided = (names | others) - set(pair) and not (names & others) - set(pair)
            if task == same_task and not divided and (coder != other_coder or not both):
                return True
    return False
