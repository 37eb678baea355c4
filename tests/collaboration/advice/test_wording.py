from collections import Counter

from groupwork import assess
from groupwork.collaboration.advice.wording import Situation, wordings
from groupwork.collaboration.simulation import simulate_study
from groupwork.data.rubric import builtin_rubric, parse_rubric
from groupwork.formats.study.rubric_file import read_rubric, rubric_text

ROLES = builtin_rubric().layers["role"]
OFF_TASK, CONTRIBUTOR = "Off-task/Disinterested", "Contributor (Active)"


def test_each_situation_has_words_of_its_own():
    situations = [
        Situation(seen, CONTRIBUTOR, whole_group, lasted_s)
        for seen in (OFF_TASK, "Lone Solver", "Follower")
        for whole_group in (False, True)
        for lasted_s in (60, 600)
    ]
    assert len({wordings(ROLES, situation)[0] for situation in situations}) == 12


def test_what_was_said_is_not_offered_again():
    first, *others = wordings(ROLES, Situation(OFF_TASK, CONTRIBUTOR))
    assert wordings(ROLES, Situation(OFF_TASK, CONTRIBUTOR), already_said={first}) == others


def test_a_group_that_is_all_off_task_is_addressed_as_a_whole(study_of):
    [task] = assess(study_of(Ann="OT OT OT", Bo="OT OT OT", Cy="OT OT F")).tasks
    assert task.advice.prompt[0] == "the group"


def test_no_sentence_goes_to_a_third_of_a_class():
    tasks = assess(simulate_study(groups=15)).tasks
    said = Counter(task.advice.prompt[1] for task in tasks if task.advice and task.advice.prompt)
    assert max(said.values()) < said.total() / 3


def test_a_rubric_keeps_its_wordings_in_its_file(tmp_path):
    rubric = parse_rubric(builtin_rubric().settings() | {"name": "Ours"}, "test")
    (tmp_path / "rubric.toml").write_text(rubric_text(rubric))
    assert read_rubric(tmp_path / "rubric.toml") == rubric
