"""What held-out predictions show: scores with intervals, beside the controls."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from groupwork.data.arrays import Floats, Ints
from groupwork.data.frames import ResultTable, Tabular
from groupwork.data.pseudonyms import numbered_identifiers
from groupwork.data.words import count, software
from groupwork.learning import metrics, notebook
from groupwork.learning.cases import Cases
from groupwork.learning.metrics import Interval, interval, number

MAJORITY = "commonest label"
FEWEST_UNITS = 4  # With fewer held-out units there are no intervals.
MAX_LEAKED_SHARE = 0.25
_MOST_UNDEFINED = 0.025  # One tail of a 95% interval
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
        """Whether the whole interval lies above zero."""
        return self.interval is not None and self.interval[0] > 0


@dataclass(frozen=True, eq=False)
class Evaluation(Tabular):
    """A method's held-out predictions, and the scores that follow from them.

    Start with `verdict`, `beats_controls`, `scores()`, `predictions()` and `to_pandas()`.

    Attributes:
        method: The method's name.
        cases: The labelled data.
        tested: The indices of the cases that were predicted, each by a model that had not seen its unit.
        predicted: Each tested case's predicted label, as an index.
        probabilities: (tested cases, labels).
        controls: By name, each control's predictions, and its probabilities if it has any.
        folds: How many folds there were.
        seed: The seed of the folds and of the bootstrap.
        seconds: How long the evaluation took.
        notes: Remarks on the input, and warnings about the split.
        optimistic: Whether the test cases were used to pick the epoch.
        leaked_share: The share of tested cases whose group or person was also learned from. A `split`
            column, or holding out by another column, can make it more than 0.
        people_overlap: Whether any one person is in both the training and the test cases.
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
    leaked_share: float = 0.0
    people_overlap: bool = False

    @property
    def truth(self) -> Ints:
        """Each tested case's true label, as an index."""
        return self.cases.truth[self.tested]

    @property
    def headline(self) -> str:
        """The score that decides whether the controls are beaten."""
        return "quadratic_kappa" if self.cases.ordered else "kappa"

    @cached_property
    def _unit_of_case(self) -> Ints:
        return np.unique(self.cases.units[self.tested], return_inverse=True)[1]

    @property
    def units(self) -> int:
        """How many units, such as groups, were tested."""
        return int(self._unit_of_case.max()) + 1

    @property
    def unit_plural(self) -> str:
        """What the units are called, such as "groups" or "people"."""
        return _plural(self.cases.unit)

    @cached_property
    def _unit_weights(self) -> Floats:
        """(samples, units): how often each unit counts, in the data itself and then in each bootstrap sample.

        Too few units get no bootstrap samples, and so no intervals.
        """
        if self.units < FEWEST_UNITS:
            return np.ones((1, self.units))
        return np.vstack([np.ones(self.units), metrics.resamples(self.units, self.seed)])

    def unit_confusions(self, predicted: Ints | None = None) -> Floats:
        """(units, truth, predicted) counts, of the method unless other predictions are given."""
        answers = self.predicted if predicted is None else predicted
        return metrics.confusions(self.truth, answers, len(self.cases.labels), self._unit_of_case, self.units)

    def _bootstrap(self, predicted: Ints, probabilities: Floats | None) -> dict[str, Floats]:
        """Each score of these predictions by name, with a value for each row of `_unit_weights`."""
        scores = metrics.summary(
            np.tensordot(self._unit_weights, self.unit_confusions(predicted), 1), self.cases.ordered
        )
        if probabilities is not None:
            loss = -np.log(probabilities[np.arange(len(predicted)), self.truth].clip(1e-15))
            scores["log_loss"] = (
                self._unit_weights
                @ np.bincount(self._unit_of_case, loss)
                / (self._unit_weights @ np.bincount(self._unit_of_case))
            )
            if len(self.cases.labels) == 2:
                rank, truth = np.unique(probabilities[:, 1], return_inverse=True)[1], self.truth
                scores["auc"] = np.array(
                    [
                        metrics.auc_of_ranks(truth, rank, draw[self._unit_of_case])
                        for draw in self._unit_weights
                    ]
                )
        return scores

    @cached_property
    def _bootstraps(self) -> dict[str | None, dict[str, Floats]]:
        """`_bootstrap` for each control by name, and for the method under None."""
        predictions = [(None, (self.predicted, self.probabilities)), *self.controls.items()]
        return {name: self._bootstrap(*pair) for name, pair in predictions}

    def scores(self, control: str | None = None) -> dict[str, Score]:
        """The method's scores by name, or those of one of the controls."""
        scores = {name: self._score(samples) for name, samples in self._bootstraps[control].items()}
        # Where no unit has an error every sample is perfect, which is no proof that the next unit will be.
        return {
            name: s if s.interval and np.ptp(s.interval) > 1e-9 else Score(s.value)
            for name, s in scores.items()
        }

    @property
    def gains(self) -> dict[str, Score]:
        """The paired gain in the headline kappa over chance, taken as 0, and over each control."""
        kappas = {name: np.nan_to_num(scores[self.headline]) for name, scores in self._bootstraps.items()}
        # A sample that drew one label only has no kappa. Where those are common, so are lucky guesses, and
        # they count as no gain.
        undefined = np.isnan(self._bootstraps[None][self.headline])
        if undefined.mean() < _MOST_UNDEFINED:
            kappas[None][undefined] = np.nan
        others = {"chance": 0.0} | {name: kappas[name] for name in self.controls if name != MAJORITY}
        return {name: self._score(kappas[None] - other) for name, other in others.items()}

    def _score(self, samples: Floats) -> Score:
        """A score from its value on the data itself, followed by its values on the bootstrap samples."""
        return Score(number(samples[0]), interval(samples[1:], self.units))

    @property
    def beats_controls(self) -> bool:
        """Whether the test cases were truly held out, and the interval of every gain lies above zero."""
        held_out = not self.optimistic and self.leaked_share <= MAX_LEAKED_SHARE
        return held_out and all(gain.above_zero for gain in self.gains.values())

    @property
    def verdict(self) -> str:
        """What the scores mean, in a sentence or two."""
        sentences = self._findings()
        if self.cases.simulated:
            sentences.append("The data is simulated, so this is no evidence of accuracy.")
        return " ".join(sentences)

    def _findings(self) -> list[str]:
        if self.optimistic:
            return [f"Optimistic: the test {self.cases.unit} picked the epoch, so it was not held out."]
        if self.leaked_share > MAX_LEAKED_SHARE:
            units = _plural(self.cases.default_unit or self.cases.unit)
            return [
                f"These scores are not held out: {self.leaked_share:.0%} of the test cases are of {units} "
                "that the model learned from. Do not rely on them."
            ]
        if self.units < FEWEST_UNITS:
            return [f"With fewer than {FEWEST_UNITS} {self.unit_plural} held out, a score may be luck."]
        opening = f"On {self.unit_plural} that it has not seen, the model"
        if unbeaten := [name for name, gain in self.gains.items() if not gain.above_zero]:
            meanings = [
                control.meaning
                for name, control in self.cases.controls.items()
                if control.meaning
                and name in unbeaten
                and self._score(self._bootstraps[name][self.headline]).above_zero
            ]
            failure = f"{opening} does not clearly beat {' or '.join(unbeaten)}. Do not rely on its answers."
            return [failure, *meanings]
        sentences = [f"{opening} beats its controls: {'; '.join(self.gains)}."]
        if self.people_overlap:
            sentences.append("It had seen some of the same people, and may do worse with others.")
        return sentences

    @property
    def summary(self) -> str:
        """What was tested, in a sentence."""
        return (
            f'"{self.method}" on {count(len(self.tested), "held-out case")} from {self.units:,} '
            f"{self.unit_plural}, in {count(self.folds, 'fold')}. Brackets hold 95% intervals."
        )

    def methods_paragraph(self) -> str:
        """How the method was tested and what it scored, for a paper's methods section."""
        design = f"{self.folds}-fold cross-validation" if self.folds > 1 else "a separate test set"
        title = TITLES[self.headline].lower().replace("quadratic", "quadratic weighted")
        controls = "; ".join(
            f"{name}, {self.scores(name)[self.headline]}" for name in self.controls if name != MAJORITY
        )
        intervals = (
            f" Brackets hold 95% percentile intervals from {len(self._unit_weights) - 1:,} bootstrap samples "
            f"of {self.unit_plural}. A control counts as beaten if the interval of the paired gain over it "
            "lies above zero."
        )
        return (
            f'The method "{self.method}" of {software()} was scored on {count(len(self.tested), "case")} '
            f"from {self.units:,} {self.unit_plural}, with {len(self.cases.labels)} labels, by {design} "
            f"(seed {self.seed}). Its {title} was {self.scores()[self.headline]}, where chance is 0."
            + (f" The controls scored: {controls}." if controls else "")
            + (intervals if self.units >= FEWEST_UNITS else "")
            + f" {self.verdict}"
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
        text = notebook.paragraphs(self.summary, self.verdict, *self.notes)
        return text + notebook.table(*self.table()) + "".join(further)

    def __repr__(self) -> str:
        return f"<{self.method}: {TITLES[self.headline]} {self.scores()[self.headline]}. {self.verdict}>"

    def calibration(self, bins: int = 5) -> list[tuple[float, float, int]]:
        """For each bin of predicted probability: its mean, how often the label was true, and its size."""
        probability = self.probabilities.ravel()
        true = (self.truth[:, None] == np.arange(len(self.cases.labels))).ravel()
        bin_of = np.minimum((probability * bins).astype(int), bins - 1)
        return [
            (
                float(probability[bin_of == b].mean()),
                float(true[bin_of == b].mean()),
                int((bin_of == b).sum()),
            )
            for b in np.unique(bin_of)
        ]

    def predictions(self) -> pl.DataFrame:
        """Every held-out case: its identifiers, `truth`, `predicted` and `p_LABEL`."""
        labels = np.array(self.cases.labels)
        columns = {f"p_{label}": self.probabilities[:, i] for i, label in enumerate(labels)}
        ids = self.cases.ids[self.tested]
        return ResultTable(
            ids.with_columns(truth=labels[self.truth], predicted=labels[self.predicted], **columns)
        )

    def pseudonymised(self) -> "Evaluation":
        """The same scores, with numbers for the cases' identifiers and without notes that may hold names."""
        notes = [note for note in self.notes if note not in self.cases.notes]
        if self.cases.notes:
            notes.append(
                f"Notes on the input ({len(self.cases.notes)}) are withheld, since they may hold names."
            )
        ids = numbered_identifiers(self.cases.ids).with_columns(
            self.cases.ids[column].replace_strict(pseudonyms, default="")
            for column, pseudonyms in self.cases.pseudonyms().items()
        )
        return replace(self, cases=replace(self.cases, ids=ids), notes=tuple(notes))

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
