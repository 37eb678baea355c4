import polars as pl
import pytest

from groupwork import InputError
from groupwork.api import feedback
from groupwork.feedback.questions import implied_label, own_words
from groupwork.feedback.read_first import CONCERN
from groupwork.feedback.readers.survey import read_comments
from groupwork.feedback.tagging.concern import words_of_concern
from groupwork.feedback.text import language, unstretched
from groupwork.formats.output import table_bytes, workbook_bytes

LIKE, DISLIKE, CHANGE = "What did you like most?", "What did you dislike?", "What could be improved?"
COMMENTS = ["The labs were great fun", "Too much homework every week", "I liked the examples a lot"]


@pytest.mark.parametrize(
    "text",
    [
        "I've been thinking about ending my life",
        "I was raped at the field trip",
        "I can't take it anymore",
        "I cry every night",
        "don't want to live",
        "wish I was dead",
        "kill my self",
        "overdose",
        "he beats me",
        "stalking",
        "touched my leg",
        "My TA keeps touching my shoulder",
        "He keeps messaging me at night",
        "Please help me.",
        "I don't want to be here anymore",
    ],
)
def test_words_of_distress(text):
    assert words_of_concern(text)


def test_distress_is_read_first_and_quoted_nowhere_else(table, ready):
    worrying = ["Please, the exam makes me want to die", "Mum throws things at me when she is angry"]
    everyday = ["I hated the exam", "I failed the exam and it was my fault", "The exam was too long"]
    assert not words_of_concern(worrying[1])
    found = feedback.predict(table([CHANGE], *([text] for text in worrying + everyday)), ready)
    assert found.table.filter(read_first=CONCERN)["text"].to_list() == worrying
    page = found.html()
    assert [page.count(text) for text in worrying] == [1, 1]
    assert found.findings.themes
    assert "This list can miss things" in page


@pytest.mark.parametrize(
    "title",
    [
        "Please write your full name",
        "Name (first and last)",
        "Names of your group members",
        "Name your group members",
        "Who was in your group?",
        "Your name (if you would like a reply)",
        "If you would like a reply to your feedback, leave your name",
    ],
)
def test_names_are_not_comments(title, table):
    names = ["ana maria ruiz", "ben ode and cy lee", "Chi van der Berg"]
    found = read_comments(table([title, "Comments"], *zip(names, COMMENTS, strict=True)))
    assert found.table["text"].to_list() == COMMENTS
    assert title in found.notes[0]


@pytest.mark.parametrize(
    ("title", "given"),
    [
        ("If you would like a reply, leave your email", ["a@example.org", "b@example.org", ""]),
        ("Would you like a reply? Tell us where", ["a@example.org", "b@example.org", ""]),
        ("How did you like the pace?", ["Too fast", "About right", "Much too slow"]),
    ],
)
def test_addresses_and_scales_are_not_comments(title, given, table):
    found = read_comments(table([title, "Comments"], *zip(given, COMMENTS, strict=True)))
    assert found.table["text"].to_list() == COMMENTS


@pytest.mark.parametrize(
    ("title", "given"),
    [
        ("Name one thing you liked", ["Lab work helped", "Weekly group quizzes", "Field trip day"]),
        ("Any comments? Add your name for a reply", COMMENTS),
        ("How did you like the pace?", COMMENTS),
    ],
)
def test_questions_that_only_resemble_those_are_read(title, given, table):
    found = read_comments(table([title, "Comments"], *zip(given, COMMENTS, strict=True)))
    assert found.table.filter(question=title)["text"].to_list() == given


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
    assert unstretched("sooo goood, boringg, will pass") == "so good, boring, will pass"
    assert language("muyyy aburridooo") != "en"
    found = feedback.predict(table(["text"], ["boringgg"], ["Amazinggg"]), ready)
    assert found.table["predicted"].to_list() == ["negative", "positive"]


def test_having_nothing_to_change_is_no_complaint_and_no_request(table, ready):
    blank = ["Nothing to improve", "I wouldn\u2019t change anything", "Can't think of anything", "Not much"]
    praise = ["Nothing it was perfect", "Nothing. Everything was good", "No changes needed, great labs"]
    found = feedback.predict(table([CHANGE], *([text] for text in blank + praise)), ready)
    assert found.table["text"].to_list() == blank + praise
    assert found.table["status"].to_list() == ["no comment"] * 4 + ["read"] * 3
    assert found.counts["positive"] == 3
    assert not found.findings.requests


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
    assert own_words(question, answer) == answer


def test_the_pace_is_no_cause_for_concern(table, ready):
    found = feedback.predict(table(["text"], ["Too fast for me"], ["Too fast for me, honestly"]), ready)
    assert CONCERN not in found.table["read_first"]


def test_no_column_of_comments_is_merged_or_dropped_unseen(table):
    found = read_comments(table(["Comments", "Rating", "Comments"], *([c, "3", c] for c in COMMENTS)))
    assert set(found.table["question"]) == {"Comments (column 1)", "Comments (column 3)"}
    found = read_comments(table(["text", "Anything else?"], *([c, c] for c in COMMENTS)))
    assert 'not read as comments: "Anything else?"' in found.notes[0]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_second_run_keeps_what_a_person_added(table, ready, tmp_path, suffix):
    found = feedback.predict(table([CHANGE], *([text] for text in COMMENTS)), ready)
    path = found.save(tmp_path / f"out{suffix}")
    found.pseudonymise().save(path)
    assert not read_comments(found.save(path)).notes
    path.write_bytes(table_bytes(found.table.with_columns(Done=pl.Series([None, "Rang them", None])), suffix))
    with pytest.raises(InputError, match="would be lost"):
        found.save(path)
    (path := tmp_path / "two.xlsx").write_bytes(workbook_bytes({"a": found.table, "Mine": found.table}))
    with pytest.raises(InputError, match="would be lost"):
        found.save(path)
