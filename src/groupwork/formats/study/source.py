"""The two public ways to get a Study: read it from files, or build it from data frames."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from groupwork.data.pseudonyms import Pseudonyms
from groupwork.data.study import Study
from groupwork.data.validation import Frame, validate_study
from groupwork.formats.study.reader import find_rubric, read_study_files
from groupwork.formats.study.rubric_file import RubricSource, as_rubric

File = str | PathLike[str]
"""The path of a file or folder."""
Source = Study | Frame | File | Sequence[File]
"""Anything that `read_study` takes."""


def as_paths(source: File | Sequence[File]) -> list[Path]:
    """One path or several, as a list."""
    return [Path(source)] if isinstance(source, str | PathLike) else [Path(file) for file in source]


def read_study(
    source: Source,
    rubric: RubricSource | None = None,
    *,
    pseudonymise: bool = False,
    fallback: RubricSource | None = None,
) -> Study:
    """Read and check a study.

    Args:
        source: A study's folder, one file, a list of files, or a Polars or pandas data frame of events.
            The files may be ELAN files or exports, BORIS exports, grids or tables. A Study is used as it is.
        rubric: The rubric, or the path of its file. By default, the rubric.toml beside the files.
        pseudonymise: Replace names by numbers, and drop free text, dates and media paths.
        fallback: The rubric to use where none is given or found. By default, the built-in one.

    Returns:
        A Study, with the tables `events`, `ratings`, `tasks` and `members`. Its `notes` say what was left
        out or interpreted.

    Raises:
        InputError: With every fault that was found, and the file and row of each.

    Example:
        >>> study = groupwork.read_study("my-study")
        >>> study.events.head()
    """
    if isinstance(source, Frame):
        source = build_study(source, rubric=rubric or fallback)
    elif not isinstance(source, Study):
        paths = as_paths(source)
        rubric = rubric or (find_rubric(paths) if paths else None) or fallback
        source = read_study_files(paths, as_rubric(rubric))
    return Pseudonyms(source).study() if pseudonymise else source


def build_study(
    events: Frame,
    ratings: Frame | None = None,
    tasks: Frame | None = None,
    members: Frame | None = None,
    *,
    rubric: RubricSource | None = None,
    notes: Iterable[str] = (),
) -> Study:
    """Make a checked study from Polars or pandas data frames with the columns of docs/formats.md.

    Further columns, such as `class` or `condition`, are kept as text.

    Args:
        events: A row for each code given: group, task, student, layer, code, start_s and end_s.
        ratings: A row for each rating of a task: group, task and quality.
        tasks: What is known of each task: group, task, and duration_s, started_at or media.
        members: Who was in each group, even if never coded: group and student.
        rubric: The rubric, or the path of its file. By default, the built-in one.
        notes: Remarks on the data, to be shown with every result.

    Returns:
        A Study, with its codes, layers and ratings spelt as in the rubric.

    Raises:
        InputError: With every fault that was found, and the table and row of each.

    Example:
        >>> events = pandas.read_csv("events.csv", keep_default_na=False)
        >>> study = groupwork.build_study(events, rubric="rubric.toml")
    """
    return validate_study(events, ratings, tasks, members, rubric=as_rubric(rubric), notes=notes)
