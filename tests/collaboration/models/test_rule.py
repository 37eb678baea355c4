import pytest
from hypothesis import given
from hypothesis import strategies as st

from groupwork import InputError, Selection, assess
from groupwork.data.rubric import parse_rubric

ROLES = ["GG", "C", "F", "CR", "CI", "OT", "LS"]
grids = st.lists(st.lists(st.sampled_from(ROLES), min_size=4, max_size=4), min_size=1, max_size=5)


def named(grid):
    return {f"S{i}": row for i, row in enumerate(grid)}


@pytest.mark.parametrize(
    ("rows", "allowed"),
    [
        (["LS " * 6] * 4, ["Working Independently"]),
        (["OT OT OT OT C C"] * 4, ["Working Independently", "Needs Improvement"]),
        (["OT " * 6] * 3 + ["C " * 6], ["Working Independently", "Needs Improvement"]),
        (["GG GG C GG C GG"] + ["C C F C C C"] * 3, ["Satisfactory", "Effective"]),
        (["C " * 6] + ["F " * 6] * 3, ["Progressing"]),
    ],
)
def test_the_rule_is_sensible(study_of, rows, allowed):
    task = assess(study_of(**named(rows))).tasks[0]
    assert task.quality in allowed
    assert (task.basis, task.probabilities) == ("rubric", None)


def test_the_score_is_the_mean_weight_less_the_unevenness(study_of):
    variance, span = 0.25, 1.4
    assert assess(study_of(A="C C C", B="OT OT OT")).tasks[0].score == pytest.approx(
        0.5 - 0.5 * variance / span
    )


@given(grids, st.integers(0, 19))
def test_turning_off_task_into_contributing_never_lowers_the_score(study_of, grid, at):
    scores = []
    for code in ("OT", "C"):
        grid[at // 4 % len(grid)][at % 4] = code
        scores.append(assess(study_of(**named(grid))).tasks[0].score)
    assert scores[1] > scores[0]


@given(grids)
def test_the_order_and_names_of_students_make_no_difference(study_of, role_model, grid):
    for model in (None, role_model):
        one, other = (assess(study_of(**named(rows)), model).tasks[0] for rows in (grid, grid[::-1]))
        assert (one.quality, one.score) == (other.quality, pytest.approx(other.score))


def test_unobserved_time_is_not_off_task(study_of):
    task = assess(study_of(A="C . . . C . C", B="C . . . . C C")).tasks[0]
    assert (task.quality, task.observed) == ("Effective", pytest.approx(3 / 7))


@pytest.mark.parametrize(
    ("rows", "why"),
    [(["C " * 9, ". " * 9, ". " * 9], "1 of 3 students"), (["C . . . .", ". . . . C"], "60 seconds")],
)
def test_too_little_observed_gives_no_rating_and_no_advice(study_of, rows, why):
    task = assess(study_of(**named(rows))).tasks[0]
    assert (task.quality, task.score, task.advice, task.explanation) == (None,) * 4
    assert why in task.unrated


def test_without_weights_there_is_a_description_and_a_way_forward(study_of):
    found = assess(study_of(layer="behaviour", A="Talking Reading Reading", B="Listening Writing Writing"))
    assert found.tasks[0].quality is None
    assert "Give the codes weights" in found.rests_on
    assert "Listening" in found.html()


def test_a_rubric_of_ones_own_divides_its_weights_equally(study_of):
    codes = {"good": {"weight": 3}, "bad": {}}
    rubric = parse_rubric({"quality": ["Low", "Middle", "High"], "layers": {"role": {"codes": codes}}}, "own")
    rows = ("bad bad bad good", "bad good bad good", "good good good bad")
    assert [assess(study_of(rubric, A=row)).tasks[0].quality for row in rows] == ["Low", "Middle", "High"]


def test_affect_never_feeds_a_rating(study_of):
    layers = {"Affect": {"codes": {"bored": {"weight": -1}, "engaged": {"weight": 1}}}}
    study = study_of(
        parse_rubric({"quality": ["Low", "High"], "layers": layers}, "own"), "Affect", A="bored " * 5
    )
    for selection in (Selection(), Selection(["affect"])):
        with pytest.raises(InputError, match="never feeds a rating"):
            assess(study, selection=selection)
