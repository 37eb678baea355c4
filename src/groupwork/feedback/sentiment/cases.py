"""A table's labelled posts, as cases to train and evaluate a sentiment model on."""

from difflib import get_close_matches
from hashlib import sha256

import numpy as np
import polars as pl

from groupwork.data.errors import Faults, InputError
from groupwork.data.words import count, natural_key, normalise_name
from groupwork.feedback.posts import Feedback, Post
from groupwork.feedback.sentiment.model import SENTIMENTS
from groupwork.learning.cases import Cases
from groupwork.learning.estimator import as_inputs

MAX_LABELS = 20
_FEW_ROWS = 50
_ABBREVIATIONS = {"neg": "negative", "neu": "neutral", "neut": "neutral", "pos": "positive"}
_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"} | dict.fromkeys(
    ("dev", "val", "valid", "validation"), "dev"
)


def sentiment_cases(feedback: Feedback) -> Cases:
    """The posts that have a label. Those with the same text are held out together."""
    if not feedback.table["label"].count():
        raise InputError(
            f'{feedback.name} has no labels. Give it one column of comments and a column "label", '
            "with positive, neutral or negative in the rows that you have read."
        )
    usable = [
        bool(label and (post.text or post.image))
        for label, post in zip(feedback.table["label"], feedback.posts, strict=True)
    ]
    posts = [post for post, keep in zip(feedback.posts, usable, strict=True) if keep]
    table = feedback.table.filter(pl.Series(usable))
    row_labels, labels = _labels(table, feedback.name)
    ids = table.select("row", "id", "course", "question").with_columns(
        split=pl.Series(_splits(table, feedback.name), dtype=pl.String),
        post=pl.Series(map(_content_hash, posts), dtype=pl.String),
    )
    notes = [*feedback.notes, *feedback.picture_faults]
    if left_out := usable.count(False):
        notes.append(f"{count(left_out, 'row')} without a label or without content left out.")
    return Cases(
        inputs=as_inputs(posts),
        truth=np.array([labels.index(label) for label in row_labels], dtype=np.int64),
        labels=labels,
        ids=ids.select(column for column in ids if column.count() or not len(ids)),
        unit="post",
        notes=tuple(notes),
    )


def _content_hash(post: Post) -> str:
    """What two posts share if they have the same text or, lacking text, the same picture."""
    content = normalise_name(post.text).encode() or (post.image.read_bytes() if post.image else b"")
    return sha256(content).hexdigest()[:12]


def _splits(table: pl.DataFrame, file_name: str) -> list[str | None]:
    """Each row's split as train, dev or test, or None where it is blank."""
    Faults(
        f'{file_name}, row {row}: the split "{split}" is not train, dev or test.'
        for row, split in table.select("row", "split").drop_nulls().rows()
        if normalise_name(split) not in _SPLITS
    ).raise_any()
    return [split and _SPLITS[normalise_name(split)] for split in table["split"]]


def _labels(table: pl.DataFrame, file_name: str) -> tuple[list[str], tuple[str, ...]]:
    """Each row's label in one spelling, and the different labels in order."""
    row_labels = [_ABBREVIATIONS.get(label, label) for label in map(normalise_name, table["label"])]
    used = set(row_labels)
    if len(used) > MAX_LABELS:
        raise InputError(
            f'{file_name} has {len(used)} different labels; the limit is {MAX_LABELS}. Check "label".'
        )
    typos = {
        label: meant
        for label in used - set(SENTIMENTS)
        for meant in get_close_matches(label, SENTIMENTS, 1, 0.8)
        if meant in used and meant not in label  # "very positive" is a label of its own.
    }
    Faults(
        f'{file_name}, row {row}: "{label}" is not a label. Did you mean "{typos[label]}"?'
        for row, label in zip(table["row"], row_labels, strict=True)
        if label in typos
    ).raise_any()
    # A few rows may lack a sentiment by chance, and the model should still know it.
    if len(row_labels) < _FEW_ROWS and used <= set(SENTIMENTS):
        return row_labels, SENTIMENTS
    return row_labels, tuple(sorted(used, key=natural_key))
