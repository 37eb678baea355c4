"""Pages: self-contained HTML from the templates, in which users' text stays text."""

from functools import cache
from importlib.metadata import version
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from groupwork.data.errors import InputError
from groupwork.data.words import clock, count, listing
from groupwork.formats.output import write_file


def render(template: str, **values: Any) -> str:
    """Fill in a template, named by its path in the package, such as "talk/templates/talk.html".

    A whole page extends "reports/templates/base.html".
    """
    return _environment().get_template(template).render(values)


def page_path(path: str | PathLike[str]) -> Path:
    """The path, if it ends in .html. Any other is refused, so that a page never replaces someone's data."""
    if (path := Path(path)).suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"A report is a web page, so its name must end in .html, which {path.name} does not."
        )
    return path


def save_page(path: str | PathLike[str], html: str) -> Path:
    """Write a page to an .html file."""
    return write_file(page_path(path), html)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("groupwork", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(static=_static, version=version("groupwork"), zip=zip)
    environment.filters.update(clock=clock, counted=count, listing=listing, percent="{:.0%}".format)
    return environment


def _static(name: str) -> Markup:
    """The text of a style sheet or script in the package, for a template to inline."""
    return Markup(files("groupwork").joinpath(name).read_text(encoding="utf-8"))
