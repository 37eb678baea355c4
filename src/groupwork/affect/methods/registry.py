"""The affect methods by name."""

from groupwork.affect.methods.detector import Detector
from groupwork.learning.experiment import Methods

METHODS = Methods[Detector](
    "affect",
    {
        "discriminant": "affect.methods.discriminant:AffectDetector",
        "svm": "affect.methods.fusion:EarlyFusion1",
        "early-fusion-1": "affect.methods.fusion:EarlyFusion1",
        "early-fusion-2": "affect.methods.fusion:EarlyFusion2",
        "late-fusion": "affect.methods.fusion:LateFusion",
        "network": "affect.methods.network:Network",
    },
)
