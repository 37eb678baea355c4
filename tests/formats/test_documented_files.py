import re
from pathlib import Path

from groupwork import builtin_rubric, read_study
from groupwork.formats.study.rubric_file import read_rubric

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def test_the_example_rubrics_are_valid(tmp_path):
    found = []
    for text in examples("rubric.md", "toml"):
        (tmp_path / "rubric.toml").write_text(text, "utf-8")
        found.append(list(read_rubric(tmp_path / "rubric.toml").layers))
    assert found == [["role", "move"], ["role", "behaviour"]]


def test_the_example_grid_is_read(tmp_path):
    (tmp_path / "grid.csv").write_text(examples("formats.md", "csv")[0], "utf-8")
    study = read_study(tmp_path)
    assert (len(study.events), study.ratings["quality"].to_list()) == (7, ["Progressing"])


def test_the_listed_weights_are_the_built_in_ones():
    page = (DOCS / "rubric.md").read_text("utf-8")
    for name, code in builtin_rubric().layers["role"].codes.items():
        assert f"| {name} ({code.short}) | {code.weight} |" in page
