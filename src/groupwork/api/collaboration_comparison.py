"""The collaboration papers' tables for a study."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from groupwork.api.collaboration import experiment
from groupwork.collaboration.methods import METHODS
from groupwork.collaboration.models.estimators import RaterEstimator
from groupwork.collaboration.networks.codings import with_shuffled_ratings
from groupwork.data.errors import InputError, choose
from groupwork.data.rubric import Rubric
from groupwork.data.selection import Selection
from groupwork.data.study import BOTH_MODALITIES, Study
from groupwork.data.words import listing
from groupwork.formats.study.source import File, Source, read_study
from groupwork.learning.experiment import Experiment, Plan
from groupwork.reports.comparison import Comparison, compare_plan

# Each row's method, and where its settings differ from the method's own.
ROWS: dict[str, tuple[str, dict[str, Any]]] = {
    "Ordinal model (default)": ("ordinal", {}),
    "SVM": ("svm", {}),
    "MLP, plain loss": ("mlp", {"loss": "plain"}),
    "MLP, plain loss, balanced": ("mlp", {"loss": "plain", "balanced": True}),
    "MLP, ordinal loss": ("mlp", {}),
    "MLP, ordinal loss, balanced": ("mlp", {"balanced": True}),
    "MLP, ordinal loss, mixup": ("mlp", {"mixup": 100}),
    "ResNet, plain loss": ("resnet", {"loss": "plain", "balanced": False}),
    "ResNet, plain loss, balanced": ("resnet", {"loss": "plain"}),
    "ResNet, ordinal loss": ("resnet", {"balanced": False}),
    "ResNet, ordinal loss, balanced": ("resnet", {}),
    "CNN, ordinal loss, mixup": ("cnn", {}),
}
NETWORKS = ("mlp", "resnet", "cnn")
OPTIMISTIC = "Optimistic, with the epoch picked on the test group"
Builder = Callable[[], Experiment[RaterEstimator]]


def plan(
    study: Source,
    selection: Selection | None = None,
    *,
    methods: Sequence[str] = (),
    papers: bool = False,
    each_coder: bool = False,
    optimistic: bool = False,
    seed: int = 0,
) -> Plan[RaterEstimator]:
    """List the experiments that `compare` runs, with the same parameters.

    The first table has every row, on the chosen layers. Then each layer gets a table in each modality
    setting, with one row for each method, or with `papers` every row.
    """
    study, methods = read_study(study), [methods] if isinstance(methods, str) else methods
    selection = (selection or Selection()).for_rating(study)
    wanted = {"ordinal", *(choose(name, METHODS.names, "a method for collaboration") for name in methods)}
    every = [name for name, (method, _) in ROWS.items() if method in wanted or not methods]
    main = [name for name in every if not ROWS[name][1]]

    @cache
    def builder(name: str, layers: tuple[str, ...], codes: str | None, ratings: str | None) -> Builder:
        chosen = replace(selection, layers=layers, modality=codes, rating_modality=ratings)
        method, settings = ROWS[name]
        return partial(
            experiment, study, method, chosen, papers=papers, each_coder=each_coder, seed=seed, **settings
        )

    layers, given = tuple(selection.layers), (selection.modality, selection.rating_modality)
    first = {name: builder(name, layers, *given) for name in every}
    tables = {f"All methods on {listing(layers)}": first}
    for layer in layers:
        settings = _modality_settings(study, replace(selection, layers=[layer]))
        for setting, modalities in settings.items() if len(layers) > 1 or len(settings) > 1 else ():
            title = f"From {layer}: {setting}" if setting else f"Each layer alone: {layer}"
            tables[title] = {
                name: builder(name, (layer,), *modalities) for name in (every if papers else main)
            }
    if optimistic:
        tables[OPTIMISTIC] = {
            f"{name}, shuffled ratings" if shuffled else name: partial(_optimistic, first[name], shuffled)
            for name in main
            for shuffled in (False, True)
            if ROWS[name][0] in NETWORKS
        }
        if not tables[OPTIMISTIC]:
            raise InputError(f"Only networks have epochs to pick. Add --method with {listing(NETWORKS)}.")
    return tables


def compare(
    study: Source,
    *,
    selection: Selection | None = None,
    rubric: Rubric | File | None = None,
    methods: Sequence[str] = (),
    hold_out: str | None = None,
    folds: int | None = None,
    jobs: int | None = None,
    papers: bool = False,
    each_coder: bool = False,
    optimistic: bool = False,
    seed: int = 0,
) -> Comparison:
    """Score every method on the same folds, as in the papers' tables.

    Args:
        study: A `Study`, or the path of its folder or file. It needs people's ratings.
        selection: Which layers, coder, modality and rating dimension count.
        rubric: A rubric, or the path of one, to use in place of the study's own.
        methods: Only these of "svm", "mlp", "resnet" and "cnn", beside the default. By default, all.
        hold_out: A column of the ratings or tasks, such as "class", whose values are held out whole.
            By default, groups are.
        folds: How many folds. By default one for each group up to 25 groups, else 10.
        jobs: How many cores to use. By default all, where that pays.
        papers: Use the papers' full settings, with each coder's coding as a case. This is slow.
        each_coder: Make each coder's coding of a task a case of its own.
        optimistic: Add the papers' figure, for which the epoch is picked on the test group.
        seed: The same input and seed give the same result.

    Returns:
        The tables: see `verdict`, `to_pandas()`, `save(path)` and `save_figures(folder)`.

    Example:
        >>> groupwork.compare("my-study", methods=["svm", "cnn"]).save("tables.html")
    """
    tables = plan(
        read_study(study, rubric),
        selection,
        methods=methods,
        papers=papers,
        each_coder=each_coder,
        optimistic=optimistic,
        seed=seed,
    )
    return compare_plan(tables, hold_out, folds, jobs)


def _modality_settings(study: Study, selection: Selection) -> dict[str, tuple[str | None, str | None]]:
    """Each setting's modality of codes and of ratings: alike, or cross-modal with ratings made with sound."""
    dimension, _ = selection.scale(study)
    events = study.events.filter(layer=selection.layers[0])
    events = events.filter(coder=selection.codings(study)["coder"][0]) if selection.coder else events
    coded = sorted(events["modality"].drop_nulls().unique(), key=lambda name: (name == BOTH_MODALITIES, name))
    if selection.modality or selection.rating_modality or len(coded) < 2 or dimension not in study.ratings:
        return {"": (selection.modality, selection.rating_modality)}
    rated = set(study.ratings.drop_nulls(dimension)["modality"])
    settings: dict[str, tuple[str | None, str | None]] = {}
    for name in coded:
        if name in rated or rated == {None}:
            # Codes and ratings made with sound are those that are used when none are named.
            settings[name] = (None, None) if name == BOTH_MODALITIES else (name, None)
        if name != BOTH_MODALITIES and BOTH_MODALITIES in rated:
            settings["cross-modal" if name == "video" else f"cross-modal from {name}"] = (
                name,
                BOTH_MODALITIES,
            )
    return settings


def _optimistic(build: Builder, shuffled: bool) -> Experiment[RaterEstimator]:
    """The row with its epoch picked on the test group, and perhaps with its ratings shuffled."""
    honest = build()  # This names the extra, if PyTorch is missing.
    from groupwork.collaboration.networks.network_rater import fit_with_test_epoch

    cases = with_shuffled_ratings(honest.cases, honest.estimator.seed) if shuffled else honest.cases
    return Experiment(honest.estimator, cases, fit_with_test_epoch)
