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

MOST_COMPARED = 200
_CODING = ["task", "coder", "modality", "layer"]
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})


@lru_cache(maxsize=65536)
def bare(name: str) -> str:
    """A name without accents, spaces or punctuation. Numbers stay apart: 1.12 is not 11.2."""
    letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", normalise_name(name))).translate(
        _STROKED
    )
    return re.sub(r"[ _.,'`-]", "", re.sub(r"(?<=\d)[ _.,'`-]+(?=\d)", "/", letters)) or name


def spelling_variants(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The pairs of names that differ only in accents, spaces or punctuation."""
    first: dict[str, str] = {}
    for name in sorted(names):
        if (other := first.setdefault(bare(name), name)) != name:
            yield other, name


def _nearly(one: str, other: str) -> bool:
    """Whether a name is the other cut short, or with one slip. S1 and S2, or Ben K and Ben L, are not."""
    short, long = sorted((bare(one), bare(other)), key=len)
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
def _alike(names: frozenset[str]) -> list[tuple[str, str]]:
    pairs = combinations(sorted(names), 2) if len(names) <= MOST_COMPARED else ()
    return sorted({*spelling_variants(names), *(pair for pair in pairs if _nearly(*pair))})


def spelt_twice(
    events: pl.DataFrame, members: pl.DataFrame, states: Collection[str]
) -> Iterator[tuple[str, str, str]]:
    """Each group with two names that seem to be one student's. `states` are the layers of that kind.

    Two names are two students if the members table lists both, or if one coder saw both at one moment.
    """
    listed = defaultdict(set)
    for group, student in members.select("group", "student").iter_rows():
        listed[group].add(student)
    for group, coded in events.group_by("group").agg(pl.col("student").unique()).sort("group").iter_rows():
        for pair in _alike(frozenset(coded) | listed[group]):
            on_list = sum(name in listed[group] for name in pair)
            if on_list == 2:
                continue
            rows = events.filter(group=group)
            suspect = on_list or bare(pair[0]) == bare(pair[1]) or _stands_in(rows, pair, states)
            if suspect and not _seen_together(rows, pair):
                yield group, *pair


def _seen_together(events: pl.DataFrame, pair: tuple[str, str]) -> bool:
    rows = events.filter(pl.col("student").is_in(pair)).sort("start_s", "end_s")
    for one, other in (pair, pair[::-1]):
        until = (pl.col("end_s") * (pl.col("student") == other)).cum_max().over(*_CODING, "rank")
        if len(rows.filter(pl.col("student") == one, pl.col("start_s") < until)):
            return True
    return False


def _stands_in(events: pl.DataFrame, pair: tuple[str, str], states: Collection[str]) -> bool:
    """Whether one coder alone has one of the names, where another coding of the task has the other."""
    coded = events.group_by(_CODING).agg(pl.col("student").unique())
    codings = [(task, coder, layer, set(names)) for task, coder, _, layer, names in coded.iter_rows()]
    both = [layer for _, _, layer, names in codings if names >= set(pair)]
    if any(layer not in states for layer in both):  # Students take turns, so they need never overlap.
        return False
    for odd, usual in (pair, pair[::-1]):
        with_odd = [coding for coding in codings if odd in coding[3]]
        if len({coder for _, coder, _, _ in with_odd}) > 1:
            continue
        without = [coding for coding in codings if usual in coding[3] and odd not in coding[3]]
        for (task, coder, _, names), (same_task, other_coder, _, others) in product(with_odd, without):
            # Coders who share no other student have divided the group between them.
            divided = (names | others) - set(pair) and not (names & others) - set(pair)
            if task == same_task and not divided and (coder != other_coder or not both):
                return True
    return False
