"""A detector's predictions for whole recordings, as events and a timeline. For research only."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from groupwork.affect.events import LAYER, affect_events, session_owners
from groupwork.affect.methods.detector import Detector
from groupwork.affect.notice import RESEARCH_ONLY
from groupwork.affect.sessions import Sessions
from groupwork.data.pseudonyms import numbered_identifiers
from groupwork.data.words import clock, count, listing
from groupwork.formats.study.draft_table import add_drafts
from groupwork.formats.study.source import File
from groupwork.reports.detector_result import DetectorResult

_WHO = ["group", "task", "student"]


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(DetectorResult):
    """The predicted state in each 20 s of some sessions.

    Attributes:
        events: A study's events in the layer `affect`, with the further columns `rested_on` and `p_LABEL`.
        model: The detector that made them.
        inputs: By group, task and student, a hash of the readings, which tells drafts apart.
    """

    events: pl.DataFrame
    model: Detector
    inputs: Mapping[tuple[str, ...], str]

    @property
    def summary(self) -> str:
        seconds = (
            self.events.group_by("code")
            .agg((pl.col("end_s") - pl.col("start_s")).sum())
            .sort("end_s", "code", descending=True)
        )
        shares = [f"{code} for {clock(total)}" for code, total in seconds.rows()]
        sessions = count(self.events.n_unique(["student", "task"]), "session")
        return f"In {sessions}, the model answers {listing(shares)}."

    @property
    def basis(self) -> list[str]:
        """Sentences on what the predictions rest on: the model's held-out score, its mode, and the notes."""
        scores = self.model.held_out_
        sentences = ["The model was fitted on your own labels."]
        if scores and scores["kappa"] is not None:
            elapsed_kappa = scores["controls"]["elapsed time"]["kappa"] or 0
            sentences.append(
                f"Its kappa on {scores['unit_plural']} held out was {scores['kappa']:.2f}; elapsed "
                f"time alone reached {elapsed_kappa:.2f}."
            )
        return [" ".join(sentences), self.model.time_scope, *self.notes]

    def to_polars(self) -> pl.DataFrame:
        """The same table as `events`."""
        return self.events

    def record(self) -> dict[str, Any]:
        return {
            "method": self.model.method,
            "basis": self.model.basis_,
            "events": len(self.events),
            "rested_on": dict(self.events["rested_on"].value_counts().sort("rested_on").rows()),
            "caution": self.model.caution,
            "notes": [*self.basis, RESEARCH_ONLY],
        }

    def pseudonymised(self) -> "Prediction":
        """With numbers in place of names, and without the notes, which may hold some."""
        named = pl.DataFrame(list(self.inputs), _WHO, orient="row")
        numbered = numbered_identifiers(named)
        events = self.events.with_columns(
            pl.col(c).replace(dict(zip(named[c], numbered[c], strict=True))) for c in _WHO
        )
        # The order of rows could give away the order of names.
        inputs = dict(sorted(zip(numbered.rows(), self.inputs.values(), strict=True)))
        return replace(
            self, events=events.sort(*_WHO, "start_s"), notes=(), inputs=inputs, is_pseudonymised=True
        )

    def save(self, path: File) -> Path:
        """Add the events to a table. Other students' and other recordings' drafts stay in it."""
        inputs = {(*who, LAYER): fingerprint for who, fingerprint in self.inputs.items()}
        return add_drafts(self.events, Path(path), inputs, pseudonymised=self.is_pseudonymised)

    def html(self) -> str:
        """A page with the timeline chart."""
        from groupwork.affect.report import prediction_page

        labels = self.model.labels_.tolist()
        return prediction_page(
            self.summary, self.events, labels, self.model.caution, self.basis, RESEARCH_ONLY
        )

    def _repr_html_(self) -> str:
        from groupwork.affect.report import timeline_charts
        from groupwork.learning import notebook

        charts = timeline_charts(self.events, self.model.labels_.tolist())
        return notebook.paragraphs(repr(self), *self.basis) + "".join(chart.__html__() for chart in charts)

    def __repr__(self) -> str:
        return f"{super().__repr__()} {RESEARCH_ONLY}"


def predict_affect(
    sessions: Sessions, model: Detector, group: str | None, task: str | None, student: str | None
) -> Prediction:
    """The model's prediction for each 20 s of each session that has usable readings."""
    owners = session_owners(sessions, group, task, student)
    events, notes = affect_events(sessions, model, owners)
    inputs = {
        owners[name]: " ".join(sorted(signal.fingerprint for signal in signals.values()))
        for name, signals in sessions.signals.items()
    }
    return Prediction(events, model, inputs, caution=model.caution, notes=(*sessions.notes, *notes))
