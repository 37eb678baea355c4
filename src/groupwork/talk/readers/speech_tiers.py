"""Finding the tiers of an ELAN file that hold speech, and whose speech it is."""

import re
from collections.abc import Sequence

import polars as pl

from groupwork.data.errors import InputError, choose
from groupwork.data.words import listing
from groupwork.formats.elan.tier_roles import REVIEW
from groupwork.formats.elan.tier_tables import PROPERTY
from groupwork.formats.elan.tiers import Document, Tier

SPEECH_OF = "speech of "
_SPEECH = re.compile(
    r"(?<![^\W_])(?:speech|spch|utterances?|utt|transcripts?|transcription|text|tx|talk|phrases?|sentences?|orthography)"
    r"(?![^\W_])",
    re.IGNORECASE,
)
_NOT_SPEECH = re.compile(
    r"(?<![^\W_])(?:id|notes?|comments?|translation|gloss|markers?|tasks?|memos?|gestures?|check first)"
    r"(?![^\W_])",
    re.IGNORECASE,
)


def speech_tiers(document: Document, names: Sequence[str] = ()) -> list[Tier]:
    """The tiers that hold speech.

    These are the ones in `names`, if any; else those whose own names say so, such as "utterance@Ana"; else
    the top-level tiers whose values read like speech.
    """
    tiers = {tier.name: tier for tier in document.tiers if any(value.strip() for value in tier.values)}
    if names:
        return [tiers[choose(name, tiers, f"a tier with text in {document.file}")] for name in names]
    if exported := [t for t in tiers.values() if t.type == "text" and t.name == f"text of {t.parent}"]:
        return [t for t in tiers.values() if t.type == REVIEW and t.name.startswith(SPEECH_OF)] or exported
    # In a file that groupwork wrote, "utterance@Ana" holds Ana's codes, and its children their details.
    codes = {
        t.name for t in tiers.values() if PROPERTY in document.properties and t.name.startswith(f"{t.type}@")
    }
    possible = [
        t for t in tiers.values() if not _NOT_SPEECH.search(t.name) and not {t.name, t.parent} & codes
    ]
    called = [t for t in possible if _SPEECH.search(t.name) and (t.parent is None or _reads_like_speech(t))]
    wordy = [t for t in possible if t.parent is None and _reads_like_speech(t)]
    # A student who only ever says "Yes" has a tier like the others', but not a wordy one.
    kinds = {t.type for t in wordy if t.participant}
    found = called or [
        t for t in possible if t in wordy or (t.type in kinds and t.participant and not t.parent)
    ]
    return [tier for tier in found if tier.parent not in {other.name for other in found}]


def read_speech(document: Document, names: Sequence[str] = ()) -> tuple[pl.DataFrame, list[str]]:
    """A row for each annotation on a speech tier, and a note on which tiers were taken."""
    tiers = speech_tiers(document, names)
    if not tiers:
        held = listing((f'"{t.name}"' for t in document.tiers if any(t.values)), 12) or "none"
        raise InputError(
            f"{document.file} has no tier that reads like speech. Name the speech tiers with --tier. "
            f"Tiers with text: {held}."
        )
    spans = [
        {"student": _speaker(tier, tiers), "start_s": tier.start_s, "end_s": tier.end_s, "text": tier.values}
        for tier in tiers
    ]
    table = pl.concat(map(pl.DataFrame, spans)).with_columns(pl.col("start_s", "end_s").round(6))
    chosen = listing((f'"{tier.name}"' for tier in tiers), 12)
    certain = names or len(tiers) == len(document.tiers) or tiers[0].type in ("text", REVIEW)
    notes = (
        []
        if certain
        else [f"{document.file}: speech was read from {chosen}. To choose other tiers, use --tier."]
    )
    return table.unique(maintain_order=True), notes


def _reads_like_speech(tier: Tier) -> bool:
    """Whether annotations have several words each and seldom repeat, unlike codes."""
    values = [value.strip() for value in tier.values if value.strip()]
    words = sum(len(value.split()) for value in values)
    return words >= 2.5 * len(values) and 2 * len(set(values)) > len(values)


def _speaker(tier: Tier, tiers: list[Tier]) -> str:
    """The tier's participant or, if several tiers share one (as copied tiers do), the rest of its name."""
    shared = sum(other.participant == tier.participant for other in tiers) > 1
    if tier.participant and (not shared or tier.type in ("text", REVIEW)):
        return tier.participant
    return _SPEECH.sub("", tier.name).strip(" _-@:.()[]") or tier.participant or tier.name
