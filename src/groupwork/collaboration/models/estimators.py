"""The raters that can be fitted, as scikit-learn estimators."""

from dataclasses import dataclass

from groupwork.collaboration.models.ordinal import OrdinalModel
from groupwork.collaboration.models.rater import Rater
from groupwork.data.arrays import Floats, Ints
from groupwork.data.errors import InputError
from groupwork.learning.estimator import Estimator, Inputs


@dataclass(eq=False, kw_only=True)
class RaterEstimator(Rater, Estimator):
    """A rater that is fitted on people's ratings. `X` is a sequence of timelines."""

    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        rated = self.rate(list(X))
        if rated.probabilities is None:
            raise InputError("The rubric's rule gives no probabilities. Fit the model on rated tasks first.")
        return rated.levels, rated.probabilities

    def _own_labels(self) -> list[str]:
        return list(self.rubric.scales[self.dimension])


@dataclass(eq=False, kw_only=True)
class OrdinalRater(OrdinalModel, RaterEstimator):
    """The default method: a penalised cumulative-logit model over readable features of a task's timeline."""
