"""What a file holds, whichever of the supported formats it is in."""

from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from pathlib import Path

from groupwork.data.errors import InputError
from groupwork.formats.readers import (
    Describer,
    Description,
    Evidence,
    Reader,
    UnknownFormatError,
    choose_reader,
)
from groupwork.formats.study.coded_files import ELAN_SUFFIXES
from groupwork.formats.study.descriptions import describe_codes, describe_rubric, describe_study_files
from groupwork.formats.study.source import File
from groupwork.formats.tables.reader import parsing_once

# Each has `DESCRIBERS` in its module `inspection`, which is imported only when it is needed.
ANALYSES = ("affect", "feedback", "movement", "talk")


@dataclass(frozen=True)
class Inspection:
    """A description with `format`, and then `tiers` for annotations or `channels` for signals."""

    path: Path
    found: Description

    def record(self) -> Description:
        """What `--json` prints."""
        return self.found

    def facts(self) -> dict[str, str]:
        """The single values of the description, as text."""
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
    """Describe what a file or folder holds, without changing it.

    Args:
        path: Coded observations, a transcript, a sensor recording, comments, a rubric or a model.

    Returns:
        An Inspection. Its `record()` has the `format`, and then `tiers` for annotations or `channels`
        for signals.

    Raises:
        InputError: If the file is damaged, is in no known format, or fits two formats equally well.

    Example:
        >>> groupwork.inspect("group1_coderA.eaf").record()["tiers"]
    """
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    by_suffix = {
        ".toml": describe_rubric,
        ".safetensors": _describe_model,
        **dict.fromkeys(ELAN_SUFFIXES, describe_study_files),
    }
    with parsing_once():
        return Inspection(path, by_suffix.get(path.suffix.lower(), _describe_by_contents)(path))


def _describe_by_contents(path: Path) -> Description:
    """Ask every analysis's describers, and the study's."""
    describers = [Describer("coded observations", describe_codes, Evidence.COLUMNS)]
    for analysis in ANALYSES:
        describers += import_module(f"groupwork.{analysis}.inspection").DESCRIBERS
    faults: list[InputError] = []

    @cache
    def attempt(describer: Describer) -> Description | None:
        # A damaged table of events must not pass for something that nearly any table passes for.
        if faults and describer.evidence == Evidence.WEAK and path.is_file():
            return None
        try:
            return describer.describe(path)
        except UnknownFormatError:
            return None
        except InputError as error:
            faults.append(error)
            return None

    def recognises(describer: Describer, _: Path) -> bool:
        return attempt(describer) is not None

    readers = [Reader(d.name, partial(recognises, d), partial(attempt, d), d.evidence) for d in describers]
    if (reader := choose_reader(readers, path, path.name)) and (description := reader.read()):
        return description
    if faults:
        raise faults[0]
    # Many tables have a group and a name, so a study's side tables are the last guess.
    return describe_study_files(path)


def _describe_model(path: Path) -> Description:
    from groupwork.learning.model_file import read_header

    header = read_header(path)
    shown = {key: header.get(key) for key in ("analysis", "method", "version", "labels", "basis", "settings")}
    scores = header.get("held_out") or {}
    return {
        "format": "model",
        **shown,
        "held_out": {key: value for key, value in scores.items() if not isinstance(value, list | dict)},
    }
