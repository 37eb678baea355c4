"""What `inspect` says of coded files and rubrics, as JSON values."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from groupwork.data.errors import Faults, InputError
from groupwork.data.rubric import builtin_rubric
from groupwork.data.words import listing, natural_key
from groupwork.formats.elan.tier_roles import TierReader
from groupwork.formats.elan.tier_tables import tier_roles
from groupwork.formats.elan.tiers import Tier
from groupwork.formats.readers import Description, UnknownFormatError
from groupwork.formats.study.coded_files import Part, read_coded_file
from groupwork.formats.study.reader import find_rubric, load_parts
from groupwork.formats.study.rubric_file import read_rubric


def describe_codes(path: Path) -> Description | None:
    """As `describe_study_files`, but None unless there are codes: ratings or members alone do not count."""
    parts, notes = _known_parts(path)
    return _describe(path, parts, notes) if any(map(_has_codes, parts)) else None


def describe_study_files(path: Path) -> Description:
    """The tiers of a coded file, or of all in a folder. A table has a tier for each layer and student."""
    return _describe(path, *_known_parts(path))


def _known_parts(path: Path) -> tuple[list[Part], list[str]]:
    parts, notes, faults = load_parts([path]) if path.is_dir() else (read_coded_file(path), [], Faults())
    faults.raise_any()
    return [part for part in parts if part.format != "unknown"], notes


def _has_codes(part: Part) -> bool:
    return bool(part.documents) or "events" in part.tables


def _describe(path: Path, parts: list[Part], notes: list[str]) -> Description:
    coded = list(filter(_has_codes, parts))
    if not parts:
        raise UnknownFormatError(f"{path} holds no files of a kind that is read here. Check the path.")
    try:
        rubric = find_rubric([path])
    except InputError as error:
        rubric, notes = None, [*notes, *error.faults]
    reader = TierReader(rubric or builtin_rubric())
    documents = [document for part in parts for document in part.documents]
    found = [
        (tier, str(role))
        for document in documents
        for tier, role in zip(document.tiers, tier_roles(document, reader), strict=True)
    ]
    found += [(tier, "") for part in coded for tier in _table_tiers(part)]
    # One file's tiers stay as they are; those of many are added up by name.
    named: dict[object, list[tuple[Tier, str]]] = {}
    for number, pair in enumerate(found):
        named.setdefault(pair[0].name if len(documents) > 1 or len(coded) > 1 else number, []).append(pair)
    rows = Counter[str]()
    for part in parts:
        rows.update({name: len(table) for name, table in part.tables.items()})
    notes += [note for part in parts for note in part.notes]
    notes += [
        f"{part.file}: these columns are not read: {listing(part.unread)}." for part in parts if part.unread
    ]
    return {
        "format": "study" if path.is_dir() else (coded or parts)[0].format,
        **({"files": len(parts)} if path.is_dir() else {}),
        "annotations": sum(len(tier.values) for tier, _ in found),
        "media": documents[0].media if len(documents) == 1 else None,
        "origin_s": documents[0].origin_s or None if len(documents) == 1 else None,
        "rows": dict(rows),
        "tiers": [_tier_record(same) for same in named.values()],
        "notes": notes,
    }


def _table_tiers(part: Part) -> Iterator[Tier]:
    """A table of events as a tier for each layer and student."""
    if (events := part.tables.get("events")) is None:
        return
    name = pl.concat_str([c for c in ("layer", "student") if c in events], separator="@", ignore_nulls=True)
    tiers = events.with_columns(_tier=name.fill_null("")).partition_by("_tier", as_dict=True)
    for key in sorted(tiers, key=lambda key: natural_key(key[0])):
        start, end, values = (tiers[key][column] for column in ("start_s", "end_s", "code"))
        yield Tier(key[0], start.to_numpy(), end.to_numpy(), values.fill_null("").to_list())


def _tier_record(same: Sequence[tuple[Tier, str]]) -> Description:
    """The counts, times and commonest values of tiers of one name. Each comes with how it is read."""
    values = Counter(map(str.strip, chain.from_iterable(tier.values for tier, _ in same)))
    start, end = (np.concatenate([getattr(tier, side) for tier, _ in same]) for side in ("start_s", "end_s"))
    timed = np.isfinite(start + end)
    commonest = [value for value, _ in values.most_common(4) if value][:3]
    readings = {role for _, role in same}
    return {
        "name": same[0][0].name,
        "annotations": values.total(),
        "empty": values[""] or None,
        "start_s": float(start[timed].min()) if timed.any() else None,
        "end_s": float(end[timed].max()) if timed.any() else None,
        "coded_s": round(float((end - start)[timed].sum()), 6),
        "read_as": (same[0][1] if len(readings) == 1 else _common_part(readings)) or None,
        "commonest": [" ".join(value.split())[:24] for value in commonest],
    }


def _common_part(readings: set[str]) -> str:
    """The parts of the readings that all share: tiers of one name may be by different coders."""
    first, *others = (reading.split(", ") for reading in readings)
    return ", ".join(part for part in first if all(part in other for other in others))


def describe_rubric(path: Path) -> Description:
    """A rubric's name, scales and codes."""
    rubric = read_rubric(path)
    return {
        "format": "rubric",
        "name": rubric.name,
        **{name: list(scale) for name, scale in rubric.scales.items() if name not in ("format", "name")},
        "codes": [
            {"layer": name, "kind": layer.kind, "code": code, "short": about.short, "weight": about.weight}
            for name, layer in rubric.layers.items()
            for code, about in layer.codes.items()
        ],
    }
