"""Contrast, sequences and validate: false alarms, coverage, a check against lme4, and growth with size."""

import io
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from measure import SHARED, run_parts, show, ten_times

import groupwork
from groupwork.collaboration.contrast.design import find_design
from groupwork.collaboration.contrast.estimation import estimate_differences
from groupwork.collaboration.sequences.ordering import ordered_events
from groupwork.collaboration.sequences.transitions import task_transitions, transition_table
from groupwork.learning import metrics

STUDIES = SHARED / "data" / "studies"
RUNS = 1000
DEALT_TO = ("group", "class", "task")


def _dealt(study, unit, random):
    """The study with half of its groups, of its classes or of each group's tasks in the condition "new"."""
    ratings = study.ratings.sort("group", "task")
    if unit == "task":
        ratings = ratings.with_columns(draw=random.random(len(ratings)))
        is_new = pl.col("draw").rank().over("group") <= pl.len().over("group") / 2
    else:
        names = ratings[unit].unique().sort().to_list()
        is_new = pl.col(unit).is_in(random.permutation(names)[: len(names) // 2].tolist())
    condition = pl.when(is_new).then(pl.lit("new")).otherwise(pl.lit("control"))
    return replace(study, ratings=ratings.with_columns(condition=condition))


def errors():
    """cotrack with conditions dealt at random, as it is and with an effect planted in every measure."""
    study, random = groupwork.read_study(STUDIES / "cotrack"), np.random.default_rng(0)
    table = groupwork.contrast(_dealt(study, "group", random), "condition").task_values()
    tasks, names = table.select("group", "task"), table.columns[4:]
    for unit in DEALT_TO:
        alarms, covered = [], []
        for _ in range(RUNS):
            design = find_design(_dealt(study, unit, random), groupwork.Selection(), tasks, "condition")
            rows = design.tasks.select("group", "task").join(
                table, on=["group", "task"], maintain_order="left"
            )
            values = {name: rows[name].to_numpy() for name in names}
            alarms.append(any(d.found for d in estimate_differences(design, values)))
            # Half a standard deviation on average, with a spread of a quarter from group to group.
            effect = design.condition * random.normal(0.5, 0.25, design.groups)[design.group]
            planted = {name: y / np.nanstd(y) + effect for name, y in values.items()}
            covered.append(
                [d.interval[0] <= 0.5 <= d.interval[1] for d in estimate_differences(design, planted)]
            )
        each = np.mean(covered, axis=0)
        show(f"dealt by {unit}: runs that find anything in {len(names)} measures", f"{np.mean(alarms):.1%}")
        show("  95% intervals that cover the planted effect", f"{each.mean():.1%}")
        show(
            "  for the rating; the lowest and highest measure",
            f"{each[0]:.1%}; {each.min():.1%}, {each.max():.1%}",
        )


LME4 = """
suppressMessages(library(lmerTest)); arguments <- commandArgs(TRUE); data <- read.csv(arguments[1])
for (name in names(data)[-(1:4)]) {
  data$y <- data[[name]]; fit <- suppressMessages(suppressWarnings(lmer(as.formula(arguments[2]), data)))
  row <- coef(summary(fit))["conditionnew", ]; parts <- as.data.frame(VarCorr(fit))
  share <- function(level) sum(parts$vcov[parts$grp == level]) / sum(parts$vcov)
  cat(row[c(1, 2, 3, 5)], share("class"), share("group"), sep = ","); cat("\\n")
}
"""
FORMULAS = {
    "group": "y ~ condition + class + (1 | group)",
    "class": "y ~ condition + (1 | class) + (1 | group)",
    "task": "y ~ condition + (1 | group) + (1 | group:condition)",
}


def _lme4(table, formula):
    """For each measure: lme4's estimate, standard error, degrees of freedom, p, and shares of variance."""
    with tempfile.TemporaryDirectory() as folder:
        table.write_csv(path := Path(folder, "tasks.csv"))
        (script := Path(folder, "fit.R")).write_text(LME4)
        printed = subprocess.check_output(["Rscript", script, path, formula], text=True)
    return np.loadtxt(io.StringIO(printed), delimiter=",").T


def lme4():
    """cotrack against mixed models with Satterthwaite's test. Needs R with lme4 and lmerTest."""
    study, random = groupwork.read_study(STUDIES / "cotrack"), np.random.default_rng(0)
    for unit in DEALT_TO:
        ours, theirs = [], []
        for _ in range(3):
            result = groupwork.contrast(_dealt(study, unit, random), "condition")
            ours.append(result.table().with_columns(se=pl.Series([d.se for d in result.measures])))
            theirs.append(_lme4(result.task_values(), FORMULAS[unit]))
        ours, (estimate, se, _, p, classes, groups) = pl.concat(ours), np.hstack(theirs)
        gap, ratio = np.abs(ours["difference"].to_numpy() - estimate) / se, ours["se"].to_numpy() / se
        show(
            f"dealt by {unit}: estimates apart, in standard errors: median, most",
            f"{np.median(gap):.2f}, {gap.max():.2f}",
        )
        show(
            "  our standard error over lme4's: median, range",
            f"{np.median(ratio):.2f}, {ratio.min():.2f} to {ratio.max():.2f}",
        )
        show(
            "  tests on the same side of 0.05",
            f"{((ours['p'].to_numpy() < 0.05) == (p < 0.05)).sum()} of {len(p)}",
        )
        if unit == "class":
            apart = np.abs(ours.select("between_classes", "between_groups").to_numpy().T - [classes, groups])
            show("  shares of variance apart: median, most", f"{np.median(apart):.2f}, {apart.max():.2f}")


def transitions():
    """Samples of 20 delidata groups: false alarms with each task's codes shuffled, and coverage."""
    study, random = groupwork.read_study(STUDIES / "delidata"), np.random.default_rng(0)
    events = ordered_events(study, groupwork.Selection(), "move")
    codes, groups = list(study.rubric.layers["move"].codes), events.partition_by("group")
    truth = transition_table(task_transitions(events, "group", 1), codes).select(
        "from", "to", true="probability"
    )
    alarms, pooled_alarms, covered = [], [], []
    for run in range(300):
        drawn = enumerate(random.integers(len(groups), size=20))
        sample = pl.concat(groups[g].with_columns(group=pl.lit(str(n)), sequence=n) for n, g in drawn)
        table = transition_table(task_transitions(sample, "group", 1), codes).join(truth, on=["from", "to"])
        covered.append(table.select(pl.col("true").is_between("low", "high").mean()).item())
        draw = pl.lit(pl.Series(np.random.default_rng(run).random(len(sample))))
        shuffled = sample.with_columns(draw=draw).sort("sequence", "draw")
        table = transition_table(task_transitions(shuffled, "group", 1), codes)
        alarms.append(table["p_adjusted"].min() < 0.05)
        pooled_alarms.append(table["z"].abs().max() > 3.36)  # Bonferroni's bound for 64 cells.
    show("shuffled samples that find anything", f"{np.mean(alarms):.1%}")
    show("  by the pooled z, with Bonferroni's correction", f"{np.mean(pooled_alarms):.1%}")
    show("95% intervals that cover the probability in all 500 groups", f"{np.mean(covered):.1%}")


def sample_size():
    """Simulated: how many groups `validate` needs, by how well two ratings on five levels really agree."""
    random, cuts = np.random.default_rng(0), [-1.5, -0.7, 0.3, 1.2]

    def confusions(groups, tasks, correlation):
        # Half the variance of the ratings, and of the errors in them, lies between groups.
        people, error = (random.normal(size=(2, groups, 1)) + random.normal(size=(2, groups, tasks))) / 2**0.5
        ours = correlation * people + np.sqrt(1 - correlation**2) * error
        levels = (np.digitize(scores, cuts).ravel() for scores in (people, ours))
        return metrics.confusions(*levels, 5, np.arange(groups).repeat(tasks), groups)

    for correlation in (0.45, 0.66):
        true = float(metrics.kappa(confusions(50_000, 1, correlation).sum(axis=0), 2))
        for groups, tasks in ((10, 3), (20, 1), (20, 3), (30, 3), (50, 3)):
            draws = metrics.resamples(groups, 0)
            samples = (np.tensordot(draws, confusions(groups, tasks, correlation), 1) for _ in range(1000))
            low, high = np.array([metrics.interval(metrics.kappa(sample, 2), groups) for sample in samples]).T
            covers = np.mean((low < true) & (true < high))
            figures = f"±{np.mean(high - low) / 2:.2f}, {np.mean(low > 0):.0%}, {covers:.0%}"
            show(f"kappa {true:.2f}, {groups} groups of {tasks} tasks: margin, above 0, covers", figures)


def growth():
    """The commands on delidata, and on ten copies of it."""

    def command_lines(folder, size):
        for name in ("events.csv", "ratings.csv"):
            table = pl.read_csv(STUDIES / "delidata" / name, infer_schema=False)
            pl.concat(table.with_columns(pl.col("group") + f"-{n}") for n in range(size)).write_csv(
                folder / name
            )
        (folder / "rubric.toml").write_bytes((STUDIES / "delidata" / "rubric.toml").read_bytes())
        yield "contrast --by quality", ["contrast", folder, "--by", "quality"]
        yield "sequences --by quality", ["sequences", folder, "--by", "quality"]

    ten_times(command_lines)


if __name__ == "__main__":
    run_parts(errors, lme4, transitions, sample_size, growth)
