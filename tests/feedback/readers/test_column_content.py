import pytest

from groupwork.feedback.readers.survey import read_comments

COMMENTS = ["The labs were great fun", "Too much homework every week", "I liked the examples a lot"]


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


def test_no_column_of_comments_is_merged_or_dropped_unseen(table):
    found = read_comments(table(["Comments", "Rating", "Comments"], *([c, "3", c] for c in COMMENTS)))
    assert set(found.table["question"]) == {"Comments (column 1)", "Comments (column 3)"}
    found = read_comments(table(["text", "Anything else?"], *([c, c] for c in COMMENTS)))
    assert 'not read as comments: "Anything else?"' in found.notes[0]


@pytest.mark.parametrize("title", ["Points to improve", "Language", "Groups"])
def test_sentences_under_a_title_like_metadata_are_read(title, table):
    found = read_comments(table([title, "Comments"], *zip(COMMENTS, COMMENTS, strict=True)))
    assert found.table.filter(question=title)["text"].to_list() == COMMENTS


def test_every_column_of_text_is_accounted_for(table):
    towns = [f"Town {i}" for i in range(40)]
    titles = ["Comments", "Timestamp", "Overall", "Age", *towns]
    found = read_comments(table(titles, *([c, "3 March", "Good", 19, *["Leeds"] * 40] for c in COMMENTS)))
    assert [title for title in titles if f'"{title}"' not in " ".join(found.notes)] == ["Comments", "Age"]
    assert [column["title"] for column in found.columns] == [title for title in titles if title != "Age"]


@pytest.mark.parametrize("stock", ["Good", "7"])
def test_one_comment_among_a_thousand_ratings_is_not_lost(table, stock):
    cells = [stock, "Good, good, good, very good, excellent, but the tutor shouts at us", *[stock] * 1200]
    found = read_comments(table(["Comments", "Week 9"], *([COMMENTS[0], cell] for cell in cells)))
    assert 'not read as comments: "Week 9" (column 2)' in found.notes[0]
