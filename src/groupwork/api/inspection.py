"""What a file holds, whichever of the supported formats it is in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from groupwork.data.errors import InputError
from groupwork.data.study import TABLES
from groupwork.data.words import normalise_name
from groupwork.formats.study import summaries
from groupwork.formats.study.registry import ELAN_SUFFIXES, UnknownFormatError
from groupwork.formats.study.source import File
from groupwork.formats.tables.reader import SUFFIXES

Record = dict[str, Any]

AFFECT_FOLDER = "affect.readers.folder:describe_affect_folder"
# Further formats, tried in this order and imported only then. Each function takes the path of a file or
# folder. It gives JSON values with a `format` (or an object whose `summary()` does), or else None.
DESCRIBERS = [
    "api.inspection:describe_model",
    AFFECT_FOLDER,
    "affect.readers.devices:describe_body",
    "talk.source:describe",
    "movement.readers.motion:describe_motion",
]


@dataclass(frozen=True)
class Inspection:
    """A description with `format`, and then `tiers` for annotations or `channels` for signals."""

    path: Path
    found: Record

    def record(self) -> Record:
        return self.found

    def facts(self) -> dict[str, str]:
        """What is not a table or a note, as text."""
        plain = {key: value for key, value in self.found.items() if key not in (*self.tables(), "notes")}
        return {key: _text(value) for key, value in plain.items() if value not in (None, [], {})}

    def tables(self) -> dict[str, tuple[list[str], list[list[str]]]]:
        """Each list of records as titles and rows of text, without the columns that are empty."""
        tables = {}
        for key, rows in self.found.items():
            if isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows):
                titles = list(dict.fromkeys(k for row in rows for k in row if row[k] not in (None, [])))
                tables[key] = titles, [[_text(row.get(title)) for title in titles] for row in rows]
        return tables

    def __repr__(self) -> str:
        sizes = {key: str(len(rows)) for key, (_, rows) in self.tables().items()}
        return f"<{self.path.name}: {_text(self.facts() | sizes)}>"


def _text(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_text(inner)}" for key, inner in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    return "" if value is None else f"{round(value, 3):.10g}" if isinstance(value, float) else str(value)


def inspect(path: File) -> Inspection:
    """Describe a file or folder of annotations, signals or comments, a rubric or a model."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.suffix.lower() == ".toml":
        return Inspection(path, summaries.describe_rubric(path))
    faults: list[InputError] = []
    for describe in _describers(path):
        # Almost any table with a column of words passes for feedback, a faulty table of events too.
        if describe is describe_feedback and not all(isinstance(f, UnknownFormatError) for f in faults):
            continue
        try:
            if (found := describe(path)) is not None:
                return Inspection(path, found if isinstance(found, dict) else found.summary())
        except InputError as error:
            faults.append(error)
    # A reader that knew the format and found it damaged has more to say than one that did not know it.
    raise min(faults, key=lambda error: isinstance(error, UnknownFormatError))


def _describers(path: Path) -> Iterator[Callable[[Path], Any]]:
    if path.suffix.lower() not in ELAN_SUFFIXES:
        # An affect folder may hold its predicted events, which alone would pass for a study.
        if path.is_dir() and _beside_events(path):
            yield _imported(AFFECT_FOLDER)
        # Many tables have a group and a name, so a study's side tables are the last guess.
        yield partial(summaries.describe_coded, side_tables=False)
        yield from map(_imported, DESCRIBERS)
        yield describe_feedback
    yield summaries.describe_coded


def _beside_events(folder: Path) -> bool:
    """Whether a folder has a table of events, and also tables that are no part of a study."""
    tables = {normalise_name(file.stem) for file in folder.iterdir() if file.suffix.lower() in SUFFIXES}
    return "events" in tables and not tables <= set(TABLES)


def _imported(name: str) -> Any:
    module, function = name.split(":")
    return getattr(import_module(f"groupwork.{module}"), function)


def describe_feedback(path: Path) -> Record | None:
    from groupwork.feedback.readers import survey, survey_columns

    file = path / "posts.csv" if path.is_dir() else path
    if not file.is_file() or file.suffix.lower() not in SUFFIXES or normalise_name(file.stem) in TABLES:
        return None
    try:
        comments = survey.read_comments(file)
    except survey.UnclearColumnError:
        return None
    table = comments.table
    written = sum(not survey_columns.is_no_comment(text) for text in table["text"])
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
        "notes": list(comments.notes),
    }


def describe_model(path: Path) -> Record | None:
    if path.suffix.lower() != ".safetensors":
        return None
    from groupwork.learning.model_file import read_header

    header = read_header(path)
    shown = {key: header.get(key) for key in ("analysis", "method", "version", "labels", "basis", "settings")}
    scores = header.get("held_out") or {}
    return {
        "format": "model",
        **shown,
        "held_out": {key: value for key, value in scores.items() if not isinstance(value, list | dict)},
    }
