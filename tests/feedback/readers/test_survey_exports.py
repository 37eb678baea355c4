import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from groupwork import InputError
from groupwork.api import feedback
from groupwork.feedback.readers.columns import UnclearColumnError, is_no_comment
from groupwork.feedback.readers.picture import read_picture
from groupwork.feedback.readers.survey import read_comments
from groupwork.feedback.sentiment.cases import sentiment_cases
from groupwork.formats.output import workbook_bytes

LIKED = ["The labs were really fun", "I didn't like much, sadly", "n/a"]
CHANGE = ["More examples in the café, please", "None", "Slow down a little bit"]
COURSES = ["Introduction to Data Science", "Biology 101", "Biology 101"]
NAMES = ["Ana de la Cruz", "Ben Okoye", "Chi van der Berg"]
MAILS = ["a@example.org", "b@example.org", "c@example.org"]
EXPORTS = {
    "google": {
        "Timestamp": ["2026/03/01 9:00:01 AM GMT+1"] * 3,
        "Email Address": MAILS,
        "Which course are you taking?": COURSES,
        "The pace was right": ["Strongly agree", "Neither agree nor disagree", "Disagree"],
        "What did you like?": LIKED,
        "What could be improved?": CHANGE,
    },
    "microsoft": {
        "ID": ["1", "2", "3"],
        "Start time": ["3/1/26 9:00:01"] * 3,
        "Completion time": ["3/1/26 9:02:01"] * 3,
        "Email": MAILS,
        "Name": NAMES,
        "Module": COURSES,
        "Which did you use?": ["Lecture notes;Past exam papers;", "Lecture notes;", "The online forum;"],
        "What did you like?": LIKED,
        "What could be improved?": CHANGE,
    },
    "moodle": {
        "User full name": NAMES,
        "Groups": ["A", "B", "A"],
        "Date": ["Monday, 2 March 2026, 9:00 AM"] * 3,
        "Course": COURSES,
        "Rate the course": ["5", "3", "4"],
        "What did you like?": [text.replace("'", "&#039;") for text in LIKED],
        "What could be improved?": CHANGE,
    },
}
WANTED = [
    row
    for course, liked, change in zip(COURSES, LIKED, CHANGE, strict=True)
    for row in ((course, "What did you like?", liked), (course, "What could be improved?", change))
]


def answers(path, *columns):
    return read_comments(path, columns).table.select("course", "question", "text").rows()


@pytest.mark.parametrize("source", EXPORTS)
def test_exports_give_the_open_questions_and_no_names(source, table, tmp_path):
    export = pl.DataFrame(EXPORTS[source])
    (tmp_path / "form.xlsx").write_bytes(workbook_bytes({"Responses": export}))
    assert answers(tmp_path / "form.xlsx") == WANTED
    untidy = [["Spring survey"], [], export.columns, export.row(0), [], *export.rows()[1:]]
    assert answers(table(*untidy, encoding="cp1252", separator=";")) == WANTED
    assert answers(table(*untidy, encoding="utf-16", separator="\t")) == WANTED


@pytest.mark.parametrize("choices", [True, False])
def test_moodles_analysis_export_has_each_question_above_its_answers(table, choices):
    pace = [["q1", "Pace", "Too slow", "About right"], ["", "", 1, 2], ["", "", 0.33, 0.67]]
    path = table(
        *(["Monday, 2 March 2026, 9:00 AM"], ["Submitted answers: 3"], ["Questions: 3"], []),
        ["Label", "Question", "Responses"],
        *pace * choices,
        *(["q2", "What did you like?", LIKED[0]], ["", "", LIKED[1]], []),
        *(["", "Your name", NAMES[0]], ["", "", NAMES[2]], []),
        ["", "What could be improved?", CHANGE[0]],
    )
    assert [row[1:] for row in answers(path)] == [WANTED[0][1:], WANTED[2][1:], WANTED[1][1:]]
    assert read_comments(path).table["label"].null_count() == 3
    assert answers(path, "what could") == [(None, *WANTED[1][1:])]


@pytest.mark.parametrize(
    ("title", "cells"),
    [
        ("Quiz feedback", ["Well done, see me on Monday", ""] * 3),
        ("Feedback - What did you like?", ["Thank you for the detail", ""] * 3),
        ("What did you like? [Feedback]", ["Thank you for the detail", ""] * 3),
        ("Rate these [The feedback I got]", ["Very useful", "Not at all useful", "Of some use"] * 2),
        ("Which did you use?", ["Lecture notes, Past papers", "Past papers, The forum", "The forum"] * 2),
        ("The workload was", ["Much too heavy for me", "Lighter than I expected", *["As I expected"] * 4]),
        ("Teacher", ["Mr de la Cruz", "Dr van der Berg", "Ms van Dyk", "Mr de Wit", "Dr du Toit", ""]),
    ],
)
def test_choices_names_and_a_teachers_replies_are_no_comments(table, title, cells):
    path = table([title, "What did you like?"], *([cell, f"Lab {i} was fun"] for i, cell in enumerate(cells)))
    assert {row[1] for row in answers(path)} == {"What did you like?"}


@pytest.mark.parametrize("title", ["Any other comments?", "Why?"])
def test_one_real_comment_among_stock_answers_is_read(table, title):
    cells = [*["Good"] * 8, "I am being bullied by my group"]
    path = table(["What did you like?", title], *([f"Lab {i} was fun", cell] for i, cell in enumerate(cells)))
    assert answers(path)[-1] == (None, title, cells[-1])


def test_no_column_of_words_is_left_out_silently(table):
    path = table(["Comments", "Week 9"], *[[LIKED[0], "Good"]] * 8, [LIKED[1], "Felt unsafe"])
    assert '"Week 9"' in read_comments(path).notes[0]


def test_a_course_typed_in_several_ways_is_one(table):
    names = ["biology 101.", "Biology 101", "Biology 101", "C", "C++"]
    found = answers(table(["Course", "Comments"], *([name, LIKED[0]] for name in names)))
    assert [row[0] for row in found] == ["Biology 101"] * 3 + ["C", "C++"]


def test_one_column_with_unquoted_commas_loses_no_comment(tmp_path):
    (tmp_path / "t.csv").write_text("Comments\nThe labs were fun, really\nIt was good, but it was too long\n")
    with pytest.raises(InputError, match="only title, but row 2 has several cells"):
        read_comments(tmp_path / "t.csv")


def test_entities_become_characters(table):
    path = table(["Comments"], ["It&rsquo;s R&D &amp;lt; cats&nothing"])
    assert answers(path)[0][2] == "It\u2019s R&D &lt; cats&nothing"


def test_a_title_above_a_single_column(table):
    assert [row[2] for row in answers(table(["Spring survey"], ["Comments"], ["Good"], ["Dull"]))] == [
        "Good",
        "Dull",
    ]


def test_a_single_column_loses_no_comment_silently(table):
    assert answers(table(["Spring"], ["How was it?"], [LIKED[0]])) == [(None, "How was it?", LIKED[0])]
    assert "was taken as the title" in read_comments(table([LIKED[0]], [LIKED[1]])).notes[0]


def test_a_sheet_for_each_course(tmp_path):
    sheets = {name: pl.DataFrame({"Comment": LIKED[:1]}) for name in ("Maths", "Art")}
    (tmp_path / "all.xlsx").write_bytes(
        workbook_bytes(sheets | {"Totals": pl.DataFrame({"n": [2], "m": [3]})})
    )
    found = read_comments(tmp_path / "all.xlsx")
    assert found.table["course"].to_list() == ["Maths", "Art"]
    assert "Totals" in found.notes[0]


def test_an_unclear_column_is_asked_for(table):
    path = table(["Q1", "Q2", "Q3"], ["Boring", "Oak", "3"], ["Fun", "Elm", "4"])
    with pytest.raises(UnclearColumnError, match=r'--column. The choices are "Q1" and "Q2"'):
        read_comments(path)
    assert answers(path, "q1") == answers(path, "1") == [(None, "Q1", "Boring"), (None, "Q1", "Fun")]
    with pytest.raises(InputError, match="could be columns 1, 2 and 3"):
        answers(path, "Q")
    with pytest.raises(InputError, match='no column "Q11"'):
        answers(path, "Q11")


@pytest.mark.parametrize(
    "text", ["None", "n/a", "N.A.", "NA", "-", "...", "nothing to add!", "No comments.", "idk"]
)
def test_non_answers(text):
    assert is_no_comment(text)


@pytest.mark.parametrize(
    "text", ["None of it made sense", "Nothing worked", "No help", "👍", ":(", "很好", "ok"]
)
def test_short_comments_are_comments(text):
    assert not is_no_comment(text)


@given(st.lists(st.lists(st.text('ab ,;"\n1-', max_size=12), min_size=2, max_size=2), max_size=5))
def test_any_table_is_read_or_refused_with_a_message(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("any") / "t.csv"
    path.write_text("\n".join(",".join(row) for row in rows))
    try:
        outcome = "text" in read_comments(path).table
    except InputError as error:
        outcome = "t.csv" in str(error)
    assert outcome


def test_bad_pictures_are_named_and_the_rest_go_on(table, tmp_path):
    (folder := tmp_path / "survey").mkdir()
    for path in (folder / "good.jpg", tmp_path / "outside.jpg"):
        Image.effect_noise((300, 300), 50).save(path)
    (folder / "cut.jpg").write_bytes((folder / "good.jpg").read_bytes()[:3000])
    (folder / "text.png").write_text("no picture")
    Image.new("1", (9000, 9000)).save(folder / "huge.png")
    (folder / "link.jpg").symlink_to(tmp_path / "outside.jpg")
    Image.new("1", (1, 70_000)).save(folder / "thin.png")
    faults = {
        "thin.png": "over the limit",
        "gone.jpg": "missing",
        "cut.jpg": "damaged",
        "text.png": "damaged",
        "huge.png": "over the limit",
        "../outside.jpg": "outside",
        "link.jpg": "outside",
        str(tmp_path / "outside.jpg"): "outside",
        "https://example.invalid/a.jpg": "web address",
    }
    path = table(
        ["text", "image"], *(["Fine", name] for name in ["good.jpg", *faults]), name="survey/posts.csv"
    )
    found = feedback.read(path)
    assert [bool(post.image) for post in found.posts] == [True] + [False] * len(faults)
    for row, (note, (name, why)) in enumerate(zip(found.picture_faults, faults.items(), strict=True), 3):
        assert f'row {row}: the picture "{name}"' in note
        assert why in note
    assert sum(bool(post.image) for post in feedback.read(path, any_image_path=True).posts) == 4


def test_pictures_are_upright_and_on_white(tmp_path):
    picture, exif = Image.new("RGBA", (20, 20)), Image.Exif()
    picture.paste("red", (0, 0, 20, 10))
    exif[0x0112] = 3
    picture.save(tmp_path / "turned.png", exif=exif)
    pixels = read_picture(tmp_path / "turned.png", 20)
    assert (pixels[0, 0].tolist(), pixels[-1, 0].tolist()) == ([255, 255, 255], [255, 0, 0])


@pytest.mark.parametrize(("name", "kind"), [("grey.png", "<u2"), ("grey.tif", ">u2")])
def test_16_bit_grey_is_not_white(tmp_path, name, kind):
    Image.fromarray(np.full((9, 9), 32768, kind)).save(tmp_path / name)
    assert read_picture(tmp_path / name, 4)[0, 0].tolist() == [127] * 3


@pytest.mark.parametrize("ending", ["jpg", "png", "webp", "gif"])
def test_a_picture_with_flipped_bytes_is_read_or_named(tmp_path, ending):
    Image.linear_gradient("L").resize((32, 32)).save(path := tmp_path / f"a.{ending}")
    whole, rng, outcomes = np.fromfile(path, np.uint8), np.random.default_rng(0), set()
    for _ in range(40):
        damaged = whole.copy()
        damaged[rng.integers(min(len(whole), 200))] ^= 0x41
        damaged.tofile(path)
        try:
            outcomes.add(read_picture(path, 4).shape)
        except InputError:
            outcomes.add("named")
    assert outcomes - {(4, 4, 3)} == {"named"}


def test_a_hidden_sheet_is_left_out(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "all.xlsx") as book:
        for name, text in (("Now", LIKED[0]), ("Old", LIKED[1])):
            (sheet := book.add_worksheet(name)).write_column(0, 0, ["Comment", text])
        sheet.hide()
    assert answers(tmp_path / "all.xlsx") == [(None, "Comment", LIKED[0])]
    assert "hidden" in read_comments(tmp_path / "all.xlsx").notes[0]


def test_labels_as_people_type_them(table):
    rows = [["Text", "Label"], ["Good", "Positive "], ["GOOD", "pos"], ["Bad", "NEG"], ["Unread", ""]]
    cases = sentiment_cases(feedback.read(table(*rows)))
    assert cases.names.tolist() == ["positive", "positive", "negative"]
    assert cases.units[0] == cases.units[1] != cases.units[2]
    assert "1 row without a label" in cases.notes[0]
    with pytest.raises(InputError, match=r'row 6: "postive" is not a label. Did you mean "positive"'):
        sentiment_cases(feedback.read(table(*rows, ["Fine", "postive"])))
    with pytest.raises(InputError, match="has no labels"):
        sentiment_cases(feedback.read(table(["text"], ["Good"])))


def test_limits(table):
    with pytest.raises(InputError, match="row 2: a comment is over 50,000"):
        read_comments(table(["text"], ["long " * 11_000]))
    with pytest.raises(InputError, match="the limit is 200,000"):
        read_comments(table(["text"], *[["ok"]] * 200_001))
