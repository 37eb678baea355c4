"""Running a comparison of methods, and the ways to save its result."""

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from groupwork.data.errors import InputError
from groupwork.data.extras import MissingExtraError
from groupwork.formats.output import all_or_none, write_file, write_table
from groupwork.learning import notebook
from groupwork.learning.cache import encoding_once
from groupwork.learning.comparison import ComparedMethods
from groupwork.learning.experiment import Experiment, Method, Plan
from groupwork.learning.jobs.parallel import progress
from groupwork.learning.jobs.resume import resumable
from groupwork.learning.scores import Evaluation
from groupwork.reports.reported import Reported


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(ComparedMethods, Reported):
    """Methods side by side: `table(title)` as text, `scores()` as numbers, and `tables` as evaluations."""

    def html(self) -> str:
        """The tables and charts as one self-contained page."""
        from groupwork.reports.comparison_page import comparison_page

        return comparison_page(self)

    def latex(self) -> str:
        """The tables, for a document that uses the booktabs package."""
        from groupwork.reports.latex import latex_table

        return "\n".join(latex_table(self.table(t), f"{t}. {self.caption(t)}") for t in self.tables)

    def save(self, path: str | PathLike[str]) -> Path:
        """Write a page, LaTeX or a table of numbers, according to the name's ending."""
        kind = format_of(path := Path(path))
        if kind == "table":
            return write_table(self.scores(), path)
        return write_file(path, self.html() if kind == "page" else self.latex())

    def save_figures(self, folder: str | PathLike[str]) -> list[Path]:
        """The charts as SVG, PNG and PDF, with scores.csv and tables.tex."""
        from groupwork.reports.charts import save_figures
        from groupwork.reports.comparison_page import comparison_charts

        with all_or_none():
            saved = save_figures(Path(folder), comparison_charts(self), {"scores": self.scores()})
            return [*saved, self.save(Path(folder) / "tables.tex")]

    def _repr_html_(self) -> str:
        parts = [notebook.paragraphs(self.verdict, *self.notes)]
        for title in self.tables:
            table = self.table(title)
            parts += (
                notebook.table(table.columns, table.rows(), title),
                notebook.paragraphs(self.caption(title)),
            )
        return "".join(parts)

    def __repr__(self) -> str:
        return f"<Comparison of {'; '.join(self.tables)}. {self.verdict}>"


@resumable()
@encoding_once()
def compare_plan(
    plan: Plan[Method], hold_out: str | None = None, folds: int | None = None, jobs: int | None = None
) -> Comparison:
    """The body of every analysis's `compare`: evaluate each row of the plan on the same folds.

    A row that stands in two tables runs once. One whose install extra is missing is left out, with a note.
    """
    done: dict[Callable[[], Experiment[Method]], Evaluation] = {}
    tables: dict[str, dict[str, Evaluation]] = {}
    left_out = {}
    rows = [(title, name, build) for title, table in plan.items() for name, build in table.items()]
    for title, name, build in progress(rows, len(rows), "Comparing", show_time_left=False):
        try:
            if build not in done:
                done[build] = build().evaluate(hold_out, folds, jobs)
            tables.setdefault(title, {})[name] = done[build]
        except MissingExtraError as error:
            left_out[name] = str(error)
    if not tables:
        raise MissingExtraError(*dict.fromkeys(left_out.values()))
    return Comparison(tables, left_out)


def format_of(path: Path) -> str:
    """Whether `Comparison.save` writes this path as a "page", as "LaTeX" or as a "table"."""
    kinds = {".html": "page", ".tex": "LaTeX", **dict.fromkeys((".csv", ".tsv", ".xlsx"), "table")}
    if path.suffix.lower() not in kinds:
        raise InputError(f'The tables cannot be saved as "{path.name}". End its name in {", ".join(kinds)}.')
    return kinds[path.suffix.lower()]
