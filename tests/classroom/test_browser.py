import json
import re
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from groupwork.classroom.store.taps import read_taps

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
# A device's clock is set from an answer that may take up to ten seconds to come.
ROUGH_S = 10
TRICKY = "<img src=x onerror=alert(1)>"


@pytest.fixture
def device(browser, app):
    """Opens a browser of its own. A script error or a request elsewhere fails the test."""
    contexts, faults = [], []

    def open_device(viewport):
        context = browser.new_context(
            viewport=viewport, has_touch=viewport is PHONE, is_mobile=viewport is PHONE
        )
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        context.on("request", lambda sent: sent.url.startswith(app.origin) or faults.append(sent.url))
        context.set_default_timeout(60_000)
        contexts.append(context)
        return context.new_page()

    yield open_device
    for context in contexts:
        context.close()
    assert faults == []


def button(page, name, role):
    return page.get_by_role("group", name=name).get_by_role("button", name=role)


def tap(page, name, role):
    button(page, name, role).tap()


def names_on(page):
    return page.locator(".who b").all_inner_texts()


def saved(page):
    expect(page.locator("#status")).to_have_text("All taps are saved.")


def waiting_times(page):
    """The times that the device gave the taps which it has not sent yet."""
    return sorted(json.loads(tap)["at"] for tap in page.evaluate("Object.values(localStorage)"))


def hold(page, pattern):
    """Keeps the next such request back. The function that is returned waits for it, and gives its route."""
    held = []
    page.route(pattern, lambda route: held.append(route), times=1)

    def caught():
        deadline = time.monotonic() + 60
        while not held and time.monotonic() < deadline:
            page.wait_for_timeout(10)
        return held[0]

    return caught


def offline_observer(app, lesson, device):
    phone = device(PHONE)
    phone.goto(app.origin + lesson.link("Group 1"))
    saved(phone)
    phone.context.set_offline(True)
    expect(phone.locator("#status")).to_contain_text("No connection")
    return phone


def test_a_whole_lesson(app, device):
    teacher = device(LAPTOP)
    teacher.goto(app.server.sign_in_link)
    names = ["Amara", "Ben", "Chloe", "Dev", "Elif", "Finn", "Grace", "Hugo", TRICKY, "Zed"]
    teacher.get_by_label("Names, one on each line").fill("\n".join([*names[:-1], "Ben"]))
    teacher.get_by_role("button", name="Read the list").click()
    teacher.get_by_role("button", name="Save the class").click()
    expect(teacher.get_by_role("alert")).to_contain_text("more than once")
    teacher.get_by_label("Name in row 10").fill("Zed")
    teacher.get_by_role("button", name="Save the class").click()
    teacher.get_by_label("Zed").select_option(label="Absent")
    teacher.get_by_label("Group size").fill("3")
    teacher.get_by_role("button", name="Make random groups").click()
    expect(teacher.locator("#sizes")).to_have_text("Group 1 has 3, Group 2 has 3, Group 3 has 3, 1 absent")
    teacher.get_by_role("button", name="Start observing").click()

    # She records the first group with the keys, and takes a slip back.
    saved(teacher)
    first = names_on(teacher)
    for key in "1226u":
        teacher.keyboard.press(key)
    expect(button(teacher, first[0], "Group guide")).to_have_attribute("aria-pressed", "true")
    expect(teacher.locator("#status")).to_have_text(
        f"Undone: {first[0]}, Off-task/Disinterested. All taps are saved."
    )
    assert [t.code for t in read_taps(app.db, "1")][2:] == ["Contributor (Active)", None]

    teacher.get_by_role("link", name="Links for other observers").click()
    teacher.get_by_role("button", name="Make links").click()
    expect(teacher.locator(".qr")).to_have_count(3)
    _, second_link, third_link = teacher.locator(".qr a").all_inner_texts()
    teacher.get_by_role("link", name="Board", exact=True).click()
    cards = teacher.locator(".card")
    expect(cards.locator(".rating")).to_have_text(["Too little observed"] * 3)

    assistant, student = device(PHONE), device(PHONE)
    assistant.goto(second_link)
    saved(assistant)
    for name in names_on(assistant):
        tap(assistant, name, "Off-task")
    expect(cards.filter(has_text="Group 2").locator("abbr")).to_have_text(["OT"] * 3)

    # The other phone's clock is a year out, and changes while the Wi-Fi is down. Then its tab is closed.
    student.clock.set_system_time(time.time() - 365 * 86_400)
    student.goto(third_link)
    saved(student)
    student.context.set_offline(True)
    before = time.time()
    for name in names_on(student):
        tap(student, name, "Follower")
        student.clock.set_system_time(time.time() + 7200)
    expect(student.locator("#status")).to_contain_text("3 taps are kept on this device")
    context, stamped, after = student.context, waiting_times(student), time.time()
    assert before - ROUGH_S < stamped[0] < stamped[-1] < after + ROUGH_S
    student.close()
    time.sleep(max(0, stamped[-1] - time.time()))  # The server stores no time in its future.
    assert len(read_taps(app.db, "code = 'Follower'")) == 0
    context.set_offline(False)
    student = context.new_page()
    student.goto(third_link)
    saved(student)
    assert [t.at for t in read_taps(app.db, "code = 'Follower'")] == pytest.approx(stamped, abs=0.001)

    # Five minutes pass, and each comes round again.
    with app.db.erase() as connection:
        connection.execute("UPDATE activities SET started_at = started_at - 500")
        connection.execute("UPDATE seats SET at = at - 500")
        connection.execute("UPDATE taps SET at = at - 200")
        connection.execute(
            "INSERT INTO taps SELECT id || 'b', activity_id, group_id, student_id, observer, code, at - 200, "
            "revision, serial + 100, NULL FROM taps"
        )
    expect(cards.locator(".rating")).to_have_text(["Needs Improvement", "Progressing", "Effective"])
    expect(teacher.locator("h1")).to_have_text("Group 2 may need you most.")
    cards.first.get_by_role("button", name="I'll say it").click()
    expect(cards.first).to_contain_text("You chose to say")
    cards.first.get_by_label("Yours").select_option("Satisfactory")
    expect(cards.locator(".name")).to_have_text(["Group 3", "Group 2", "Group 1"])

    assert TRICKY in teacher.locator("#cards").inner_text()
    teacher.get_by_label("Hide names").check()
    teacher.reload()
    expect(cards.first).to_contain_text("say to the group")
    assert not any(name in teacher.locator("#cards").text_content() for name in names)
    teacher.get_by_label("Hide names").uncheck()
    cards.first.get_by_role("link", name="Why?").click()
    expect(teacher.locator("h1")).to_have_text("Group 3: Progressing")

    teacher.get_by_role("link", name="Groups").click()
    teacher.get_by_label("Zed").select_option(label="Group 2")
    expect(teacher.locator("section", has_text="Zed").get_by_role("heading")).to_have_text("Group 2")
    expect(assistant.locator("#students")).to_contain_text("Zed")
    assistant.get_by_text("Correct a recent tap").tap()
    assistant.locator("#history select").first.select_option("Lone Solver")
    saved(assistant)
    assert len(read_taps(app.db, "code = 'Lone Solver'")) == 1

    teacher.get_by_role("link", name="Afterwards").click()
    teacher.get_by_role("button", name="End the activity").click()
    expect(teacher.get_by_text("It ran on")).to_be_visible()
    expect(student.locator("#status")).to_have_text("This activity has ended.")
    teacher.get_by_role("link", name="Student cards").click()
    teacher.get_by_label("What went well").first.fill("You tested the bridge twice.")
    teacher.get_by_role("link", name="Afterwards").click()
    teacher.get_by_role("link", name="Report", exact=True).click()
    expect(teacher.locator("body")).to_contain_text("You tested the bridge twice.")
    assert teacher.locator("img[src=x]").count() == 0


def test_a_tap_after_the_phone_slept_keeps_its_time(app, lesson, device):
    phone = offline_observer(app, lesson, device)
    # In sleep the steady clock falls behind, and the wall clock does not.
    phone.evaluate(
        "const awake = performance.now.bind(performance); performance.now = () => awake() - 300_000; 0"
    )
    before = time.time()
    tap(phone, "Amara", "Follower")
    after = time.time()
    phone.context.set_offline(False)
    saved(phone)
    [stored] = read_taps(app.db, "1")
    assert before - ROUGH_S < stored.at < after + ROUGH_S


def test_a_lost_answer_does_not_double_a_tap_and_a_new_link_sends_what_one_that_ran_out_left(
    app, lesson, device
):
    phone = device(PHONE)
    phone.goto(app.origin + lesson.link("Group 1"))
    phone.route("**/taps", lambda route: (route.fetch(), route.abort()), times=1)
    tap(phone, "Amara", "Follower")
    saved(phone)
    phone.context.set_offline(True)
    tap(phone, "Chiara", "Follower")
    app.db.run("UPDATE links SET expires_at = 0 WHERE kind = 'observer'")
    phone.context.set_offline(False)
    expect(phone.locator("#status")).to_contain_text(re.compile("withdrawn.*1 tap is kept"))
    expect(button(phone, "Chiara", "Follower")).to_be_disabled()
    phone.reload()
    assert "system-ui" in phone.evaluate("getComputedStyle(document.body).fontFamily")
    phone.goto(app.origin + lesson.link("Group 1"))
    saved(phone)
    assert len(read_taps(app.db, "1")) == 2


def test_every_page_is_accessible_and_fits_at_both_sizes(app, observed, device):
    class_path, group = f"/classes/{observed.lesson.class_id}", f"groups/{observed.groups['Group 2']}"
    activity = [
        "observe",
        "board",
        "groups",
        "observers",
        "sheet",
        "afterwards",
        "cards",
        "report",
        "phones",
        "microphones",
        group,
        f"{group}/taps",
    ]
    paths = ["/", "/agreement", "/files", "/devices", "/nowhere", observed.link("Group 1")]
    paths += [app.start(layer="behaviour").link("Group 1")]
    paths += [class_path + part for part in ("", "/students", "/progress")]
    paths += [f"{observed.path}/{part}" for part in activity]
    dropped = app.teacher.post(
        "/files/report", files={"files": ("a.vtt", "WEBVTT\n\n00:01.000 --> 00:03.000\n<v Al>Hi")}
    )
    listed = app.read_list("Name,Group\nAnn,1\nAnn,2\nPage 1 of 1,")
    paths += [dropped.url.path, listed.url.path, "/quit", f"/rubrics/{observed.lesson.rubric_id}"]
    app.teacher.post("/devices/on")
    page, faults = device(LAPTOP), []
    page.goto(app.server.sign_in_link)
    for path in paths:
        page.goto(app.origin + path)
        if path.endswith("board"):
            page.wait_for_selector(".card")
        page.evaluate(AXE.read_text() + "; 0")
        for size in (LAPTOP, PHONE):
            page.set_viewport_size(size)
            # Colours are the same at both sizes, and take the longest to check.
            options = {
                "resultTypes": ["violations"],
                "runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"],
                "rules": {"color-contrast": {"enabled": size is LAPTOP}},
            }
            found = page.evaluate("async (options) => (await axe.run(options)).violations", options)
            faults += [(path, v["id"], v["nodes"][0]["html"]) for v in found]
            if page.evaluate("document.documentElement.scrollWidth") > size["width"]:
                faults.append((path, "too wide", size))
    assert faults == []


def test_a_group_of_five_fits_one_phone_screen(app, device):
    phone = device(PHONE)
    phone.goto(app.origin + app.start(size=5).link("Group 1"))
    saved(phone)
    boxes = [button.bounding_box() for button in phone.locator(".codes button").all()]
    assert len(boxes) == 35
    assert max(box["y"] + box["height"] for box in boxes) <= 600
    assert min(min(box["width"], box["height"]) for box in boxes) >= 44


def test_the_23_behaviours_fit_one_phone_screen_and_take_a_tap_for_each_student(app, device):
    phone, lesson = device(PHONE), app.start(size=5, layer="behaviour")
    phone.goto(app.origin + lesson.link("Group 1"))
    saved(phone)
    boxes = [button.bounding_box() for button in phone.locator("#students button:visible").all()]
    assert len(boxes) == 5 + 23
    assert max(box["y"] + box["height"] for box in boxes) <= 640
    assert min(min(box["width"], box["height"]) for box in boxes) >= 44
    for name in ("Talking", "Joking", "Undo", "Waiting", "Elif", "Reading"):
        phone.get_by_role("button", name=re.compile(f"^{name}")).tap()
    saved(phone)
    assert [
        (lesson.lesson.students[t.student_id].name, t.code) for t in read_taps(app.db, "code NOT NULL")
    ] == [
        ("Amara", "Talking"),
        ("Benedict", "Waiting"),
        ("Elif", "Reading"),
    ]


def test_an_observer_without_a_connection_is_warned_before_leaving_and_told_of_the_end(app, lesson, device):
    phone = offline_observer(app, lesson, device)
    app.db.run("UPDATE activities SET ended_at = started_at + 300")
    tap(phone, "Amara", "Follower")
    with phone.expect_event("dialog") as asked:
        phone.evaluate("setTimeout(() => location.reload())")
    asked.value.dismiss()
    phone.context.set_offline(False)
    expect(phone.locator("#status")).to_contain_text("count only if the teacher chooses")


@pytest.fixture
def teacher(app, device):
    page = device(LAPTOP)
    page.goto(app.server.sign_in_link)
    return page


def test_a_change_cannot_be_made_before_the_script_that_saves_it_has_come(app, lesson, teacher):
    script = hold(teacher, "**/teacher.js")
    teacher.goto(f"{app.origin}{lesson.path}/groups", wait_until="commit")
    expect(teacher.get_by_label("Amara")).to_be_disabled()
    script().continue_()
    with teacher.expect_navigation():
        teacher.get_by_label("Amara").select_option(label="Group 2")
    assert lesson.lesson.seats[lesson.students["Amara"]] == lesson.groups["Group 2"]


def test_slow_changes_are_saved_in_order_and_before_the_next_page(app, observed, teacher):
    teacher.goto(f"{app.origin}{observed.path}/afterwards")
    first = hold(teacher, "**/rating")
    for quality in ("Effective", "Progressing"):
        teacher.get_by_label("Group 1").select_option(quality)
    teacher.get_by_role("link", name="Progress and next roles").click()
    first().continue_()
    expect(teacher.locator("body")).to_contain_text("Group 1: Progressing (yours)")


def test_a_rating_given_offline_waits_as_taps_do_and_undo_says_whose_tap_it_takes(app, lesson, teacher):
    lesson.visit(590, Benedict="C")
    lesson.move("Benedict", "Group 2")
    lesson.move("Benedict", "Group 1")
    teacher.goto(f"{app.origin}{lesson.path}/observe")
    saved(teacher)
    expect(teacher.locator("#students [aria-pressed=true]")).to_have_count(0)
    teacher.context.set_offline(True)
    teacher.get_by_label("Your rating").select_option("Progressing")
    button(teacher, "Chiara", "Follower").click()
    expect(teacher.locator("#status")).to_contain_text("1 tap and 1 rating are kept on this device")
    expect(teacher.locator("#undo")).to_have_text("Undo Chiara")
    teacher.context.set_offline(False)
    saved(teacher)
    assert lesson.card("Group 1")["own_rating"] == "Progressing"


def test_the_board_reorders_under_a_menu_and_a_double_tap_dismisses_once(app, observed, teacher):
    teacher.goto(f"{app.origin}{observed.path}/board")
    projector, card = teacher.context.new_page(), teacher.locator(".card", has_text="Group 2")
    projector.goto(teacher.url)
    projector.get_by_label("Hide names").check()
    teacher.reload()
    expect(card).to_contain_text("Hugo")
    words = card.locator(".tip-say").inner_text()
    card.get_by_role("button", name="Other words").click()
    expect(card.locator(".tip-say")).not_to_have_text(words)
    card.get_by_role("button", name="Dismiss").dblclick(delay=150)
    expect(card.locator(".dismissed li")).to_have_count(1)
    teacher.wait_for_timeout(500)
    assert len(app.db.rows("SELECT 1 FROM replies")) == 1
    card.get_by_role("button", name="Undo").click()
    expect(card).to_contain_text("say to the group")
    card.get_by_label("Yours").focus()
    observed.post("rating", "Group 1", quality="Working Independently")
    expect(teacher.locator(".name")).to_have_text(["Group 1", "Group 2"])
    expect(card.get_by_label("Yours")).to_be_focused()


def test_an_old_tab_keeps_never_record_and_a_failed_save_unticks_its_box(app, lesson, teacher):
    teacher.goto(f"{app.origin}/classes/{lesson.lesson.class_id}/students")
    lesson.set_student("Amara", unrecorded="on")
    teacher.get_by_label("No advice").first.check()
    expect(teacher.get_by_role("status")).to_have_text("Saved")
    amara = lesson.lesson.students[lesson.students["Amara"]]
    assert (amara.exempt, amara.unrecorded) == (True, True)
    teacher.context.set_offline(True)
    teacher.on("dialog", lambda dialog: dialog.accept())
    teacher.get_by_label("Never record").last.click()
    expect(teacher.get_by_role("alert")).to_contain_text("Not saved")
    expect(teacher.get_by_label("Never record").last).not_to_be_checked()


def test_what_is_printed_is_what_the_page_says(app, observed, teacher):
    observed.set_student("Benedict", exempt="on")
    teacher.goto(f"{app.origin}{observed.path}/cards")
    boxes = teacher.locator(".handout").first.locator("textarea").all()
    drafted = boxes[0].input_value()
    for box in boxes:
        box.fill("")
        box.blur()
    expect(boxes[0]).to_have_value(drafted)
    teacher.emulate_media(media="print")
    amara, benedict, *_ = teacher.locator(".handout").all_inner_texts()
    assert drafted in amara
    assert benedict.split("\n\n") == [
        "Benedict",
        "Bridges",
        "You added your own ideas and work to the group's.",
    ]

    teacher.emulate_media(media="screen")
    teacher.goto(f"{app.origin}{observed.path}/sheet")
    teacher.get_by_label("Minutes", exact=True).fill("7")
    with teacher.expect_download() as download:
        teacher.get_by_role("button", name="for Excel").click()
    assert download.value.url.endswith("minutes=7")
    teacher.get_by_role("button", name="Print").click()
    expect(teacher.locator(".sheet thead th")).to_have_count(2 + 7 + 1)


def test_long_names_are_shown_whole_on_a_phone(app, device):
    names = [f"Maria Fernanda de los Santos {last}" for last in ("Alvarez", "Benitez")]
    phone = device(PHONE)
    for layer, code in (("role", "OT"), ("behaviour", "Talking")):
        phone.goto(app.origin + app.start(names, layer=layer).link("Group 1"))
        phone.get_by_role("button", name=re.compile(f"^{code}")).first.tap()
        saved(phone)
        assert phone.locator(".who b").evaluate_all(
            "(all) => all.map((b) => b.scrollWidth - b.clientWidth)"
        ) == [0, 0]


def test_an_activity_starts_once_with_last_times_absentee_back_in_the_smallest_group(app, lesson, teacher):
    lesson.post(f"seats/{lesson.students['Hugo']}")
    teacher.goto(f"{app.origin}/classes/{lesson.lesson.class_id}")
    expect(teacher.get_by_label("Hugo")).to_have_value("Group 2")
    answered = hold(teacher, "**/activities")
    teacher.get_by_role("button", name="Start observing").dblclick()
    expect(teacher.get_by_label("Hugo")).to_be_disabled()
    answered().continue_()
    saved(teacher)
    assert len(app.db.rows("SELECT * FROM activities")) == 2
