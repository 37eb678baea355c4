"""The methods that rate collaboration."""

from typing import TYPE_CHECKING

from groupwork.learning.experiment import Methods

if TYPE_CHECKING:
    from groupwork.collaboration.models.estimators import RaterEstimator

METHODS: Methods["RaterEstimator"] = Methods(
    "collaboration",
    {
        "ordinal": "collaboration.models.estimators:OrdinalRater",
        "svm": "collaboration.networks.svm:SVMRater",
        "mlp": "collaboration.networks.raters:MLPRater:networks",
        "resnet": "collaboration.networks.raters:ResNetRater:networks",
        "cnn": "collaboration.networks.raters:CNNRater:networks",
    },
)
