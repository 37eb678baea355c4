import numpy as np
import pytest

from groupwork import assess, train
from groupwork.api.collaboration import experiment


def adds_up(task):
    why = task.explanation
    assert why.reference + sum(reason.effect for reason in why.reasons) == pytest.approx(task.score)
    assert why.reference + sum(cells.sum() for cells in why.cells.values()) == pytest.approx(task.score)
    assert why.reference + why.moments(why.main_layer).sum() == pytest.approx(task.score)
    for layer, cells in why.cells.items():
        assert not cells[~task.timeline.tracks[layer].cells.any(axis=2)].any()


def test_effects_add_up_to_the_score(simulated_study):
    for model in (None, train(simulated_study)):
        for task in assess(simulated_study, model).tasks[:12]:
            adds_up(task)


def test_effects_add_up_on_real_events(shared):
    found = experiment(shared / "data/studies/multicat")
    model = found.estimator.fit(found.cases.inputs, found.cases.names)
    for task in assess(shared / "data/studies/multicat", model).tasks[:8]:
        adds_up(task)


def test_the_off_task_minutes_are_those_that_cost(study_of):
    why = assess(study_of(Ann="C C C C C", Bo="C OT OT . C")).tasks[0].explanation
    assert np.argwhere(why.cells["role"] < 0).tolist() == [[1, 1], [1, 2]]
    assert why.sentences == [
        'What raised the rating most: "Contributor (Active)" for 78% of the time.',
        'What lowered the rating most: "Off-task/Disinterested" for 22% of the time.',
        'The stretch that cost most was 01:00 to 03:00 for Bo, mostly "Off-task/Disinterested".',
    ]


def test_nobody_is_singled_out_in_a_tie_or_when_exempt(study_of):
    def names_a_stretch(study, **options):
        return any("stretch" in line for line in assess(study, **options).tasks[0].explanation.sentences)

    uneven = study_of(Ann="C C C C", Bo="C OT OT OT")
    assert names_a_stretch(uneven)
    assert not names_a_stretch(uneven, exempt={("g", "Bo")})
    assert not names_a_stretch(study_of(Ann="C OT OT OT", Bo="OT OT OT C"))
