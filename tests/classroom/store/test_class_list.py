import polars as pl
import pytest

from groupwork.classroom.store.class_list import read_class_list
from groupwork.data.errors import InputError
from groupwork.formats.output import workbook_bytes

NAMES = ["Zoë Adams", "Ben O'Neil", "Chi Ng"]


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
        "Zoë Adams\tGroup 1\nBen O'Neil\tGroup 1\nChi Ng\tGroup 2",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_lists_as_people_save_them(text, encoding):
    assert [name for name, _ in read_class_list(text.encode(encoding), "list.csv")] == NAMES


def test_surname_first_is_kept_whole():
    for title in ("", "Name\n"):
        entries = read_class_list(f"{title}Adams, Zoe\nAdams, Ben".encode(), "list.txt")
        assert [name.replace(",", "") for name, _ in entries] == ["Adams Zoe", "Adams Ben"]


@pytest.mark.parametrize(
    "text",
    [
        "Group 1\nAnn\nBo O'Neil\n\nGroup 2:\n- Cy",
        "Group 1: Ann, Bo O\u2019Neil\nGroup 2: Cy",
        "Group 1\tGroup 2\nAnn\tCy\nBo O'Neil\t",
        "Group 1,Ann\nGroup 1,Bo O'Neil\nGroup 2,Cy",
        "Name,Group\nAnn,Group 1\nBo O'Neil,GROUP 1\nCy,02",
    ],
)
def test_groups_as_teachers_write_them(text):
    entries = read_class_list(text.encode(), "list.txt")
    assert entries == [("Ann", "Group 1"), ("Bo O'Neil", "Group 1"), ("Cy", "Group 2")]


def test_a_blank_written_out_is_no_group():
    entries = read_class_list(b"Name,Group\nAnn,n/a\nBo,-\nCy,#REF!", "list.csv")
    assert [group for _, group in entries] == [None] * 3


def test_a_workbook_may_bring_its_groups():
    book = workbook_bytes({"7B": pl.DataFrame({"Pupil": NAMES, "Team": ["1.0", "Red", None]})})
    assert read_class_list(book, "7B.xlsx") == list(zip(NAMES, ["Group 1", "Red", None], strict=True))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (" \n", "no names"),
        ("Name\n", "no names"),
        ("Sam\nAli\nSAM", "more than once"),
        ("Adams, Zoë", "one student or several"),
        ("Ann, Bo, Cy\nDi, Ed, Flo", "one student or several"),
        ("Group 1\nAnn, Bo\nGroup 2\nCy, Di", "one student or several"),
        ("Name\nAnn\n#REF!", "formula"),
        ("x" * 81, "Shorten"),
        ("\n".join(f"S{n}" for n in range(2000)), "up to 500"),
    ],
)
def test_doubtful_lists_are_refused_with_the_cause(text, said):
    with pytest.raises(InputError, match=said):
        read_class_list(text.encode(), "list.csv")


def test_adding_a_list_again_adds_only_the_new_names(app):
    path = app.teacher.post("/classes", data={"name": "7B", "names": "Ann\nBo"}).url.path
    app.teacher.post(f"{path}/students", files={"file": ("7B.csv", "Name\nANN\nZoë".encode("cp1252"))})
    assert sorted(row["name"] for row in app.db.rows("SELECT name FROM students")) == ["Ann", "Bo", "Zoë"]
