from hypothesis import given
from hypothesis import strategies as st

from groupwork import assess, builtin_rubric

RUBRIC = builtin_rubric()
CODES = RUBRIC.layers["role"].codes


@given(st.lists(st.lists(st.sampled_from(list(CODES)), min_size=3, max_size=6), min_size=3, max_size=3))
def test_a_card_has_no_rating_blame_or_classmate_and_praises_only_what_was_seen(study_of, grid):
    students = dict(zip(["Xena", "Yuri", "Zola"], grid, strict=True))
    cards = assess(study_of(**students)).cards()
    banned = [*students, *RUBRIC.quality, "off-task", "disinterested", "instigator", "disagreeable", "lone"]
    assert [card.student for card in cards] == list(students)
    for card in cards:
        assert not any(word.lower() in f"{card.strength} {card.next_step}".lower() for word in banned)
        assert all(name in students[card.student] for name, c in CODES.items() if c.strength == card.strength)
        assert CODES[card.role].suggest
    assert sum(card.role == "Group guide/Coordinator" for card in cards) <= 1


def test_the_unseen_get_no_card_and_the_exempt_no_next_step(study_of):
    cards = assess(study_of(A="F F F", B="F F F", C=". . ."), exempt={("g", "B")}).cards()
    assert [(card.student, card.role) for card in cards] == [("A", "Contributor (Active)"), ("B", None)]
    assert cards[1].next_step is None


def test_an_unknown_speaker_is_nobody_to_advise(study_of):
    found = assess(study_of(**{"A": "F F F", "Unknown speaker": "OT OT OT"}))
    assert [card.student for card in found.cards()] == ["A"]
    assert "Unknown speaker" not in found.tasks[0].advice.by_student


def test_a_card_does_not_ask_for_what_it_praises_as_if_it_were_new(study_of):
    listener, worker = assess(study_of(A="F F F C", B="C C C OT F F C C C F")).cards()
    assert listener.strength.startswith("You listened")
    assert worker.strength.startswith("You added")
    assert worker.next_step.startswith("Do this even more often. ")


def test_no_card_asks_for_more_of_what_is_never_suggested(study_of):
    alone, _ = assess(study_of(A="LS LS LS LS", B="C C C C")).cards()
    assert alone.next_step == "Could you show your group what you have so far?"
