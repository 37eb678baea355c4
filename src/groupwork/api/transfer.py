"""Bringing coded files into a study's tables, and sending a study out in other forms."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from groupwork.collaboration.feature_table import feature_tables
from groupwork.data.errors import Faults, InputError, choose
from groupwork.data.frames import ResultTable
from groupwork.data.pseudonyms import Pseudonyms
from groupwork.data.rubric import Rubric, builtin_rubric
from groupwork.data.selection import Selection
from groupwork.data.study import TABLES, TASK, Study
from groupwork.data.words import count, listing, normalise_name
from groupwork.formats.output import table_bytes, write_new_files
from groupwork.formats.study.coded_files import Part
from groupwork.formats.study.reader import REVIEW_LIST, RUBRIC_FILE, assemble, find_rubric, load_parts
from groupwork.formats.study.rubric_draft import draft_rubric
from groupwork.formats.study.rubric_file import RubricSource, as_rubric, read_rubric
from groupwork.formats.study.source import File, Source, as_paths, read_study
from groupwork.formats.study.writer import Files, elan_files, table_files, workbook_files

_WRITERS = {"eaf": elan_files, "xlsx": workbook_files, "csv": table_files}
FORMS = (*_WRITERS, "features")
_FEATURE_TABLES = ("features", "task_features", "transitions")


@dataclass(frozen=True, eq=False)
class Transfer:
    """The files that were written, and the study that they hold."""

    study: Study = field(repr=False)
    folder: Path
    files: list[Path]
    notes: tuple[str, ...]

    @property
    def sizes(self) -> dict[str, int]:
        """How many groups, tasks, events and ratings the study has."""
        events = self.study.events
        return {
            "groups": events["group"].n_unique(),
            "tasks": events.n_unique(TASK),
            "events": len(events),
            "ratings": len(self.study.ratings),
        }

    def record(self) -> dict[str, Any]:
        """What `--json` prints."""
        files = list(map(str, self.files))
        return {"files": files, **self.sizes, "simulated": self.study.simulated, "notes": list(self.notes)}

    def __repr__(self) -> str:
        held = listing(count(n, noun[:-1]) for noun, n in self.sizes.items())
        names = listing((file.name for file in self.files), 5)
        return f"Wrote {names} to {self.folder}: {held}." + " The data is simulated." * self.study.simulated


def import_files(
    files: File | Sequence[File], out: File, rubric: RubricSource | None = None, *, pseudonymise: bool = False
) -> Transfer:
    """Check coded files of any supported format, and write them as a study's tables and rubric.

    Args:
        files: ELAN files or exports, BORIS exports, grids, tables, or folders of them.
        out: The study's folder. No file in it is replaced.
        rubric: The rubric, or the path of its file. By default, the one in `out`, else the one beside the
            files, else the built-in one. Files that use none of the built-in codes get a draft.
        pseudonymise: Replace names by numbers, and drop free text, dates and media paths.

    Returns:
        The `files` that were written, the `study` that they hold, and `notes` on what was left out.

    Example:
        >>> groupwork.import_files(["monday.xlsx", "boris.tsv"], "study").study
    """
    paths = as_paths(files)
    parts, notes, faults = load_parts(paths)
    if rubric is None:
        prepared = Path(out) / RUBRIC_FILE
        rubric = find_rubric([*paths, prepared] if prepared.is_file() else paths)
    if rubric is None:
        faults.raise_any()
        study = _study_without_rubric(parts, paths, notes)
    else:
        study = assemble(parts, as_rubric(rubric), notes, faults, paths)
    return export(study, "csv", out, pseudonymise=pseudonymise)


def _study_without_rubric(parts: Sequence[Part], paths: Sequence[Path], notes: list[str]) -> Study:
    """Read files that came with no rubric: under the built-in one if they fit it, and else under a draft."""
    with suppress(InputError):  # A draft reads every file again, so the usual case is tried first.
        study = assemble(parts, builtin_rubric(), notes, Faults(), paths)
        if len(study.notes) == len(notes):
            return study
    rubric = _builtin_or_draft_rubric(parts, paths, notes)
    return assemble(parts, rubric, notes, Faults(), paths)


def _builtin_or_draft_rubric(parts: Sequence[Part], paths: Sequence[Path], notes: list[str]) -> Rubric:
    draft, builtin = draft_rubric(parts, paths), builtin_rubric()
    if any(layer in builtin.layers.values() for layer in draft.rubric.layers.values()):
        return builtin
    if not draft.sure:
        raise InputError(
            "These files have codes and ratings of their own, and the ratings' order cannot be told. Run "
            "`groupwork init DIR FILE...`, put the ratings in order in DIR/rubric.toml, and import to DIR."
        )
    notes += [
        f"The codes are not the built-in ones, so {RUBRIC_FILE} is a draft made from them.",
        *draft.checks,
    ]
    return draft.rubric


def features(
    study: Source, selection: Selection | None = None, *, rubric: RubricSource | None = None
) -> dict[str, ResultTable]:
    """Turn a study's codes into counts, rates and shares, for analysis elsewhere.

    Args:
        study: A study, the path of one, or a data frame of events.
        selection: The layers, coder, modality and rating dimension to use.
        rubric: The rubric to read the study with, or the path of its file. By default, its own.

    Returns:
        Polars tables by name, each with `to_pandas()`: `features` (a row for each task and student),
        `task_features`, `transitions`, and the `codebook` that explains every column.

    Example:
        >>> groupwork.features("study")["task_features"].to_pandas()
    """
    tables = feature_tables(read_study(study, rubric), selection or Selection())
    return {name: ResultTable(table) for name, table in tables.items()}


def export(
    study: Source,
    to: str,
    out: File,
    selection: Selection | None = None,
    *,
    rubric: RubricSource | None = None,
    pseudonymise: bool = False,
) -> Transfer:
    """Write a study as ELAN files, a workbook, tables or features.

    Args:
        study: A study, the path of one, or a data frame of events.
        to: "eaf", "xlsx", "csv" or "features".
        out: The folder to write to. No file in it is replaced.
        selection: The codings that features are made of. The other forms hold the whole study.
        rubric: The rubric to read the study with, or the path of its file. By default, its own.
        pseudonymise: Replace names by numbers, and drop free text, dates and media paths.

    Returns:
        The `files` that were written, the `study` that they hold, and `notes` on what was left out.

    Example:
        >>> groupwork.export("study", "xlsx", "to-share", pseudonymise=True).files
    """
    to, out, selection = choose(to, FORMS, "a form to export to"), Path(out), selection or Selection()
    if to != "features" and replace(selection, layers=tuple(selection.layers)) != Selection():
        raise InputError(
            f"An export to {to} holds the whole study. Layers and coders are chosen only for features."
        )
    study = read_study(study, rubric)
    if pseudonymise:
        pseudonyms = Pseudonyms(study)
        study, selection = pseudonyms.study(), pseudonyms.selection(selection)
    files: Files
    if to == "features":
        tables = features(study, selection)
        files = {f"{name}.csv": table_bytes(table, ".csv") for name, table in tables.items()}
    else:
        files = _WRITERS[to](study)
        if (out / RUBRIC_FILE).is_file() and read_rubric(out / RUBRIC_FILE) == study.rubric:
            del files[RUBRIC_FILE]  # The user's own copy, with its comments, stays.
    others = [path for path in sorted(out.glob("*.*")) if path.name not in files]
    if pseudonymise and (named := [path.name for path in others if _may_hold_names(path)]):
        raise InputError(f"{out} holds {listing(named)}, which may have real names. Choose an empty folder.")
    notes = study.notes
    if to != "features" and (joining := [path.name for path in others if _is_study_file(path)]):
        notes += (f"{out} also holds {listing(joining)}, which will be read as part of the same study.",)
    return Transfer(study, out, write_new_files(out, files), notes)


def _is_study_file(path: Path) -> bool:
    return path.suffix.lower() == ".eaf" or normalise_name(path.stem) in (*TABLES, "study")


def _may_hold_names(path: Path) -> bool:
    """Whether a file has a name that an earlier export or a list of drafts would have."""
    return _is_study_file(path) or path.stem in _FEATURE_TABLES or path.name.endswith(REVIEW_LIST)
