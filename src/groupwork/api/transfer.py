"""Bringing coded files into a study's tables, and sending a study out in other forms."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from groupwork.collaboration.feature_table import feature_tables
from groupwork.data.errors import Faults, InputError, choose
from groupwork.data.rubric import Rubric, builtin_rubric
from groupwork.data.selection import Selection
from groupwork.data.study import TABLES, TASK, Study
from groupwork.data.words import count, listing, normalise_name
from groupwork.formats.output import table_bytes, write_new_files
from groupwork.formats.study.coded_files import Part
from groupwork.formats.study.reader import RUBRIC_FILE, assemble, find_rubric, load_parts
from groupwork.formats.study.rubric_draft import draft_rubric
from groupwork.formats.study.rubric_file import read_rubric
from groupwork.formats.study.source import File, Source, as_paths, read_study
from groupwork.formats.study.writer import Files, elan_files, table_files, workbook_files

_WRITERS = {"eaf": elan_files, "xlsx": workbook_files, "csv": table_files}
FORMS = (*_WRITERS, "features")


@dataclass(frozen=True, eq=False)
class Transfer:
    """The files that were written, and the study that they hold."""

    study: Study = field(repr=False)
    folder: Path
    files: list[Path]
    notes: tuple[str, ...]

    @property
    def sizes(self) -> dict[str, int]:
        events = self.study.events
        return {
            "groups": events["group"].n_unique(),
            "tasks": events.n_unique(TASK),
            "events": len(events),
            "ratings": len(self.study.ratings),
        }

    def record(self) -> dict[str, Any]:
        files = list(map(str, self.files))
        return {"files": files, **self.sizes, "simulated": self.study.simulated, "notes": list(self.notes)}

    def __repr__(self) -> str:
        held = listing(count(n, noun[:-1]) for noun, n in self.sizes.items())
        names = listing((file.name for file in self.files), 5)
        return f"Wrote {names} to {self.folder}: {held}." + " The data is simulated." * self.study.simulated


def import_files(
    files: File | Sequence[File],
    out: File,
    rubric: Rubric | File | None = None,
    *,
    pseudonymise: bool = False,
) -> Transfer:
    """Check coded files of any supported format, and write them to `out` as a study's tables and rubric.

    The rubric is `rubric`, else the one in `out`, else the one beside the files, else the built-in one.
    Files that use none of the built-in codes get a draft.
    """
    paths = as_paths(files)
    parts, notes, faults = load_parts(paths)
    if rubric is None:
        prepared = Path(out) / RUBRIC_FILE
        rubric = find_rubric([*paths, *[prepared] * prepared.is_file()])
    if rubric is None:
        faults.raise_any()
        study = _fitted_study(parts, paths, notes)
    else:
        rubric = rubric if isinstance(rubric, Rubric) else read_rubric(Path(rubric))
        study = assemble(parts, rubric, notes, faults, paths)
    return export(study, "csv", out, pseudonymise=pseudonymise)


def _fitted_study(parts: Sequence[Part], paths: Sequence[Path], notes: list[str]) -> Study:
    with suppress(InputError):  # A draft reads every file again, so the usual case is tried first.
        study = assemble(parts, builtin_rubric(), notes, Faults(), paths)
        if len(study.notes) == len(notes):
            return study
    rubric = _fitting_rubric(parts, paths, notes)
    return assemble(parts, rubric, notes, Faults(), paths)


def _fitting_rubric(parts: Sequence[Part], paths: Sequence[Path], notes: list[str]) -> Rubric:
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


def features(study: Source, selection: Selection | None = None) -> dict[str, pl.DataFrame]:
    """The tables `features` (by task and student), `task_features`, `transitions` and their `codebook`."""
    return feature_tables(read_study(study), selection or Selection())


def export(
    study: Source, to: str, out: File, selection: Selection | None = None, *, pseudonymise: bool = False
) -> Transfer:
    """Write a study to the folder `out` as "eaf", "xlsx", "csv" or "features". Nothing is overwritten.

    `selection` chooses the codings that features are made of; the other forms hold the whole study.
    """
    to, out = choose(to, FORMS, "a form to export to"), Path(out)
    if to != "features" and selection and replace(selection, layers=tuple(selection.layers)) != Selection():
        raise InputError(
            f"An export to {to} holds the whole study. Layers and coders are chosen only for features."
        )
    study = read_study(study, pseudonymise=pseudonymise)
    files: Files
    if to == "features":
        files = {
            f"{name}.csv": table_bytes(table, ".csv") for name, table in features(study, selection).items()
        }
    else:
        files = _WRITERS[to](study)
        if (out / RUBRIC_FILE).is_file() and read_rubric(out / RUBRIC_FILE) == study.rubric:
            del files[RUBRIC_FILE]  # The user's own copy, with its comments, stays.
    others = [
        path.name
        for path in sorted(out.glob("*.*"))
        if path.name not in files
        and (path.suffix.lower() == ".eaf" or normalise_name(path.stem) in (*TABLES, "study"))
    ]
    if others and pseudonymise:
        raise InputError(f"{out} holds {listing(others)}, which may have real names. Choose an empty folder.")
    notes = study.notes
    if others and to != "features":
        notes += (f"{out} also holds {listing(others)}, which will be read as part of the same study.",)
    return Transfer(study, out, write_new_files(out, files), notes)
