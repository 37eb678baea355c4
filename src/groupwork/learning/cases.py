"""Labelled data in the one shape that evaluation and training take."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from groupwork.data.arrays import Floats, Ints
from groupwork.data.errors import InputError, choose
from groupwork.data.timeline import Timeline
from groupwork.learning.model import Inputs

if TYPE_CHECKING:
    from groupwork.learning.estimator import Estimator


@dataclass(frozen=True, eq=False)
class Control:
    """A baseline that a method must beat: a model of what needs no coding or sensor, such as task length.

    Attributes:
        estimator: The model that is fitted on each fold.
        inputs: A row for each case.
        meaning: Added to the verdict if this control predicts the labels and the method does not beat it.
    """

    estimator: "Estimator"
    inputs: Inputs
    meaning: str = ""


@dataclass(frozen=True, eq=False)
class Cases:
    """Labelled cases, such as rated tasks or coded utterances.

    Attributes:
        inputs: A row, or one object, for each case: what the method sees.
        truth: Each case's label, as an index into `labels`.
        labels: The labels' names.
        ids: A row for each case, with its identifiers and any columns to hold out by. These are never
            features. A `split` column of train, dev and test takes the place of folds.
        unit: The column of `ids` whose values are held out whole, such as "group".
        ordered: Whether the labels are levels of a scale, the worst first.
        controls: The baselines by name.
        people: Who is in each case, where people are not themselves the unit.
        simulated: Whether the data is simulated.
        notes: Remarks on the input. They may hold names.
        default_unit: What `unit` was before `held_out_by` chose another column.
        pseudonyms: Gives, by column, the pseudonyms that the data's other outputs use.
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

    @cached_property
    def units(self) -> Ints:
        """Each case's unit, numbered by what the unit holds, so that renaming it changes no fold or score.

        Units are ordered by their mean label, then by their numbers of each label, then by their inputs.
        """
        names = self.ids[self.unit].cast(pl.String).to_numpy()
        _, first_case, unit = np.unique(names, return_index=True, return_inverse=True)
        columns = [self.truth == label for label in np.unique(self.truth)] + [self._input_totals()]
        # In single precision, the order in which a unit's cases were summed makes no difference.
        totals = [np.bincount(unit, column).astype(np.float32) for column in columns]
        mean_label = np.bincount(unit, self.truth) / np.bincount(unit)
        order = np.lexsort(np.array([first_case, *reversed(totals), mean_label]))
        numbers: Ints = np.argsort(order)[unit]
        return numbers

    def _input_totals(self) -> Floats:
        """A number for each case that depends on its inputs and on no name. It breaks ties in `units`."""
        if self.inputs.dtype.kind in "biuf":
            return np.asarray(np.nansum(self.inputs, axis=tuple(range(1, self.inputs.ndim)), dtype=float))
        return np.array([_timeline_total(one) if isinstance(one, Timeline) else 0.0 for one in self.inputs])

    def held_out_by(self, column: str | None) -> "Cases":
        """The same cases with another column of `ids` as the unit. None changes nothing."""
        if column is None:
            return self
        column = choose(column, self.ids.columns, "a column to hold out by")
        if empty := self.ids[column].null_count():
            raise InputError(f'"{column}" is empty for {empty} of the cases. Fill it in to hold out by it.')
        return replace(self, unit=column, default_unit=self.default_unit or self.unit)

    def shuffled(self, seed: int) -> "Cases":
        """The cases with their labels shuffled. What a method scores on these is what chance can do."""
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


def _timeline_total(timeline: Timeline) -> float:
    """Its length plus a sum of its codes, weighted by code and step so that unlike timelines seldom tie."""
    total = timeline.duration_s
    for track in timeline.tracks.values():
        amounts = track.cells.sum(axis=0).ravel()
        total += amounts @ np.sqrt(np.arange(2, len(amounts) + 2))
    return float(total)
