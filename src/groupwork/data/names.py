"""One spelling for each group, task, student and coder, across a study's tables."""

import re
import unicodedata
from collections.abc import Callable, Iterator

import polars as pl

from groupwork.data.similar_names import letters_only, spelling_variants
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


def map_distinct(column: pl.Series, spell: Callable[[str], str | None]) -> pl.Series:
    """Apply `spell` to a column of names, calling it only once for each distinct value."""
    return _replace_changed(column, {name: spell(name) for name in _value_counts(column)})


def _replace_changed(column: pl.Series, spellings: dict[str, str | None]) -> pl.Series:
    changed = {old: new for old, new in spellings.items() if new != old}
    return column.replace(changed) if changed else column


def _value_counts(column: pl.Series) -> dict[str, int]:
    """How often each name occurs. Run-length encoding makes this quick, since names come in long runs."""
    if column.null_count() == len(column):
        return {}
    runs = column.rle().struct.unnest().drop_nulls()
    return dict(runs.group_by("value").agg(pl.col("len").sum()).rows())


def _name_key(name: str) -> str:
    """The normalised name, with "7.0" as "7": a program may have saved a number as a float."""
    return re.sub(r"^(\d+)\.0$", r"\1", normalise_name(name))


def _loose_key(name: str) -> str:
    """The name without accents, punctuation or leading zeros: a spreadsheet saves "007" as "7"."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", letters_only(_name_key(name)))


def unify_names(tables: Tables) -> Tables:
    """Give names that differ only in letter case or spacing their commonest spelling, in all tables.

    A group or task that has no events also takes the name of a coded one that differs from it only in leading
    zeros, accents or punctuation, if there is exactly one.
    """
    for column in NAMES:
        counts = {
            name: _value_counts(table[column]) for name, table in tables.items() if column in TABLES[name]
        }
        totals = {
            name: sum(own.get(name, 0) for own in counts.values()) for own in counts.values() for name in own
        }
        commonest: dict[str, str] = {}
        for name in sorted(totals, key=lambda name: (-totals[name], name)):
            tidy = " ".join(unicodedata.normalize("NFC", name).split())
            commonest.setdefault(_name_key(name), modality_name(name) if column == "modality" else tidy)
        if column in ("group", "task"):
            coded = set(map(_name_key, counts["events"]))
            alike: dict[str, list[str]] = {}
            for key in coded:
                alike.setdefault(_loose_key(key), []).append(commonest[key])
            commonest |= {
                k: same[0] for k in commonest.keys() - coded if len(same := alike.get(_loose_key(k), [])) == 1
            }
        for name, own in counts.items():
            spelt = _replace_changed(
                tables[name][column], {old: commonest[_name_key(old)] or None for old in own}
            )
            tables[name] = tables[name].with_columns(spelt)
    return tables


def doubtful_names(tables: Tables) -> Iterator[str]:
    """Faults for a spreadsheet error such as #REF! in place of a name, and for near-identical names.

    Groups, coders and tasks are near-identical if they differ only in accents, spaces or punctuation.
    """
    columns = pl.col(f"^(_file|{'|'.join(NAMES)})$")
    named = pl.concat(
        (t.select(columns).unique(maintain_order=True) for t in tables.values()), how="diagonal"
    )

    def with_file(column: str, name: str) -> str:
        return f'"{name}" ({named.filter(pl.col(column) == name)["_file"][0]})'

    for column in NAMES:
        names = named[column].drop_nulls().unique().sort()
        for name in names.filter(names.str.contains(r"(?i)^(#[A-Z/0]+[!?]|#N/A|Err:\d{3})$")):
            yield f"{with_file(column, name)} is a formula's error, not a {column}. Mend the formula."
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
                f"{with_file(column, one)} and {with_file(column, other)} seem to be one {column}. "
                "Use one spelling, or names that differ by more than accents, spaces and punctuation."
            )
