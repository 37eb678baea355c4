"""The sentiment methods by name, and the paper's experiments on them."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from groupwork.data.words import count
from groupwork.feedback.sentiment.model import MODALITIES, SentimentModel
from groupwork.learning.cases import Cases
from groupwork.learning.experiment import Experiment, Methods, Plan, checked_settings

METHODS: Methods[SentimentModel] = Methods(
    "feedback",
    {
        "stacked": "feedback.sentiment.stacked:Stacked",
        "fusion": "feedback.sentiment.fusion:Fusion",
        "concatenate": "feedback.sentiment.fusion:Concatenation",
        "average": "feedback.sentiment.fusion:Average",
    },
)
_DEFAULTS = {"modality": "both", "share": 1.0, "regions": 4}
_Builder = Callable[[], Experiment[SentimentModel]]


def build_model(method: str | None, settings: Mapping[str, Any]) -> SentimentModel:
    """The method of this name, or the default, with its settings checked. A setting of None is not given."""
    kind = METHODS(method)
    return kind(**checked_settings(kind, {name: v for name, v in settings.items() if v is not None}))


def paper_plan(cases: Cases, settings: Mapping[str, Any]) -> Plan[SentimentModel]:
    """The paper's tables. Those that need pictures or hashtags are left out where the data has none."""
    has_pictures = any(post.image for post in cases.inputs)
    has_text = any(post.text for post in cases.inputs)
    has_hashtags = any("#" in post.text for post in cases.inputs)

    @cache  # A row that stands in several tables is one object, and so is run once.
    def builder(method: str, *changes: tuple[str, Any]) -> _Builder:
        return lambda: Experiment(build_model(method, {**settings, **dict(changes)}), cases)

    def row(method: str = "fusion", **changes: Any) -> _Builder:
        return builder(method, *(item for item in changes.items() if item not in _DEFAULTS.items()))

    def every_method(**changes: Any) -> dict[str, _Builder]:
        return {method: row(method, **changes) for method in METHODS.names}

    tables = {"Methods": every_method()}
    if has_pictures and has_text:
        tables |= {f"Modality: {modality}": every_method(modality=modality) for modality in MODALITIES}
    for share in (0.5, 0.75, 1.0):
        tables[f"Share of the training data: {share:.0%}"] = every_method(share=share)
    parts = ["hashtags", "gate"] if has_hashtags else []
    if has_pictures:
        tables["Key regions"] = {count(n, "region"): row(regions=n) for n in (1, 2, 4, 6, 8)}
        parts += ["objects", "scene"]
    ablations = {f"without {part}": row(without=(part,)) for part in [*parts, "shared", "private"]}
    tables["Parts switched off"] = {"whole model": row()} | ablations
    return tables
