"""A rubric as the teacher edits it: one layer's codes and the ratings. All else is carried over."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict

from groupwork.collaboration.models.rule import WeightRule
from groupwork.data.errors import InputError
from groupwork.data.rubric import Rubric, parse_rubric
from groupwork.data.words import normalise_name

Number = Annotated[float | None, BeforeValidator(lambda text: None if text == "" else text)]


class _Row(BaseModel):
    """A row of the editor. `was` is its name in the rubric that is being edited, and "" in a new row."""

    model_config = ConfigDict(str_strip_whitespace=True, allow_inf_nan=False)
    was: str = ""
    name: str = ""
    definition: str = ""
    remove: bool = False


class CodeRow(_Row):
    """A code. With `keep_wordings`, the other things to say that it has are kept."""

    short: str = ""
    weight: Number = None
    prompt: str = ""
    strength: str = ""
    suggest: bool = False
    keep_wordings: bool = False


class RatingRow(_Row):
    """A rating, which is given from the score `cut` upward. The lowest needs none."""

    cut: Number = None


def code_rows(rubric: Rubric, layer: str) -> list[CodeRow]:
    """The editor's rows for a layer's codes."""
    shown = {"short", "definition", "weight", "prompt", "strength", "suggest"}
    return [
        CodeRow(was=name, name=name, keep_wordings=True, **code.model_dump(include=shown, exclude_none=True))
        for name, code in rubric.layers[layer].codes.items()
    ]


def rating_rows(rubric: Rubric, layer: str) -> list[RatingRow]:
    """The editor's rows for the ratings, worst first, with the cuts that now apply."""
    rule = WeightRule.of(rubric, [layer])
    cuts = rubric.rule.cuts or ([round(float(cut), 6) for cut in rule.cuts] if rule else [])
    cut_of = dict(zip(rubric.quality[1:], cuts, strict=False))
    return [
        RatingRow(
            was=name, name=name, definition=rubric.quality_definitions.get(name, ""), cut=cut_of.get(name)
        )
        for name in rubric.quality
    ]


def kept(rows: Sequence[_Row], what: str) -> list[Any]:
    """The rows that are neither removed nor blank. Each must have a name of its own."""
    rows = [row for row in rows if not row.remove and (row.was or row.name or row.definition)]
    names = [normalise_name(row.name) for row in rows]
    for row, name in zip(rows, names, strict=True):
        if not name:
            raise InputError(f"A {what} has no name. Give it one, or tick Remove.")
        if names.count(name) > 1:
            raise InputError(f'"{row.name}" names more than one {what}. Rename or remove one.')
    return rows


def edited_rubric(
    base: Rubric, layer: str, name: str, codes: Sequence[CodeRow], ratings: Sequence[RatingRow]
) -> Rubric:
    """`base` with a new name, ratings, and codes for one layer. The rows are those that were `kept`."""
    if not codes:
        raise InputError("There is nothing left to tap. Keep at least one role.")
    if len(ratings) == 1:
        raise InputError("One rating tells no groups apart. Keep at least two.")
    settings = base.settings()
    settings["name"] = name
    settings["layers"][layer]["codes"] = _codes(base, layer, codes)
    ratings, cuts = _in_order(ratings)
    taken = {normalise_name(row.name) for row in ratings}
    settings["quality"] = [row.name for row in ratings]
    settings["quality_definitions"] = {row.name: row.definition for row in ratings if row.definition}
    settings["quality_aliases"] = {
        row.name: aliases
        for row in ratings
        if (aliases := _free(base.quality_aliases.get(row.was, ()), taken))
    }
    settings["rule"] = settings.get("rule", {}) | {"cuts": cuts}
    return parse_rubric(settings, "")


def _free(aliases: Sequence[str], taken: set[str]) -> list[str]:
    """The aliases that she has not since given to something as its name. The editor does not show them."""
    return [alias for alias in aliases if normalise_name(alias) not in taken]


def _codes(base: Rubric, layer: str, rows: Sequence[CodeRow]) -> dict[str, dict[str, Any]]:
    before, spellings = base.settings()["layers"][layer]["codes"], base.layers[layer].spellings()
    renamed = {row.was: row.name for row in rows}
    taken = {normalise_name(spelling) for row in rows for spelling in (row.name, row.short)}
    codes = {}
    for row in rows:
        code = dict(before.get(row.was, {}))
        code |= {
            field: getattr(row, field) or None for field in ("short", "definition", "prompt", "strength")
        }
        code |= {
            "weight": row.weight,
            "suggest": row.suggest,
            "aliases": _free(code.get("aliases", ()), taken),
        }
        if "needs" in code:
            code["needs"] = renamed.get(spellings[normalise_name(code["needs"])])
        if not row.keep_wordings:
            code.pop("wordings", None)
        codes[row.name] = code
    return codes


def _in_order(ratings: Sequence[RatingRow]) -> tuple[Sequence[RatingRow], list[float] | None]:
    """The ratings from worst to best, and the cuts between them; None if she gave none."""
    cuts = sorted(row.cut for row in ratings if row.cut is not None)
    if not cuts:
        return ratings, None
    if len(set(cuts)) != len(cuts) or len(cuts) < len(ratings) - 1:
        raise InputError("Each rating but the lowest needs a score of its own to start from.")
    ordered = sorted(ratings, key=lambda row: float("-inf") if row.cut is None else row.cut)
    return ordered, cuts[1 - len(ratings) :]
