"""Options that several commands share."""

import json
from collections.abc import Callable
from functools import partial
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

from groupwork.data.errors import InputError


def _check_report_path(path: Path | None) -> Path | None:
    """Refuse a report that could not be saved, before any work is done."""
    if path is None:
        return None
    from groupwork.formats.output import check_replaceable
    from groupwork.reports.page import page_path

    check_replaceable(page_path(path))
    return path


Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Pseudonymise = Annotated[
    bool, Option("--pseudonymise", help="Replace names, and drop free text and media paths.")
]
Seed = Annotated[int, Option(min=0, help="The same input and seed give the same result.")]
StudyPath = Annotated[
    Path, Argument(metavar="STUDY", help="A folder of ELAN files or tables, or a single file.")
]
RubricFile = Annotated[Path | None, Option(help="A rubric to use in place of the study's own.")]
ModelFile = Annotated[Path | None, Option(help="A model file made by `train`.")]
ReportFile = Annotated[
    Path | None, Option(help="Write a report to this HTML file.", callback=_check_report_path)
]
Figures = Annotated[Path | None, Option(help="Save figures (SVG, PNG, PDF) and their tables in this folder.")]
NoOpen = Annotated[bool, Option("--no-open", help="Do not open a browser.")]

Result = TypeVar("Result")


def named_values(pairs: list[str] | None) -> dict[str, Any]:
    """NAME=VALUE options by name. A value is read as JSON where it is that, such as 3, true or null."""
    found: dict[str, Any] = {}
    for name, equals, value in (pair.partition("=") for pair in pairs or ()):
        if not equals:
            raise InputError(f'"{name}" has no value. Write it as NAME=VALUE.')
        try:
            found[name] = json.loads(value)
        except ValueError:
            found[name] = value
    return found


def taking(source: Callable[..., Any]) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """A decorator that gives a command all the options of the function `source`, as well as its own.

    The command's first parameter then receives `source` as a partial, with those options filled in.
    """
    borrowed = _options(source)

    def decorate(command: Callable[..., Result]) -> Callable[..., Result]:
        def run(**given: Any) -> Result:
            return command(partial(source, **{p.name: given.pop(p.name) for p in borrowed}), **given)

        merged = [p.replace(kind=Parameter.KEYWORD_ONLY) for p in (*borrowed, *_options(command)[1:])]
        run.__signature__ = Signature(merged)  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in merged}
        run.__name__, run.__doc__ = command.__name__, command.__doc__
        return run

    return decorate


def _options(command: Callable[..., Any]) -> list[Parameter]:
    return [p for p in signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
