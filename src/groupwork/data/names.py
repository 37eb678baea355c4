"""One spelling for each group, task, student and coder, across a study's tables."""

import re
import unicodedata
from collections.abc import Callable, Iterator

import polars as pl

from groupwork.data.similar_names import bare, spelling_variants
from groupwork.data.study import BOTH_MODALITIES, TABLES
from groupwork.data.words import normalise_name

NAMES = ("group", "task", "student", "coder", "person", "modality")
Tables = dict[str, pl.DataFrame]


def modality_name(spelling: str) -> str:
    """One name for "Audio + Video", "AV" and the like; other modalities in lower case."""
    both = re.sub(r"\W|_|and", "", normalise_name(spelling)) in (
        "audiovideo",
        "videoaudio",
        "av",
        "audiovisual",
    )
    return BOTH_MODALITIES if both else normalise_name(spelling)


def respelt(column: pl.Series, spell: Callable[[str], str | None]) -> pl.Series:
    """The column with `spell` applied once to each different value."""
    return _replaced(column, {name: spell(name) for name in _counts(column)})


def _replaced(column: pl.Series, spellings: dict[str, str | None]) -> pl.Series:
    changed = {old: new for old, new in spellings.items() if new != old}
    return column.replace(changed) if changed else column


def _counts(column: pl.Series) -> dict[str, int]:
    """Quick where names come in runs, as they do."""
    if column.null_count() == len(column):
        return {}
    runs = column.rle().struct.unnest().drop_nulls()
    return dict(runs.group_by("value").agg(pl.col("len").sum()).rows())


def _key(name: str) -> str:
    """A program may save the name 7 as 7.0."""
    return re.sub(r"^(\d+)\.0$", r"\1", normalise_name(name))


def _loose(name: str) -> str:
    """A spreadsheet saves the name 007 as 7."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", bare(_key(name)))


def one_spelling(tables: Tables) -> Tables:
    """Names that differ only in letter case or spacing are one name, in its commonest spelling.

    A group or task that has no codes takes the name of the only one that it differs from in zeros or marks.
    """
    for column in NAMES:
        counts = {name: _counts(table[column]) for name, table in tables.items() if column in TABLES[name]}
        totals = {
            name: sum(own.get(name, 0) for own in counts.values()) for own in counts.values() for name in own
        }
        usual: dict[str, str] = {}
        for name in sorted(totals, key=lambda name: (-totals[name], name)):
            tidy = " ".join(unicodedata.normalize("NFC", name).split())
            usual.setdefault(_key(name), modality_name(name) if column == "modality" else tidy)
        if column in ("group", "task"):
            coded = set(map(_key, counts["events"]))
            alike: dict[str, list[str]] = {}
            for key in coded:
                alike.setdefault(_loose(key), []).append(usual[key])
            usual |= {k: same[0] for k in usual.keys() - coded if len(same := alike.get(_loose(k), [])) == 1}
        for name, own in counts.items():
            spelt = _replaced(tables[name][column], {old: usual[_key(old)] or None for old in own})
            tables[name] = tables[name].with_columns(spelt)
    return tables


def doubtful_names(tables: Tables) -> Iterator[str]:
    """Faults for a formula's error in place of a name, and for two names that differ only in their marks."""
    columns = pl.col(f"^(_file|{'|'.join(NAMES)})$")
    named = pl.concat(
        (t.select(columns).unique(maintain_order=True) for t in tables.values()), how="diagonal"
    )

    def placed(column: str, name: str) -> str:
        return f'"{name}" ({named.filter(pl.col(column) == name)["_file"][0]})'

    for column in NAMES:
        names = named[column].drop_nulls().unique().sort()
        for name in names.filter(names.str.contains(r"(?i)^(#[A-Z/0]+[!?]|#N/A|Err:\d{3})$")):
            yield f"{placed(column, name)} is a formula's error, not a {column}. Mend the formula."
    scopes = {
        "group": [named],
        "coder": [named],
        "task": named.select("group", "task").unique().partition_by("group"),
    }
    for column, parts in scopes.items():
        for one, other in sorted(
            {
                pair
                for part in parts
                for pair in spelling_variants(part[column].drop_nulls().unique().to_list())
            }
        ):
            yield (
                f"{placed(column, one)} and {placed(column, other)} seem to be one {column}. "
                "Use one spelling, or names that differ by more than accents, spaces and punctuation."
            )
