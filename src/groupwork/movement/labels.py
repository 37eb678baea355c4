"""The paper's ten movements, and its three sets of them."""

from collections.abc import Iterable, Sequence

import polars as pl

from groupwork.data.errors import InputError, choose
from groupwork.data.words import listing, normalise_name

LAYER = "movement"
OTHER = "Other"
"""The label of ordinary activity. A model learns it like any other, but it never becomes an event."""

STATIONARY = "Remaining stationary"
COMMUNICATIVE = (STATIONARY, "Clapping", "Raising a hand", "Nodding", "Turning around")
CASUAL = ("Stretching", "Crossing legs", "Crossing arms", "Resting an elbow on the desk", "Touching the face")
MOVEMENTS = COMMUNICATIVE + CASUAL
LABEL_SETS = {"communicative": COMMUNICATIVE, "casual": CASUAL, "all": MOVEMENTS}
LabelChoice = str | Iterable[str] | None
"""The name of one of the `LABEL_SETS`, some labels (in a list, or with commas between), or None for all."""


def _key(label: str) -> str:
    """A label without its letter case, articles, hyphens and underscores."""
    words = normalise_name(label).replace("_", " ").replace("-", " ").split()
    return " ".join(word for word in words if word not in ("a", "an", "the"))


_PAPER_NAMES = {_key(name): name for name in (*MOVEMENTS, OTHER)} | {
    code: name for i, name in enumerate(MOVEMENTS, 1) for code in (f"m{i:02}", f"m{i}")
}


def paper_name(label: str) -> str | None:
    """Which of the ten movements, or `OTHER`, a label such as M03 or "raising_hand" stands for, if any."""
    return _PAPER_NAMES.get(_key(label))


def is_other(label: str) -> bool:
    """Whether the label is that of ordinary activity."""
    return paper_name(label) == OTHER


def match_label(name: str, labels: Sequence[str], what: str) -> str:
    """The one of `labels` that `name` stands for, as "M04" does for "nodding". `what` is for the error."""
    by_meaning = {paper_name(label) or _key(label): label for label in labels}
    return (
        name
        if name in labels
        else by_meaning.get(paper_name(name) or _key(name)) or choose(name, labels, what)
    )


def merge_synonyms(labels: pl.Series) -> pl.Series:
    """Respell labels that mean the same, such as M03 and "raising-hand", as the first of them."""
    first: dict[str, str] = {}
    given = labels.unique(maintain_order=True)
    names = {label: first.setdefault(paper_name(label) or label.replace("_", " "), label) for label in given}
    return labels.replace(names) if len(first) < len(given) else labels


def chosen_labels(present: Sequence[str], wanted: LabelChoice) -> list[str]:
    """Those of the data's labels, `present`, that the user has chosen."""
    if wanted is None:
        return list(present)
    if isinstance(wanted, str) and normalise_name(wanted) in LABEL_SETS:
        members = LABEL_SETS[normalise_name(wanted)]
        labels = [label for label in present if paper_name(label) in members]
        if missing := [name for name in members if name not in map(paper_name, labels)]:
            raise InputError(
                f'The set "{wanted}" needs {listing(missing, 10)}, which the data lacks. Its labels are '
                f"{listing(present, 12)}. Record those movements, or list labels with commas between."
            )
        return labels
    names = wanted.split(",") if isinstance(wanted, str) else wanted
    asked = {match_label(name, present, "a label or a set") for name in names}
    return [label for label in present if label in asked]
