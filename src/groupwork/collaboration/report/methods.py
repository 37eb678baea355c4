"""How a study was rated, for a paper's methods section: as a paragraph, and as a table of settings."""

from groupwork.collaboration.rating.study import RatedStudy
from groupwork.data.words import count, listing, software
from groupwork.learning.scores import Score


def methods_paragraph(rated: RatedStudy) -> str:
    """The sample, the rule or model, and a model's held-out score, in sentences."""
    model, rubric = rated.model, rated.study.rubric
    sample = f"{count(len(rated.tasks), 'task')} of {count(len({t.group for t in rated.tasks}), 'group')}"
    if model is None:
        return f'The codes of {sample} were described with {software()}, under the rubric "{rubric.name}".'
    layers = listing(f'"{name}" in steps of {rubric.layers[name].step_s:g} s' for name in model.layers_)
    opening = (
        f"Of {sample}, {sum(not task.unrated for task in rated.tasks):,} had enough observation to be rated "
        "on "
        f'a scale of {len(model.labels_)} levels, with {software()} and the rubric "{rubric.name}". Ratings '
        f"rest on {layers}."
    )
    if model.basis_ == "rubric":
        return (
            f"{opening} A task's score was the mean weight of its codes, less a penalty for uneven "
            f"participation (evenness {rubric.rule.evenness:g}), and fixed cut points turned it into a "
            "rating. This rule was not fitted to people's ratings."
        )
    method = (
        "a penalised cumulative-logit model" if model.method == "ordinal" else f'the "{model.method}" model'
    )
    if not (scores := model.held_out_):
        return f"{opening} They came from {method}, which was not tested on held-out groups."
    kappa = Score(scores["quadratic_kappa"], scores["intervals"]["quadratic_kappa"])
    return (
        f"{opening} They came from {method}. Cross-validated on {count(scores['cases'], 'rated task')}, with "
        f"{scores['units']:,} {scores['unit_plural']} held out in {count(scores['folds'], 'fold')}, its "
        f"quadratic weighted kappa was {kappa}, with a 95% bootstrap interval over {scores['unit_plural']}. "
        f"It {'beat' if scores['beats_controls'] else 'did not clearly beat all of'} its controls "
        f"({'; '.join(scores['controls'])})."
    )


def methods_record(rated: RatedStudy) -> list[tuple[str, object]]:
    """The settings and sample sizes, as (item, value) rows."""
    study, selection, model, tasks = rated.study, rated.selection, rated.model, rated.tasks
    scale = model.labels_.tolist() if model else selection.scale(study)[1]
    method = "none" if not model else "the rubric's rule" if model.basis_ == "rubric" else model.method
    settings = model.settings().items() if model else ()
    layers = {name: study.rubric.layers[name] for name in rated.layers}
    students = {(task.group, student) for task in tasks for student in task.timeline.students}
    rule, rated_here = study.rubric.rule, sum(not task.unrated for task in tasks)
    rows = {
        "Rubric": study.rubric.name,
        "Rated": f"{selection.dimension}: {', '.join(scale)}",
        "Method": method,
        "Settings": "; ".join(f"{k}: {v}" for k, v in settings if k not in ("rubric", "labels")) or "none",
        "Layers": "; ".join(f"{name} ({x.kind}s, in steps of {x.step_s:g} s)" for name, x in layers.items()),
        "Coder": selection.coder or "the consensus where there is one, else all coders averaged",
        "Modality": selection.modality or "audio+video where there is a choice",
        "Groups, tasks, students": f"{len({t.group for t in tasks}):,}, {len(tasks):,}, {len(students):,}",
        "Codes read": f"{len(study.events):,}",
        "Tasks rated here, and by people": f"{rated_here:,}, {len(rated.people_ratings):,}",
        "Least for a rating": (
            f"over half the students and {rule.min_observed_s:g} s each, or {rule.min_events} events"
        ),
    }
    return list(rows.items())
