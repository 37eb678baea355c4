"""What comments are about: listed themes, and groups of sentences that say much the same."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl

from groupwork.data.arrays import Ints, Mask
from groupwork.data.errors import InputError
from groupwork.data.words import normalise_name
from groupwork.formats.tables.reader import read_table
from groupwork.learning.cache import Vectors
from groupwork.learning.text import encode_texts, unit_length

# Cosines of MiniLM encodings: to a theme's example, between like sentences, and on average within a topic.
NEAR_EXAMPLE, ALIKE, ONE_TOPIC = 0.6, 0.62, 0.4
MOST_THEMES = 200
_CENTRES = 2000
_COLUMNS = {
    "theme": ["topic"],
    "action": ["resource", "resource or action", "suggestion"],
    "words": ["keywords"],
}


@dataclass(frozen=True)
class Theme:
    """`action` is what the user would have the report suggest."""

    name: str
    words: Sequence[str] = ()
    examples: Sequence[str] = ()
    action: str | None = None

    @property
    def pattern(self) -> re.Pattern[str]:
        words = [
            re.escape(normalise_name(word).rstrip("*")) + (r"\w*" if word.endswith("*") else "")
            for word in self.words
        ]
        return re.compile(rf"(?<!\w)(?:{'|'.join(words)})(?!\w)" if words else r"(?!)")


def read_themes(path: Path | None = None) -> list[Theme]:
    """The built-in themes, with the actions, words and further themes of a table `theme, action, words`."""
    listed = tomllib.loads(files(__package__).joinpath("themes.toml").read_text(encoding="utf-8"))
    themes = {normalise_name(name): Theme(name, **rest) for name, rest in listed.items()}
    if path is None:
        return list(themes.values())
    builtin, rows = list(themes), read_table(path, _COLUMNS, ["theme"]).cast(pl.String)
    if len(rows) > MOST_THEMES:
        raise InputError(f"{path.name} has {len(rows):,} themes; the limit is {MOST_THEMES}. Remove some.")
    for row in rows.iter_rows(named=True):
        if not (name := row["theme"]):
            raise InputError(
                f"{path.name}, row {row['_row']}: the theme is empty. Name it, or remove the row."
            )
        # "Workload" is enough for "Workload and deadlines".
        within = [key for key in builtin if f" {normalise_name(name)} " in f" {key.replace(',', '')} "]
        key = within[0] if len(within) == 1 and normalise_name(name) not in themes else normalise_name(name)
        theme = themes.get(key) or Theme(name, [name], [name])
        words = [word.strip() for word in re.split(r"[,;\n]", row.get("words") or "") if word.strip(" *")]
        action = " ".join(filter(None, [theme.action, row.get("action")])) or None
        themes[key] = replace(theme, words=[*theme.words, *words], action=action)
    return list(themes.values())


def meanings(texts: Sequence[str]) -> Vectors:
    """Unit vectors whose dot product says how alike two texts are."""
    return unit_length(encode_texts(texts))


def match_themes(texts: Sequence[str], vectors: Vectors, themes: Sequence[Theme]) -> Mask:
    """(texts, themes): which themes each text has."""
    patterns = [theme.pattern for theme in themes]
    found = np.array([[bool(p.search(text)) for p in patterns] for text in map(normalise_name, texts)], bool)
    found = found.reshape(len(texts), len(themes))
    owners = np.array([i for i, theme in enumerate(themes) for _ in theme.examples])
    likeness = vectors @ meanings([example for theme in themes for example in theme.examples]).T
    near = ~found.any(axis=1) & (likeness.max(axis=1) >= NEAR_EXAMPLE)
    found[near, owners[likeness[near].argmax(axis=1)]] = True
    return found


def alike_groups(vectors: Vectors, fewest: int, most: int) -> list[Ints]:
    """Up to `most` groups of at least `fewest` rows, the largest first, each in `most_typical` order."""
    centres = np.arange(0, len(vectors), len(vectors) // _CENTRES + 1)
    blocks = [vectors[centres] @ vectors[at : at + 4096].T >= ALIKE for at in range(0, len(vectors), 4096)]
    if not blocks:
        return []
    near = np.hstack(blocks)
    sizes, groups = near.sum(axis=1), list[Ints]()
    while len(groups) < most and sizes.max() >= fewest:
        members = np.flatnonzero(near[sizes.argmax()])
        groups.append(most_typical(vectors, members))
        sizes -= near[:, members].sum(axis=1)
        near[:, members] = False
        sizes[np.isin(centres, members)] = 0
    return groups


def most_typical(vectors: Vectors, rows: Ints) -> Ints:
    """The rows, those nearest to their mean first."""
    if not len(rows):
        return rows
    return rows[np.argsort(-(vectors[rows] @ vectors[rows].mean(axis=0)).round(5), kind="stable")]


def recurring_words(texts: Sequence[str], vectors: Vectors, fewest: int) -> dict[str, Ints]:
    """Words that could name a topic, with their rows: those whose sentences are many and alike come first."""
    rows: dict[str, list[int]] = {}
    for row, text in enumerate(texts):
        for word in sorted(set(re.findall(r"[^\W\d_]{3,}", normalise_name(text))) - _GENERAL):
            rows.setdefault(word, []).append(row)
    weights = {}
    for word, own in rows.items():
        if (n := len(own)) >= fewest:
            likeness = (np.square(vectors[own].sum(axis=0)).sum() - n) / (n * (n - 1))
            if likeness >= ONE_TOPIC:
                weights[word] = n * float(likeness)
    return {word: np.array(rows[word]) for word in sorted(weights, key=weights.__getitem__, reverse=True)}


# Words that name no topic: those of grammar, and praise or blame of the course as a whole.
_GENERAL = frozenset(
    """
    the this that these those you your she her hers him his himself herself its our they them their who whom
    what which when where why how here there and but nor yet because although though while unless until than
    then also too very much many more most less least few some any all each every both other others another
    such same own one two first last only even ever never always often sometimes again still not about above
    after against around before between during for from into off onto out over through under with within
    without down are was were been being has have had having can cannot could may might must shall should
    will would isn wasn aren weren won wouldn couldn get gets give gives take took come see well however
    someone something anyone anything everyone everything nothing else enough almost please name hope met
    forward
    favourite favorite favourites hands helped helps help knowledge people things time semester year
    pretty quite bit actually little especially specially extremely super able got going say said feel felt
    good great best better bad worst excellent awesome amazing nice wonderful terrible horrible awful love
    loved like liked enjoy enjoyed hate really overall course courses class classes module subject lecture
    lectures lecturer lecturers lesson lessons series teacher teachers teaching teach teaches taught
    professor professors prof instructor sir madam guy man lady person student students thank thanks lot
    lots think just did does don didn doesn recommend highly definitely useful helpful learn learned learnt
    learning way knows make makes need want taking
    """.split()  # noqa: SIM905
)
