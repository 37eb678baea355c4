"""Opening a study from whatever stands for one."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from groupwork.data.checks import Frame, build_study
from groupwork.data.pseudonyms import Pseudonyms
from groupwork.data.rubric import Rubric
from groupwork.data.study import Study
from groupwork.formats.study import reader as study_reader
from groupwork.formats.study.rubric_file import read_rubric

File = str | PathLike[str]
Source = Study | Frame | File | Sequence[File]


def as_paths(source: File | Sequence[File]) -> list[Path]:
    return [Path(source)] if isinstance(source, str | PathLike) else [Path(file) for file in source]


def read_study(
    source: Source,
    rubric: Rubric | File | None = None,
    *,
    pseudonymise: bool = False,
    fallback: Rubric | None = None,
) -> Study:
    """The study in a folder, a file, several files, or a data frame of events.

    Its rubric is `rubric`, else the rubric.toml beside it, else `fallback`, else the built-in one.
    """
    if rubric is not None and not isinstance(rubric, Rubric):
        rubric = read_rubric(Path(rubric))
    if isinstance(source, Frame):
        source = build_study(source, rubric=rubric or fallback)
    elif not isinstance(source, Study):
        paths = as_paths(source)
        rubric = rubric or (study_reader.find_rubric(paths) if paths else None) or fallback
        source = study_reader.read_study(paths, rubric)
    return Pseudonyms(source).study() if pseudonymise else source
