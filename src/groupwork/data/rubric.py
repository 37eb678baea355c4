"""The rubric: everything that is particular to a coding scheme."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from groupwork.data.errors import InputError, suggest
from groupwork.data.words import column_key, normalise_name

MAX_CODES = 200
NAME_FIELDS = ("group", "task", "student", "layer", "coder", "modality", "rank")
# What a student's talk in one time step can show. A code's `talk` says which of these it stands for.
TalkRole = Literal["steering", "contributing", "following", "off_topic", "hostile"]


class _Settings(BaseModel):
    """A table of rubric.toml: immutable, with keys in any letter case, and with unknown keys refused."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, str_strip_whitespace=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        given = {key.strip().lower(): value for key, value in given.items()}
        unknown = [key for key in given if key not in cls.model_fields]
        if unknown:
            raise ValueError(
                " ".join(
                    f'"{key}" is not a setting here. {suggest(key, cls.model_fields)}' for key in unknown
                )
            )
        return given


class Wordings(_Settings):
    """Things to say besides a code's `prompt`: to one student or the group, at first or once it lasts."""

    student: tuple[str, ...] = ()
    student_lasting: tuple[str, ...] = ()
    group: tuple[str, ...] = ()
    group_lasting: tuple[str, ...] = ()


class Code(_Settings):
    """One code of a layer. Every property is optional; docs/rubric.md describes them."""

    short: str | None = None
    aliases: tuple[str, ...] = ()
    definition: str | None = None
    weight: float | None = None
    prompt: str | None = None
    strength: str | None = None
    suggest: bool = True
    needs: str | None = None
    at_most: int | None = Field(default=None, ge=1)
    colour: str | None = Field(default=None, pattern=r"^#[0-9a-fA-F]{6}$")
    wordings: Wordings = Field(default_factory=Wordings)
    talk: tuple[TalkRole, ...] = ()

    @field_validator("talk", mode="before")
    @classmethod
    def _one_or_several(cls, roles: Any) -> Any:
        roles = [roles] if isinstance(roles, str) else roles
        return [column_key(str(role)) for role in roles] if isinstance(roles, list | tuple) else roles


class Layer(_Settings):
    """A set of codes that are given on one timeline for each student."""

    kind: Literal["state", "event"] = "state"
    step_s: float = Field(default=60, ge=0.1)
    aliases: tuple[str, ...] = ()
    codes: dict[str, Code] = Field(min_length=1, max_length=MAX_CODES)

    @field_validator("kind", mode="before")
    @classmethod
    def _any_case(cls, kind: Any) -> Any:
        return normalise_name(kind) if isinstance(kind, str) else kind

    @property
    def weights(self) -> list[float] | None:
        """Each code's weight, 0 where it has none; None if the weights do not tell codes apart."""
        weights = [code.weight or 0.0 for code in self.codes.values()]
        return weights if min(weights) < max(weights) else None

    def spellings(self) -> dict[str, str]:
        """From each normalised name, short form and alias to the code's name."""
        return _spellings({name: (code.short, *code.aliases) for name, code in self.codes.items()})

    @model_validator(mode="after")
    def _check(self) -> Self:
        spellings = self.spellings()
        for name, code in self.codes.items():
            if code.needs and normalise_name(code.needs) not in spellings:
                raise ValueError(
                    f'"{name}" needs "{code.needs}", which is not a code. {suggest(code.needs, self.codes)}'
                )
        return self


class Rule(_Settings):
    """How weights become a rating, and how much must be observed before any rating is given."""

    cuts: tuple[float, ...] | None = None
    evenness: float = Field(default=1.0, ge=0, le=1)
    min_observed_s: float = Field(default=120, ge=0)
    min_events: int = Field(default=5, ge=1)


class Naming(_Settings):
    """How file and tier names map to group, task, student, layer and coder."""

    files: tuple[str, ...] = ()
    tiers: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    task_tier: str = "task"

    @model_validator(mode="after")
    def _check(self) -> Self:
        for pattern in (*self.files, *self.tiers):
            fields = re.findall(r"\{(.*?)\}", pattern)
            for field in fields:
                if field not in NAME_FIELDS:
                    raise ValueError(
                        f'"{{{field}}}" in "{pattern}" is unknown. {suggest(field, NAME_FIELDS)}'
                    )
                if fields.count(field) > 1:
                    raise ValueError(f'"{{{field}}}" stands twice in "{pattern}". Keep one.')
        return self


class Rubric(_Settings):
    """Ratings (worst first), layers of codes, the rule that links them, and how ELAN names are read."""

    name: str = "Untitled rubric"
    quality: tuple[str, ...] = ()
    quality_aliases: dict[str, tuple[str, ...]] = {}
    quality_definitions: dict[str, str] = {}
    dimensions: dict[str, tuple[str, ...]] = {}
    rule: Rule = Rule()
    elan: Naming = Naming()
    layers: dict[str, Layer] = Field(min_length=1)

    @property
    def scales(self) -> dict[str, tuple[str, ...]]:
        """The ratings of `quality` and of each further dimension, worst first."""
        return {"quality": self.quality, **self.dimensions}

    def rating_spellings(self, dimension: str) -> dict[str, str]:
        """From each normalised spelling of a rating to its name."""
        aliases = self.quality_aliases if dimension == "quality" else {}
        return _spellings({name: aliases.get(name, ()) for name in self.scales[dimension]})

    def layer_spellings(self) -> dict[str, str]:
        """From each normalised spelling of a layer to its name."""
        return _spellings({name: layer.aliases for name, layer in self.layers.items()})

    def with_layers(self, layers: Mapping[str, Layer]) -> "Rubric":
        """A copy with more layers, such as a detector's."""
        return self.model_copy(update={"layers": {**self.layers, **layers}})

    def settings(self) -> dict[str, Any]:
        """Plain values that `parse_rubric` turns back into this rubric."""
        return self.model_dump(mode="json", exclude_defaults=True)

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.layer_spellings()
        for dimension in self.dimensions:
            if normalise_name(dimension) in (*NAME_FIELDS, "quality", "source", ""):
                raise ValueError(
                    f'"{dimension}" cannot name a dimension, since it names a column. Rename it.'
                )
        for dimension, scale in self.scales.items():
            if len(scale) == 1 or len({normalise_name(name) for name in scale}) < len(scale):
                raise ValueError(f'"{dimension}" needs two or more different ratings, worst first.')
            self.rating_spellings(dimension)
        for name in (*self.quality_aliases, *self.quality_definitions):
            if name not in self.quality:
                raise ValueError(f'"{name}" is not one of the ratings. {suggest(name, self.quality)}')
        cuts = self.rule.cuts
        if cuts and (len(cuts) != len(self.quality) - 1 or any(a >= b for a, b in pairwise(cuts))):
            raise ValueError(
                f"rule.cuts must be {max(len(self.quality) - 1, 0)} rising numbers, "
                "one between each two ratings."
            )
        return self


def _spellings(others: Mapping[str, tuple[str | None, ...]]) -> dict[str, str]:
    """From each normalised name and alias to the name. Refuses a spelling that could mean two."""
    found: dict[str, str] = {}
    for name, aliases in others.items():
        if not name.strip():
            raise ValueError("A name is empty. Fill it in or remove it.")
        for spelling in filter(None, (name, *aliases)):
            if found.setdefault(normalise_name(spelling), name) != name:
                raise ValueError(
                    f'"{spelling}" could mean "{found[normalise_name(spelling)]}" or "{name}". '
                    "Rename one of them."
                )
    return found


def parse_rubric(settings: Mapping[str, Any], origin: str) -> Rubric:
    """Check a rubric's settings. `origin` names their file in error messages."""
    try:
        return Rubric.model_validate(settings)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            place = ", ".join(filter(None, [origin, ".".join(map(str, fault["loc"]))]))
            message = (
                fault["msg"].removeprefix("Value error, ").replace("a valid tuple", "a list in [brackets]")
            )
            message = "This is missing. Add it." if fault["type"] == "missing" else message
            if fault["type"] == "too_long":
                message = f"This may have at most {fault['ctx']['max_length']} entries. Use fewer."
            shown = f' (it is "{fault["input"]}")' if isinstance(fault["input"], str | int | float) else ""
            faults.append(f"{place}: {message}{shown}")
        raise InputError(*faults) from None


def builtin_text() -> str:
    """The built-in rubric as TOML, with its comments."""
    return files("groupwork.data").joinpath("rubric.toml").read_text(encoding="utf-8")


@cache
def builtin_rubric() -> Rubric:
    """The built-in rubric: five ratings, seven roles and 23 behaviours, after the two collaboration papers.

    Example:
        >>> list(groupwork.builtin_rubric().layers["role"].codes)
    """
    return parse_rubric(tomllib.loads(builtin_text()), "the built-in rubric")
