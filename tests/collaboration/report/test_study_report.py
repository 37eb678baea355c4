from dataclasses import replace

import polars as pl
import pytest
from lxml import etree

from groupwork import assess, build_study
from groupwork.data.rubric import parse_rubric


@pytest.fixture(scope="module")
def assessed(simulated_study, role_model):
    return assess(simulated_study, role_model)


def test_it_works_offline_and_leads_to_the_group_in_most_need(page, assessed, tmp_path):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(assessed.save_report(tmp_path / "r.html").as_uri())
    assert all(url.startswith(("file:", "data:")) for url in requests)
    assert "simulated" in page.locator(".caution").first.inner_text()
    levels = [
        assessed.model.labels_.tolist().index(text)
        for text in page.locator(".glance td:nth-child(2)").all_inner_texts()
    ]
    assert levels == sorted(levels)
    assert not page.locator("#g6-2").is_visible()
    page.click("a[href='#g6-2']")
    assert "The minutes that mattered" in page.inner_text("#g6-2")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")


def test_printing_the_cards_shows_no_rating(page, assessed, tmp_path):
    page.goto(assessed.save_report(tmp_path / "r.html").as_uri())
    page.evaluate("window.print = () => window.dispatchEvent(new Event('beforeprint')); 0")
    page.click("#print-cards")
    page.emulate_media(media="print")
    printed = page.inner_text("body")
    assert printed.count("Next time:") == len(assessed.cards())
    assert not any(rating in printed for rating in assessed.study.rubric.quality)


def test_users_text_stays_text(page, study_of, tmp_path):
    odd = '<img src=x onerror="window.hit=1">$\\frac{'
    layers = {odd: {"codes": {odd: {"weight": 1, "prompt": odd, "short": "<b>"}, "bad": {"suggest": False}}}}
    rubric = parse_rubric({"name": odd, "quality": ["</title>", odd], "layers": layers}, "odd")
    events = study_of(rubric, odd, **{odd: ["bad", "bad", odd], "B": ["bad"] * 3}).events
    found = assess(build_study(events.with_columns(group=pl.lit(odd), task=pl.lit(odd)), rubric=rubric))
    page.goto(found.save_report(tmp_path / "r.html").as_uri())
    assert page.locator("img:not(.chart)").count() == 0
    assert page.locator(".card h3").all_inner_texts() == [odd, "B"]
    assert all(tmp_path / "f" == path.parent for path in found.save_figures(tmp_path / "f"))


def test_figures_and_tables_are_saved_and_marked_simulated(assessed, tmp_path):
    some = replace(assessed, tasks=assessed.tasks[:1])
    paths = some.save_figures(tmp_path)
    assert {"coefficients.png", "calibration.svg", "advice.csv", "agreement.csv"} <= {
        path.name for path in paths
    }
    assert {"confusion.pdf", "confusion.tex", "coefficients.xlsx", "agreement.tex"} <= {
        path.name for path in paths
    }
    held_out = some.model.held_out_
    assert pl.read_csv(tmp_path / "confusion.csv").select("^rated .*$").rows() == list(
        map(tuple, held_out["confusion"])
    )
    assert f"kappa was {held_out['quadratic_kappa']:.2f}" in (tmp_path / "methods.txt").read_text()
    for path in tmp_path.glob("*.svg"):
        assert "simulated" in "".join(etree.parse(path).getroot().itertext())
    assert pl.read_csv(tmp_path / "reasons.csv")["effect"].sum() == pytest.approx(some.tasks[0].score)


def test_five_hundred_real_groups_can_be_searched(page, shared, run, tmp_path):
    study, model, report = shared / "data/studies/delidata", tmp_path / "m.safetensors", tmp_path / "r.html"
    run("train", study, "--out", model)
    found = run("assess", study, "--model", model, "--report", report, "--json").json
    page.goto(report.as_uri())
    assert "Do not rely" in page.locator(".caution").first.inner_text()
    assert page.locator(".glance tbody tr").count() == 500
    page.fill("#find", found["tasks"][7]["group"])
    assert page.locator(".glance tbody tr:visible").count() == page.locator(".group:visible").count() == 1
