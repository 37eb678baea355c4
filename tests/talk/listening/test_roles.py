from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from groupwork import builtin_rubric
from groupwork.talk.listening.moments import hostile_moments, off_topic_moments
from groupwork.talk.listening.off_topic import PERSISTENCE, _from_adjacent
from groupwork.talk.listening.roles import RoleScheme, roles_by_step
from groupwork.talk.listening.utterances import Utterance

SCHEME = RoleScheme.of(builtin_rubric())


def said(student, start_s, words=10, code="Contribute", off=0.0, hostile=0.0):
    return Utterance(student, start_s, start_s + 4, "word " * words, code, False, off, hostile, words)


def moments_of(utterances):
    hostile = hostile_moments(utterances)
    return [*hostile, *off_topic_moments(utterances, hostile)]


def roles_of(utterances, duration_s=60):
    roles = roles_by_step(utterances, moments_of(utterances), "ABC", duration_s, SCHEME)
    return {role.student: role.role for role in roles}


def test_disagreeing_is_contributing_and_agreeing_is_following():
    talk = [said("A", 0, code="Steer"), said("B", 10, 6, "Disagree"), said("C", 20, 2, "Agree")]
    assert roles_of(talk) == {"A": "Group guide/Coordinator", "B": "Contributor (Active)", "C": "Follower"}


def test_one_doubtful_remark_accuses_nobody():
    talk = [said("A", 0, hostile=0.85), said("B", 10, off=0.99), said("C", 20)]
    assert not moments_of(talk)
    assert set(roles_of(talk).values()) == {"Contributor (Active)"}


def test_two_likely_insults_are_a_moment_only_if_they_are_near_each_other():
    assert len(hostile_moments([said("A", 0, hostile=0.7), said("B", 10, hostile=0.7)])) == 1
    assert not hostile_moments([said("A", 0, hostile=0.7), said("B", 300, hostile=0.7)])


utterances = st.lists(
    st.builds(
        said,
        st.sampled_from("AB"),
        st.floats(0, 290),
        st.integers(0, 30),
        st.sampled_from(["Contribute", "Agree", "Steer"]),
        st.sampled_from([0.0, 0.99]),
        st.sampled_from([0.0, 0.0, 0.99]),
    ),
    max_size=40,
).map(lambda talk: sorted(talk, key=lambda utterance: utterance.start_s))


@given(utterances)
def test_silence_is_never_held_against_a_student_and_roles_never_overlap(talk):
    roles = roles_by_step(talk, moments_of(talk), "ABC", 300, SCHEME)
    for role in roles:
        spoke = any(
            u.student == role.student and u.start_s < role.end_s and u.end_s > role.start_s for u in talk
        )
        assert spoke or role.role == "Follower"
    assert all(a.end_s <= b.start_s for a, b in pairwise(roles) if a.student == b.student)
    guided = [role.start_s for role in roles if role.role == SCHEME.codes["steering"]]
    assert len(guided) == len(set(guided))


def test_smoothing_matches_summing_over_every_path():
    evidence = np.random.default_rng(0).normal(size=6)
    paths = np.array(list(np.ndindex(*[2] * 6)))
    steps = np.where(np.diff(paths) == 0, PERSISTENCE, 1 - PERSISTENCE).prod(axis=1)
    weights = steps * np.exp(paths @ evidence)
    expected = np.log((weights @ paths) / (weights @ (1 - paths)))
    assert evidence + _from_adjacent(evidence) == pytest.approx(expected)
