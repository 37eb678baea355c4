"""Fitting and scoring models that rate collaboration."""

from dataclasses import replace
from typing import Any

from groupwork.api.workflows import evaluating, training
from groupwork.collaboration.methods import METHODS
from groupwork.collaboration.models.cases import rated_cases
from groupwork.collaboration.models.rater import Rater
from groupwork.collaboration.networks.codings import coding_cases
from groupwork.collaboration.timelines import in_rubric
from groupwork.data.errors import InputError
from groupwork.data.rubric import Rubric
from groupwork.data.selection import Selection
from groupwork.data.words import listing
from groupwork.formats.study.source import File, Source, read_study
from groupwork.learning.cases import Cases
from groupwork.learning.estimator import as_inputs
from groupwork.learning.experiment import Experiment, checked_settings


class RatingExperiment(Experiment[Rater]):
    """A second study is read in the terms of the first one's rubric."""

    @property
    def reading(self) -> dict[str, Any]:
        return {"fallback": self.estimator.rubric}

    def _alike(self, test: Cases) -> Cases:
        timelines = [in_rubric(timeline, self.estimator.rubric) for timeline in test.inputs]
        learned = {name for timeline in self.cases.inputs for name in timeline.tracks}
        if not any(learned & timeline.tracks.keys() for timeline in timelines):
            raise InputError(
                f"The test study has no codes of {listing(sorted(learned))}. Use the same layers."
            )
        return replace(test, inputs=as_inputs(timelines))


def experiment(
    study: Source,
    method: str | None = None,
    selection: Selection | None = None,
    *,
    papers: bool = False,
    each_coder: bool = False,
    fallback: Rubric | None = None,
    **settings: Any,
) -> Experiment[Rater]:
    """A method with its `settings`, such as `seed`, and the study's rated tasks.

    With `each_coder` every coder's coding is a case. `papers` is that, and the papers' full settings.
    `fallback` is the rubric for a study that has none.
    """
    kind, study = METHODS(method), read_study(study, fallback=fallback)
    settings = checked_settings(kind, settings)
    if papers:
        full = dict(kind.papers_settings)
        if "search" in full:
            full["search"] = {name: values for name, values in full["search"].items() if name not in settings}
        settings = full | settings
    selection = (selection or Selection()).for_rating(study)
    estimator = kind(
        rubric=study.rubric, layers=selection.layers, dimension=selection.scale(study)[0], **settings
    )
    return RatingExperiment(
        estimator, (coding_cases if papers or each_coder else rated_cases)(study, selection)
    )


evaluate, train = evaluating(experiment), training(experiment)


def load_model(path: File) -> Rater:
    """The rating model in a file made by `train` or `save_model`."""
    return METHODS.load(path)
