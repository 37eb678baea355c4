import html
import re

import pytest

from groupwork.classroom.store.rubrics import all_rubrics
from groupwork.data.rubric import builtin_rubric
from groupwork.formats.study.rubric_file import read_rubric


class Editor:
    """The editor's form for a rubric, as a browser would send it."""

    def __init__(self, app, rubric_id=None):
        self.app, self.path = app, f"/rubrics/{rubric_id or next(iter(all_rubrics(app.db)))}"
        page = re.sub("<template>.*?</template>", "", app.teacher.get(self.path).text, flags=re.S)
        typed = re.findall(r'<input [^>]*?name="([\w.]+)"[^>]*? value="(.*?)"', page)
        self.fields = {name: html.unescape(value) for name, value in typed}
        self.fields |= dict.fromkeys(re.findall(r'name="([\w.]+)" checked', page), "on")

    def ratings(self, changes=None):
        page = self.app.teacher.post(f"{self.path}/samples", data=self.fields | (changes or {})).text
        return re.findall("<b>Group .: (.*?)</b>", page)

    def save(self, changes=None):
        return self.app.teacher.post(self.path, data=self.fields | (changes or {}))


def downloaded(app, saved, tmp_path):
    path = tmp_path / "rubric.toml"
    path.write_bytes(app.teacher.get(f"/rubrics/{saved.url.params['edited']}/rubric.toml").content)
    return read_rubric(path)


def test_a_copy_with_no_changes_is_the_built_in_rubric_under_her_name(app, tmp_path):
    copy = downloaded(app, Editor(app).save(), tmp_path)
    assert copy == builtin_rubric().model_copy(update={"name": "My rubric"})


def test_the_samples_follow_her_changes(app):
    editor = Editor(app)
    assert editor.ratings() == ["Effective", "Progressing", "Needs Improvement"]
    assert editor.ratings({"code.6.weight": "1", "rating.5.name": "Great"})[:2] == ["Great", "Great"]


def test_renamed_roles_keep_what_the_editor_does_not_show(app, tmp_path):
    changes = {"code.1.name": "Captain", "code.5.name": "Arguer", "code.7.remove": "on"}
    changes |= {"code.new1.name": "Coordinator", "code.new1.weight": "0.8", "code.2.keep_wordings": "off"}
    changes |= {"rating.new2.name": "Nearly", "rating.new2.cut": "0.6", "rating.1.remove": "on"}
    rubric = downloaded(app, Editor(app).save(changes), tmp_path)
    codes, guide = (
        rubric.layers["role"].codes,
        builtin_rubric().layers["role"].codes["Group guide/Coordinator"],
    )
    assert (codes["Captain"].talk, codes["Captain"].wordings) == (guide.talk, guide.wordings)
    assert (codes["Conflict Resolver"].needs, codes["Contributor (Active)"].wordings.student) == (
        "Arguer",
        (),
    )
    assert ("Lone Solver" in codes, codes["Coordinator"].weight) == (False, 0.8)
    assert rubric.quality == ("Needs Improvement", "Progressing", "Nearly", "Satisfactory", "Effective")
    assert rubric.rule.cuts == (0.5, 0.6, 0.7, 0.86)


def test_an_edit_replaces_her_rubric_unless_an_activity_has_used_it(app):
    first = Editor(app).save().url.params["edited"]
    second = Editor(app, first).save({"code.3.weight": "0.6"}).url.params["edited"]
    lesson = app.start(rubric=all_rubrics(app.db)[second])
    third = Editor(app, second).save({"code.3.weight": "0.7"}).url.params["edited"]
    assert list(all_rubrics(app.db))[1:] == [second, third]
    assert lesson.lesson.scheme.codes["Follower"].weight == 0.6
    assert f'"{third}/role" selected' in app.teacher.get(f"/classes/{lesson.lesson.class_id}").text


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"code.1.name": "follower"}, "more than one role"),
        ({"code.1.name": ""}, "has no name"),
        ({"code.1.short": "F"}, "could mean"),
        ({"code.1.weight": "nan"}, "not a number"),
        ({"rating.3.cut": "0.7"}, "a score of its own"),
    ],
)
def test_a_slip_is_named(app, changes, said):
    assert said in Editor(app).save(changes).json()["error"]
