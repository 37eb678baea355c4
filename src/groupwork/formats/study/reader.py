"""Reading a study from a folder, a file or several files."""

import filecmp
import os
import re
from collections.abc import Container, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl

from groupwork.data.errors import Faults, InputError
from groupwork.data.name_collisions import CONTEXT
from groupwork.data.rubric import Rubric, builtin_rubric
from groupwork.data.study import TABLES, Study
from groupwork.data.validation import validate_study
from groupwork.data.words import column_key, listing, natural_key, normalise_name
from groupwork.formats.elan.tier_tables import ONLY_TASK, TierTables, named_fields
from groupwork.formats.readers import UnknownFormatError
from groupwork.formats.study.coded_files import USE_LISTEN, Part, read_coded_file
from groupwork.formats.study.rubric_file import read_rubric
from groupwork.formats.tables.reader import SUFFIXES

RUBRIC_FILE = "rubric.toml"
REVIEW_LIST = ".review.csv"  # Ends the name of the list that is written beside an ELAN file of drafts.
_RUBRIC = re.compile(r".*rubric.*\.toml(\.txt)?", re.IGNORECASE)


def find_rubric(paths: Sequence[Path]) -> Rubric | None:
    """The rubric among the paths, or else the one in or beside the first of them.

    A browser or an editor may have saved that as "rubric (1).toml" or "rubric.toml.txt".
    """
    if given := [path for path in paths if path.suffix.lower() == ".toml"]:
        return read_rubric(given[0])
    folder = paths[0] if paths[0].is_dir() else paths[0].parent
    beside = _without_hidden([path for path in folder.glob("*") if _RUBRIC.fullmatch(path.name)])
    beside = [path for path in beside if path.name.lower() == RUBRIC_FILE] or beside
    if len(beside) > 1:
        raise InputError(
            f"{folder} holds {listing(p.name for p in beside)}. Name the right one {RUBRIC_FILE}."
        )
    return read_rubric(beside[0]) if beside else None


def read_study_files(paths: Sequence[Path], rubric: Rubric | None = None) -> Study:
    """A checked study. Raises one InputError with the faults of all its files."""
    parts, notes, faults = load_parts(paths)
    return assemble(parts, rubric or find_rubric(paths) or builtin_rubric(), notes, faults, paths)


def assemble(
    parts: Sequence[Part], rubric: Rubric, notes: Sequence[str], faults: Faults, paths: Sequence[Path]
) -> Study:
    """Join what `load_parts` found in `paths` into a checked Study. Raises `faults` with any further ones."""
    notes = list(notes)
    tables: dict[str, list[pl.DataFrame]] = {name: [] for name in TABLES}
    tiers = TierTables(rubric)
    for part in parts:
        for document in part.documents:
            with faults.gather():
                tiers.add(document)
        for name, table in part.tables.items():
            with faults.gather():
                tables[name].append(placed_table(table, name, part, rubric))
        notes += part.notes
        if part.unread:
            notes.append(f"{part.file}: these columns were not read: {listing(part.unread)}.")
        # One of these may be a coder or a rank under a title that is not known.
        if unused := [
            c for c in part.further if column_key(c) not in (*CONTEXT, "condition") and c[:2] != "p_"
        ]:
            notes.append(f"{part.file}: these columns are kept, but not used in rating: {listing(unused)}.")
    found, tier_notes = tiers.tables()
    for name, table in found.items():
        tables[name].append(table)
    joined = _join_tables(tables, rubric)
    notes += tier_notes
    if "events" in joined and len(joined["events"]):
        with faults.gather():
            study = validate_study(**joined, rubric=rubric, notes=notes)
    elif not faults:
        faults.append(
            " ".join([f"No codes were found in {listing(map(str, paths))}.", *notes])
            + " A study holds ELAN files, a grid of students by minutes, or a table with the columns group, "
            "task, student, code, start_s and end_s. For a scheme of your own, "
            "`groupwork init DIR FILE...` drafts a rubric from your files. " + USE_LISTEN
        )
    if faults:  # A wrongly guessed encoding may be their cause.
        faults.extend(note for part in parts for note in part.notes)
    faults.raise_any()
    return study


def _join_tables(tables: Mapping[str, list[pl.DataFrame]], rubric: Rubric) -> dict[str, pl.DataFrame]:
    """Join all the files' tables of each kind. A further column keeps the first spelling of its title."""
    titles: dict[str, str] = {}
    joined = {}
    for kind, found in tables.items():
        known = {*TABLES[kind], *rubric.dimensions, "_row", "_file", "_tier"}
        renamed = [
            table.rename(
                {c: titles.setdefault(column_key(c) or c, c) for c in table.columns if c not in known}
            )
            for table in found
        ]
        if renamed:
            joined[kind] = pl.concat(renamed, how="diagonal_relaxed")
    return joined


def load_parts(paths: Sequence[Path]) -> tuple[list[Part], list[str], Faults]:
    """Read files and folders. Returns their parts, notes on what was skipped, and the faults of damaged
    files.
    """
    if not paths:
        raise InputError("No file or folder was given.")
    if missing := [path for path in paths if not path.exists()]:
        raise InputError(*(f"{path} does not exist. Check the path." for path in missing))
    files: dict[Path, tuple[str, bool]] = {}
    names = [path.name for path in paths]
    for path in paths:
        if path.is_dir():
            files |= {file: (file.relative_to(path).as_posix(), True) for file in _study_files(path)}
        elif path.suffix.lower() != ".toml":
            files[path] = (
                path.name if names.count(path.name) == 1 else f"{path.parent.name}/{path.name}",
                False,
            )

    files = {file: about for file, about in files.items() if not _is_repeated_download(file, files)}

    def attempt(file: Path) -> list[Part] | InputError:
        try:
            return read_coded_file(file, files[file][0])
        except InputError as error:
            return error

    with ThreadPoolExecutor(
        min(4, os.cpu_count() or 1)
    ) as pool:  # XML is parsed outside the interpreter's lock.
        outcomes = list(pool.map(attempt, files))
    parts, skipped, faults = [], [], Faults()
    for (file, (name, in_folder)), outcome in zip(files.items(), outcomes, strict=True):
        if isinstance(outcome, UnknownFormatError) and in_folder and normalise_name(file.stem) not in TABLES:
            skipped.append(name)
        elif isinstance(outcome, InputError):
            faults.extend(outcome.faults)
        for part in outcome if isinstance(outcome, list) else ():
            # Results saved in the folder can look like ratings, so there those tables go by their names.
            stray = in_folder and part.format in ("ratings", "tasks", "members") and part.name not in TABLES
            if stray or part.format == "unknown":
                skipped.append(part.file)
            else:
                parts.append(part)
    notes = (
        [f"Not read, as neither codes nor named ratings, tasks or members: {listing(skipped)}."]
        if skipped
        else []
    )
    if deeper := [
        d.name
        for p in paths
        if p.is_dir()
        for d in _folders(p)
        if _elan_files(d) and not any(d in f.parents for f in files)
    ]:
        notes.append(f"Not read, as the codes are in the folder above: the ELAN files in {listing(deeper)}.")
    return parts, notes, faults


def _is_repeated_download(file: Path, others: Container[Path]) -> bool:
    """Whether "owls (1).eaf" is a second download of "owls.eaf", and so no second group."""
    first = file.with_name(re.sub(r" ?\(\d+\)(?=\.\w+$)", "", file.name))
    return first != file and first in others and filecmp.cmp(first, file, shallow=False)


def _without_hidden(paths: Sequence[Path]) -> list[Path]:
    """The paths in natural order, less hidden files and those that Office and macOS leave behind."""
    return sorted(
        (p for p in paths if not p.name.startswith((".", "~$", "__MACOSX"))),
        key=lambda p: natural_key(str(p)),
    )


def _folders(folder: Path) -> list[Path]:
    return _without_hidden([path for path in folder.iterdir() if path.is_dir()])


def _elan_files(folder: Path) -> list[Path]:
    return _without_hidden(list(folder.rglob("*.[eE][aA][fF]")))


def _study_files(folder: Path) -> list[Path]:
    """The folder's own tables and ELAN files; the ELAN files of its subfolders if it has no codes itself."""
    own = _without_hidden(
        [p for p in folder.iterdir() if p.suffix.lower() in (".eaf", *SUFFIXES) and p.is_file()]
    )
    own = [path for path in own if not _RUBRIC.fullmatch(path.name) and not path.name.endswith(REVIEW_LIST)]
    if any(path.suffix.lower() == ".eaf" or normalise_name(path.stem) == "events" for path in own):
        return own
    return own + [file for inner in _folders(folder) for file in _elan_files(inner)]


def placed_table(table: pl.DataFrame, kind: str, part: Part, rubric: Rubric) -> pl.DataFrame:
    """The table with `_file`, and with any missing group, task, coder and modality taken from the file's
    name.
    """
    table = table.with_columns(_file=pl.lit(part.file))
    if kind == "ratings":
        table = table.rename(
            {
                c: name
                for c in table.columns
                for name in rubric.dimensions
                if normalise_name(c) == normalise_name(name)
            }
        )
    missing = [column for column in ("group", "task") if column not in table]
    if kind not in ("events", "ratings") or not missing:
        return table
    if part.format == "events" and (part.further or part.name in TABLES):
        raise InputError(
            f'{part.file} has no column "{missing[0]}". Add it, or rename the column that holds it.'
        )
    names = (
        table["_name"].fill_null(part.name)
        if "_name" in table
        else pl.repeat(part.name, len(table), eager=True)
    )
    fields = {}
    for name in names.unique():
        students = set(table["student"].filter(names == name).unique()) if kind == "events" else set()
        fields[name] = {"task": ONLY_TASK} | named_fields(name, part.file, rubric, "task" in table, students)
    if "group" in table:  # A grid of several groups is one lesson, which its name stands for.
        fields = {
            name: {**found, "task": name if found["task"] == ONLY_TASK else found["task"]}
            for name, found in fields.items()
        }
    for column in ("group", "task", "coder", "modality"):
        if column not in table:
            values = {name: found.get(column) for name, found in fields.items()}
            table = table.with_columns(names.replace_strict(values, return_dtype=pl.String).alias(column))
    return table.drop("_name", strict=False)
