"""Posts, and a table of them as cases to learn from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from hashlib import sha256
from pathlib import Path

import numpy as np
import polars as pl

from groupwork.data.errors import Faults, InputError
from groupwork.data.extras import MissingExtraError
from groupwork.data.words import count, natural_key, normalise_name
from groupwork.feedback.readers.picture import find_picture, read_picture
from groupwork.feedback.readers.survey import read_comments
from groupwork.learning.cases import Cases
from groupwork.learning.estimator import as_inputs
from groupwork.learning.jobs.parallel import progress

SENTIMENTS = ("negative", "neutral", "positive")
MAX_LABELS = 20
FEW_ROWS = 50
_SHORT = {"neg": "negative", "neu": "neutral", "neut": "neutral", "pos": "positive"}
_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"} | dict.fromkeys(
    ("dev", "val", "valid", "validation"), "dev"
)


@dataclass(frozen=True)
class Post:
    """A comment, a picture, or both."""

    text: str = ""
    image: Path | None = None


def as_posts(items: Iterable[Post | str | None]) -> list[Post]:
    """Plain strings serve as posts without a picture. A data frame's empty cell is None or NaN."""
    if isinstance(items, str):
        raise InputError('Give the comments as a list, such as ["The labs were great"].')
    posts = (item if isinstance(item, Post) else Post(item or "") for item in items)
    return [
        Post(post.text if isinstance(post.text, str) else "", Path(post.image) if post.image else None)
        for post in posts
    ]


@dataclass(frozen=True, eq=False)
class Feedback:
    """`table` has `formats.survey.COLUMNS` and a row for each of the `posts`."""

    name: str
    table: pl.DataFrame
    posts: list[Post]
    notes: tuple[str, ...] = ()
    picture_faults: tuple[str, ...] = ()


def read_feedback(
    path: Path, columns: Sequence[str] = (), course: str | None = None, any_image_path: bool = False
) -> Feedback:
    """A table's posts. A picture that cannot be used is named, and its post goes on without it."""
    path = path / "posts.csv" if path.is_dir() else path
    comments = read_comments(path, columns, course)
    names = comments.table["image"].drop_nulls().unique(maintain_order=True)
    pictures, flaws = {}, {}
    for name in progress(names, len(names), "Checking pictures") if len(names) else ():
        try:
            read_picture(found := find_picture(name, path.parent, any_image_path), 8)
            pictures[name] = found
        except MissingExtraError:
            raise
        except InputError as error:
            flaws[name] = f'the picture "{name[:200]}" {error}'
    rows = comments.table.select("row", "text", "image").rows()
    posts = [Post(text or "", pictures.get(name)) for _, text, name in rows]
    faults = [f"{path.name}, row {row}: {flaws[name]}" for row, _, name in rows if name in flaws]
    return Feedback(path.name, comments.table, posts, comments.notes, tuple(faults))


def feedback_cases(feedback: Feedback) -> Cases:
    """The labelled posts. Those with the same text are held out together."""
    table = feedback.table
    if table["label"].null_count() == len(table):
        raise InputError(
            f'{feedback.name} has no labels. Give it one column of comments and a column "label", '
            "with positive, neutral or negative in the rows that you have read."
        )
    usable = [
        bool(label and (p.text or p.image)) for label, p in zip(table["label"], feedback.posts, strict=True)
    ]
    posts = [post for post, keep in zip(feedback.posts, usable, strict=True) if keep]
    table = table.filter(pl.Series(usable))
    names, labels = _labels(table, feedback.name)
    splits = [split and _SPLITS.get(normalise_name(split), "?") for split in table["split"]]
    Faults(
        f'{feedback.name}, row {row}: the split "{given}" is not train, dev or test.'
        for row, given, split in zip(table["row"], table["split"], splits, strict=True)
        if split == "?"
    ).raise_any()
    content = [
        normalise_name(post.text).encode() or (post.image.read_bytes() if post.image else b"")
        for post in posts
    ]
    ids = table.select("row", "id", "course", "question").with_columns(
        split=pl.Series(splits, dtype=pl.String),
        post=pl.Series([sha256(item).hexdigest()[:12] for item in content], dtype=pl.String),
    )
    left_out = (
        [f"{count(n, 'row')} without a label or without content left out."]
        if (n := usable.count(False))
        else []
    )
    return Cases(
        inputs=as_inputs(posts),
        truth=np.array([labels.index(name) for name in names], dtype=np.int64),
        labels=labels,
        ids=ids.select(column for column in ids if column.null_count() < len(ids) or not len(ids)),
        unit="post",
        notes=(*feedback.notes, *feedback.picture_faults, *left_out),
    )


def _labels(table: pl.DataFrame, name: str) -> tuple[list[str], tuple[str, ...]]:
    """Each row's label in one spelling, and the labels in order."""
    names = [_SHORT.get(normalise_name(label), normalise_name(label)) for label in table["label"]]
    found = set(names)
    if len(found) > MAX_LABELS:
        raise InputError(
            f'{name} has {len(found)} different labels; the limit is {MAX_LABELS}. Check "label".'
        )
    slips = {label: get_close_matches(label, SENTIMENTS, 1, 0.8) for label in found - set(SENTIMENTS)}
    Faults(
        f'{name}, row {row}: "{label}" is not a label. Did you mean "{slips[label][0]}"?'
        for row, label in zip(table["row"], names, strict=True)
        if slips.get(label) and slips[label][0] in found and slips[label][0] not in label
    ).raise_any()
    # A few rows may lack a sentiment by chance, and the model should still know it.
    few = len(names) < FEW_ROWS and found <= set(SENTIMENTS)
    return names, SENTIMENTS if few else tuple(sorted(found, key=natural_key))
