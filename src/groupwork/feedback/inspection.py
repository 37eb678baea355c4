"""The formats of feedback that `groupwork inspect` describes."""

from pathlib import Path

from groupwork.data.study import TABLES
from groupwork.data.words import normalise_name
from groupwork.feedback.readers.columns import UnclearColumnError, is_no_comment
from groupwork.feedback.readers.survey import read_comments
from groupwork.formats.readers import Describer, Description, Evidence
from groupwork.formats.tables.reader import SUFFIXES


def describe_feedback(path: Path) -> Description | None:
    """Count the answers in a table of comments, or in a folder's posts.csv. None for anything else."""
    file = path / "posts.csv" if path.is_dir() else path
    if not file.is_file() or file.suffix.lower() not in SUFFIXES or normalise_name(file.stem) in TABLES:
        return None
    try:
        comments = read_comments(file)
    except UnclearColumnError:
        return None
    table = comments.table
    written = sum(not is_no_comment(text) for text in table["text"])
    counts = {
        f"{column}s": table.drop_nulls(column).group_by(column, maintain_order=True).len("answers").to_dicts()
        for column in ("question", "course", "label", "split")
    }
    return {
        "format": "feedback",
        "answers": len(table),
        "comments": written,
        "pictures": table["image"].count(),
        **counts,
        "columns": comments.columns,
        "notes": list(comments.notes),
    }


# Almost any table with a column of words passes for feedback.
DESCRIBERS = [Describer("feedback", describe_feedback, Evidence.WEAK)]
