"""The methods that rate collaboration."""

from groupwork.collaboration.models.rater import Rater
from groupwork.learning.experiment import Methods

METHODS: Methods[Rater] = Methods(
    "collaboration",
    {
        "ordinal": "collaboration.models.ordinal:OrdinalRater",
        "svm": "collaboration.networks.svm:SVMRater",
        "mlp": "collaboration.networks.raters:MLPRater:networks",
        "resnet": "collaboration.networks.raters:ResNetRater:networks",
        "cnn": "collaboration.networks.raters:CNNRater:networks",
    },
)
