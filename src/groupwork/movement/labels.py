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


def _key(label: str) -> str:
    words = normalise_name(label).replace("_", " ").replace("-", " ").split()
    return " ".join(word for word in words if word not in ("a", "an", "the"))


_KNOWN = {_key(name): name for name in (*MOVEMENTS, OTHER)} | {
    code: name for i, name in enumerate(MOVEMENTS, 1) for code in (f"m{i:02}", f"m{i}")
}


def paper_name(label: str) -> str | None:
    """Which of the ten movements, or `OTHER`, a label such as M03 or "raising_hand" stands for, if any."""
    return _KNOWN.get(_key(label))


def one_name_each(labels: pl.Series) -> pl.Series:
    """Labels that stand for the same thing, such as M03 and "raising-hand", spelt as the first of them."""
    first: dict[str, str] = {}
    given = labels.unique(maintain_order=True)
    names = {label: first.setdefault(paper_name(label) or label.replace("_", " "), label) for label in given}
    return labels.replace(names) if len(first) < len(given) else labels


def chosen_labels(found: Sequence[str], wanted: str | Iterable[str] | None) -> list[str]:
    """Those of the data's labels that are in a named set, or in a list of labels."""
    if wanted is None:
        return list(found)
    if isinstance(wanted, str) and normalise_name(wanted) in LABEL_SETS:
        members = LABEL_SETS[normalise_name(wanted)]
        labels = [label for label in found if paper_name(label) in members]
        if missing := [name for name in members if name not in map(paper_name, labels)]:
            raise InputError(
                f'The set "{wanted}" needs {listing(missing, 10)}, which the data lacks. Its labels are '
                f"{listing(found, 12)}. Record those movements, or list labels with commas between."
            )
        return labels
    names = wanted.split(",") if isinstance(wanted, str) else wanted
    spelt = {paper_name(label) or label: label for label in found}
    asked = {spelt.get(paper_name(name) or "") or choose(name, found, "a label or a set") for name in names}
    return [label for label in found if label in asked]
