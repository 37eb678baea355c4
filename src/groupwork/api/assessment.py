"""Rating a study's tasks, with reasons and advice."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from groupwork.api.collaboration import load_model
from groupwork.collaboration.advice.result import AdviceMethod
from groupwork.collaboration.advice.search import search
from groupwork.collaboration.assessment import Assessment
from groupwork.collaboration.models.ordinal import OrdinalRater
from groupwork.collaboration.models.rater import Rater
from groupwork.collaboration.networks.descent import differentiable, gradient
from groupwork.collaboration.rating.task import AdviceOptions, RatedTask, rate_tasks
from groupwork.collaboration.report.section import ReportSection
from groupwork.collaboration.timelines import check_codes, seated_as_named, task_timelines
from groupwork.data.errors import InputError, choose
from groupwork.data.pseudonyms import Pseudonyms
from groupwork.data.rubric import Rubric
from groupwork.data.selection import IS_DRAFT, Selection
from groupwork.data.study import CONSENSUS, Study
from groupwork.data.timeline import Timeline
from groupwork.data.words import listing, normalise_name
from groupwork.formats.study.source import File, Source, read_study
from groupwork.talk.participation.result import GroupTalk, study_participation

FINDERS: dict[str, AdviceMethod] = {"search": search, "gradient": gradient}


def assess(
    study: Source,
    model: Rater | File | None = None,
    selection: Selection | None = None,
    *,
    exempt: Collection[tuple[str, str]] = (),
    pseudonymise: bool = False,
) -> Assessment:
    """Rate every task with the model, or else by the rubric's rule.

    Advice aims one rating up, and leaves alone the (group, student) pairs in `exempt`.
    """
    return recommend(study, model, selection, exempt=exempt, pseudonymise=pseudonymise)


def recommend(
    study: Source,
    model: Rater | File | None = None,
    selection: Selection | None = None,
    *,
    target: str | None = None,
    students: Sequence[str] = (),
    exempt: Collection[tuple[str, str]] = (),
    method: str = "search",
    pseudonymise: bool = False,
) -> Assessment:
    """Like `assess`, with advice toward the `target` rating that changes only the named `students`.

    A model reads all the layers that it was fitted on, so there the selection's layers only direct advice.
    """
    finder = FINDERS[choose(method, FINDERS, "a way to find advice")]
    model = model if model is None or isinstance(model, Rater) else load_model(model)
    if finder is gradient:
        differentiable(model)
    study, selection = read_study(study, fallback=model.rubric if model else None), selection or Selection()
    named = _students(students, study)
    pseudonyms = Pseudonyms(study) if pseudonymise else None
    if pseudonyms:
        study, selection, named, exempt = _unnamed(pseudonyms, selection, named, exempt)
    layers = selection.for_rating(study).layers
    advised = layers if selection.layers else ()
    if model:
        study, selection = _as_fitted(study, model), _all_it_reads(selection, advised, model)
    elif selection.scale(study)[0] == "quality":
        # A detector's drafts are no ground for the rule: only a model fitted on them knows what they mean.
        coded = [name for name in study.events.filter(~IS_DRAFT)["layer"].unique() if name in layers]
        model = OrdinalRater.rule(study.rubric, coded) if coded else None
    timelines = _timelines(study, selection.for_rating(study), model)
    timelines = [t for t in timelines if named is None or named & set(t.students)]
    if pseudonyms:
        timelines = seated_as_named(timelines, pseudonyms.names["student"])
    wish = AdviceOptions(_level(target, model), named, exempt, advised, finder)
    tasks = rate_tasks(model, timelines, study.rubric.rule, wish)
    return Assessment(study, selection, model, tasks, partial(_talk_sections, study))


def _talk_sections(study: Study) -> list[ReportSection]:
    """The report's section on who took part in the talk, if the study holds any."""
    talk = study_participation(study)
    return [ReportSection("participation", "Talk", GroupTalk(talk)._repr_html_())] if talk else []


def assess_timeline(
    timeline: Timeline, rubric: Rubric, model: Rater | None = None, exempt: Collection[str] = ()
) -> RatedTask:
    """Rate one task that is already laid out, such as a lesson in progress. `exempt` names students."""
    wish = AdviceOptions(exempt={(timeline.group, student) for student in exempt})
    return rate_tasks(model or OrdinalRater.rule(rubric), [timeline], rubric.rule, wish)[0]


def _timelines(study: Study, selection: Selection, model: Rater | None) -> list[Timeline]:
    events = selection.events(study)
    if model and model.basis_ == "rubric":
        events = events.filter(~(IS_DRAFT & pl.col("layer").is_in(model.layers_)))
    return task_timelines(study, events)


def _as_fitted(study: Study, model: Rater) -> Study:
    """The study with the codes, their order and the time steps that the model was fitted on."""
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


def _level(target: str | None, model: Rater | None) -> int | None:
    if target is None or model is None:
        return None
    scale = model.labels_.tolist()
    spelt = model.rubric.rating_spellings(model.dimension).get(normalise_name(target), target)
    return int(scale.index(choose(spelt, scale, "a rating")))


def _all_it_reads(selection: Selection, advised: Sequence[str], model: Rater) -> Selection:
    if unread := [name for name in advised if name not in model.layers_]:
        raise InputError(
            f"The model reads {listing(model.layers_)}, not {listing(unread)}. Choose from those."
        )
    if normalise_name(selection.dimension) not in ("quality", normalise_name(model.dimension)):
        raise InputError(f'The model rates "{model.dimension}", not "{selection.dimension}". Train another.')
    return replace(selection, layers=(), dimension=model.dimension)


def _students(names: Sequence[str], study: Study) -> set[str] | None:
    everyone = sorted({*study.events["student"].unique(), *study.members["student"]}) if names else []
    names = [names] if isinstance(names, str) else names
    return {choose(name, everyone, "a student in this study") for name in names} or None


def _unnamed(
    pseudonyms: Pseudonyms,
    selection: Selection,
    students: set[str] | None,
    exempt: Collection[tuple[str, str]],
) -> tuple[Study, Selection, set[str] | None, set[tuple[str, str]]]:
    """The study under pseudonyms, and the same choices made in their terms."""
    group, student, coder = (pseudonyms.names[kind] for kind in ("group", "student", "coder"))
    if selection.coder and normalise_name(selection.coder) != CONSENSUS:
        selection = replace(selection, coder=coder[choose(selection.coder, coder, "a coder in this study")])
    spared = {(group[g], student[s]) for g, s in exempt if g in group and s in student}
    return pseudonyms.study(), selection, students and {student[name] for name in students}, spared
