"""What held-out predictions show: scores with intervals, beside the controls."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from groupwork.data.arrays import Floats, Ints
from groupwork.data.frames import ResultTable, Tabular
from groupwork.data.pseudonyms import numbered_identifiers
from groupwork.data.words import count
from groupwork.learning import metrics, notebook
from groupwork.learning.cases import Cases
from groupwork.learning.metrics import Interval, interval, number

MAJORITY = "commonest label"
FEWEST_UNITS = 4
A_HANDFUL = 5
MOST_SEEN_BEFORE = 0.25
TITLES = {
    "quadratic_kappa": "Quadratic kappa",
    "kappa": "Kappa",
    "accuracy": "Accuracy",
    "weighted_f1": "Weighted F1",
    "macro_f1": "Macro F1",
    "auc": "AUC",
    "log_loss": "Log loss",
}


@dataclass(frozen=True)
class Score:
    """A figure with its 95% bootstrap interval over held-out units. Either is None where undefined."""

    value: float | None
    interval: Interval | None = None

    def __str__(self) -> str:
        if self.value is None:
            return "undefined"
        return f"{self.value:.2f}" + (" ({:.2f} to {:.2f})".format(*self.interval) if self.interval else "")

    @property
    def above_zero(self) -> bool:
        return self.interval is not None and self.interval[0] > 0


@dataclass(frozen=True, eq=False)
class Evaluation(Tabular):
    """The predictions for the `tested` cases, each made by a model that had not seen its unit.

    A split or another column to hold out by may put the data's own unit on both sides: `seen_before` is the
    share of tested cases for which it does. `same_people` is whether anyone is on both sides.
    """

    method: str
    cases: Cases
    tested: Ints
    predicted: Ints
    probabilities: Floats
    controls: dict[str, tuple[Ints, Floats | None]]
    folds: int
    seed: int
    seconds: float
    notes: tuple[str, ...] = ()
    optimistic: bool = False
    seen_before: float = 0.0
    same_people: bool = False

    @property
    def truth(self) -> Ints:
        return self.cases.truth[self.tested]

    @property
    def headline(self) -> str:
        """The score that decides whether the controls are beaten."""
        return "quadratic_kappa" if self.cases.ordered else "kappa"

    @cached_property
    def _unit(self) -> Ints:
        return np.unique(self.cases.units[self.tested], return_inverse=True)[1]

    @property
    def units(self) -> int:
        return int(self._unit.max()) + 1

    @property
    def unit_plural(self) -> str:
        return _plural(self.cases.unit)

    @cached_property
    def _draws(self) -> Floats:
        """The data as it is, then its bootstrap samples. Too few units give no interval worth the name."""
        samples = metrics.resamples(self.units, self.seed)
        return np.vstack([np.ones(self.units), samples[: len(samples) * (self.units >= FEWEST_UNITS)]])

    def unit_confusions(self, predicted: Ints | None = None) -> Floats:
        """(units, truth, predicted) counts, of the method unless other predictions are given."""
        answers = self.predicted if predicted is None else predicted
        return metrics.confusions(self.truth, answers, len(self.cases.labels), self._unit, self.units)

    def _sampled(self, predicted: Ints, probabilities: Floats | None) -> dict[str, Floats]:
        found = metrics.summary(
            np.tensordot(self._draws, self.unit_confusions(predicted), 1), self.cases.ordered
        )
        if probabilities is not None:
            loss = -np.log(probabilities[np.arange(len(predicted)), self.truth].clip(1e-15))
            found["log_loss"] = (
                self._draws @ np.bincount(self._unit, loss) / (self._draws @ np.bincount(self._unit))
            )
            if len(self.cases.labels) == 2:
                rank, truth = np.unique(probabilities[:, 1], return_inverse=True)[1], self.truth
                found["auc"] = np.array(
                    [metrics.auc_of_ranks(truth, rank, draw[self._unit]) for draw in self._draws]
                )
        return found

    @cached_property
    def _samples(self) -> dict[str | None, dict[str, Floats]]:
        answers = [(None, (self.predicted, self.probabilities)), *self.controls.items()]
        return {name: self._sampled(*answer) for name, answer in answers}

    def scores(self, control: str | None = None) -> dict[str, Score]:
        """The method's scores by name, or those of one of the controls."""
        found = {name: _score(samples) for name, samples in self._samples[control].items()}
        # Where no unit has an error every sample is perfect, which is no proof that the next unit will be.
        return {
            name: s if s.interval and np.ptp(s.interval) > 1e-9 else Score(s.value)
            for name, s in found.items()
        }

    @property
    def gains(self) -> dict[str, Score]:
        """The paired gain in the headline kappa over chance, taken as 0, and over each control."""
        kappas = {name: np.nan_to_num(found[self.headline]) for name, found in self._samples.items()}
        others = {"chance": 0.0} | {name: kappas[name] for name in self.controls if name != MAJORITY}
        gains = {name: kappas[None] - other for name, other in others.items()}
        if FEWEST_UNITS <= self.units <= A_HANDFUL:
            # The middle 95% of so few units lets noise win far too often, so the whole range must do.
            return {name: Score(float(g[0]), (float(g.min()), float(g.max()))) for name, g in gains.items()}
        return {name: _score(gain) for name, gain in gains.items()}

    @property
    def beats_controls(self) -> bool:
        held_out = not self.optimistic and self.seen_before <= MOST_SEEN_BEFORE
        return held_out and all(gain.above_zero for gain in self.gains.values())

    @property
    def verdict(self) -> str:
        """What the scores mean, in a sentence or two."""
        unseen = f"{self.unit_plural} that it has not seen"
        if self.optimistic:
            said = f"Optimistic: the test {self.cases.unit} picked the epoch, so it was not held out."
        elif self.seen_before > MOST_SEEN_BEFORE:
            said = f"These scores are not held out: {self.seen_before:.0%} of the test cases are of "
            said += f"{_plural(self.cases.default_unit or self.cases.unit)} that the model learned from. "
            said += "Do not rely on them."
        elif self.units < FEWEST_UNITS:
            said = f"With fewer than {FEWEST_UNITS} {self.unit_plural} held out, a score may be luck."
        elif lost := [name for name, gain in self.gains.items() if not gain.above_zero]:
            said = f"On {unseen}, the model does not clearly beat {' or '.join(lost)}."
            said += " Do not rely on its answers."
            for name, control in self.cases.controls.items():
                if control.meaning and name in lost and _score(self._samples[name][self.headline]).above_zero:
                    said += f" {control.meaning}"
        else:
            said = f"On {unseen}, the model beats its controls: {'; '.join(self.gains)}."
            said += " It had seen some of the same people, and may do worse with others." * self.same_people
        return said + " The data is simulated, so this is no evidence of accuracy." * self.cases.simulated

    @property
    def summary(self) -> str:
        """What was tested, in a sentence."""
        return (
            f'"{self.method}" on {count(len(self.tested), "held-out case")} from {self.units:,} '
            f"{self.unit_plural}, in {count(self.folds, 'fold')}. Brackets hold 95% intervals."
        )

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Titles and rows of text: each score of the method beside those of its controls."""
        columns = [self.scores(name) for name in (None, *self.controls)]
        rows = [
            [title, *(str(column.get(key, "")) for column in columns)]
            for key, title in TITLES.items()
            if key in columns[0]
        ]
        return ["", self.method, *(f"control: {name}" for name in self.controls)], rows

    def to_polars(self) -> pl.DataFrame:
        """A row for each score of the method and of each control, with its interval as `low` and `high`."""
        rows = [
            (
                control or self.method,
                control is not None,
                name,
                score.value,
                *(score.interval or (None, None)),
            )
            for control in (None, *self.controls)
            for name, score in self.scores(control).items()
        ]
        schema = {
            "method": str,
            "is_control": bool,
            "score": str,
            "value": float,
            "low": float,
            "high": float,
        }
        return pl.DataFrame(rows, schema, orient="row").with_columns(
            beats_controls=pl.when(~pl.col("is_control")).then(self.beats_controls),
            simulated=self.cases.simulated,
        )

    def further_tables(self) -> dict[str, tuple[list[str], list[list[str]]]]:
        """Tables of an analysis's own, by title, to show after `table`."""
        return {}

    def _repr_html_(self) -> str:
        further = (notebook.table(*table, title) for title, table in self.further_tables().items())
        said = notebook.paragraphs(self.summary, self.verdict, *self.notes)
        return said + notebook.table(*self.table()) + "".join(further)

    def __repr__(self) -> str:
        return f"<{self.method}: {TITLES[self.headline]} {self.scores()[self.headline]}. {self.verdict}>"

    def calibration(self, bins: int = 5) -> list[tuple[float, float, int]]:
        """For each band of stated probability: its mean, how often the label was true, and its size."""
        stated = self.probabilities.ravel()
        true = (self.truth[:, None] == np.arange(len(self.cases.labels))).ravel()
        band = np.minimum((stated * bins).astype(int), bins - 1)
        return [
            (float(stated[band == b].mean()), float(true[band == b].mean()), int((band == b).sum()))
            for b in np.unique(band)
        ]

    def predictions(self) -> pl.DataFrame:
        """Every held-out case: its identifiers, `truth`, `predicted` and `p_LABEL`."""
        labels = np.array(self.cases.labels)
        stated = {f"p_{label}": self.probabilities[:, i] for i, label in enumerate(labels)}
        ids = self.cases.ids[self.tested]
        return ResultTable(
            ids.with_columns(truth=labels[self.truth], predicted=labels[self.predicted], **stated)
        )

    def pseudonymised(self) -> "Evaluation":
        """The same scores, with numbers for the cases' identifiers and without notes that may hold names."""
        kept = tuple(note for note in self.notes if note not in self.cases.notes)
        withheld = (f"Notes on the input ({len(self.cases.notes)}) are withheld, since they may hold names.",)
        known = self.cases.pseudonyms().items()
        ids = numbered_identifiers(self.cases.ids).with_columns(
            self.cases.ids[column].replace_strict(names, default="") for column, names in known
        )
        notes = kept + withheld * bool(self.cases.notes)
        return replace(self, cases=replace(self.cases, ids=ids), notes=notes)

    def record(self) -> dict[str, Any]:
        """The scores as JSON values, with nothing that identifies a case. A model file keeps this."""
        scores = self.scores()
        controls = {name: {k: s.value for k, s in self.scores(name).items()} for name in self.controls}
        return {
            "method": self.method,
            "basis": "simulated" if self.cases.simulated else "fitted",
            **{name: score.value for name, score in scores.items()},
            "intervals": {name: score.interval for name, score in scores.items()},
            "beats_controls": self.beats_controls,
            "verdict": self.verdict,
            **({"optimistic": True} if self.optimistic else {}),
            "controls": {
                name: {
                    **controls.get(name, controls[MAJORITY]),
                    "gain": gain.value,
                    "gain_interval": gain.interval,
                }
                for name, gain in self.gains.items()
            },
            "cases": len(self.tested),
            "units": self.units,
            "unit_plural": self.unit_plural,
            "folds": self.folds,
            "seed": self.seed,
            "labels": list(self.cases.labels),
            "confusion": self.unit_confusions().sum(axis=0).astype(int).tolist(),
            "calibration": self.calibration(),
        }


def _plural(unit: str) -> str:
    irregular = {"person": "people", "subject": "people", "id": "rows"}
    return irregular.get(unit, unit + ("es" if unit[-1] == "s" else "s"))


def _score(samples: Floats) -> Score:
    return Score(number(samples[0]), interval(samples[1:]))
