"""The base class of every result that has a report."""

from abc import abstractmethod
from os import PathLike
from pathlib import Path

from groupwork.data.frames import Tabular


class Reported(Tabular):
    """A result with a report. A subclass writes `html` and `to_polars`."""

    @abstractmethod
    def html(self) -> str:
        """The report, as one page that needs no other file."""

    def save_report(self, path: str | PathLike[str]) -> Path:
        """Write the report to an .html file, and return its path."""
        from groupwork.reports.page import save_page

        return save_page(path, self.html())
