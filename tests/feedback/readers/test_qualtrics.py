import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from groupwork.feedback.readers.columns import without_html
from groupwork.feedback.readers.survey import read_comments

QUESTION = "Qu'est-ce qui vous a plu ?"
ANSWERS = ["Les travaux pratiques du lundi", "Le rythme des cours"]
# A column's short name, title, import id and two answers.
START = ["StartDate", "Date de début", "startDate", "2026-03-02 10:00:00", "2026-03-02 10:05:00"]
STATUS = ["Status", "Type de réponse", "status", "Aperçu de cette enquête", "Adresse IP du répondant"]
ID = ["ResponseId", "ID de réponse", "_recordId", "R_1a", "R_2b"]
NAME = ["RecipientLastName", "Nom du destinataire", "recipientLastName", "de la Tour", "van der Berg"]
RATING = ["Q1", "Note globale", "QID1", "4", "5"]
TEXT = ["Q2", f'<p style="color: red"><b>{QUESTION}</b></p>', "QID2_TEXT", *ANSWERS]
TOPICS = [
    "Q2 - Topics",
    "Q2 - Topics",
    "QID2_TEXT_9f2cTopics",
    "travaux pratiques du jour",
    "rythme du cours",
]


def export(columns, header_rows):
    names, titles, ids, *answers = zip(*columns, strict=True)
    header = {"names": names, "titles": titles, "ids": [json.dumps({"ImportId": key}) for key in ids]}
    return [*(header[row] for row in header_rows.split()), *answers]


@pytest.mark.parametrize("header_rows", ["names titles ids", "titles ids", "names titles"])
@pytest.mark.parametrize(
    "columns", [[START, STATUS, ID, NAME, RATING, TEXT], [ID, TEXT], [RATING, TEXT], [TEXT]]
)
def test_any_language_with_any_columns_or_header_rows_removed(table, columns, header_rows):
    found = read_comments(table(*export(columns, header_rows))).table
    assert found.select("question", "text").rows() == [(QUESTION, answer) for answer in ANSWERS]
    assert found["id"].to_list() == (ID[3:] if ID in columns else [None, None])


def test_what_qualtrics_derives_from_a_comment_is_no_comment(table):
    found = read_comments(table(*export([TEXT, TOPICS], "names titles ids")))
    assert found.table["text"].to_list() == ANSWERS
    assert '"Q2 - Topics"' in found.notes[0]


def test_with_short_names_alone_no_answer_becomes_a_title(table):
    found = read_comments(table(*export([START, STATUS, TEXT], "names"))).table
    assert found.select("question", "text").rows() == [("Q2", answer) for answer in ANSWERS]


def test_renamed_columns_and_odd_titles_do_not_hide_the_header(table):
    renamed, year = ["Overall", *RATING[1:]], ["Q3", "2026", "QID3", "1", "2"]
    for columns in ([renamed, TEXT], [START, year, TEXT]):
        assert read_comments(table(*export(columns, "names titles"))).table["text"].to_list() == ANSWERS


def test_the_legacy_layout(table):
    path = table(
        ["V1", "V2", "V3", "V8", "Q1", ""],
        ["ResponseID", "ResponseSet", "Name", "StartDate", QUESTION, ""],
        *(
            [f"R_{i}", "Ensemble par défaut", "Tour, Ana", "2016-03-02", text, ""]
            for i, text in enumerate(ANSWERS)
        ),
    )
    assert read_comments(path).table.select("id", "question", "text").rows() == [
        (f"R_{i}", QUESTION, answer) for i, answer in enumerate(ANSWERS)
    ]


def test_a_column_can_be_chosen_by_its_short_name(table):
    found = read_comments(table(*export([RATING, TEXT], "names titles ids")), ["q1"])
    assert found.table["text"].to_list() == ["4", "5"]


@pytest.mark.parametrize("first", ["3", "n/a", ""])
def test_a_plain_table_of_numbered_questions_keeps_its_first_row(table, first):
    path = table(["Q1", "Q2"], [first, "Why was there so much homework?"], ["4", "The labs were great fun"])
    assert len(read_comments(path).table) == 2


@pytest.mark.parametrize(
    ("title", "plain"),
    [
        ("What did you <strong>like</strong>?<br>Be&nbsp;brief.", "What did you like? Be brief."),
        ("<style>p {color: red}</style><p>One</p><p>Two</p>", "One Two"),
        ("Is x < 3 & what does <div> do?", "Is x < 3 & what does <div> do?"),
    ],
)
def test_html_is_no_part_of_a_question(title, plain):
    assert without_html(title) == plain


@given(st.lists(st.sampled_from(["<b>", "</b>", "</div>", "</html>", "<!--", "&amp;", "a", "<", "\0", " "])))
def test_any_markup_gives_one_line(pieces):
    title = without_html("".join(pieces))
    assert title == " ".join(title.split())


@pytest.mark.parametrize("name", ["qualtrics_german.csv", "qualtrics_legacy.csv"])
def test_real_exports(shared, name):
    found = read_comments(shared / "samples/surveys" / name).table.select("id", "question", "text")
    assert found.rows() == [("R_2YPOQ602ER1jkf1", "This is a free text question.", "Hello World!")]
