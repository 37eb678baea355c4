"""Writing a Document as an ELAN 3.0 file."""

import mimetypes
import re
from functools import lru_cache
from itertools import count
from pathlib import PurePosixPath

import numpy as np
from lxml import etree

from groupwork.data.arrays import Floats, Ints
from groupwork.formats.elan.tiers import Document, Tier

_XSI = "http://www.w3.org/2001/XMLSchema-instance"
_ASSOCIATION = "Symbolic_Association"
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _add_element(
    parent: etree._Element, tag: str, text: str | None = None, **attributes: str | None
) -> etree._Element:
    """Add a child element, with any character that XML forbids replaced by a space."""
    element = etree.SubElement(
        parent, tag, {k: _NOT_XML.sub(" ", v) for k, v in attributes.items() if v is not None}
    )
    element.text = _NOT_XML.sub(" ", text) if text else None
    return element


def milliseconds(start_s: Floats, end_s: Floats) -> tuple[Ints, Ints]:
    """Starts and ends in whole milliseconds. ELAN has no annotations of no length, so a moment lasts one."""
    start, end = (np.rint(times * 1000).astype(np.int64) for times in (start_s, end_s))
    return start, np.maximum(end, start + 1)


def eaf_bytes(document: Document) -> bytes:
    """The file's XML. A tier with a parent must come after it, and use only its parent's spans."""
    root = etree.Element("ANNOTATION_DOCUMENT", nsmap={"xsi": _XSI})
    # A fixed date: the same study gives the same bytes, and no file tells when children were observed.
    root.attrib.update({"AUTHOR": "", "DATE": "2000-01-01T00:00:00Z", "FORMAT": "3.0", "VERSION": "3.0"})
    root.set(f"{{{_XSI}}}noNamespaceSchemaLocation", "http://www.mpi.nl/tools/elan/EAFv3.0.xsd")
    _add_header(root, document)
    # Time slots and annotations are too many to build as elements, so their text replaces comments.
    bodies = _slot_and_annotation_xml(document.tiers)
    holders = [_add_element(root, "TIME_ORDER"), *(_add_tier(root, tier) for tier in document.tiers)]
    for holder, body in zip(holders, bodies, strict=True):
        if body:
            holder.append(etree.Comment(""))
    for name, symbolic in {
        tier.type or "default": tier.parent is not None for tier in document.tiers
    }.items():
        _add_element(
            root,
            "LINGUISTIC_TYPE",
            LINGUISTIC_TYPE_ID=name,
            TIME_ALIGNABLE="false" if symbolic else "true",
            GRAPHIC_REFERENCES="false",
            CONSTRAINTS=_ASSOCIATION if symbolic else None,
            CONTROLLED_VOCABULARY_REF=name if document.vocabularies.get(name) else None,
        )
    _add_element(root, "LANGUAGE", LANG_ID="und", LANG_LABEL="undetermined (und)")
    for stereotype in ("Time_Subdivision", "Symbolic_Subdivision", _ASSOCIATION, "Included_In"):
        _add_element(root, "CONSTRAINT", STEREOTYPE=stereotype, DESCRIPTION=stereotype.replace("_", " "))
    for name, codes in document.vocabularies.items():
        vocabulary = _add_element(root, "CONTROLLED_VOCABULARY", CV_ID=name)
        _add_element(vocabulary, "DESCRIPTION", LANG_REF="und")
        for number, (code, description) in enumerate(codes.items()):
            entry = _add_element(vocabulary, "CV_ENTRY_ML", CVE_ID=f"cveid{number}")
            _add_element(entry, "CVE_VALUE", code, LANG_REF="und", DESCRIPTION=description)
    etree.indent(root, "    ")
    frame = etree.tostring(root, xml_declaration=True, encoding="UTF-8").split(b"\n        <!---->")
    return b"".join(a + b.encode() for a, b in zip(frame, [*filter(None, bodies), ""], strict=True))


def _add_header(root: etree._Element, document: Document) -> None:
    header = _add_element(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if media := document.media:
        _add_element(
            header,
            "MEDIA_DESCRIPTOR",
            MEDIA_URL=media,
            RELATIVE_MEDIA_URL=f"./{PurePosixPath(media).name}",
            MIME_TYPE=mimetypes.guess_type(media)[0] or "unknown",
            TIME_ORIGIN=str(round(document.origin_s * 1000)) if document.origin_s else None,
        )
    last_id = str(sum(len(tier.values) for tier in document.tiers))
    for name, value in {**document.properties, "lastUsedAnnotationId": last_id}.items():
        _add_element(header, "PROPERTY", value, NAME=name)


def _add_tier(root: etree._Element, tier: Tier) -> etree._Element:
    return _add_element(
        root,
        "TIER",
        TIER_ID=tier.name,
        LINGUISTIC_TYPE_REF=tier.type or "default",
        PARTICIPANT=tier.participant,
        ANNOTATOR=tier.annotator,
        PARENT_REF=tier.parent,
    )


@lru_cache(maxsize=1024)
def _value_xml(text: str) -> str:
    return etree.tostring(_add_element(etree.Element("a"), "ANNOTATION_VALUE", text), encoding="unicode")


def _slot_and_annotation_xml(tiers: list[Tier]) -> list[str]:
    """The XML of the time slots, and then that of each tier's annotations."""
    spans = {tier: np.column_stack(milliseconds(tier.start_s, tier.end_s)) for tier in tiers}
    ends = np.concatenate([np.empty(0, int), *(spans[t].ravel() for t in tiers if t.parent is None)])
    order = ends.argsort(kind="stable")
    slots = enumerate(ends[order].tolist(), 1)
    bodies = ["".join([f'\n        <TIME_SLOT TIME_SLOT_ID="ts{n}" TIME_VALUE="{ms}"/>' for n, ms in slots])]
    slot, at = iter((order.argsort() + 1).tolist()), 1
    written: dict[str, tuple[Tier, int]] = {}
    for tier in tiers:
        if tier.parent is None:
            tag = "ALIGNABLE_ANNOTATION"
            links = [f'TIME_SLOT_REF1="ts{next(slot)}" TIME_SLOT_REF2="ts{next(slot)}"' for _ in tier.values]
        else:
            tag, (parent, number) = "REF_ANNOTATION", written[tier.parent]
            ids = dict(zip(map(tuple, spans[parent].tolist()), count(number)))
            links = [f'ANNOTATION_REF="a{ids[start, end]}"' for start, end in spans[tier].tolist()]
        annotations = [
            f'\n        <ANNOTATION>\n            <{tag} ANNOTATION_ID="a{n}" {link}>'
            f"\n                {value}\n            </{tag}>\n        </ANNOTATION>"
            for n, link, value in zip(count(at), links, map(_value_xml, tier.values))
        ]
        bodies.append("".join(annotations))
        written[tier.name], at = (tier, at), at + len(links)
    return bodies
