"""The default model and its advice: accuracy on real groups, and speed beside DiCE."""

import contextlib
import io
import itertools
from functools import partial

import numpy as np
import pandas as pd
from measure import SHARED, run_parts, show, side_by_side

from groupwork.api import collaboration
from groupwork.collaboration.advice.result import advise
from groupwork.collaboration.models.controls import LENGTH_AND_SIZE
from groupwork.collaboration.models.estimators import OrdinalRater
from groupwork.collaboration.simulation import simulate_study
from groupwork.data.rubric import builtin_rubric
from groupwork.data.selection import Selection
from groupwork.data.timeline import Timeline, Track
from groupwork.learning.experiment import Experiment

STUDIES = SHARED / "data" / "studies"
ROLE = builtin_rubric().layers["role"]
CODES = list(ROLE.codes.values())
CELLS = [f"cell{i}" for i in range(40)]


def accuracy():
    """Held-out scores on the three real studies."""
    for name, hold_out in (("cotrack", None), ("cotrack", "class"), ("delidata", None), ("multicat", None)):
        found = collaboration.evaluate(STUDIES / name, hold_out=hold_out)
        control = found.scores(LENGTH_AND_SIZE)
        for key in ("quadratic_kappa", "accuracy", "log_loss"):
            show(f"{name} by {hold_out or 'group'}, {key}", f"{found.scores()[key]}; control {control[key]}")
        show("  beats its controls", found.beats_controls)
    seeds = [collaboration.evaluate(STUDIES / "delidata", seed=seed) for seed in range(10)]
    for title, control in (("model", None), ("control", LENGTH_AND_SIZE)):
        aucs = [found.scores(control)["auc"].value for found in seeds]
        show(
            f"delidata, AUC of the {title}, ten seeds",
            f"{np.mean(aucs):.3f} ({min(aucs):.3f} to {max(aucs):.3f})",
        )
    show("  seeds that beat the controls", sum(found.beats_controls for found in seeds))


def shuffles():
    """cotrack with its ratings dealt out at random."""
    real = collaboration.experiment(STUDIES / "cotrack")
    found = [Experiment(real.estimator, real.cases.shuffled(seed)).evaluate() for seed in range(20)]
    show("shuffles of 20 that beat their controls", sum(f.beats_controls for f in found))
    show("mean quadratic kappa", float(np.mean([f.scores()["quadratic_kappa"].value for f in found])))


def _models():
    fitted = collaboration.train(simulate_study(), selection=Selection(["role"]))
    return {"the rule": OrdinalRater.rule(builtin_rubric()), "a fitted model": fitted}


def _timeline(grid):
    student, step = np.indices(grid.shape).reshape(2, -1)
    track = Track(ROLE, *grid.shape, student, grid.ravel(), step * 60.0, step * 60.0 + 60)
    return Timeline("g", "t", tuple(f"S{i}" for i in range(len(grid))), grid.shape[1] * 60.0, {"role": track})


def _random_tasks(model, students, minutes, number):
    """Grids of roles that are not yet at the top rating, with their levels."""
    random = np.random.default_rng(1)
    while number:
        grid = random.choice(len(CODES), (students, minutes), p=random.dirichlet([1, 3, 4, 0.3, 1, 3, 2]))
        if (level := model.rate([_timeline(grid)]).levels[0]) < 4:
            number -= 1
            yield grid, level


def _changed(advice):
    return round(sum(change.end_s - change.start_s for change in advice.changes) / 60)


def _sensible(before, after):
    """The rubric's limits, checked on a whole changed grid."""
    for k in set(after[after != before]):
        asked, code = (after == k) & (before != k), CODES[k]
        minutes = asked.any(axis=0)
        if (
            code.at_most
            and max(asked.any(axis=1).sum(), (after == k).sum(axis=0)[minutes].max()) > code.at_most
        ):
            return False
        if code.needs and not (after == list(ROLE.codes).index(code.needs)).any(axis=0)[minutes].all():
            return False
    return True


def _fewest(model, grid, level, most):
    """The size of the smallest set of changes that lifts the rating, by trying all sets of up to `most`."""
    flat, timeline = grid.ravel(), _timeline(grid)
    options = [
        [k for k, c in enumerate(CODES) if c.suggest and k != old and c.weight >= CODES[old].weight]
        for old in flat
    ]
    for size in range(1, most + 1):
        grids = []
        for places in itertools.combinations(range(len(flat)), size):
            for codes in itertools.product(*(options[place] for place in places)):
                grids.append(flat.copy())
                grids[-1][list(places)] = codes
        if grids:
            grids = np.reshape(grids, (-1, *grid.shape))
            lifted = model.rate_cells(timeline, "role", np.eye(len(CODES))[grids]).levels > level
            if any(_sensible(grid, after) for after in grids[lifted]):
                return size
    return None


def exhaustive():
    """Advice on simulated small tasks, against trying every set of changes that the rubric allows."""
    for name, model in _models().items():
        best = []
        for shape in ((3, 3), (3, 4), (4, 3), (2, 5)):
            for grid, level in _random_tasks(model, *shape, 75):
                advice = advise(model, _timeline(grid))
                ours = _changed(advice) if advice.reached > level else grid.size + 1
                best.append(_fewest(model, grid, level, ours - 1) is None)
        show(f"{name}: tasks on which no fewer changes would do", f"{sum(best)} of {len(best)}")


class _Lifted:
    """A model as DiCE takes it: one batched call, and a probability that rises with the score."""

    def __init__(self, model, grid, level):
        self.model, self.cut, self.timeline = model, model.arrays_["cuts"][level], _timeline(grid)

    def predict_proba(self, rows):
        grids = pd.Index(list(ROLE.codes)).get_indexer(rows[CELLS].to_numpy().ravel()).reshape(-1, 4, 10)
        scores = self.model.rate_cells(self.timeline, "role", np.eye(len(CODES))[grids]).scores
        chance = 1 / (1 + np.exp(self.cut - scores))
        return np.column_stack([1 - chance, chance])


def _table(grids):
    return pd.DataFrame(np.array(list(ROLE.codes))[np.reshape(grids, (-1, len(CELLS)))], columns=CELLS)


def dice():
    """Advice on simulated tasks of 4 students and 10 minutes, beside DiCE with the same model and target."""
    import dice_ml
    from raiutils.exceptions import UserConfigValidationException

    features = {cell: list(ROLE.codes) for cell in CELLS}
    known = _table([np.full(len(CELLS), k) for k in range(len(CODES))]).assign(lifted=[1, 1, 0, 1, 0, 0, 0])
    data = dice_ml.Data(
        dataframe=known, continuous_features=[], outcome_name="lifted", permitted_range=features
    )

    def theirs(model, grid, level):
        finder = dice_ml.Dice(data, dice_ml.Model(_Lifted(model, grid, level), backend="sklearn"))
        with contextlib.redirect_stderr(io.StringIO()), contextlib.suppress(UserConfigValidationException):
            found = finder.generate_counterfactuals(_table(grid), 1, desired_class=1, random_seed=0)
            return (found.cf_examples_list[0].final_cfs_df[CELLS].to_numpy() != _table(grid).to_numpy()).sum()
        return np.nan

    def ours(model, grid, level):
        advice = advise(model, _timeline(grid))
        return _changed(advice) if advice.reached > level else np.nan

    for name, model in _models().items():
        tasks, changes = list(_random_tasks(model, 4, 10, 20)), {}

        def solve(find, tasks=tasks, changes=changes, model=model):
            changes[find] = np.array([find(model, *task) for task in tasks])

        seconds = side_by_side({find: partial(solve, find) for find in (theirs, ours)}, repeats=1)
        each = [f"{seconds[find] / len(tasks) * 1e3:.1f} ms" for find in (theirs, ours)]
        show(f"{name}: DiCE against the search, a task", f"{each}: {seconds[theirs] / seconds[ours]:.0f}x")
        show("  tasks solved, of 20", [int(np.isfinite(changes[find]).sum()) for find in (theirs, ours)])
        both = np.isfinite(changes[theirs] + changes[ours])
        show(
            "  minutes changed where both did",
            [f"{changes[find][both].mean():.1f}" for find in (theirs, ours)],
        )
        show("  tasks on which ours changed more", int((changes[ours] > changes[theirs]).sum()))


if __name__ == "__main__":
    run_parts(accuracy, shuffles, exhaustive, dice)
