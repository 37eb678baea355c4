import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groupwork.classroom.preparation.list_layout import guess_layout, student_sheet
from groupwork.classroom.preparation.list_lines import read_lines
from groupwork.classroom.preparation.list_tables import file_tables, pasted_tables
from groupwork.data.errors import InputError
from groupwork.formats.tables.workbook_writer import workbook_bytes

NAMES = ["Zoë Adams", "Ben O'Neil", "Chi Ng"]


def lines_of(tables):
    table = tables[student_sheet(tables)]
    return read_lines(table, guess_layout(table))


def first_guess(tables):
    return [(line.name, line.group) for line in lines_of(tables) if not line.left_out]


@pytest.mark.parametrize(
    "text",
    [
        "Zoë Adams\nBen O'Neil\nChi Ng",
        "\r\n  Zoë   Adams \r\n\r\nBen O'Neil\r\nChi Ng\r\n",
        "Zoë Adams, Ben O'Neil, Chi Ng",
        "1. Zoë Adams\n2) Ben O'Neil\n- Chi Ng",
        "Zoë\tAdams\nBen\tO'Neil\nChi\tNg",
        "1;Zoë Adams;z@school.test\n2;Ben O'Neil;b@school.test\n3;Chi Ng;",
        "Class 7B\nZoë Adams\nBen O'Neil\nChi Ng",
        "Name,Group\nZoë Adams,1\nBen O'Neil,1\nChi Ng,2\n---,\nTotal,3",
        "Class 7B\n\nNAME\nZoë Adams\nBen O'Neil\nChi Ng",
        "Class 7B;;\nSurname;First name;Born\nAdams;Zoë;1.2.2014\nO'Neil;Ben;3.4.2014\nNg;Chi;5.6.2014",
        "Student,Name\n01,Zoë Adams\n02,Ben O'Neil\n03,Chi Ng",
        "Name,Surname\nZoë,Adams\nBen,O'Neil\nChi,Ng",
        "Name,First name\nAdams,Zoë\nO'Neil,Ben\nNg,Chi",
        "Full name,First name,Last name\nZoë Adams,Zoë,Adams\nBen O'Neil,Ben,O'Neil\nChi Ng,Chi,Ng",
        "Adams, Zoë\nO'Neil, Ben\nNg, Chi",
        "Name\nAdams, Zoë\nO'Neil, Ben\nNg, Chi",
        "Name,Known as,Parent name\nZoë Adams,,Al Adams\nBenedict O'Neil,Ben,Jo O'Neil\nChi Ng,,Li Ng",
        "Name,Sex\nZoë Adams,F\nBen O'Neil,M\nPage 1 of 2,\nName,Sex\nChi Ng,F\n,\nHill School,",
        # Google Classroom's download of marks, and its copy to Sheets.
        "Last Name,First Name,Email Address,Quiz\nDate,,,4-Jan\nPoints,,,100\n"
        "Adams,Zoë,z@s.test,80\nO'Neil,Ben,b@s.test,\nNg,Chi,c@s.test,80",
        "7B Science,,,,4 Jan\nPeriod 2,,,,Quiz\nOPEN CLASSROOM,,,,100\nClass average,,,80%,80\n"
        "Adams,Zoë,z@s.test,80%,80\nO'Neil,Ben,b@s.test,70%,70\nNg,Chi,c@s.test,80%,80",
        "Zoë Adams\tGroup 1\nBen O'Neil\tGroup 1\nChi Ng\tGroup 2",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_lists_as_people_save_them(text, encoding):
    assert [name for name, _ in first_guess(file_tables(text.encode(encoding), "list.csv"))] == NAMES


@pytest.mark.parametrize(
    "text",
    [
        "Group 1\nAnn\nBo O'Neil\n\nGroup 2:\n- Cy",
        "Group 1: Ann, Bo O\u2019Neil\nGroup 2: Cy",
        "Group 1\tGroup 2\nAnn\tCy\nBo O'Neil\t",
        "Group 1,Ann\nGroup 1,Bo O'Neil\nGroup 2,Cy",
        "Name,Group\nAnn,Group 1\nBo O'Neil,GROUP 1\nCy,02",
        "Ann\t1\nO'Neil, Bo\t1\nCy\t2",
        "1\tAnn\n1\tBo O'Neil\n2\tCy",
        "Name\tTeam No.\nAnn\t1\nBo O'Neil\t1\nCy\t2",
    ],
)
def test_groups_as_teachers_paste_them(app, text):
    assert "from the class list" in app.add_list(text).text
    saved = app.db.rows("SELECT name, listed_group FROM students ORDER BY name")
    assert list(map(tuple, saved)) == [("Ann", "Group 1"), ("Bo O'Neil", "Group 1"), ("Cy", "Group 2")]


def test_a_second_pasted_column_is_groups_if_it_repeats_and_is_not_genders():
    assert first_guess(pasted_tables("Ann\tRed\nBo\tRed\nCy\tBlue"))[1:] == [("Bo", "Red"), ("Cy", "Blue")]
    assert first_guess(pasted_tables("Ann\tF\nBo\tM\nCy\tM"))[1:] == [("Bo", ""), ("Cy", "")]


def test_a_blank_written_out_is_no_group():
    assert first_guess(pasted_tables("Name,Group\nAnn,n/a\nBo,-\nCy,#REF!")) == [
        ("Ann", ""),
        ("Bo", ""),
        ("Cy", ""),
    ]


def test_a_workbook_opens_on_its_sheet_of_names():
    sheets = {"Notes": pl.DataFrame({"Trip": ["Zoo"] * 5})}
    sheets["7B"] = pl.DataFrame({"Pupil": NAMES, "Team": ["1.0", "Red", None]})
    entries = first_guess(file_tables(workbook_bytes(sheets), "7B.xlsx"))
    assert entries == list(zip(NAMES, ["Group 1", "Red", ""], strict=True))


def test_a_students_second_row_is_left_out_but_a_namesake_is_not():
    _, *lines = lines_of(pasted_tables("ID,Name,Guardian\n1,Sam,Mother\n1,Sam,Father\n2,Sam,Aunt\n3,#REF!,"))
    assert [line.left_out for line in lines] == [None, "The same student as row 2", None, None]
    assert [bool(line.caution) for line in lines] == [False, False, True, True]


def test_the_first_guess_is_right_on_schools_exports(shared):
    folder = shared / "cases/class_lists"
    guesses = {path.stem: first_guess(file_tables(path.read_bytes(), path.name)) for path in folder.iterdir()}
    assert [name for name, _ in guesses.pop("canvas_gradebook")] == ["Imre Varga", "Abena Osei"]
    moodle = pl.read_excel(folder / "moodle.xlsx")
    names = [f"{first} {last}".casefold() for first, last, *_ in moodle.rows()]
    assert len(guesses) == 11
    for stem, entries in guesses.items():
        read = [name.casefold() for name, _ in entries]
        if "preferred" in stem:
            assert "ben brown" in read
            assert [name.split()[-1] for name in read] == [name.split()[-1] for name in names]
        else:
            assert read == names, stem
        numbers = [sorted({group for _, group in entries}).index(group) for _, group in entries]
        assert numbers == [n // 4 if stem == "group_on_first_row" else n % 4 for n in range(16)], stem


@pytest.mark.parametrize(
    ("text", "said"), [(" \n", "no names"), ("\n".join(f"S{n}" for n in range(2000)), "up to 500")]
)
def test_an_empty_or_overlong_list_is_refused(text, said):
    with pytest.raises(InputError, match=said):
        pasted_tables(text)


def test_nothing_is_saved_until_she_has_seen_it_and_she_can_choose_other_columns(app):
    shown = app.read_list(file=("7B.csv", "Name,Group,House\nZoë Müller,1,Oak\nJosé,2,Elm".encode("cp1252")))
    assert "its encoding was guessed" in shown.text
    assert app.db.rows("SELECT * FROM classes") == []
    chosen = {"sheet": 0, "name": 0, "surname": "", "group": 2}
    assert 'value="Elm"' in app.teacher.get(f"{shown.url.path}/lines", params=chosen).text


def test_the_largest_class_can_be_saved(app):
    app.add_list("\n".join(f"Pupil {n}\t{n % 100}" for n in range(500))).raise_for_status()
    assert len(app.db.rows("SELECT * FROM students WHERE listed_group NOT NULL")) == 500


def test_a_further_list_says_what_it_did(app):
    class_id = app.add_list("Ann\nBo").url.path.split("/")[-1]
    said = app.add_list("Name,Group\nANN,\nBo,2\nZoë,2", class_id=class_id).text
    for sentence in ("Added 1 student: Zoë.", "next activity: Bo (Group 2).", "Already in the class: Ann."):
        assert sentence in said
    assert sorted(row["name"] for row in app.db.rows("SELECT name FROM students")) == ["Ann", "Bo", "Zoë"]


def test_a_student_whose_surname_was_stored_first_is_not_added_again(app):
    class_id = app.start(["Chen, Wei", "Adams Zoe"]).lesson.class_id
    assert "Nobody was added" in app.add_list("Name,Sex\nWei Chen,F\nZoe Adams,F", class_id=class_id).text


CELLS = [
    "",
    "Ann",
    "Ng, Bo",
    "Name",
    "Surname",
    "Group",
    "Group 1",
    "Team 2:",
    "Group 3: Al",
    "7",
    "a@b",
    "-",
]


@settings(max_examples=300)
@given(st.lists(st.lists(st.sampled_from(CELLS), min_size=2, max_size=4).filter(any), min_size=1, max_size=6))
def test_no_row_with_a_name_goes_unseen(rows):
    lines = lines_of(pasted_tables("\n".join("\t".join(row) for row in [*rows, "xx"])))
    assert {number for number, row in enumerate(rows, 1) if "Ann" in row} <= {line.row for line in lines}
