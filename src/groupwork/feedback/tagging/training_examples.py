"""The model-written sentences that the ready classifier learns from, in the folder `examples/`.

A file has blocks of `[[examples]]`. Each lists its `themes`, by the keys of `themes.BUILT_IN`, and may name
the `change` that it is about. Its `requests` ask for something and its `remarks` do not, a sentence a line.
concerns.toml has `concerns` and harmless `look_alikes`, whose themes are not labelled.

After editing any of them, run `python -m groupwork.feedback.tagging.fitting`.
"""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@dataclass(frozen=True)
class Example:
    """One labelled sentence. `themes` is None where they were not labelled."""

    text: str
    themes: tuple[str, ...] | None = None
    change: str | None = None
    is_request: bool = False
    is_concern: bool = False


@cache
def read_examples() -> tuple[Example, ...]:
    """Every example, always in the same order."""
    examples: list[Example] = []
    folder = files("groupwork.feedback.tagging") / "examples"
    for file in sorted(folder.iterdir(), key=lambda file: file.name):
        content = tomllib.loads(file.read_text(encoding="utf-8"))
        for block in content.get("examples", []):
            for kind in ("requests", "remarks"):
                examples += (
                    Example(text, tuple(block["themes"]), block.get("change"), is_request=kind == "requests")
                    for text in block.get(kind, "").splitlines()
                )
        for kind in ("concerns", "look_alikes"):
            lines = content.get(kind, "").splitlines()
            examples += (Example(text, is_concern=kind == "concerns") for text in lines)
    return tuple(examples)


@cache
def named_changes() -> dict[str, str]:
    """Each change that a request can be recognised as, such as "Slow down", with the key of its theme."""
    return {e.change: e.themes[0] for e in read_examples() if e.change and e.themes}
