"""Reading ELAN's .eaf files and .etf templates."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np
from lxml import etree

from groupwork.data.arrays import Floats
from groupwork.data.errors import InputError
from groupwork.formats.elan.tiers import Document, Tier
from groupwork.formats.text import read_bytes

Element = etree._Element
_LATEST_MS = 2**32


def _xpath(path: str) -> Any:
    return etree.XPath(path, smart_strings=False, regexp=False)


# One query that gives strings is several times quicker than a loop over elements.
_SLOTS = _xpath("TIME_SLOT/@*")
_STARTS = _xpath("ANNOTATION/ALIGNABLE_ANNOTATION/@TIME_SLOT_REF1")
_ENDS = _xpath("ANNOTATION/ALIGNABLE_ANNOTATION/@TIME_SLOT_REF2")
_IDS = _xpath("ANNOTATION/*/@ANNOTATION_ID")
_VALUES = _xpath("ANNOTATION/*/ANNOTATION_VALUE/text()")
_PARENTS = _xpath("ANNOTATION/REF_ANNOTATION/@ANNOTATION_REF")
_PREVIOUS = _xpath("ANNOTATION/REF_ANNOTATION/@PREVIOUS_ANNOTATION")
_FOLLOWERS = _xpath("ANNOTATION/REF_ANNOTATION[@PREVIOUS_ANNOTATION]/@ANNOTATION_ID")


def read_eaf(path: Path, name: str | None = None) -> Document:
    """An ELAN file's tiers, with a time for every annotation. `name` is its path within a study."""
    name = name or path.name
    root = _parse_xml(path, name)
    if root.tag != "ANNOTATION_DOCUMENT":
        raise InputError(f"{name} is XML, but not an ELAN file. Save it from ELAN as .eaf.")
    try:
        media = root.find("HEADER/MEDIA_DESCRIPTOR")
        linked = {} if media is None else dict(media.items())
        return Document(
            name,
            str(PurePosixPath(name).with_suffix("")),
            _read_tiers(root),
            media=str(linked.get("MEDIA_URL") or linked.get("RELATIVE_MEDIA_URL") or "") or None,
            origin_s=float(linked.get("TIME_ORIGIN") or 0) / 1000,
            properties={p.get("NAME", ""): p.text or "" for p in root.iterfind("HEADER/PROPERTY")},
        )
    except KeyError as error:
        raise InputError(
            f"{name} is damaged: it refers to {error}, which it does not hold. Use a backup."
        ) from None
    except ValueError as error:
        raise InputError(f"{name} is damaged ({error}). Use a backup.") from None


def read_vocabularies(path: Path) -> dict[str, dict[str, str]]:
    """Each tier type's codes and their descriptions. An external vocabulary is looked for beside the file."""
    root = _parse_xml(path, path.name)
    found = dict(_vocabularies(root))
    for link in root.iterfind("EXTERNAL_REF[@TYPE='ecv']"):
        beside = path.with_name(PurePosixPath(unquote(link.get("VALUE", "")).replace("\\", "/")).name or "_")
        if beside.suffix == ".ecv" and beside.is_file():
            found |= {
                name: codes
                for name, codes in _vocabularies(_parse_xml(beside, beside.name))
                if not found.get(name)
            }
    types = (
        (t.get("LINGUISTIC_TYPE_ID", ""), t.get("CONTROLLED_VOCABULARY_REF"))
        for t in root.iterfind("LINGUISTIC_TYPE")
    )
    return {name: found[link] for name, link in types if link and found.get(link)}


def _parse_xml(path: Path, name: str) -> Element:
    """The root element. Entities are not expanded and nothing is fetched."""
    parser = etree.XMLParser(
        resolve_entities=False,
        no_network=True,
        remove_blank_text=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    try:
        root = etree.fromstring(read_bytes(path), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{name} is cut off or is not an ELAN file ({error.msg}). "
            "Save it again from ELAN, or use a backup."
        ) from None
    if root.getroottree().docinfo.doctype:  # type: ignore[union-attr]
        raise InputError(f"{name} declares a DOCTYPE, which ELAN files never do. Save it again from ELAN.")
    return root


def _vocabularies(root: Element) -> Iterator[tuple[str, dict[str, str]]]:
    """Each controlled vocabulary's id, and its codes with their descriptions."""
    for vocabulary in root.iterfind("CONTROLLED_VOCABULARY"):
        # Since version 2.8 an entry has a value for each language.
        entries = [*vocabulary.iterfind("CV_ENTRY"), *vocabulary.iterfind("CV_ENTRY_ML/CVE_VALUE[1]")]
        yield (
            vocabulary.get("CV_ID", ""),
            {e.text.strip(): e.get("DESCRIPTION", "") for e in entries if e.text},
        )


def _read_tiers(root: Element) -> list[Tier]:
    elements = root.findall("TIER")
    slots = [(_STARTS(tier), _ENDS(tier)) for tier in elements]
    ms = _slot_times(root, slots)
    times = [
        np.fromiter(map(ms.__getitem__, starts + ends), float, len(starts + ends)).reshape(2, len(starts))
        for starts, ends in slots
    ]
    if any(len(tier) > own.shape[1] for tier, own in zip(elements, times, strict=True)):
        times = _resolve_reference_times(elements, times)

    tiers = []
    for tier, own in zip(elements, times, strict=True):
        name = tier.get("TIER_ID", "")
        if own.shape[1] != len(tier) or not np.abs(own).max(initial=0) < _LATEST_MS:
            raise ValueError(f'an annotation on tier "{name}" has no time that a recording can have')
        values = _VALUES(tier)
        if len(values) != len(tier):  # Some are empty.
            values = [annotation.findtext("*/ANNOTATION_VALUE", "") for annotation in tier]
        person, coder, kind = (
            tier.get(key, "").strip() or None for key in ("PARTICIPANT", "ANNOTATOR", "LINGUISTIC_TYPE_REF")
        )
        start_s, end_s = own / 1000
        tiers.append(Tier(name, start_s, end_s, values, person, coder, kind, tier.get("PARENT_REF")))
    return tiers


def _slot_times(root: Element, tiers: list[tuple[list[str], list[str]]]) -> dict[str, float]:
    """Each time slot's milliseconds, interpolated where the file gives none.

    `tiers` has the ids of each tier's start slots and end slots.
    """
    slots = root.find("TIME_ORDER")
    if slots is None or not len(slots):
        return {}
    flat = _SLOTS(slots)
    if len(flat) == 2 * len(slots) and slots[0].keys() == ["TIME_SLOT_ID", "TIME_VALUE"]:
        with suppress(ValueError):  # An id is never a number, so attributes in another order end up below.
            return dict(zip(flat[::2], map(float, flat[1::2]), strict=True))
    order = [slot.get("TIME_SLOT_ID", "") for slot in slots]
    times = (slot.get("TIME_VALUE") for slot in slots)
    ms = {slot: float(time) for slot, time in zip(order, times, strict=True) if time}

    # A slot with no time lies evenly between its timed neighbours on the same tier. A parent has fewer
    # annotations than the tier that subdivides it, so its slots are timed first.
    for starts, ends in sorted(tiers, key=lambda tier: len(tier[0])):
        following = dict(zip(starts, ends, strict=True))
        for first in [slot for slot in starts if slot in ms and following[slot] not in ms]:
            run = [first, following[first]]
            while run[-1] not in ms and run[-1] in following:
                run.append(following.pop(run[-1]))
            if run[-1] in ms:
                ms |= zip(run, np.linspace(ms[first], ms[run[-1]], len(run)).tolist(), strict=True)
    known = [(position, ms[slot]) for position, slot in enumerate(order) if slot in ms] or [(0, 0.0)]
    between = np.interp(
        np.arange(len(order)), [position for position, _ in known], [time for _, time in known]
    )
    return dict(zip(order, between.tolist(), strict=True)) | ms


def _resolve_reference_times(elements: list[Element], times: list[Floats]) -> list[Floats]:
    """Each tier's (2, annotations) times, with those of reference annotations taken from their ancestors."""
    ids = [_IDS(tier) for tier in elements]
    index = {name: i for i, name in enumerate(chain.from_iterable(ids))}
    own_times, parents, parts = [], list[int](), []
    for tier, own, aligned in zip(elements, ids, times, strict=True):
        parent_ids = _PARENTS(tier) if len(own) > aligned.shape[1] else own
        if len(parent_ids) != len(own):
            raise ValueError(f'tier "{tier.get("TIER_ID")}" mixes annotations with and without times')
        own_times.append(aligned if parent_ids is own else np.full((2, len(own)), np.nan))
        # Aligned annotations go by position, since some files use an id twice.
        parents += (
            range(len(parents), len(parents) + len(own))
            if parent_ids is own
            else map(index.__getitem__, parent_ids)
        )
        parts.append(_subdivision_fractions(tier, own, parent_ids))
    time, parent, part = np.hstack(own_times), np.array(parents, dtype=np.int64), np.hstack(parts)
    # Each round doubles how far up its chain an annotation has looked. An aligned one is its own parent.
    for _ in range(len(parent).bit_length()):
        if not np.isnan(time[0, parent]).any():
            break
        part, parent = _subspan(part[:, parent], part), parent[parent]
    return np.split(_subspan(time[:, parent], part), np.cumsum([len(own) for own in ids])[:-1], axis=1)


def _subspan(span: Floats, part: Floats) -> Floats:
    """The stretch of each (start, end) `span` that runs between the two fractions in `part`."""
    stretch: Floats = span[0] * (1 - part) + span[1] * part
    return stretch


def _subdivision_fractions(tier: Element, ids: list[str], parents: list[str]) -> Floats:
    """(2, annotations): from and to which fraction of its parent each runs. Siblings share it equally."""
    if parents is ids or len(set(parents)) == len(parents):
        return np.repeat([[0.0], [1.0]], len(ids), axis=1)
    after = dict(zip(_PREVIOUS(tier), _FOLLOWERS(tier), strict=True))
    later = set(after.values())
    children = defaultdict(list)
    for name, parent in zip(ids, parents, strict=True):
        children[parent].append(name)
    place = {}
    for siblings in children.values():
        order = [name for name in siblings if name not in later][:1]
        while order and order[-1] in after:
            order.append(after.pop(order[-1]))
        for i, name in enumerate(order if sorted(order) == sorted(siblings) else siblings):
            place[name] = (i / len(siblings), (i + 1) / len(siblings))
    return np.array([place[name] for name in ids]).T
