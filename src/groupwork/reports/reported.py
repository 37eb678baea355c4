"""What every result with a report shares."""

from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path


class Reported(ABC):
    @abstractmethod
    def html(self) -> str:
        """The report, as one page that needs no other file."""

    def save_report(self, path: str | PathLike[str]) -> Path:
        """Write the report, as .html."""
        from groupwork.reports.page import save_page

        return save_page(path, self.html())
