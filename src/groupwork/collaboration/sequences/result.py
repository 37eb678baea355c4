"""The result of a sequence analysis, and the steps that lead to it."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from groupwork.collaboration.contrast.comparisons import Comparisons
from groupwork.collaboration.contrast.design import Design, find_design
from groupwork.collaboration.findings import SIMULATED, Findings, TextTable, p_text
from groupwork.collaboration.sequences import charts
from groupwork.collaboration.sequences.network import cooccurrence_table, ena_table, tna_table
from groupwork.collaboration.sequences.ordering import ordered_events, tied_share
from groupwork.collaboration.sequences.transitions import (
    CELL,
    MIN_GROUPS,
    SCOPES,
    Scope,
    codes_can_repeat,
    task_transitions,
    transition_table,
)
from groupwork.data.errors import InputError, choose
from groupwork.data.frames import ResultTable
from groupwork.data.pseudonyms import Pseudonyms
from groupwork.data.selection import IS_DRAFT, Selection
from groupwork.data.study import TASK, Study
from groupwork.data.words import count, listing, software
from groupwork.formats.output import all_or_none, write_table
from groupwork.formats.study.source import File
from groupwork.reports.charts import Chart, code_colours

MAX_LAG = 100
MAX_WINDOW = 50
MAX_NAMED = 3
# Conditions are compared on the commonest transitions, of those that occur often enough to differ.
MAX_COMPARED, MIN_COMPARED_COUNT = 100, 10
NOTABLE_TIES = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Sequences(Findings):
    """What `sequences` returns: the transitions between the codes of one layer, and their co-occurrence.

    `scope` says which transitions the sentences, the charts and any comparison of conditions are about.
    `events` holds the sequences themselves.
    """

    title = "What follows what?"
    prefix = "sequences"

    study: Study
    selection: Selection
    layer: str
    lag: int
    window: int
    scope: Scope
    events: pl.DataFrame
    design: Design | None

    @cached_property
    def _nodes(self) -> charts.Nodes:
        """The codes that occur, in the rubric's order, each with its share of the events and its colour."""
        layer = self.study.rubric.layers[self.layer]
        amounts = dict(self.events.group_by("code").agg(pl.sum("weight")).rows())
        return {
            code: (amounts[code] / sum(amounts.values()), colour)
            for code, colour in zip(layer.codes, code_colours(layer), strict=True)
            if code in amounts
        }

    @cached_property
    def _can_repeat(self) -> dict[Scope, bool]:
        return {scope: codes_can_repeat(self.events, scope) for scope in SCOPES}

    @cached_property
    def _by_task(self) -> dict[Scope, pl.DataFrame]:
        return {
            scope: task_transitions(self.events, scope, self.lag, self._can_repeat[scope]) for scope in SCOPES
        }

    @cached_property
    def _pooled(self) -> dict[Scope, pl.DataFrame]:
        return {scope: transition_table(table, list(self._nodes)) for scope, table in self._by_task.items()}

    def transitions(self, scope: Scope | None = None) -> pl.DataFrame:
        """A row for each pair of codes, in the whole "group", "between" students or "within" one student.

        `probability` is that of `to` after `from`, with the 95% interval `low` to `high` over groups. `z` is
        the adjusted residual. `expected` is the count if each task's codes came in random order, and `p` and
        `p_adjusted` test the count against it over groups.
        """
        return ResultTable(self._pooled[_scope(scope or self.scope)])

    def to_polars(self) -> pl.DataFrame:
        """The same table as `transitions()`."""
        return self.transitions()

    @cached_property
    def _cooccurrence(self) -> pl.DataFrame:
        return cooccurrence_table(self.events, list(self._nodes), self.window)

    def cooccurrence(self) -> pl.DataFrame:
        """A row for each two codes that occur within the window, with their share of all connections."""
        return ResultTable(self._cooccurrence)

    @cached_property
    def comparisons(self) -> Comparisons | None:
        """How the conditions of `by` differ in each common transition's probability within a task."""
        if self.design is None:
            return None
        pooled = self._pooled[self.scope].filter(pl.col("count") >= MIN_COMPARED_COUNT)
        common = pooled.sort("count", descending=True, maintain_order=True).head(MAX_COMPARED)
        if not len(common):
            raise InputError(
                f"No transition occurs {MIN_COMPARED_COUNT} times, so there is too little to compare."
            )
        counts = self._by_task[self.scope].join(self.design.tasks.with_row_index("row"), on=TASK)
        totals, cells = (
            counts.group_by("from", "row").agg(pl.sum("count")),
            counts.partition_by(CELL, as_dict=True),
        )
        values = {}
        for first, second in common.select(CELL).rows():
            seen, of_all = (
                pl.zeros(len(self.design.tasks), eager=True).scatter(table["row"], table["count"])
                for table in (
                    cells.get((first, second), counts.clear()),
                    totals.filter(pl.col("from") == first),
                )
            )
            values[f"{first} \u2192 {second}"] = (seen / of_all).to_numpy()
        return Comparisons.of(self.design, values)

    @property
    def summary(self) -> list[str]:
        table, groups = self._pooled[self.scope], self.events["group"].n_unique()
        excess = (pl.col("count") - pl.col("expected")) / pl.col("expected").sqrt()
        above = table.filter(charts.IS_ABOVE_CHANCE).sort(excess, descending=True, maintain_order=True)
        where = f'of "{self.layer}" {SCOPES[self.scope]}' + (
            f", {self.lag} events apart," if self.lag > 1 else ""
        )
        sentences = [f"No transition {where} is clearly more common than chance."]
        if table["p"].null_count() == len(table):
            needs = f"A test needs {MIN_GROUPS} groups, and lag 1 if codes never repeat."
            sentences = [f"Transitions {where} are described but not tested. {needs}"]
        elif len(above):
            verb = "is" if len(above) == 1 else "are"
            sentences = [f"{count(len(above), 'transition')} {where} {verb} clearly more common than chance."]
        for row in above.head(MAX_NAMED).rows(named=True):
            interval = f" ({row['low']:.0%} to {row['high']:.0%})" if row["low"] is not None else ""
            sentences.append(
                f'"{row["from"]}" is followed by "{row["to"]}" {row["probability"]:.0%} of the '
                f"time{interval}, "
                f"which is {row['count'] / row['expected']:.1f} times as often as by chance."
            )
        size = f"This rests on {self._size} of {count(groups, 'group')}."
        whole, between = (float(self._pooled[scope]["count"].sum()) for scope in ("group", "between"))
        changes = (
            f" In {between / whole:.0%} of the group's transitions the student changes." if between else ""
        )
        sentences.append(size + changes)
        return sentences + (self.comparisons.sentences("transition") if self.comparisons else [])

    @property
    def _size(self) -> str:
        tasks = count(self.events.n_unique(TASK), "task")
        return f"{count(round(self.events['weight'].sum()), 'event')} in {tasks}"

    @property
    def cautions(self) -> list[str]:
        cautions = [SIMULATED] if self.study.simulated else []
        if self.selection.events(self.study).select(IS_DRAFT.any()).item():
            cautions.append("Some codes are a model's drafts, so a pattern may be one in the model's errors.")
        if self.scope != "within" and (tied := tied_share(self.events)) >= NOTABLE_TIES:
            cautions.append(
                f"{tied:.0%} of the events start at the same moment as the one before. Those are taken in "
                "the order of their rows, which may mean nothing."
                + (" For roles and other states, try --scope within." if self._is_state else "")
            )
        return cautions + (self.design.cautions if self.design else [])

    @property
    def _is_state(self) -> bool:
        return self.study.rubric.layers[self.layer].kind == "state"

    @property
    def notes(self) -> list[str]:
        notes = [*self.study.notes, *(self.design.notes if self.design else [])]
        if others := [name for name in self.study.layers if name != self.layer]:
            notes.append(f'This is the layer "{self.layer}". With --layer, choose {listing(others)} instead.')
        if not self._can_repeat[self.scope]:
            notes.append(
                "A code hardly ever follows itself, so only changes of code are tested, and only at lag 1. "
                "The adjusted residual z does not allow for this."
            )
        if (self.events["weight"] < 1).any():
            notes.append("Each coder's coding is a sequence of its own, and counts are averaged over coders.")
        return notes

    def tables(self) -> dict[str, pl.DataFrame]:
        tables = {f"transitions-{scope}": table for scope, table in self._pooled.items()}
        tables["cooccurrence"] = self._cooccurrence
        return tables | ({"differences": self.comparisons.table()} if self.comparisons else {})

    def text_tables(self) -> list[TextTable]:
        titles = ["First", "Then", "Count", "By chance", "Probability", "z", "Adjusted p"]
        note = (
            "The commonest come first. By chance is the count if each task's codes came in random order, and "
            "adjusted p tests the count against it over groups, after Holm's correction. The adjusted "
            "residual z pools all groups, so it overstates the evidence. Brackets hold 95% intervals over "
            "groups."
        )
        tables = []
        for scope in dict.fromkeys([self.scope, *SCOPES]):
            ranked = self._pooled[scope].sort("count", "expected", descending=True, maintain_order=True)
            rows = [
                [
                    a,
                    b,
                    f"{n:,.0f}",
                    f"{chance:,.0f}",
                    _percent(*share),
                    "" if z is None else f"{z:.1f}",
                    p_text(p),
                ]
                for a, b, n, *share, z, chance, _, p in ranked.filter(
                    pl.max_horizontal("count", "expected") >= 0.5
                ).rows()
            ]
            tables += [TextTable(f"Transitions {SCOPES[scope]}", titles, rows, note)] if rows else []
        if self.comparisons:
            tables[1:1] = self.comparisons.text_tables("transition", self.comparisons.strongest_first)
        links = self._cooccurrence.sort("count", descending=True, maintain_order=True).rows()
        rows = [[a, b, f"{n:,.0f}", _percent(*share)] for a, b, n, *share in links]
        caption = f"Codes within {self.window} events of each other"
        return [*tables, TextTable(caption, ["Code", "Other code", "Count", "Share of connections"], rows)]

    def charts(self) -> dict[str, Chart]:
        table = self._pooled[self.scope]
        drawn = {
            "diagram": charts.transition_diagram(table, self._nodes),
            "matrix": charts.transition_matrix(table, self._nodes),
            "network": charts.cooccurrence_network(self._cooccurrence, self._nodes, self.window),
        }
        return drawn | (self.comparisons.charts() if self.comparisons else {})

    def methods_paragraph(self) -> str:
        tests = self._pooled[self.scope]["p"].count()
        shuffled = "each student's codes in a task" if self.scope == "within" else "each task's codes"
        chance = f"with {shuffled} in random order"
        if not self._can_repeat[self.scope]:
            chance = f"under quasi-independence among {shuffled}, with no repeats"
        text = (
            f'Lag sequential analysis of the {len(self._nodes)} codes of "{self.layer}" used {software()}, '
            "on "
            f"{self._size} of {count(self.events['group'].n_unique(), 'group')}. Events were ordered by "
            f"their start within each task, and transitions {SCOPES[self.scope]} were counted at lag "
            f"{self.lag}. Adjusted residuals are Haberman's, from the pooled table. Transition probabilities "
            "have 95% Wilson intervals at the effective sample size given by their cluster-robust variance "
            f"over groups. Each count was tested against its expectation {chance}, by "
            f"a two-sided t test over groups, with Holm's correction over {count(tests, 'test')}. "
            f"Co-occurrence was counted in a moving window of {self.window} events."
        )
        if not self.comparisons:
            return text
        return (
            f"{text} Conditions were compared on each task's probability of the "
            f"{len(self.comparisons.values)} commonest transitions. {self.comparisons.methods()}"
        )

    def record(self) -> dict[str, Any]:
        record = {
            **{key: getattr(self, key) for key in ("layer", "lag", "window", "scope")},
            "simulated": self.study.simulated,
            **self._prose(),
            "transitions": _records(self._pooled["group"]),
            "between_students": _records(self._pooled["between"]),
            "within_students": _records(self._pooled["within"]),
            "cooccurrence": _records(self._cooccurrence),
        }
        if not self.comparisons:
            return record
        differences = [difference.record() for difference in self.comparisons.differences]
        return record | self.comparisons.design.record() | {"differences": differences}

    def export(self, folder: File) -> list[Path]:
        """Write ena.csv and tna.csv, in the shapes that the rENA and tna packages for R read."""
        events = self.events
        if self.design:
            conditions = self.design.tasks.select(*TASK, "condition")
            events = events.join(conditions, on=TASK, how="left", maintain_order="left")
        tables = {"ena.csv": ena_table(events, list(self._nodes)), "tna.csv": tna_table(events)}
        with all_or_none():
            return [write_table(table, Path(folder) / name) for name, table in tables.items()]


def analyse_sequences(
    study: Study,
    selection: Selection,
    *,
    lag: int = 1,
    window: int = 4,
    scope: str | None = None,
    by: str | None = None,
    reference: str | None = None,
    classes: str | None = None,
    unit: str | None = None,
    pseudonymise: bool = False,
) -> Sequences:
    """Analyse the first selected layer. The parameters are those of `groupwork.sequences`."""
    if not 1 <= lag <= MAX_LAG:
        raise InputError(f"The lag is {lag}. Give one from 1 to {MAX_LAG} events.")
    if not 2 <= window <= MAX_WINDOW:
        raise InputError(f"The window is {window}. Give one from 2 to {MAX_WINDOW} events.")
    layers = selection.layer_names(study)
    if not layers or len(selection.layers) > 1:
        raise InputError(
            f"Sequences are of one coded layer. This study has: {listing(study.layers) or 'none'}."
        )
    selection = replace(selection, layers=layers[:1])
    events, design = ordered_events(study, selection, layers[0]), None
    if by:
        tasks = events.select(TASK).unique(maintain_order=True)
        design = find_design(study, selection, tasks, by, reference=reference, classes=classes, unit=unit)
    if pseudonymise:
        # Renaming comes after ordering, so that events which start together keep their order.
        pseudonyms = Pseudonyms(study)
        events = (
            pseudonyms.table(events).sort(TASK, maintain_order=True).with_columns(pl.col("sequence").rle_id())
        )
        design = design and design.pseudonymised(pseudonyms, design.column in study.rubric.scales)
        study = replace(study, notes=pseudonyms.study().notes)
    if scope is None:
        # Students' states that start together have no order but that of their rows, which shows nothing.
        unordered = study.rubric.layers[layers[0]].kind == "state" and tied_share(events) >= NOTABLE_TIES
        scope = "within" if unordered else "group"
    result = Sequences(study, selection, layers[0], lag, window, _scope(scope), events, design)
    if not len(result._by_task[result.scope]):
        raise InputError(
            f'"{layers[0]}" has no transitions {SCOPES[result.scope]} at lag {lag}. '
            "Choose a smaller --lag, or another --scope or --layer."
        )
    return result


def _scope(name: str) -> Scope:
    chosen = choose(name, SCOPES, "a scope")
    return next(scope for scope in SCOPES if scope == chosen)


def _percent(share: float, low: float | None, high: float | None) -> str:
    return f"{share:.0%}" + ("" if low is None else f" ({low:.0%} to {high:.0%})")


def _records(table: pl.DataFrame) -> list[dict[str, Any]]:
    """A table's rows as JSON values, with `low` and `high` as an `interval`, and whole counts as integers."""
    records = table.rows(named=True)
    for record in records:
        ends, n = (record.pop("low"), record.pop("high")), round(record["count"], 6)
        record.update(interval=None if None in ends else ends, count=int(n) if n.is_integer() else n)
    return records
