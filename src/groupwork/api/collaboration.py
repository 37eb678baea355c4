"""Fitting and scoring models that rate collaboration."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from groupwork.collaboration.methods import METHODS
from groupwork.collaboration.models.cases import rated_cases
from groupwork.collaboration.models.estimators import RaterEstimator
from groupwork.collaboration.networks.codings import coding_cases
from groupwork.collaboration.timelines import in_rubric
from groupwork.data.errors import InputError
from groupwork.data.rubric import Rubric
from groupwork.data.selection import Selection
from groupwork.data.words import listing
from groupwork.formats.study.source import File, Source, read_study
from groupwork.learning.cases import Cases
from groupwork.learning.estimator import as_inputs
from groupwork.learning.experiment import Experiment, checked_settings, run_evaluation
from groupwork.learning.scores import Evaluation


class RatingExperiment(Experiment[RaterEstimator]):
    """A second study is read in the terms of the first one's rubric."""

    @property
    def test_options(self) -> dict[str, Any]:
        return {"fallback": self.estimator.rubric}

    def _align_test(self, test: Cases) -> Cases:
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
    rubric: Rubric | File | None = None,
    papers: bool = False,
    each_coder: bool = False,
    fallback: Rubric | None = None,
    seed: int = 0,
    **settings: Any,
) -> Experiment[RaterEstimator]:
    """A method with its `settings`, such as `seed`, and the study's rated tasks.

    With `each_coder` every coder's coding is a case. `papers` is that, and the papers' full settings.
    `fallback` is the rubric for a study that has none.
    """
    kind, study = METHODS(method), read_study(study, rubric, fallback=fallback)
    settings = checked_settings(kind, {"seed": seed, **settings})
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


def train(
    study: Source,
    method: str | None = None,
    *,
    selection: Selection | None = None,
    rubric: Rubric | File | None = None,
    hold_out: str | None = None,
    folds: int | None = None,
    jobs: int | None = None,
    papers: bool = False,
    each_coder: bool = False,
    seed: int = 0,
    **settings: Any,
) -> RaterEstimator:
    """Fit a model that rates collaboration, and score it on held-out groups.

    Args:
        study: A `Study`, or the path of its folder or file. It needs people's ratings.
        method: "ordinal" (the default), "svm", "mlp", "resnet" or "cnn".
        selection: Which layers, coder, modality and rating dimension count.
        rubric: A rubric, or the path of one, to use in place of the study's own.
        hold_out: A column of the ratings or tasks, such as "class", whose values are held out whole.
            By default, groups are.
        folds: How many folds. By default one for each group up to 25 groups, else 10.
        jobs: How many cores to use. By default all, where that pays.
        papers: Use the papers' full settings, with each coder's coding as a case. This is slow.
        each_coder: Make each coder's coding of a task a case of its own.
        seed: The same input and seed give the same result.
        **settings: The method's own settings, such as `filters=96`. docs/networks.md lists them.

    Returns:
        The model, fitted on all rated tasks. Its `held_out_` has the scores, and `caution` says if it
        should not be relied on.

    Example:
        >>> model = groupwork.train("my-study", selection=groupwork.Selection(layers=["role"]))
        >>> groupwork.assess("new-study", model)
    """
    built = experiment(
        study, method, selection, rubric=rubric, papers=papers, each_coder=each_coder, seed=seed, **settings
    )
    return built.train(hold_out, folds, jobs)[0]


def evaluate(
    study: Source,
    method: str | None = None,
    *,
    selection: Selection | None = None,
    rubric: Rubric | File | None = None,
    hold_out: str | None = None,
    folds: int | None = None,
    jobs: int | None = None,
    test: Source | None = None,
    control: str | Sequence[str] = (),
    papers: bool = False,
    each_coder: bool = False,
    seed: int = 0,
    **settings: Any,
) -> Evaluation:
    """Score a method on groups that it has not seen, beside controls.

    Args:
        study: A `Study`, or the path of its folder or file. It needs people's ratings.
        method: "ordinal" (the default), "svm", "mlp", "resnet" or "cnn".
        selection: Which layers, coder, modality and rating dimension count.
        rubric: A rubric, or the path of one, to use in place of the study's own.
        hold_out: A column of the ratings or tasks, such as "class", whose values are held out whole.
            By default, groups are.
        folds: How many folds. By default one for each group up to 25 groups, else 10.
        jobs: How many cores to use. By default all, where that pays.
        test: A second study to score on, in place of cross-validation.
        control: Columns, such as "task", that each serve as a further control for the method to beat.
        papers: Use the papers' full settings, with each coder's coding as a case. This is slow.
        each_coder: Make each coder's coding of a task a case of its own.
        seed: The same input and seed give the same result.
        **settings: The method's own settings, such as `filters=96`. docs/networks.md lists them.

    Returns:
        The scores with their intervals: see `verdict`, `beats_controls`, `predictions()` and `to_pandas()`.

    Example:
        >>> groupwork.evaluate("my-study", hold_out="class", control="task").verdict
    """
    build = partial(
        experiment,
        method=method,
        selection=selection,
        rubric=rubric,
        papers=papers,
        each_coder=each_coder,
        seed=seed,
        **settings,
    )
    return run_evaluation(build, study, test=test, hold_out=hold_out, folds=folds, jobs=jobs, control=control)


def load_model(path: File) -> RaterEstimator:
    """Read a model that rates collaboration.

    Args:
        path: A file made by the `train` command or by `save_model`. Reading it runs no code.

    Returns:
        The model, with its rubric and its held-out scores.

    Example:
        >>> groupwork.assess("my-study", groupwork.load_model("roles.safetensors"))
    """
    return METHODS.load(path)
