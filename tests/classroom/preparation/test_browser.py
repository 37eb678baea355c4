import polars as pl
import pytest
from playwright.sync_api import expect

from groupwork.formats.tables.workbook_writer import workbook_bytes


@pytest.fixture
def teacher(app, page):
    page.goto(app.server.sign_in_link)
    return page


def reach(page, target):
    """Press Tab until the target has the focus, which must then be visible."""
    expect(target).to_be_enabled()
    for _ in range(80):
        if target.evaluate("(target) => target === document.activeElement"):
            assert target.evaluate("(target) => getComputedStyle(target).outlineStyle") != "none"
            return
        page.keyboard.press("Tab")
    pytest.fail(f"The keyboard does not reach {target}.")


def press(page, name, role="button"):
    reach(page, page.get_by_role(role, name=name, exact=True))
    page.keyboard.press("Enter")


def groups_on(page):
    return page.locator("select[name=group]").evaluate_all("(seats) => seats.map((seat) => seat.value)")


def test_from_a_spreadsheet_to_printed_cards_by_keyboard_alone(app, teacher):
    pupils = pl.DataFrame(
        {"Pupil": ["Ng, Chi", "Li, Al", "Oz, Di", "Page 1 of 1"], "House": ["Oak", "Elm", "Oak", None]}
    )
    file = {"name": "7B.xlsx", "mimeType": "application/zip", "buffer": workbook_bytes({"7B": pupils})}
    reach(teacher, teacher.get_by_label("Or a class list as a file"))
    teacher.get_by_label("Or a class list as a file").set_input_files(file)
    press(teacher, "Read the list")
    expect(teacher.locator("#summary")).to_contain_text("3 students. The list gives no groups")
    reach(teacher, teacher.get_by_role("combobox", name="Groups"))
    teacher.keyboard.type("House")
    expect(teacher.locator("#summary")).to_contain_text("3 students in 2 groups")
    press(teacher, "Save the class")
    expect(teacher.locator("#sizes")).to_have_text("Elm has 1, Oak has 2")
    press(teacher, "Start observing")
    expect(teacher.locator("#status")).to_have_text("All taps are saved.")
    teacher.keyboard.press("2")
    press(teacher, "Afterwards", "link")
    press(teacher, "End the activity")
    expect(teacher.get_by_text("It ran on")).to_be_visible()
    press(teacher, "Student cards", "link")
    expect(teacher.locator(".handout h2")).to_have_text(["Al Li", "Chi Ng", "Di Oz"], use_inner_text=True)
    teacher.evaluate("window.print = () => { document.title = 'printed' }; 0")
    press(teacher, "Print")
    expect(teacher).to_have_title("printed")


def test_groups_and_absences_survive_a_reload_back_and_a_visit_to_students(app, teacher):
    teacher.goto(str(app.add_list("\n".join(f"Pupil {n}" for n in range(13))).url))
    teacher.get_by_label("Pupil 12").select_option(label="Absent")
    teacher.get_by_label("Group size").fill("3")
    teacher.get_by_label("Group size").press("Enter")
    expect(teacher.locator("#sizes")).to_contain_text("Group 4 has 3, 1 absent")
    prepared = groups_on(teacher)
    teacher.get_by_role("link", name="Students").click()
    expect(teacher.locator("h1")).to_contain_text("Students of")
    for again in (teacher.go_back, teacher.reload):
        again()
        expect(teacher.locator("#origin")).to_have_text("These groups were made at random.")
        assert groups_on(teacher) == prepared
    assert app.db.rows("SELECT * FROM activities") == []


def test_the_sample_groups_are_rated_as_she_edits(teacher):
    teacher.get_by_role("link", name="Files").click()
    teacher.get_by_role("link", name="Edit a copy").click()
    teacher.get_by_role("button", name="Add a rating").click()
    teacher.keyboard.type("Superb")
    teacher.keyboard.press("Tab")
    teacher.keyboard.type("0.865\n")
    expect(teacher.locator(".samples")).to_contain_text("Group A: Superb")
    teacher.get_by_role("button", name="Save the rubric").click()
    expect(teacher.get_by_text("My rubric is saved")).to_be_visible()


def test_a_page_whose_script_is_refused_says_so(teacher):
    expect(teacher.locator("#stalled")).to_be_hidden()
    teacher.route("**/teacher.js", lambda route: route.fulfill(body="", content_type="text/plain"))
    teacher.reload()
    expect(teacher.get_by_role("button", name="Try it")).to_be_disabled()
    assert teacher.locator("#stalled").get_attribute("hidden") is None
