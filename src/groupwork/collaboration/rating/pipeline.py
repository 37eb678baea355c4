"""From a study to its rated tasks: choose the model and the events, lay out the timelines, and rate them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from groupwork.collaboration.advice.result import AdviceMethod
from groupwork.collaboration.advice.search import search
from groupwork.collaboration.models.ordinal import OrdinalModel
from groupwork.collaboration.models.rater import Rater
from groupwork.collaboration.networks.descent import differentiable, gradient
from groupwork.collaboration.rating.drafts import draft_origins
from groupwork.collaboration.rating.study import RatedStudy
from groupwork.collaboration.rating.task import AdviceOptions, rate_tasks
from groupwork.collaboration.timelines import check_codes, seated_as_named, task_timelines
from groupwork.data.errors import InputError, choose
from groupwork.data.pseudonyms import Pseudonyms
from groupwork.data.selection import IS_DRAFT, Selection
from groupwork.data.study import TALK_CODER, Study
from groupwork.data.words import listing, normalise_name

ADVICE_METHODS: dict[str, AdviceMethod] = {"search": search, "gradient": gradient}


def rate_study(
    study: Study,
    model: Rater | None,
    selection: Selection,
    *,
    target: str | None = None,
    students: Sequence[str] = (),
    exempt: Collection[tuple[str, str]] = (),
    method: str = "search",
    pseudonymise: bool = False,
) -> RatedStudy:
    """Rate every task with the model, or else by the rubric's rule. The parameters are `recommend`'s."""
    advice_method = ADVICE_METHODS[choose(method, ADVICE_METHODS, "a way to find advice")]
    if advice_method is gradient:
        differentiable(model)
    options = AdviceOptions(students=_chosen_students(students, study), exempt=exempt, method=advice_method)
    talk_coders = [c for c in study.events["coder"].drop_nulls().unique() if normalise_name(c) == TALK_CODER]
    pseudonyms = Pseudonyms(study) if pseudonymise else None
    if pseudonyms:
        study, (selection, options) = pseudonyms.study(), _under_pseudonyms(pseudonyms, selection, options)
        talk_coders = [pseudonyms.names["coder"][name] for name in talk_coders]

    advised_layers = selection.for_rating(study).layers if selection.layers else ()
    if model:
        study, selection = _in_models_terms(study, model), _models_selection(selection, advised_layers, model)
    else:
        model = _rule(study, selection)
    events = _rated_events(study, selection, model)
    timelines = task_timelines(study, events)
    if options.students is not None:
        timelines = [t for t in timelines if set(options.students) & set(t.students)]
    if pseudonyms:
        timelines = seated_as_named(timelines, pseudonyms.names["student"])

    options = replace(options, target=_target_level(target, model), layers=advised_layers)
    origins = draft_origins(events.filter(pl.col("layer").is_in(model.layers_ if model else [])), talk_coders)
    tasks = [
        replace(task, drafts=origins.get((task.group, task.task)))
        for task in rate_tasks(model, timelines, study.rubric.rule, options)
    ]
    return RatedStudy(study, selection, model, tasks)


def _is_drafted_event(study: Study) -> pl.Expr:
    """Whether a row is a model's draft in an event layer, such as the kind of an utterance.

    The rule never weighs those: counting kinds of utterance would score a quarrel highest.
    """
    event_layers = [name for name, layer in study.rubric.layers.items() if layer.kind == "event"]
    return IS_DRAFT & pl.col("layer").is_in(event_layers)


def _rule(study: Study, selection: Selection) -> Rater | None:
    """The rubric's rule over the selected layers that it may read; None if none of them has weights."""
    selected = selection.for_rating(study).layers
    readable = study.events.filter(~_is_drafted_event(study))["layer"].unique()
    layers = [name for name in readable if name in selected]
    return (
        OrdinalModel.rule(study.rubric, layers) if layers and selection.scale(study)[0] == "quality" else None
    )


def _rated_events(study: Study, selection: Selection, model: Rater | None) -> pl.DataFrame:
    events = selection.for_rating(study).events(study)
    if model and model.basis_ == "rubric":
        return events.filter(~(_is_drafted_event(study) & pl.col("layer").is_in(model.layers_)))
    return events


def _in_models_terms(study: Study, model: Rater) -> Study:
    """The study with the codes, their order and the time steps that the model was fitted on.

    Each code keeps the study's own prompts and limits, unless those refer to a code that the model lacks.
    """
    shared = [name for name in model.layers_ if name in study.layers]
    if not shared:
        raise InputError(
            f"The model reads {listing(model.layers_)}, but this study has only {listing(study.layers)}. "
            "Use a model that was trained on the same layers."
        )
    for name in shared:
        own, fitted = study.rubric.layers[name], model.rubric.layers[name]
        check_codes(name, study.events.filter(layer=name)["code"].unique(), fitted)
        codes = {code: own.codes.get(code, about) for code, about in fitted.codes.items()}
        needs_met = all(not c.needs or normalise_name(c.needs) in fitted.spellings() for c in codes.values())
        layer = fitted.model_copy(update={"codes": codes}) if needs_met else fitted
        study = replace(study, rubric=study.rubric.with_layers({name: layer}))
    return study


def _models_selection(selection: Selection, advised_layers: Sequence[str], model: Rater) -> Selection:
    """The selection widened to every layer, since a model reads all that it was fitted on."""
    if unread := [name for name in advised_layers if name not in model.layers_]:
        raise InputError(
            f"The model reads {listing(model.layers_)}, not {listing(unread)}. Choose from those."
        )
    if normalise_name(selection.dimension) not in ("quality", normalise_name(model.dimension)):
        raise InputError(f'The model rates "{model.dimension}", not "{selection.dimension}". Train another.')
    return replace(selection, layers=(), dimension=model.dimension)


def _target_level(target: str | None, model: Rater | None) -> int | None:
    """The place on the model's scale of a rating given by name or alias."""
    if target is None or model is None:
        return None
    scale = model.labels_.tolist()
    name = model.rubric.rating_spellings(model.dimension).get(normalise_name(target), target)
    return int(scale.index(choose(name, scale, "a rating")))


def _chosen_students(names: Sequence[str], study: Study) -> set[str] | None:
    """The named students as the study spells them; None, for everyone, if there are no names."""
    if not names:
        return None
    everyone = sorted({*study.events["student"].unique(), *study.members["student"]})
    names = [names] if isinstance(names, str) else names
    return {choose(name, everyone, "a student in this study") for name in names}


def _under_pseudonyms(
    pseudonyms: Pseudonyms, selection: Selection, options: AdviceOptions
) -> tuple[Selection, AdviceOptions]:
    """The same choices of coder and students, in the pseudonymised study's names."""
    groups, students = pseudonyms.names["group"], pseudonyms.names["student"]
    exempt = {(groups[g], students[s]) for g, s in options.exempt if g in groups and s in students}
    chosen = options.students and {students[name] for name in options.students}
    return pseudonyms.selection(selection), replace(options, students=chosen, exempt=exempt)
