"""A post, which is one student's comment and picture, and the posts of a file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.extras import MissingExtraError
from groupwork.feedback.readers.picture import find_picture, read_picture
from groupwork.feedback.readers.survey import read_comments
from groupwork.learning.jobs.parallel import progress


@dataclass(frozen=True)
class Post:
    """A comment, the path of a picture, or both."""

    text: str = ""
    image: Path | None = None


def as_posts(items: Iterable[Post | str | None]) -> list[Post]:
    """Convert strings to posts without a picture, and a data frame's None or NaN to empty posts."""
    if isinstance(items, str):
        raise InputError('Give the comments as a list, such as ["The labs were great"].')
    posts = (item if isinstance(item, Post) else Post(item or "") for item in items)
    return [
        Post(post.text if isinstance(post.text, str) else "", Path(post.image) if post.image else None)
        for post in posts
    ]


@dataclass(frozen=True, eq=False)
class Feedback:
    """The posts of one file.

    Attributes:
        name: The file's name.
        table: `readers.survey.COLUMNS`, with a row for each post.
        posts: Each row's text, and its picture if that can be used.
        notes: What the user should know of how the file was read.
        picture_faults: A message for each picture that cannot be used.
    """

    name: str
    table: pl.DataFrame
    posts: list[Post]
    notes: tuple[str, ...] = ()
    picture_faults: tuple[str, ...] = ()


def read_feedback(
    path: Path, columns: Sequence[str] = (), course: str | None = None, any_image_path: bool = False
) -> Feedback:
    """Read a table, or a folder's posts.csv. A post whose picture cannot be used goes on without it."""
    path = path / "posts.csv" if path.is_dir() else path
    comments = read_comments(path, columns, course)
    names = comments.table["image"].drop_nulls().unique(maintain_order=True)
    pictures, unusable = {}, {}
    for name in progress(names, len(names), "Checking pictures") if len(names) else ():
        try:
            picture = find_picture(name, path.parent, any_image_path)
            read_picture(picture, size=8)
            pictures[name] = picture
        except MissingExtraError:
            raise
        except InputError as error:
            unusable[name] = f'the picture "{name[:200]}" {error}'
    rows = comments.table.select("row", "text", "image").rows()
    posts = [Post(text or "", pictures.get(name)) for _, text, name in rows]
    faults = [f"{path.name}, row {row}: {unusable[name]}" for row, _, name in rows if name in unusable]
    return Feedback(path.name, comments.table, posts, comments.notes, tuple(faults))
