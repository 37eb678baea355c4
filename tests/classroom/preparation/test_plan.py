import re

from groupwork.data.words import natural_key


def chosen(page):
    """Each student's group on the page that starts an activity, or None if absent."""
    seats = re.findall(r'<span>(\w+)</span>.*?<select name="group">(.*?)</select>', page, re.S)
    return {name: next(iter(re.findall(" selected>(.*?)<", options)), None) for name, options in seats}


def test_what_is_prepared_lasts_until_the_activity_starts(app):
    path = app.add_list("Ann\nBo\nCy").url.path
    students = [row["id"] for row in app.db.rows("SELECT id FROM students ORDER BY name")]
    form = {"student": students, "group": ["Group 2", " ", "Group 2"], "name": "Bridges", "origin": "own"}
    app.teacher.post(f"{path}/plan", data=form | {"day": "2001-02-03", "hold_s": ""}).raise_for_status()
    app.add_list("Di", class_id=path.split("/")[-1])
    page = app.teacher.get(path).text
    assert chosen(page) == {"Ann": "Group 2", "Bo": None, "Cy": "Group 2", "Di": "Group 2"}
    assert all(text in page for text in ('value="Bridges"', "a day that has passed", "they had none: Di."))
    app.teacher.post(f"{path}/activities", data=form).raise_for_status()
    page = app.teacher.get(path).text
    assert (chosen(page)["Bo"], "from the last activity" in page) == ("Group 2", True)


def test_a_new_lists_groups_replace_those_of_the_last_activity(app):
    class_id = app.start(["Ann", "Bo"]).lesson.class_id
    app.add_list("Name,Group\nAnn,Red\nBo,Blue", class_id=class_id)
    page = app.teacher.get(f"/classes/{class_id}").text
    assert (chosen(page), "from the class list" in page) == ({"Ann": "Red", "Bo": "Blue"}, True)


def test_renaming_and_two_activities_that_run_at_once(app, lesson):
    path = f"/classes/{lesson.lesson.class_id}"
    second = app.start(class_id=lesson.lesson.class_id)
    assert "already has" in app.teacher.post(f"{second.path}/name", data={"name": "bridges"}).text
    second.post("name", name="Towers")
    app.teacher.post(path, data={"name": "8B", "term": "Spring 2027"})
    for page in (app.teacher.get("/").text, app.teacher.get(path).text):
        assert all(text in page for text in ("8B", "Spring 2027", "Back to Bridges", "Back to Towers"))


def test_names_sort_as_in_a_register():
    names = ["Adam", "Álvaro", "amy", "Elif", "Élodie", "Łukasz", "Mia", "Øystein", "Zoe", "Zoë"]
    assert sorted(set(names), key=natural_key) == names
