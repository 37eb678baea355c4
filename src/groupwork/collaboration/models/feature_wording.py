"""A model's features in a teacher's words."""

import math

from groupwork.collaboration.models.features import Feature
from groupwork.data.rubric import Layer


def feature_name(feature: Feature, layer: Layer) -> str:
    """What the feature measures, as a row's title."""
    code, other = (f'"{code}"' for code in (feature.codes * 2 or ("", ""))[:2])
    return {
        "share": f"share of {'time' if layer.kind == 'state' else 'events'} in {code}",
        "unevenness": "students taking part unevenly",
        "spread": f"{code} falling to a few students",
        "trend": f"{code} late in the task",
        "together": f"{code} from two students at once" if code == other else f"{code} alongside {other}",
        "count": f"number of {code}",
        "dominance": "some students doing most of it",
    }[feature.family]


def feature_phrase(feature: Feature, layer: Layer, value: float, usual: float | None) -> str:
    """What a task showed, against the `usual` value of the tasks that the model was fitted on, if any."""
    code = f'"{feature.codes[0]}"' if feature.codes else ""
    what = "the time" if layer.kind == "state" else "the events"
    if usual is None:
        return (
            f"{code} for {value:.0%} of {what}" if feature.family == "share" else feature_name(feature, layer)
        )
    more = value > usual
    match feature.family:
        case "share":
            return (
                f"{'more' if more else 'less'} {code} than usual ({value:.0%} of {what}, against {usual:.0%})"
            )
        case "count":
            numbers = f"{math.expm1(value):.0f}, against about {math.expm1(usual):.1f}"
            return f"{'more' if more else 'fewer'} {code} events than usual ({numbers})"
        case "spread":
            return f"{code} being shared {'less' if more else 'more'} evenly than usual"
        case "trend":
            return f"{code} coming {'later' if more else 'earlier'} in the task than usual"
        case "together":
            return f"{feature_name(feature, layer)} {'more' if more else 'less'} often than usual"
        case "dominance":
            return f"students being {'less' if more else 'more'} equally active than usual"
    return f"students taking part {'less' if more else 'more'} evenly than usual"
