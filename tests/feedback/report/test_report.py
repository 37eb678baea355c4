import re

import polars as pl
import pytest
from scipy.stats import fisher_exact

from groupwork import InputError
from groupwork.api import feedback

TITLES = ["Term", "What did you like?", "What could be improved?"]
SLOW = ["Please slow down", "Go a bit slower in lectures", "The lectures were too fast"]
AUTUMN = [["Autumn", "The labs were great fun", SLOW[i % 3]] for i in range(12)]
SPRING = [
    *[["Spring", "The labs were great fun", "Nothing"]] * 8,
    ["Spring", "The slides were clear. Please give more examples.", "More worked examples please"],
    ["Spring", "The tutor was kind <script>alert(1)</script>", "We need more practice questions"],
    ["Spring", "The canteen", "Please record the lectures"],
    ["Spring", "El curso fue muy aburrido y no aprendí nada", "Lectures should be recorded"],
    ["Spring", "Good", "I am being bullied by Zebedee in my group."],
]


@pytest.fixture
def result(table, ready):
    themes = table(["theme", "action"], ["Pace", "Tell the <b>lecturer</b>"], name="themes.csv")
    return feedback.predict(feedback.read(table(TITLES, *AUTUMN, *SPRING), ["2", "3"], "Term"), ready, themes)


def test_the_commonest_changes_count_each_student_once(result):
    assert [(c.name, len(c.mentions), c.students) for c in result.findings.changes] == [
        ("Slow down", 12, 12),
        ("Give more examples and practice", 3, 2),
        ("Record the lectures", 2, 2),
    ]


def test_the_report_in_a_browser(result, tmp_path, page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(result.save_report(tmp_path / "r.html").as_uri())
    assert page.locator("h2").first.inner_text() == "What most students ask for"
    assert page.locator(".changes h3").all_inner_texts() == [c.name for c in result.findings.changes]
    text = page.inner_text("main")
    for wanted in (
        "3 comments from 2 students",
        "Tell the <b>lecturer</b>",
        "bullied by Zebedee",
        "El curso",
    ):
        assert wanted in text
    assert (page.locator("script").count(), page.locator("b").count()) == (1, 0)
    assert not [quote for quote in page.locator("blockquote").all_text_contents() if "What " in quote]

    # A theme's heading, its list and the table all have the same counts.
    in_table = result.table["themes"].str.split(";").explode().to_list()
    for theme in page.locator(".theme").all()[:-1]:
        heading = theme.locator("summary").inner_text()
        comments, requests = re.search(r"(\d+) comments?(?:, (\d+) with a request)?", heading).groups()
        name = theme.locator("summary strong").first.inner_text()
        assert int(comments) == theme.locator("blockquote").count() == in_table.count(name)
        assert int(requests or 0) == theme.locator("[data-request]").count()

    page.locator(".changes a").first.click()
    assert page.locator(".theme blockquote:visible").count() == 12
    page.fill("#search", "EXAMPLES please")
    assert page.inner_text("#matches") == "2 comments match."
    page.fill("#search", "")
    page.check("#only-requests")
    assert page.inner_text("#matches") == f"{result.table['request'].sum()} comments match."
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_two_terms_in_one_file_or_in_two(result, table, ready):
    autumn, spring = (
        feedback.read(table(TITLES, *rows, name=f"{rows[0][0]}.csv"), ["2", "3"]) for rows in (AUTUMN, SPRING)
    )
    within, across = result.contrast, feedback.predict(autumn, ready, against=spring).contrast
    assert (within.names, across.names) == (("Autumn", "Spring"), ("Autumn.csv", "Spring.csv"))
    assert within.students == across.students == (12, 13)
    assert within.table.sort("measure").equals(across.table.sort("measure"))
    slow = within.table.row(by_predicate=pl.col("measure") == "Asked for \u201cSlow down\u201d", named=True)
    assert (slow["first"], slow["second"], slow["is_clear"]) == (12, 0, True)
    assert slow["p"] == pytest.approx(fisher_exact([[12, 0], [0, 13]]).pvalue)
    assert "Slow down\u201d (100% against 0%)" in within.summary
    assert "Autumn" not in result.pseudonymise().html() + str(result.pseudonymise().record())


def test_like_courses_do_not_differ(run, table, ready):
    rows = [[course, text] for course in ("Art", "Music", "Drama") for text in SLOW]
    path = table(["Course", "Comments"], *rows)
    assert feedback.predict(path, ready).contrast is None
    outcome = run("feedback", "predict", path, "--between", "art", "Drama")
    assert "No difference between Art and Drama is larger than chance" in outcome.out
    with pytest.raises(InputError, match='Did you mean "Music"'):
        feedback.predict(path, ready, between=["Art", "Musik"])
