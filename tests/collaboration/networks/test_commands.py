import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import precision_recall_fscore_support

import groupwork
from groupwork.api.collaboration_comparison import OPTIMISTIC, plan
from groupwork.reports.comparison import compare_plan as compare


@pytest.fixture(scope="module")
def comparison(small_study):
    """The SVM's tables, and the optimistic one of a briefly trained CNN."""
    roles = groupwork.Selection(["role"])
    peeking = plan(small_study, roles, methods=["cnn"], optimistic=True)[OPTIMISTIC]

    def brief(build):
        return lambda: replace(trial := build(), estimator=replace(trial.estimator, epochs=2, mixup=20))

    tables = {
        **plan(small_study, roles, methods=["SVM"]),
        OPTIMISTIC: {n: brief(b) for n, b in peeking.items()},
    }
    return compare(tables, jobs=1)


def test_the_plan_has_the_papers_rows_and_modality_settings(small_study):
    tables = plan(small_study)
    settings = [
        f"From {x}: {s}" for x in ("role", "behaviour") for s in ("video", "cross-modal", "audio+video")
    ]
    assert list(tables) == ["All methods on role and behaviour", *settings]
    assert [len(rows) for rows in tables.values()] == [12] + [5] * 6
    assert {len(rows) for rows in plan(small_study, papers=True).values()} == {12}
    video, cross, both = (tables[title]["SVM"]().cases for title in settings[:3])
    assert (cross.truth == both.truth).all()
    assert (cross.truth != video.truth).any()
    cells = [cases.inputs[0].tracks["role"].cells for cases in (video, cross, both)]
    assert (cells[0] == cells[1]).all()
    assert (cells[1] != cells[2]).any()


def test_spreads_are_scikit_learns_scores_for_each_group(comparison):
    title = next(iter(comparison.tables))
    groups = comparison.tables[title]["SVM"].predictions().partition_by("group")
    each = [
        precision_recall_fscore_support(g["truth"], g["predicted"], average="weighted", zero_division=0)[:3]
        for g in groups
    ]
    row = comparison.scores().filter(table=title, method="SVM")
    assert row.select("^weighted_.*_mean$").row(0) == pytest.approx(np.mean(each, axis=0))
    assert row.select("^weighted_.*_std$").row(0) == pytest.approx(np.std(each, axis=0))
    assert comparison.table(title)["Method"].str.starts_with("control").sum() == 2


def test_the_optimistic_figure_is_marked_everywhere(comparison):
    table = comparison.table(OPTIMISTIC)
    assert table["Method"].to_list() == [
        "CNN, ordinal loss, mixup",
        "CNN, ordinal loss, mixup, shuffled ratings",
    ]
    assert set(table["Beats controls"]) == {"not held out"}
    assert comparison.scores().filter("optimistic")["table"].to_list() == [OPTIMISTIC] * 2
    for record in comparison.record()["tables"][OPTIMISTIC].values():
        assert (record["optimistic"], record["beats_controls"]) == (True, False)


def test_names_stay_text_in_the_page_and_in_latex(comparison, page):
    name = r"<b>50% & $x_1$ \input{y}</b>"
    odd = replace(
        comparison, tables={name: {name: next(iter(comparison.tables.values()))["SVM"]}} | comparison.tables
    )
    page.set_content(odd.html())
    assert page.locator("h2").first.inner_text() == name
    assert page.locator("table").count() == 6
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4
    assert r"50\% \& \$x\_1\$ \textbackslash{}input\{y\}" in odd.latex()
    assert "<b>" not in odd.latex() + odd._repr_html_()


def test_compare_writes_each_format_and_names_what_it_left_out(run, study_folder, tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "groupwork.collaboration.networks.raters", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setattr(
        "groupwork.api.collaboration_comparison.ROWS", {"A": ("ordinal", {}), "B": ("cnn", {})}
    )
    files = [f"--report={tmp_path / f'a.{kind}'}" for kind in ("csv", "tex")]
    done = run("compare", study_folder, "--layer=role", "--modality=video", *files, "--figures", tmp_path)
    assert 'Left out: B. This needs the "networks" extra' in done.out
    assert pl.read_csv(tmp_path / "a.csv")["simulated"].all()
    assert (tmp_path / "a.tex").read_text() == (tmp_path / "tables.tex").read_text()
    assert len(list(tmp_path.glob("*.png"))) == 1


def test_a_network_from_training_to_gradient_advice(run, study_folder, tmp_path, page):
    model, report = tmp_path / "m.safetensors", tmp_path / "r.html"
    brief = ["--set", "epochs=4", "--set", "learning-rate=0.02", "--layer", "role", "--folds", 2, "--jobs", 1]
    assert (
        run("train", study_folder, "--method", "cnn", "--out", model, *brief, "--json").json["method"]
        == "cnn"
    )
    # So brief a training does not beat the controls, and such a model gives no advice.
    network = groupwork.load_model(model)
    network.held_out_["beats_controls"] = True
    groupwork.save_model(network, model)
    one = groupwork.read_study(study_folder).events.filter(pl.col("group") == pl.col("group").first())
    one.filter(pl.col("task").rank("dense") < 3).write_csv(events := tmp_path / "events.csv")
    tasks = run(
        "recommend", events, "--model", model, "--method", "gradient", "--report", report, "--json"
    ).json
    advised = [task for task in tasks["tasks"] if task["changes"]]
    assert advised
    assert all(task["reached"] != task["quality"] for task in advised)
    page.goto(report.as_uri())
    assert page.get_by_text("Grad-CAM").count() == 2
    assert page.locator("img[alt^='The way toward']").count() == len(advised)


def test_predictions_can_be_pseudonymised(run, study_folder, small_study, tmp_path):
    run("evaluate", study_folder, "--each-coder", "--pseudonymise", "--predictions", tmp_path / "p.csv")
    table = pl.read_csv(tmp_path / "p.csv")
    assert set(table["coder"]) == {"Coder 1", "Coder 2", "Coder 3"}
    assert set(table["group"]) == {f"Group {n}" for n in (1, 2, 3, 4)}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("evaluate --method cnn --set filter=3", 'Did you mean "filters"?'),
        ("evaluate --method cnn --set filters=0", 'filters cannot be "0"'),
        ('evaluate --method cnn --set search={"height":[0]}', 'height cannot be "0"'),
        ("evaluate --method mlp --set loss", "NAME=VALUE"),
        ("evaluate --method mlp --set method=cnn", "not a setting"),
        ("evaluate --method resnet --jobs 1 --set codes=integers --set mixup=5", "cannot be mixed"),
        ("compare --report tables.pdf", "End its name in .html"),
        ("compare --method svm --optimistic", "Only networks"),
        ("recommend --method gradient", "needs a network"),
    ],
)
def test_mistakes_are_named(run, study_folder, arguments, said):
    command, *options = arguments.split()
    outcome = run(command, study_folder, *options)
    assert (outcome.code, said in outcome.err) == (2, True), outcome.err
