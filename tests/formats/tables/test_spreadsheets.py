"""What spreadsheets and hurried typing do to tables: each gives the clean result or names its cause."""

import io
import zipfile
from datetime import datetime, time, timedelta

import polars as pl
import pytest
from xlsxwriter import Workbook

from groupwork import InputError, inspect, read_study
from groupwork.formats.tables.dates import iso_dates
from groupwork.formats.tables.reader import parse_sheets
from groupwork.formats.tables.values import parse_numbers

HEAD = "group,task,student,code,start_s,end_s"
TITLES = HEAD.split(",")


def workbook(path, change=None, **sheets):
    """Each sheet's rows start at B2. `change` then gets the sheets."""
    with Workbook(path, {"default_date_format": "h:mm:ss"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows, 1):
                sheet.write_row(i, 1, row)
        if change:
            change(*book.worksheets())
    return path


def study(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.csv").write_text(text, encoding="utf-8")
    return read_study(folder)


def spans(found, *columns):
    return found.events.sort("student", "start_s").select("student", *columns, "start_s", "end_s").rows()


def test_a_cell_merged_downwards_stands_for_each_row(tmp_path):
    rows = [[*TITLES, "coder"], [None, "t", "Al", "F", 0, 60], [None, "t", "Bo", "C", 0, 60]]

    def merge(sheet):
        sheet.merge_range("B3:B4", "Red")
        sheet.merge_range("H3:H4", "Kim")

    found = read_study(workbook(tmp_path / "a.xlsx", merge, codes=rows))
    assert spans(found, "group", "coder") == [("Al", "Red", "Kim", 0, 60), ("Bo", "Red", "Kim", 0, 60)]


def test_a_code_merged_over_minutes_stands_for_each(tmp_path):
    rows = [["student", 1, 2, 3], ["Al"], ["Bo", "C"]]
    found = read_study(workbook(tmp_path / "a.xlsx", lambda s: s.merge_range("C3:D3", "F"), grid=rows))
    assert spans(found) == [("Al", 0, 60), ("Al", 60, 120), ("Bo", 0, 60)]


def ods(*rows):
    """Rows of cells, as LibreOffice writes them."""
    body = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    space = 'xmlns:{0}="urn:oasis:names:tc:opendocument:xmlns:{0}:1.0"'.format
    spaces = " ".join(map(space, ["table", "office", "text"]))
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<a/>")
        archive.writestr("content.xml", f'<a {spaces}><table:table table:name="a">{body}</table:table></a>')
    return buffer.getvalue()


def cell(text, more=""):
    return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'


def test_times_and_merged_cells_in_ods(tmp_path):
    stamp = '<table:table-cell office:value-type="time" office:time-value="PT00H{}S"/>'.format
    merged = cell("Al", 'table:number-columns-spanned="1" table:number-rows-spanned="2"')
    rows = (
        [cell(title) for title in TITLES],
        [cell("g"), cell("t"), merged, cell("F"), stamp("00M00"), stamp("01M05.25")],
        [cell("g"), cell("t"), "<table:covered-table-cell/>", cell("C"), stamp("01M05.25"), stamp("02M00")],
    )
    (tmp_path / "events.ods").write_bytes(ods(*rows))
    assert spans(read_study(tmp_path)) == [("Al", 0, 65.25), ("Al", 65.25, 120)]


@pytest.mark.parametrize(
    ("place", "result", "message"),
    [
        ("E3", "#REF!", '"#REF!" is not a code'),
        ("H3", "#N/A", '"#N/A" .* is a formula\'s error, not a coder'),
        ("F3", 0, "never calculated"),
        ("H3", "", "never calculated"),
    ],
)
def test_a_formula_without_a_result_is_no_empty_cell(tmp_path, place, result, message):
    rows = [[*TITLES, "coder"], ["g", "t", "Al", "F", 0, 60]]
    path = workbook(tmp_path / "a.xlsx", lambda s: s.write_formula(place, "=Z9", None, result), codes=rows)
    with pytest.raises(InputError, match=message):
        read_study(path)


def test_cells_that_are_only_formatted_do_not_count(tmp_path):
    def colour(sheet):
        sheet.write_blank("XFD1048576", None, sheet.default_date_format)

    path = workbook(tmp_path / "a.xlsx", colour, codes=[TITLES, ["g", "t", "Al", "F", 0, 60]])
    assert spans(read_study(path)) == [("Al", 0, 60)]


def test_a_formula_gives_its_result(tmp_path):
    rows = [TITLES, ["g", "t", "Al", "F", "30"]]
    path = workbook(tmp_path / "a.xlsx", lambda s: s.write_formula("G3", "=F3*2", None, 60), codes=rows)
    assert spans(read_study(path)) == [("Al", 30, 60)]


def test_notes_and_hidden_sheets_change_nothing(tmp_path):
    notes, grid = [["Coded in May"]], [["student", 1, 2], ["Al", "C", "F"]]
    workbook(tmp_path / "g1.xlsx", lambda *sheets: sheets[2].hide(), About=notes, Sheet1=grid, Old=grid)
    workbook(tmp_path / "ratings.xlsx", About=notes, Sheet1=[["group", "task", "quality"], ["g1", 1, "E"]])
    found = read_study(tmp_path)
    assert set(found.events["group"]) == {"g1"}
    assert found.ratings["quality"].to_list() == ["Effective"]
    assert 'sheet "Old" (hidden)' in found.notes[0]


@pytest.mark.parametrize(
    ("ends", "message"),
    [
        ([time(1, 5), time(2, 0), time(0, 2, 5, 500_000)], "hours and minutes"),
        ([time(0, 30), timedelta(hours=25, minutes=10)], "hours and minutes"),
    ],
)
def test_minutes_that_a_spreadsheet_took_for_hours(tmp_path, ends, message):
    rows = [TITLES, *(["g", "t", f"S{i}", "F", 0, end] for i, end in enumerate(ends))]
    with pytest.raises(InputError, match=message):
        read_study(workbook(tmp_path / "a.xlsx", codes=rows))


def test_a_lesson_of_an_hour_is_not_doubted(tmp_path):
    rows = [TITLES, ["g", "t", "Al", "F", time(0, 1, 5, 500_000), time(1, 0)]]
    assert spans(read_study(workbook(tmp_path / "a.xlsx", codes=rows))) == [("Al", 65.5, 3600)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEAD}\ng,t,Al,F,0,5,65,25", "row 2: it has more cells than there are titles"),
        (f"{HEAD}\ng,t,Al,F,0,600\ng,t,Bo,F,0,1.200", '"1.200" in "end_s" could be 1200 or 1.2'),
        (f"{HEAD}\ng,t,Al,F,999.094,1.001.094", '"1.001.094" in "end_s" has several points.*decimal commas'),
        (f"{HEAD}\ng,t,Al,F,09:05:00,09:06:30", '"09:05:00" looks like a time of day'),
        (f"{HEAD}\ng,t,Al,F,00:00:00,12:30:00\ng,t,Al,C,12:30:00,14:00:00", "hours and minutes"),
        (f'{HEAD},text\ng,t,Al,F,0,9,"so\ng,t,Bo,F,0,9,"well', "row 2: a quotation mark"),
        (f"{HEAD}\nRed,t,Al,F,0,9\nRed.,t,Bo,F,0,9", "seem to be one group"),
        (f"{HEAD}\ng,Task 1,Al,F,0,9\ng,task1,Bo,F,0,9", "seem to be one task"),
        (f"{HEAD},coder\ng,t,Al,F,0,9,Zoë\ng,u,Al,F,0,9,Zoe", "seem to be one coder"),
        ("group,task,code,start,end\ng,t,F,0,9", 'no column "student"'),
        ("student,Jan-05,Jun-10,13-15\nAl,C,F,LS", '"Jan-05" is a date'),
        ("student,1,2,3rd\nAl,C,F,F", '"3rd" holds codes'),
        ("student,1,,3\nAl,C,F,F", "holds codes but has no title"),
        ("student,1,2\nAl,C,F\nGroup 2,,\nBo,C,F", 'row 3: "Group 2" seems to start another grid'),
        ("Owls\nstudent,1,2\nAl,C,F\nBats\nstudent,1,2\nBo,C,F", '"Bats" seems to start another grid'),
        ("minute,Al,Bo\n1,C,F\n,C,F", "row 3: the minute is missing"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_study(tmp_path / "t.csv")


def test_ranges_of_minutes_that_a_spreadsheet_took_for_dates(tmp_path):
    rows = [["student", datetime(2026, 1, 5), "16-20"], ["Al", "C", "F"]]
    with pytest.raises(InputError, match="is a date"):
        read_study(workbook(tmp_path / "a.xlsx", grid=rows))


def test_the_last_range_of_minutes_may_be_shorter(tmp_path):
    found = study(tmp_path, g1="student,1-5,6-10,11-12\nAl,C,F,C\nAbsent,,,")
    assert spans(found) == [("Al", 0, 300), ("Al", 300, 600), ("Al", 600, 720)]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.001.094", "0,5"], [1_001_094, 0.5]),
        (["1 001 094", "1\u202f001.5"], [1_001_094, 1001.5]),
        (["600.000", "1.200"], [600, 1.2]),
        (["600", "65.250"], [600, 65.25]),
    ],
)
def test_points_are_read_where_the_column_tells(cells, numbers):
    assert (
        parse_numbers(pl.DataFrame({"t": cells}).with_row_index("_row"), ["t"], "x")["t"].to_list() == numbers
    )


def test_one_column_is_not_split_at_its_texts_marks():
    lines = ["Comments", "Good; slow", "Fine", "Long, dull", "Fun; hard", "Yes", "Quick, easy", "No"]
    assert parse_sheets("\n".join(lines).encode(), "a.csv")[0].top() == [(line,) for line in lines]


@pytest.mark.parametrize(
    ("coded", "rated"), [("007", "7"), ("7", "7.0"), ("Group 1", "group1"), ("É", "E\u0301")]
)
def test_ratings_find_their_group(tmp_path, coded, rated):
    found = study(tmp_path, events=f"{HEAD}\n{coded},t,Al,F,0,9", ratings=f"group,task,quality\n{rated},t,E")
    assert found.ratings["group"].to_list() == found.events["group"].to_list() == [coded]


def test_ratings_under_other_titles_are_not_lost(tmp_path):
    with pytest.raises(InputError, match=r'ratings\.csv has no column "quality"'):
        study(tmp_path, events=f"{HEAD}\ng,t,Al,F,0,9", ratings="group,task,Kim,Lee\ng,t,E,P")


def test_tables_from_r(tmp_path):
    found = study(
        tmp_path,
        events=f'"",{HEAD},rank\n"1","g","t","NA","F",0,9,NA',
        ratings='"group","task","quality"\n"g","t",NA',
    )
    assert spans(found, "rank") == [("NA", None, 0, 9)]
    assert found.ratings["quality"].to_list() == [None]


@pytest.mark.parametrize(
    "typed",
    [
        ("02/03/2026", "14/02/2026"),
        ("3/2/2026", "2/14/26"),
        ("02.03.2026", "14.02.2026"),
        ("2026/03/02", "2026/2/14"),
        ("2 Mar 2026", "February 14, 2026"),
        ("46083", "46067"),
    ],
)
def test_dates_put_tasks_in_order(tmp_path, typed):
    tasks = 'group,task,started_at\ng,a,"{}"\ng,b,"{}"'.format(*typed)
    found = study(tmp_path, events=f"{HEAD}\ng,a,Al,F,0,9\ng,b,Al,F,0,9", tasks=tasks)
    assert found.tasks["started_at"].to_list() == ["2026-03-02", "2026-02-14"]


def test_a_doubtful_date_is_named(tmp_path):
    found = study(tmp_path, events=f"{HEAD}\ng,a,Al,F,0,9", tasks="group,task,started_at\ng,a,02/03/2026")
    assert 'row 2: "02/03/2026" is not a date that can be read in only one way' in found.notes[0]
    assert iso_dates(["3/31/2026 2:05 PM"]) == {"3/31/2026 2:05 PM": "2026-03-31T14:05:00"}


def test_a_wide_exports_columns_may_be_moved(tmp_path):
    text = "role@Al,Duration - msec,End Time - msec,Begin Time - msec\nF,4000,5000,1000"
    assert spans(study(tmp_path, g1=text)) == [("Al", 1, 5)]


def test_an_affect_folder_with_events_is_no_study(tmp_path):
    (tmp_path / "skin.csv").write_text("session,t_s,eda\n" + "".join(f"a,{t},{t % 3}\n" for t in range(9)))
    (tmp_path / "events.csv").write_text(f"{HEAD},layer,source\ng,t,a,calm,0,9,affect,model")
    assert inspect(tmp_path).record()["format"] == "affect folder"
    (tmp_path / "skin.csv").write_text("name,age\nAl,9")
    assert inspect(tmp_path).record()["format"] == "study"


@pytest.mark.parametrize("name", ["Rubric (1).toml", "rubric.toml.txt", "our_rubric.toml"])
def test_a_rubric_saved_under_another_name_still_applies(tmp_path, name):
    (tmp_path / name).write_text('name = "Ours"')
    found = study(tmp_path, events=f"{HEAD}\ng,t,Al,F,0,9")
    assert (found.rubric.name, found.notes) == ("Ours", ())
    (tmp_path / "old rubric.toml").write_text('name = "Old"')
    with pytest.raises(InputError, match=r"Name the right one rubric\.toml"):
        read_study(tmp_path)


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ",")])
def test_a_span_that_ends_at_a_whole_number_shows_the_decimal_mark(tmp_path, separator, mark):
    text = f"{HEAD}\ng,t,Al,F,0,1.200\ng,t,Al,C,1.200,125.375\ng,t,Al,F,125.375,600"
    (tmp_path / "events.csv").write_text(text.replace(",", separator).replace(".", mark))
    assert spans(read_study(tmp_path)) == [("Al", 0, 1.2), ("Al", 1.2, 125.375), ("Al", 125.375, 600)]
