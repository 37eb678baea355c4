from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import TTestIndPower

from groupwork import InputError, contrast, export, features, to_pandas
from groupwork.collaboration.contrast.estimation import estimate_differences
from groupwork.collaboration.contrast.variance import variance_shares

ASKS = "move: share of ask"


def by_group(group, task):
    return "new" if group % 2 else "control"


@pytest.fixture(scope="module")
def study(chat_study):
    return chat_study(by_group, effect=0.4)


def asks(result):
    return next(d for d in result.measures if d.name == ASKS)


def means(result, *keys):
    return result.task_values().group_by(keys).agg(y=pl.col(ASKS).mean()).sort(keys)


def sides(table):
    return [table.filter(condition=name)["y"].to_numpy() for name in ("new", "control")]


def test_between_groups_is_the_t_test_of_group_means(study):
    result = contrast(study, "Condition")
    found, (new, control) = asks(result), sides(means(result, "group", "condition"))
    expected = stats.ttest_ind(new, control)
    assert (found.p, found.df) == (pytest.approx(expected.pvalue), 10)
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()))
    assert found.effect_size == pytest.approx(
        found.difference / np.sqrt((new.var(ddof=1) + control.var(ddof=1)) / 2) * 36 / 39
    )
    assert found.found
    assert found.effect_interval[0] > 0
    power = TTestIndPower().power(found.detectable / found.sd, 6, 0.05 / len(result.measures))
    assert power == pytest.approx(0.8)
    by_holm = multipletests([d.p for d in result.measures], method="holm")[1]
    assert [d.p_adjusted for d in result.measures] == pytest.approx(by_holm)
    counted = study.events.group_by("group").agg((pl.col("code") == "ask").mean())["code"].mean()
    assert (found.mean + found.reference_mean) / 2 == pytest.approx(counted)
    assert {"rating: quality", "move: evenness", "talking: evenness"} <= {d.name for d in result.measures}


def test_before_and_after_is_the_paired_t_test(chat_study):
    result = contrast(chat_study(lambda group, task: ["control", "new"][task], effect=0.1), "condition")
    assert "varies within groups" in result.design.description
    assert asks(result).p == pytest.approx(
        stats.ttest_rel(*sides(means(result, "group", "condition"))).pvalue
    )
    assert asks(contrast(result.rated.study, "task")).p == pytest.approx(asks(result).p)


def test_a_condition_given_to_whole_classes_makes_classes_the_unit(chat_study):
    result = contrast(chat_study(by_group, classes=6), "condition")
    assert (result.design.unit, result.design.units) == ("class", {"control": 3, "new": 3})
    assert asks(result).p == pytest.approx(
        stats.ttest_ind(*sides(means(result, "class", "condition"))).pvalue
    )
    assert "finding none is no evidence of none" in result.summary[-1]
    assert "one between these classes" in contrast(result.rated.study, "condition", unit="group").cautions[0]


def test_one_class_in_each_condition_gets_no_test(chat_study):
    result = contrast(chat_study(by_group, classes=2, effect=0.4), "condition")
    assert "too few classes" in result.summary[0]
    assert all(d.p is None and d.interval is None for d in result.measures)
    assert "effects" not in result.charts()


def test_classes_and_covariates_are_allowed_for_as_in_a_regression(chat_study):
    study = chat_study(lambda group, task: "new" if group < 5 else "control", 15, classes=3)
    number = pl.col("group").str.slice(1).cast(pl.Int64)
    ratings = study.ratings.with_columns(
        age=(number**2 % 7).cast(pl.String), room=pl.format("r{}", number % 2)
    )
    result = contrast(replace(study, ratings=ratings), "condition", covariates=["age", "room", "students"])
    data = means(result, "group", "condition", "class").with_columns(age=number**2 % 7, room=number % 2)
    model = smf.ols("y ~ condition + age + room + cls", to_pandas(data.rename({"class": "cls"})))
    fits, term = [model.fit(), model.fit(cov_type="HC2")], "condition[T.new]"
    assert asks(result).difference == pytest.approx(fits[0].params[term])
    assert asks(result).se == pytest.approx(max(fit.bse[term] for fit in fits))
    assert asks(result).df == fits[0].df_resid


def test_repeating_tasks_adds_no_certainty(study):
    def repeated(table):
        return pl.concat(table.with_columns(pl.col("task") + str(copy)) for copy in range(4))

    more = replace(study, events=repeated(study.events), ratings=repeated(study.ratings))
    assert asks(contrast(more, "condition")).interval == pytest.approx(
        asks(contrast(study, "condition")).interval
    )


@pytest.mark.parametrize("table", ["events", "tasks", "members"])
def test_the_column_may_be_in_any_table_and_any_case(study, table):
    column = study.ratings.select("group", "task", "condition")
    rows = {
        "events": study.events.join(column, on=["group", "task"]),
        "tasks": pl.concat([study.tasks, column], how="diagonal"),
        "members": pl.concat(
            [study.members, column.select("group", "condition", student=pl.lit("A"))], how="diagonal"
        ),
    }[table]
    typed = pl.when(pl.int_range(pl.len()) % 3 == 0).then(pl.col("condition").str.to_uppercase() + " ")
    rows = rows.with_columns(typed.otherwise("condition").alias("condition"))
    moved = replace(study, ratings=study.ratings.drop("condition"), **{table: rows})
    assert asks(contrast(moved, "condition")).interval == pytest.approx(
        asks(contrast(study, "condition")).interval
    )
    assert set(features(moved)["task_features"]["condition"].str.to_lowercase()) == {"new", "control"}


def test_ratings_that_never_vary_within_a_condition_get_the_exact_test(study):
    ratings = study.ratings.with_columns(
        quality=pl.col("condition").replace({"new": "high", "control": "low"})
    )
    (rating,) = contrast(replace(study, ratings=ratings), "condition", measures="rating").measures
    assert (rating.difference, rating.p) == pytest.approx((2, 2 / 924))


def test_random_noise_is_seldom_found_and_the_variance_is_shared_out_rightly(chat_study):
    design = contrast(chat_study(by_group, 24, 3, classes=8), "condition").design
    random, classes = np.random.default_rng(0), design.class_of_group[design.group]

    def noise():
        return (
            random.normal(size=8)[classes]
            + random.normal(size=24)[design.group]
            + random.normal(0, 2**0.5, 72)
        )

    differences = estimate_differences(design, {str(n): noise() for n in range(400)})
    assert 0.02 < np.mean([d.p < 0.05 for d in differences]) < 0.08
    assert not any(d.found for d in differences)
    assert np.mean([variance_shares(design, noise()) for _ in range(200)], axis=0) == pytest.approx(
        [0.25, 0.25], abs=0.04
    )


def test_without_peoples_ratings_the_rule_is_compared_and_says_so(simulated_study):
    tasks = simulated_study.tasks.with_columns(
        when=pl.when(pl.col("task") < "Task 4").then(pl.lit("pre")).otherwise(pl.lit("post"))
    )
    result = contrast(replace(simulated_study, ratings=simulated_study.ratings.clear(), tasks=tasks), "when")
    assert (result.measures[0].name, result.measures[0].reference) == ("rating: quality, by the rule", "pre")
    assert ["simulated" in result.cautions[0], "not been checked" in result.cautions[1]] == [True, True]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"by": "conditon"}, 'Did you mean "condition"'),
        ({}, {"reference": "old"}, "Choose from: control, new"),
        ({}, {"measures": ["speed"]}, 'No measure has "speed"'),
        ({}, {"unit": "class"}, "--classes"),
        ({"condition": pl.lit("new")}, {}, 'only the value "new"'),
        ({"condition": pl.lit(None, pl.String)}, {}, "has no value"),
        ({"condition": pl.col("group") + pl.col("task")}, {}, "has 24 values"),
        ({"twin": pl.col("condition")}, {"covariates": ["twin"]}, "cannot be told apart"),
        ({"age": pl.col("group").str.slice(1).replace("3", "n/a")}, {"covariates": ["age"]}, '"n/a"'),
    ],
)
def test_a_mistake_is_named(study, change, options, message):
    with pytest.raises(InputError, match=message):
        contrast(
            replace(study, ratings=study.ratings.with_columns(**change)), **{"by": "condition"} | options
        )


def test_pseudonymise_hides_every_name_and_changes_no_number(chat_study):
    study = chat_study(by_group, classes=3)
    study = replace(study, ratings=study.ratings.with_columns(age=pl.col("group").str.slice(1)))
    named, hidden = (contrast(study, "condition", covariates="age", pseudonymise=on) for on in (False, True))
    assert [d.p for d in hidden.measures] == [d.p for d in named.measures]
    assert [d.difference for d in hidden.measures] == [d.difference for d in named.measures]
    shown = hidden.task_values().write_csv() + str(hidden.record())
    assert not any(name in shown for name in ("g1,", "t0", "c1", "new", "control"))


def test_a_column_that_describes_students_is_refused(study):
    with pytest.raises(InputError, match='several values of "seat"'):
        contrast(replace(study, events=study.events.with_columns(seat="student")), "seat")


def test_the_command_prints_the_promised_keys_and_saves_everything(run, study, tmp_path):
    odd = replace(study, ratings=study.ratings.with_columns(pl.col("condition").replace("new", "=<b>50%")))
    export(odd, "xlsx", tmp_path / "study")
    command = ["contrast", tmp_path / "study", "--by", "condition", "--measure", "share of ask"]
    record = run(*command, "--json", "--figures", tmp_path / "f").json
    assert {"name", "difference", "interval", "p", "p_adjusted", "between_groups"} <= set(
        record["measures"][0]
    )
    assert "24 tasks of 12 groups" in record["methods"]
    assert "=<b>50%" in (tmp_path / "f/contrast-methods.txt").read_text()
    assert "<b>50%" not in contrast(odd, "condition", measures="rating").html()
    saved = {path.name.removeprefix("contrast-") for path in (tmp_path / "f").iterdir()}
    assert {"differences.csv", "differences.xlsx", "differences.tex", "groups.pdf", "methods.txt"} <= saved
    assert 'The measure differs by "condition"' in run(*command).out
