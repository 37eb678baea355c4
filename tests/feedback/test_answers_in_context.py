import pytest

from groupwork.api import feedback
from groupwork.feedback.questions import implied_label, without_nothing_to_change
from groupwork.feedback.text import detect_language, unstretch

LIKE, DISLIKE, CHANGE = "What did you like most?", "What did you dislike?", "What could be improved?"


def test_bare_answers_take_the_label_of_their_question(table, ready):
    rows = [["Everything"] * 3, ["The exams"] * 3, ["Nothing"] * 3, ["n/a", "It was all great", "All good"]]
    found = feedback.predict(feedback.read(table([LIKE, DISLIKE, CHANGE], *rows), ["1", "2", "3"]), ready)
    assert found.table["predicted"].reshape((4, 3)).to_list() == [
        ["positive", "negative", "negative"],
        ["positive", "negative", "neutral"],
        ["negative", None, None],
        [None, "positive", "positive"],
    ]
    assert found.table.filter(status="by question")["p_positive"].to_list() == [None] * 7
    assert found.findings.themes[0].counts == {"positive": 1, "negative": 1, "neutral": 1}
    assert "What students said" in found.html()


@pytest.mark.parametrize(
    ("question", "label"),
    [
        ("What didn't you like?", "negative"),
        ("What did you like least?", "negative"),
        ("What did you not enjoy?", "negative"),
        ("Name at least one thing you liked", "positive"),
        ("What did you like or dislike?", None),
        ("How did you like the course?", None),
        ("What would you like more of?", None),
        ("Any comments?", None),
    ],
)
def test_what_a_question_implies(question, label):
    assert implied_label(question, "The labs", False) == label


def test_drawn_out_words_are_english(table, ready):
    assert unstretch("sooo goood, boringg, will pass") == "so good, boring, will pass"
    assert detect_language("muyyy aburridooo") != "en"
    found = feedback.predict(table(["text"], ["boringgg"], ["Amazinggg"]), ready)
    assert found.table["predicted"].to_list() == ["negative", "positive"]


def test_having_nothing_to_change_is_no_complaint_and_no_request(table, ready):
    blank = ["Nothing to improve", "I wouldn\u2019t change anything", "Can't think of anything", "Not much"]
    praise = ["Nothing it was perfect", "Nothing. Everything was good", "No changes needed, great labs"]
    found = feedback.predict(table([CHANGE], *([text] for text in blank + praise)), ready)
    assert found.table["text"].to_list() == blank + praise
    assert found.table["status"].to_list() == ["no comment"] * 4 + ["read"] * 3
    assert found.counts["positive"] == 3
    assert not found.table["request"].any()


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        (CHANGE, "Nothing was explained well"),
        (CHANGE, "Nothing can improve this course"),
        (CHANGE, "Nothing really, but the room is cold"),
        (CHANGE, "No more quizzes"),
        (DISLIKE, "None of the labs worked"),
        (DISLIKE, "No-one helped"),
        (LIKE, "Nothing, it was a waste"),
        ("Did you understand the labs?", "No, it was too much"),
        (None, "Nothing to improve"),
    ],
)
def test_a_denial_that_says_something_is_kept(question, answer):
    assert without_nothing_to_change(question, answer) == answer
