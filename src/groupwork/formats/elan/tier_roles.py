"""Deciding what each tier of a document is: a student's codes, the tasks, a rating, or none of these."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Literal

from groupwork.data.rubric import Rubric
from groupwork.data.study import WHOLE_GROUP
from groupwork.data.words import normalise_name
from groupwork.formats.elan.naming import match, tier_fields
from groupwork.formats.elan.tiers import Tier

DETAILS = ("text", "confidence", "timing")
OWN_COLUMN = "column "  # Begins the type of a tier that holds one of the user's further columns.
DISAGREEMENT, REVIEW = "disagreement", "to review"  # Types of tiers that are notes to a coder.
_QUALITY_TIERS = ("rating", "level a", "collaboration quality", "collaboration")


@dataclass(frozen=True)
class TierRole:
    """What a tier is used for, and whose it is.

    `layer` is the layer for codes, the dimension for a rating, and the column of events for a detail.
    """

    use: Literal["codes", "tasks", "rating", "detail", "ignored", "unknown", "misspelt"]
    layer: str | None = None
    student: str | None = None
    coder: str | None = None
    modality: str | None = None
    rank: str | None = None

    def __str__(self) -> str:
        what = {
            "codes": f"{self.layer} of {self.student}",
            "tasks": "the tasks",
            "rating": f"rating of {self.layer}",
            "detail": f"{self.layer} of its parent",
            "ignored": "ignored",
            "unknown": "left out: no such layer",
            "misspelt": f'refused: did you mean "{self.layer}"?',
        }[self.use]
        return ", ".join(filter(None, [what, self.rank, self.coder and f"by {self.coder}", self.modality]))


class TierReader:
    """Works out what each tier is, under one rubric."""

    def __init__(self, rubric: Rubric) -> None:
        self.naming = rubric.elan
        self.layers = rubric.layer_spellings()
        self.codes = {name: layer.spellings() for name, layer in rubric.layers.items()}
        self.dimensions = {normalise_name(name): name for name in rubric.scales} | dict.fromkeys(
            _QUALITY_TIERS, "quality"
        )
        self.ratings = {name: rubric.rating_spellings(name) for name in rubric.scales}
        self._spellings = (*self.layers, *self.dimensions)
        self._role_cache: dict[tuple[object, ...], TierRole] = {}

    def roles(self, tiers: list[Tier], drafts: bool = False) -> list[TierRole]:
        """The role of each of a document's tiers. With `drafts`, a detector wrote them, and may have added
        layers.
        """
        roles = [self._role(tier, drafts) for tier in tiers]
        # PARTICIPANT names the student, unless a copied tier has kept its original's.
        pairs = {
            (role.student, tier.participant)
            for tier, role in zip(tiers, roles, strict=True)
            if role.use == "codes"
        }
        uses = Counter(participant for student, participant in pairs if student)
        renamed = {student: person for student, person in pairs if student and person and uses[person] == 1}
        usual: dict[str, str] = {}
        for i, (tier, role) in enumerate(zip(tiers, roles, strict=True)):
            if role.use != "codes" or match(self.naming.tiers, tier.name):
                continue
            known = tier.participant and (
                role.student is None or uses[tier.participant] == 1 or tier.name == tier.participant
            )
            student = tier.participant if known else renamed.get(role.student or "", role.student)
            if student and not tier.participant:  # In a tier's name, - and _ stand for a space.
                student = usual.setdefault(re.sub(r"[ _-]+", " ", student), student)
            roles[i] = (
                role if student == role.student and student else replace(role, student=student or WHOLE_GROUP)
            )
        return roles

    def _role(self, tier: Tier, drafts: bool) -> TierRole:
        """One tier's role: from its name and attributes if they say, and else from its values."""
        key = tier.name, tier.type, tier.participant, tier.annotator, tier.parent, drafts
        role = self._role_cache.get(key) or self._role_cache.setdefault(
            key, self._role_from_name(tier, drafts)
        )
        if role.layer or role.use != "codes":
            return role
        head, _, tail = tier.name.partition("@")
        named = tail and role.student
        role = replace(role, student=role.student or head.strip() or None) if tail else role
        # A tier that names a layer of its own is not taken for another because of a letter or two.
        layer = self.layer_of(
            [value if len(value) > 2 else "?" for value in tier.values] if named else tier.values
        )
        if not (named and layer) and (meant := self._misspelt_layer(tier, head if named else None, layer)):
            return TierRole("misspelt", meant)
        return replace(role, layer=layer) if layer else TierRole("unknown")

    def _misspelt_layer(self, tier: Tier, stated: str | None, layer: str | None) -> str | None:
        """The layer or dimension that a tier's name is a misspelling of, if the tier also holds its values.

        `stated` is the part of the name where a layer would stand, and `layer` is what the values alone
        suggest.
        """
        words = re.findall(r"[^\W_]+", normalise_name(tier.name[:300]))
        if stated:
            words = [normalise_name(stated[:300])]
        elif layer and (len(words) < 2 or "@" in tier.name):  # A student may be called Rolle.
            return None
        for spellings, known in ((self.layers, self.codes), (self.dimensions, self.ratings)):
            for word in words:
                alike = [spelling for spelling in spellings if spelling[:1] == word[:1]]
                for near in get_close_matches(word, alike, 1, 0.7 if stated else 0.8):
                    values = [normalise_name(value) for value in tier.values if value.strip()]
                    if 2 * sum(value in known[spellings[near]] for value in values) > len(values):
                        return spellings[near]
        return None

    def _role_from_name(self, tier: Tier, drafts: bool) -> TierRole:
        """The role as far as the tier's name and attributes say. Its values may yet give the layer."""
        if tier.type in (DISAGREEMENT, REVIEW) or match(self.naming.ignore, tier.name) is not None:
            return TierRole("ignored")
        if normalise_name(tier.name) in (normalise_name(self.naming.task_tier), "tasks"):
            return TierRole("tasks")
        kind = tier.type or ""
        if (kind in DETAILS or kind.startswith(OWN_COLUMN)) and tier.name == f"{kind} of {tier.parent}":
            return TierRole("detail", kind.removeprefix(OWN_COLUMN))
        fields = (
            match(self.naming.tiers, tier.name)
            or self._exported_fields(tier)
            or tier_fields(tier.name, self._spellings)
        )
        named, coder = normalise_name(fields.get("layer", "")), fields.get("coder") or tier.annotator
        if named in self.dimensions and named not in self.layers:
            coder = fields.get("coder") or fields.get("student") or coder
            return TierRole("rating", self.dimensions[named], None, coder, fields.get("modality"))
        layer = self.layers.get(named) or self.layers.get(normalise_name(tier.type or ""))
        layer = layer or (tier.type if drafts and self._exported_fields(tier) else None)
        return TierRole(
            "codes", layer, fields.get("student"), coder, fields.get("modality"), fields.get("rank")
        )

    def _exported_fields(self, tier: Tier) -> dict[str, str] | None:
        """The layer, student and rank of a tier that groupwork exported; None for any other tier.

        They come from its attributes and not from its name, so that a student may be called anything at all.
        """
        stem = f"{tier.type}@{tier.participant}"
        if not (tier.type and tier.participant and (tier.name + "@").startswith(stem + "@")):
            return None
        rest = [part for part in tier.name[len(stem) :].split("@") if part and not part.startswith("#")]
        if set(rest) - {"primary", "secondary"}:
            return None
        return {"layer": tier.type, "student": tier.participant} | ({"rank": rest[0]} if rest else {})

    def layer_of(self, values: list[str]) -> str | None:
        """The one layer whose codes make up most of the values."""
        counts = Counter(normalise_name(value) for value in values if value.strip())
        known = {
            name: sum(n for value, n in counts.items() if value in codes)
            for name, codes in self.codes.items()
        }
        best = [name for name, n in known.items() if n == max(known.values()) and 2 * n > counts.total()]
        return best[0] if len(best) == 1 else None
