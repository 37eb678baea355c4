"""Drafting a rubric from files that are already coded."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from statistics import median_low
from typing import Any

import polars as pl

from groupwork.data.rubric import MAX_CODES, Rubric, builtin_rubric, parse_rubric
from groupwork.data.words import normalise_name
from groupwork.formats.elan.eaf import read_vocabularies
from groupwork.formats.elan.naming import tier_fields
from groupwork.formats.elan.tier_roles import TierReader
from groupwork.formats.elan.tiers import Tier
from groupwork.formats.study.coded_files import ELAN_SUFFIXES, Part
from groupwork.formats.text import read_bytes

MAX_TYPED_CODES, LONGEST_CODE, LONGEST_EVENT_S = 60, 60, 5
_PERSON = r"(?:s|p|student|id|person|child|pupil)?[ _-]?\d{1,2}"
_TIER_NAME_PATTERNS = [
    re.compile(r".+ \((.+)\)"),
    re.compile(rf"(?:{_PERSON}|[A-Z])[ _-]+(.+)", re.IGNORECASE),
    re.compile(rf"(.{{3,}}?)[ _-]+(?:{_PERSON}|[A-Z])", re.IGNORECASE),
]
_WORST_FIRST = (
    "very low,poor,weak,low,fair,medium,middle,mid,moderate,good,strong,high,very good,very high,excellent"
)


@dataclass(frozen=True)
class Draft:
    """A rubric, and what the user should check in it. `sure` is false if the ratings' order is a guess."""

    rubric: Rubric
    checks: list[str]
    sure: bool = True


@dataclass
class _LayerEvidence:
    """What the files hold of one layer: its values, their lengths in seconds, and its tiers' names.

    `listed` has the codes of its ELAN vocabularies, with their descriptions.
    """

    name: str
    values: Counter[str] = field(default_factory=Counter)
    listed: dict[str, str] = field(default_factory=dict)
    lengths: list[float] = field(default_factory=list)
    tiers: list[str] = field(default_factory=list)

    def add(self, values: Iterable[str], lengths: Iterable[float]) -> None:
        for value, n in Counter(values).items():
            if value.strip():
                self.values[value.strip()] += n
        self.lengths.extend(lengths)

    @property
    def codes(self) -> list[str]:
        """The vocabularies' codes and then the typed ones, commonest first."""
        return _distinct([*self.listed, *(code for code, _ in self.values.most_common())])

    @property
    def free_text(self) -> bool:
        """Whether the values are too many, too long or too seldom repeated to be codes."""
        typed = [code for code in self.codes if code not in self.listed]
        seldom_repeated = self.values.total() >= 10 and len(typed) > 0.85 * self.values.total()
        long = max(map(len, typed), default=0) > LONGEST_CODE
        wordy = bool(self.tiers) and (len(typed) > MAX_TYPED_CODES or seldom_repeated or long)
        return wordy or len(self.codes) > MAX_CODES


def draft_rubric(parts: Sequence[Part], paths: Sequence[Path]) -> Draft:
    """A rubric with the layers and codes that the files use.

    Files that the built-in rubric fits keep it. A draft has no weights: those are the user's to give.
    """
    files = [file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path])]
    elan = [f for f in files if f.suffix.lower() in ELAN_SUFFIXES and not f.name.startswith(".")]
    # Vocabularies follow the tiers, and files from one template have the same.
    unlike = {(file.parent, hash(read_bytes(file).rpartition(b"</TIER>")[2])): file for file in elan}
    vocabularies = {
        kind: codes for file in unlike.values() for kind, codes in read_vocabularies(file).items()
    }
    layers, ratings = _collect_layers(parts, vocabularies, builtin_rubric())
    ignored = [tier for layer in layers if layer.free_text for tier in layer.tiers]
    checks = [
        f'"{layer.name}" looks like free text, so it has no layer.' for layer in layers if layer.free_text
    ]
    # New layers change how tiers' names are read, so the codes are gathered again under the draft itself.
    first = _build_draft(layers, ratings, ignored)
    same = first.rubric == builtin_rubric()
    draft = first if same else _build_draft(*_collect_layers(parts, vocabularies, first.rubric), ignored)
    return Draft(draft.rubric, [*checks, *draft.checks], draft.sure)


def _codes(tier: Tier) -> set[str]:
    """A tier's distinct values, normalised."""
    return set(map(normalise_name, set(tier.values))) - {""}


def _distinct(names: Iterable[str]) -> list[str]:
    """The first spelling of each name."""
    first: dict[str, str] = {}
    for name in filter(normalise_name, names):
        first.setdefault(normalise_name(name), name)
    return list(first.values())


def _collect_layers(
    parts: Sequence[Part], vocabularies: Mapping[str, dict[str, str]], rubric: Rubric
) -> tuple[list[_LayerEvidence], list[str]]:
    """The layers and the ratings that the files hold, when their tiers are read under `rubric`."""
    reader, ratings = TierReader(rubric), list[str]()
    layers: dict[str, _LayerEvidence] = {}

    def layer(name: str) -> _LayerEvidence:
        name = reader.layers.get(normalise_name(name), name.strip() or "code")
        return layers.setdefault(normalise_name(name), _LayerEvidence(name))

    shared = _layers_from_shared_words(
        tier for part in parts for document in part.documents for tier in document.tiers
    )
    for part in parts:
        for document in part.documents:
            sharing = Counter(code for tier in document.tiers for code in _codes(tier))
            for tier, role in zip(document.tiers, reader.roles(document.tiers), strict=True):
                vocabulary = vocabularies.get(tier.type or "", {})
                if role.use == "rating":
                    ratings += [*vocabulary, *map(str.strip, tier.values)]
                elif role.use in ("codes", "unknown"):
                    found = layer(role.layer or _layer_name(tier, sharing, shared))
                    found.add(tier.values, (tier.end_s - tier.start_s).tolist())
                    found.listed |= vocabulary
                    found.tiers.append(tier.name)
        if (events := part.tables.get("events")) is not None:
            layered = events if "layer" in events else events.with_columns(layer=pl.lit(None, pl.String))
            for (name,), rows in layered.drop_nulls("code").partition_by("layer", as_dict=True).items():
                codes = rows["code"].to_list()
                lengths = (rows["end_s"] - rows["start_s"]).drop_nulls()
                layer(name or reader.layer_of(codes) or "code").add(codes, lengths)
        if (table := part.tables.get("ratings")) is not None and "quality" in table:
            ratings += table["quality"].drop_nulls().to_list()
    return list(layers.values()), _distinct(ratings)


def _layers_from_shared_words(tiers: Iterable[Tier]) -> dict[str, str]:
    """From tier names such as Ana_talk, Ben_talk and Ana_focus to their layers, here talk and focus.

    The layer is the first or the last word, whichever predicts the tiers' codes better. A word that only some
    of the tiers with those codes have may be a surname, and counts only if the rest of the name recurs too.
    """
    codes = defaultdict[str, set[str]](set)
    for tier in tiers:
        codes[tier.name] |= _codes(tier)
    used = Counter(code for own in codes.values() for code in own)
    readings = []
    for pattern in (r"(?P<rest>.+?)[ _.:-]+(?P<word>[^\W_]+)", r"(?P<word>[^\W_]+)[ _.:-]+(?P<rest>.+)"):
        split = [found for name in codes if (found := re.fullmatch(pattern, name[:300])) and found[0] == name]
        words, rests = (Counter(normalise_name(found[part]) for found in split) for part in ("word", "rest"))
        within = Counter((normalise_name(found["word"]), code) for found in split for code in codes[found[0]])
        layers, fit = {}, 0
        for found in split:
            word, own = normalise_name(found["word"]), codes[found[0]]
            common = sum(within[word, code] > 1 for code in own)
            alone = all(within[word, code] == used[code] for code in own)
            if words[word] > 1 and (rests[normalise_name(found["rest"])] > 1 or (common and alone)):
                layers[found[0]], fit = found["word"], fit + common
        # Where the codes do not say, people's names have capitals.
        readings.append((fit, sum(map(str.islower, layers.values())), layers))
    return max(readings, key=lambda reading: reading[:2])[2]


def _layer_name(tier: Tier, sharing: Counter[str], shared: Mapping[str, str]) -> str:
    """The layer that a tier's name suggests. Tiers that share codes and say no more are students' names."""
    if "@" in tier.name:
        return tier_fields(tier.name, ()).get("layer", tier.name)
    for shape in _TIER_NAME_PATTERNS:
        if found := shape.fullmatch(tier.name[:300]):
            return found[1]
    if tier.name in shared:
        return shared[tier.name]
    own = _codes(tier)
    alike = 2 * sum(sharing[code] > 1 for code in own) > len(own)
    return (
        "code" if alike or normalise_name(tier.participant or "") == normalise_name(tier.name) else tier.name
    )


def _mostly_known(names: Sequence[str], known: Iterable[str]) -> bool:
    """Whether over 70% of the names are known ones, or near misspellings of them."""
    known = list(known)
    return sum(bool(get_close_matches(normalise_name(name), known, 1, 0.8)) for name in names) > 0.7 * len(
        names
    )


def _build_draft(found: list[_LayerEvidence], ratings: list[str], ignored: list[str]) -> Draft:
    """Make the rubric, keeping built-in layers and ratings where the files use them."""
    builtin = builtin_rubric()
    usual = builtin.settings()
    layers, own, checks = dict[str, Any](), [], []
    for layer in found:
        if not (codes := layer.codes) or layer.free_text:
            continue
        # A table without a layer column may hold the codes of all the built-in layers.
        builtin_layers = [name for name in builtin.layers if layer.name in (name, "code")]
        if _mostly_known(
            codes, (spelling for name in builtin_layers for spelling in builtin.layers[name].spellings())
        ):
            layers |= {name: usual["layers"][name] for name in builtin_layers}
            continue
        kind = "event" if median_low(layer.lengths or [LONGEST_EVENT_S]) < LONGEST_EVENT_S else "state"
        described = {
            code: {"definition": layer.listed[code]} if layer.listed.get(code) else {} for code in codes
        }
        layers[layer.name] = {"kind": kind, "codes": described}
        own.append(layer.name)
        checks.append(
            f'Check "{layer.name}": is it a layer of {kind}s, and is each code spelt as you mean it?'
        )

    settings: dict[str, Any] = {"name": "Draft rubric", "layers": layers or usual["layers"]}
    weighted = any(
        "weight" in code for layer in settings["layers"].values() for code in layer["codes"].values()
    )
    sure = True
    if _mostly_known(ratings, builtin.rating_spellings("quality")) or (weighted and len(ratings) < 2):
        if not own:
            why = "Your codes are those of" if layers else "These files hold no codes yet, so this is"
            return Draft(
                parse_rubric(usual | {"elan": {"ignore": _distinct(ignored)}}, "the draft"),
                [f"{why} the built-in rubric."],
            )
        keys = ["quality", "quality_aliases", "quality_definitions", *["rule"] * weighted]
        settings |= {key: usual[key] for key in keys}
    elif len(ratings) > 1:
        settings["quality"], sure = _order_ratings(ratings)
        ask = "Check that the ratings run" if sure else "Put the ratings in order,"
        checks.append(f"{ask} from worst to best. They now stand as: {', '.join(settings['quality'])}.")
    elif ratings:
        sure = False
        checks.append(f'The only rating is "{ratings[0]}". List your whole scale in `quality`, worst first.')
    if not weighted:
        checks.append("To get ratings, give the codes weights, or rate some tasks and run `groupwork train`.")
    return Draft(parse_rubric(settings | {"elan": {"ignore": _distinct(ignored)}}, "the draft"), checks, sure)


def _order_ratings(ratings: list[str]) -> tuple[list[str], bool]:
    """The ratings worst first, and whether their names say so."""
    if all(re.fullmatch(r"-?\d+(\.\d+)?", rating) for rating in ratings):
        return sorted(ratings, key=float), True
    scale = _WORST_FIRST.split(",")
    if all(normalise_name(rating) in scale for rating in ratings):
        return sorted(ratings, key=lambda rating: scale.index(normalise_name(rating))), True
    return ratings, False
