"""The base class of results meant for a paper: sentences, tables, charts and a methods paragraph."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import polars as pl

from groupwork.formats.output import all_or_none, file_name, remove_earlier_results, write_file
from groupwork.formats.study.source import File
from groupwork.learning import notebook
from groupwork.reports.charts import Chart, save_figures
from groupwork.reports.reported import Reported
from groupwork.reports.tables import save_table, save_tables

SIMULATED = "This study is simulated: it shows how the tool works, and is no evidence about real groups."
NOTEBOOK_ROWS = 20
MAX_PRINTABLE_ROWS = 2000


class TextTable(NamedTuple):
    """A table that is ready to be read, with its numbers rounded. `note` says how to read it."""

    caption: str
    titles: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


class Findings(Reported):
    """A result that shows itself in the same way in a terminal, a notebook, a page and a folder of files."""

    title: ClassVar[str]
    # The names of its files start with this, so that several results can share a folder.
    prefix: ClassVar[str]

    @property
    @abstractmethod
    def summary(self) -> list[str]:
        """The answer in a few sentences, the main one first."""

    @property
    @abstractmethod
    def cautions(self) -> list[str]:
        """What must be said wherever the result is shown or saved."""

    @property
    @abstractmethod
    def notes(self) -> list[str]:
        """What was left out or assumed."""

    @abstractmethod
    def text_tables(self) -> list[TextTable]:
        """The tables for reading, the main one first."""

    @abstractmethod
    def tables(self) -> dict[str, pl.DataFrame]:
        """The tables at full precision, by the names of their files."""

    @abstractmethod
    def charts(self) -> dict[str, Chart]:
        """The charts, by the names of their files."""

    @abstractmethod
    def methods_paragraph(self) -> str:
        """A paragraph for a paper's methods section, with this analysis's settings and sample sizes."""

    @abstractmethod
    def record(self) -> dict[str, Any]:
        """The result as JSON values."""

    def html(self) -> str:
        """The report, as one page that needs no other file."""
        from groupwork.reports.page import render

        return render("collaboration/templates/findings.html", findings=self)

    def save_figures(self, folder: File) -> list[Path]:
        """Save the charts (SVG, PNG, PDF), the tables (CSV, Excel, LaTeX) and the methods paragraph."""
        return save_for_paper(
            Path(folder),
            {f"{self.prefix}-{name}": chart for name, chart in self.charts().items()},
            {f"{self.prefix}-{name}": table for name, table in self.tables().items()},
            {f"{self.prefix}-methods": self.methods_paragraph()},
            self.cautions,
            f"{self.prefix}-(groups|effects|differences)",
        )

    def _prose(self) -> dict[str, Any]:
        """The keys of `record` that hold sentences."""
        return {
            "summary": self.summary,
            "cautions": self.cautions,
            "notes": self.notes,
            "methods": self.methods_paragraph(),
        }

    def _repr_html_(self) -> str:
        main = self.text_tables()[0]
        more = len(main.rows) - NOTEBOOK_ROWS
        return "".join(
            [
                notebook.paragraphs(*self.cautions, *self.summary),
                notebook.table(main.titles, main.rows[:NOTEBOOK_ROWS], main.caption),
                notebook.paragraphs(
                    f"{more:,} more rows are in to_pandas()." if more > 0 else None, main.note
                ),
                *(chart.__html__() for chart in self.charts().values()),
                notebook.paragraphs(*self.notes),
            ]
        )

    def __repr__(self) -> str:
        return "\n".join([*self.cautions, *self.summary])


def save_for_paper(
    folder: Path,
    charts: Mapping[str, Chart],
    tables: Mapping[str, pl.DataFrame],
    methods: Mapping[str, str],
    cautions: Sequence[str],
    earlier: str,
) -> list[Path]:
    """Write charts, tables and `methods` paragraphs by name, all or none. Each file carries the `cautions`.

    A table too long to print is saved as CSV only. Unchanged files of an earlier run whose names match the
    regular expression `earlier` are removed: they would pass for this run's, and may hold names.
    """
    caution = " ".join(cautions)
    short = {name: table for name, table in tables.items() if len(table) <= MAX_PRINTABLE_ROWS}
    with all_or_none():
        paths = save_figures(
            folder, {name: chart.with_caution(caution) for name, chart in charts.items()}, {}
        )
        paths += save_tables(folder, short, caution=caution)
        for name in [name for name in tables if name not in short]:
            paths.append(save_table(tables[name], folder / f"{file_name(name)}.csv", caution=caution))
        for name, paragraph in methods.items():
            paths.append(write_file(folder / f"{name}.txt", " ".join([paragraph, *cautions]) + "\n"))
        remove_earlier_results(path for path in folder.glob("*") if re.fullmatch(earlier, path.stem))
    return paths


def p_text(p: float | None) -> str:
    """A p-value to three decimals, or nothing where there is none."""
    return "" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"
