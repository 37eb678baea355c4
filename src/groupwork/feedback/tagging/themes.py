"""The themes that comments are sorted into: the built-in ones, and those of the user's table."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from groupwork.data.arrays import Mask
from groupwork.data.errors import InputError
from groupwork.data.words import normalise_name
from groupwork.feedback.tagging.features import topic_vectors
from groupwork.formats.tables.reader import read_table
from groupwork.learning.cache import Vectors

# By the key that the training examples use.
BUILT_IN = {
    "clarity": "Clarity of explanations",
    "pace": "Pace",
    "workload": "Workload and deadlines",
    "exams": "Exams and quizzes",
    "marking": "Marking and feedback",
    "assignments": "Assignments and projects",
    "examples": "Examples and practice",
    "labs": "Labs and practical work",
    "materials": "Slides and materials",
    "help": "Help and approachability",
    "interest": "Interest and engagement",
    "groups": "Group work and discussion",
    "organisation": "Organisation",
    "difficulty": "Difficulty",
    "rooms": "Rooms, sound and technology",
}
MAX_THEMES = 200
# The cosine similarity to its name at which a sentence has one of the user's own themes.
_NEAR_NAME = 0.6
_COLUMNS = {
    "theme": ["topic"],
    "action": ["resource", "resource or action", "suggestion"],
    "words": ["keywords"],
}


@dataclass(frozen=True)
class Theme:
    """A theme, with any `words` that always give it and any `action` that the report should suggest."""

    name: str
    words: tuple[str, ...] = ()
    action: str | None = None


def read_themes(path: Path | None = None, learned: Iterable[str] = ()) -> list[Theme]:
    """The built-in themes, then those `learned` from corrections, then those of the user's table.

    The table has the columns `theme`, `action` and `words`, and may add to any earlier theme.
    """
    themes = {normalise_name(name): Theme(name) for name in [*BUILT_IN.values(), *learned]}
    if path is None:
        return list(themes.values())
    rows = read_table(path, _COLUMNS, ["theme"]).cast(pl.String)
    if len(rows) > MAX_THEMES:
        raise InputError(f"{path.name} has {len(rows):,} themes; the limit is {MAX_THEMES}. Remove some.")
    for row in rows.iter_rows(named=True):
        if not row["theme"]:
            raise InputError(
                f"{path.name}, row {row['_row']}: the theme is empty. Name it, or remove the row."
            )
        name = full_name(row["theme"].replace(";", ","))  # The table of results puts ";" between themes.
        theme = themes.get(normalise_name(name)) or Theme(name, words=(name,))
        words = [word.strip() for word in re.split(r"[,;\n]", row.get("words") or "") if word.strip(" *")]
        action = " ".join(filter(None, [theme.action, row.get("action")])) or None
        themes[normalise_name(name)] = replace(theme, words=(*theme.words, *words), action=action)
    return list(themes.values())


def full_name(name: str) -> str:
    """The one built-in theme that has `name` in its own, as "workload" is in "Workload and deadlines".

    Any other name comes back as it is.
    """

    def padded(text: str) -> str:
        return f" {normalise_name(text).replace(',', '')} "

    matches = [theme for theme in BUILT_IN.values() if padded(name) in padded(theme)]
    return matches[0] if len(matches) == 1 else name.strip()


def matches_table(theme: Theme, texts: Sequence[str], vectors: Vectors) -> Mask:
    """Which sentences have one of the words that the user gave a theme, or are close to her name for it."""
    if not theme.words:
        return np.zeros(len(texts), bool)
    words = [
        re.escape(normalise_name(word).rstrip("*")) + (r"\w*" if word.endswith("*") else "")
        for word in theme.words
    ]
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(words)})(?!\w)")
    matches = np.array([bool(pattern.search(normalise_name(text))) for text in texts], bool)
    if theme.name not in BUILT_IN.values():
        matches |= vectors @ topic_vectors([theme.name])[0] >= _NEAR_NAME
    return matches
