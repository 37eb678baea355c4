import pytest

from groupwork import InputError, builtin_rubric
from groupwork.formats.study.rubric_file import read_rubric, rubric_text

OWN = """name = "Zoë's"
quality = ["Low", "High"]
[dimensions]
effort = ["Little", "Much"]
[layers.role]
kind = "event"
[layers.role.codes]
"Contributor" = { short = "C", weight = 1.0, prompt = "Share your next idea aloud." }
"None" = {}
"""


def rubric(tmp_path, text, encoding="utf-8"):
    (tmp_path / "rubric.toml").write_text(text, encoding)
    return read_rubric(tmp_path / "rubric.toml")


def test_the_built_in_rubric_is_complete():
    found = builtin_rubric()
    roles, behaviours = (layer.codes.values() for layer in found.layers.values())
    assert (len(found.quality), len(roles), len(behaviours)) == (5, 7, 23)
    assert all(code.definition for code in (*roles, *behaviours))
    assert all(code.weight is not None and code.prompt for code in roles)
    assert set(found.quality_definitions) == set(found.quality)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_rubric_is_written_as_it_was_read(tmp_path, encoding):
    own = rubric(tmp_path, OWN, encoding)
    assert (own.name, own.layers["role"].spellings()["c"]) == ("Zoë's", "Contributor")
    assert rubric(tmp_path, rubric_text(own)) == own


def test_a_file_without_layers_adjusts_the_built_in_rubric(tmp_path):
    adjusted = rubric(tmp_path, "[rule]\nmin_observed_s = 30")
    assert adjusted.rule.min_observed_s == 30
    assert (adjusted.rule.cuts, adjusted.layers) == (builtin_rubric().rule.cuts, builtin_rubric().layers)
    assert rubric(tmp_path, rubric_text(adjusted)) == adjusted


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("weight", "wieght", 'Did you mean "weight"'),
        ("1.0", "nan", "finite"),
        ('"event"', '"moment"', "layers.role.kind"),
        ('"None" = {}', '"c" = {}', '"c" could mean "Contributor" or "c"'),
        ('"None" = {}', '"x" = { needs = "Contributer" }', 'Did you mean "Contributor"'),
        pytest.param(
            '"None" = {}', "\n".join(f"c{i} = {{}}" for i in range(200)), "at most 200 entries", id="many"
        ),
        ('"Low", ', "", "two or more different ratings"),
        ('["Low", "High"]', '"Low, High"', r"a list in \[brackets\]"),
        ('"Low"', "\u201cLow\u201d", "line 2.*straight"),
        ("[dimensions]", "[rule]\ncuts = [1, 2]\n[dimensions]", "rule.cuts must be 1 rising"),
        ("[dimensions]", '[elan]\nfiles = ["{grup}"]\n[dimensions]', 'Did you mean "group"'),
        ("effort", "coder", '"coder" cannot name a dimension'),
    ],
)
def test_faults_name_the_place_and_the_mend(tmp_path, old, new, message):
    with pytest.raises(InputError, match=rf"rubric\.toml.*{message}"):
        rubric(tmp_path, OWN.replace(old, new))
