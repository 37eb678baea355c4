"""Labelled data in the one shape that evaluation and training take."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from groupwork.data.arrays import Ints
from groupwork.data.errors import InputError, choose
from groupwork.learning.estimator import Estimator, Inputs


@dataclass(frozen=True, eq=False)
class Control:
    """A method that sees only what needs no coding or sensor, with its inputs for each case.

    `meaning` is said when this control predicts the labels and the method does not beat it.
    """

    estimator: Estimator
    inputs: Inputs
    meaning: str = ""


@dataclass(frozen=True, eq=False)
class Cases:
    """`inputs`, `truth` (indices into `labels`) and `ids` have a row for each case.

    `ids` holds identifiers and any columns to hold out by, never features. `unit` is the column held out
    by default, and `people` lists who is in each case where that is not the unit itself. A `split`
    column of train, dev and test takes the place of folds. `default_unit` is the default unit once another
    column is held out. `pseudonyms` gives, by column, those that the data's other outputs use.
    """

    inputs: Inputs
    truth: Ints
    labels: tuple[str, ...]
    ids: pl.DataFrame
    unit: str
    ordered: bool = False
    controls: dict[str, Control] = field(default_factory=dict)
    people: list[list[str]] | None = None
    simulated: bool = False
    notes: tuple[str, ...] = ()
    default_unit: str | None = None
    pseudonyms: Callable[[], Mapping[str, Mapping[str, str]]] = dict

    @property
    def names(self) -> Inputs:
        """Each case's label by name."""
        return np.array(self.labels)[self.truth]

    @property
    def units(self) -> Ints:
        """Each case's unit, as a number."""
        return np.unique(self.ids[self.unit].cast(pl.String).to_numpy(), return_inverse=True)[1]

    def held_out_by(self, column: str | None) -> "Cases":
        if column is None:
            return self
        column = choose(column, self.ids.columns, "a column to hold out by")
        if empty := self.ids[column].null_count():
            raise InputError(f'"{column}" is empty for {empty} of the cases. Fill it in to hold out by it.')
        return replace(self, unit=column, default_unit=self.default_unit or self.unit)

    def shuffled(self, seed: int) -> "Cases":
        """The labels dealt out at random: what any method scores on these is what chance can do."""
        return replace(self, truth=np.random.default_rng(seed).permutation(self.truth))

    def joined(self, test: "Cases") -> "Cases":
        """These cases to train on and a second data set's to test on, told apart by `split`."""
        labels = self.labels + tuple(label for label in test.labels if label not in self.labels)
        if self.ordered and test.labels != self.labels:
            raise InputError(
                f"The test data is rated {', '.join(test.labels)}, but the training data "
                f"{', '.join(self.labels)}. Both need the same ratings."
            )
        parts = (self.ids.with_columns(split=pl.lit("train")), test.ids.with_columns(split=pl.lit("test")))
        return replace(
            self,
            inputs=np.concatenate([self.inputs, test.inputs]),
            truth=np.concatenate(
                [self.truth, np.array([labels.index(label) for label in test.labels])[test.truth]]
            ),
            labels=labels,
            ids=pl.concat(parts, how="diagonal_relaxed"),
            controls={
                name: replace(control, inputs=np.concatenate([control.inputs, test.controls[name].inputs]))
                for name, control in self.controls.items()
            },
            people=self.people and test.people and self.people + test.people,
            simulated=self.simulated or test.simulated,
            notes=self.notes + test.notes,
            pseudonyms=test.pseudonyms,
        )
