"""Reading and writing rubric.toml."""

import re
import tomllib
from os import PathLike
from pathlib import Path
from typing import overload

from groupwork.data.errors import InputError
from groupwork.data.rubric import Rubric, builtin_rubric, builtin_text, parse_rubric
from groupwork.formats.text import read_text

RubricSource = Rubric | str | PathLike[str]
"""A rubric, or the path of its file."""

MAX_RUBRIC_BYTES, MAX_DEPTH = 2_000_000, 20
# The parser's time and memory grow with the square of the parts in a dotted name.
_DEEP = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_DEPTH}}}""")


@overload
def as_rubric(rubric: RubricSource) -> Rubric: ...
@overload
def as_rubric(rubric: None) -> None: ...
def as_rubric(rubric: RubricSource | None) -> Rubric | None:
    """The rubric itself, or the one in the file at that path. Call this on every `rubric` parameter."""
    return rubric if rubric is None or isinstance(rubric, Rubric) else read_rubric(Path(rubric))


def read_rubric(path: Path) -> Rubric:
    """Read and check a rubric file."""
    text = read_text(path, MAX_RUBRIC_BYTES).replace("\xa0", " ")
    too_deep = InputError(f"{path.name} is nested more than {MAX_DEPTH} levels deep, so it is not a rubric.")
    if _DEEP.search(text):
        raise too_deep
    try:
        settings = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise InputError(f'{path.name}: {error}. Check that line; names go in straight "quotes".') from None
    given = {key.strip().lower(): value for key, value in settings.items()}
    if given and "layers" not in given and "quality" not in given:
        # A file with only [elan] or [rule], say, adjusts the built-in rubric.
        settings = builtin_rubric().settings()
        for key, value in given.items():
            settings[key] = (
                settings.get(key, {}) | value if key == "rule" and isinstance(value, dict) else value
            )
    return parse_rubric(settings, path.name)


def rubric_text(rubric: Rubric) -> str:
    """TOML that `read_rubric` reads back, with a line for each code."""
    if rubric == builtin_rubric():
        return builtin_text()
    import tomlkit

    settings = {"name": rubric.name, "quality": list(rubric.quality), **rubric.settings()}
    for name, layer in settings["layers"].items():
        lines = tomlkit.table()
        for code, properties in layer.pop("codes").items():
            line = tomlkit.inline_table()
            line.update(properties)
            lines.add(code, line)
        layer.update(kind=rubric.layers[name].kind, codes=lines)
    return tomlkit.dumps(settings)
