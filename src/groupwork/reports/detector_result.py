"""What `predict` returns, in the same shape for movement, affect, feedback and talk."""

from abc import abstractmethod
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from groupwork.learning import notebook
from groupwork.reports.reported import Reported


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DetectorResult(Reported):
    """A detector's predictions, with what must be said beside them.

    A subclass is a dataclass with `repr=False`. It writes `summary`, `to_polars`, `record`, `save` and
    `html`, and gains `to_pandas`, `save_report`, and a display that always includes the caution.

    Attributes:
        caution: Why the predictions should not be relied on, if there is a reason.
        notes: Remarks on the input. They may hold names.
        is_pseudonymised: Whether names and free text are kept out of what is saved.
    """

    caution: str | None
    notes: tuple[str, ...] = ()
    is_pseudonymised: bool = False

    @property
    @abstractmethod
    def summary(self) -> str:
        """What was found, in a sentence or two."""

    @abstractmethod
    def record(self) -> dict[str, Any]:
        """The result as JSON values, as `--json` prints it."""

    @abstractmethod
    def save(self, path: str | PathLike[str]) -> Path:
        """Write the predictions to a table, and return its path."""

    def _notebook_body(self) -> str:
        """The HTML that a notebook shows below the summary: the table, unless a subclass has a chart."""
        return self.to_polars()._repr_html_()

    def _repr_html_(self) -> str:
        notes = () if self.is_pseudonymised else self.notes
        return notebook.paragraphs(repr(self), *notes) + self._notebook_body()

    def __repr__(self) -> str:
        return " ".join(filter(None, [self.summary, self.caution]))
