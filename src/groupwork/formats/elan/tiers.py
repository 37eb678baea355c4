"""Tier and Document: annotations as the ELAN readers return them, and as the writer takes them."""

from dataclasses import dataclass, field

from groupwork.data.arrays import Floats


@dataclass(frozen=True, eq=False)
class Tier:
    """A tier's annotations as parallel sequences. Values are as typed: they may be empty or padded."""

    name: str
    start_s: Floats
    end_s: Floats
    values: list[str]
    participant: str | None = None
    annotator: str | None = None
    type: str | None = None
    parent: str | None = None


@dataclass(frozen=True, eq=False)
class Document:
    """The tiers of one recording.

    `file` names it in messages and `name` is what its group, task and coder are read from. Media time is
    annotation time plus `origin_s`. `vocabularies` gives each tier type's codes with their descriptions.
    """

    file: str
    name: str
    tiers: list[Tier]
    media: str | None = None
    origin_s: float = 0.0
    properties: dict[str, str] = field(default_factory=dict)
    vocabularies: dict[str, dict[str, str]] = field(default_factory=dict)
