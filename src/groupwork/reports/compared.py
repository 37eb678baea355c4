"""The result of `compare`, and the ways to save it."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from groupwork.data.errors import InputError
from groupwork.formats.output import all_or_none, write_file
from groupwork.formats.results import write_result
from groupwork.learning import notebook
from groupwork.learning.comparison import ComparedMethods


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(ComparedMethods):
    """Methods side by side: `table(title)` as text, `scores()` as numbers, and `tables` as evaluations."""

    def html(self) -> str:
        """The tables and charts as one self-contained page."""
        from groupwork.reports.comparison import comparison_page

        return comparison_page(self)

    def latex(self) -> str:
        """The tables, for a document that uses the booktabs package."""
        from groupwork.reports.latex import latex_table

        return "\n".join(latex_table(self.table(t), f"{t}. {self.caption(t)}") for t in self.tables)

    def save(self, path: str | PathLike[str]) -> Path:
        """Write a page, LaTeX or a table of numbers, according to the name's ending."""
        kind = format_of(path := Path(path))
        if kind == "table":
            return write_result(self.scores(), path, r"(auc|quadratic_kappa).*|.*_(mean|std)")
        return write_file(path, self.html() if kind == "page" else self.latex())

    def save_figures(self, folder: str | PathLike[str]) -> list[Path]:
        """The charts as SVG and PNG, with scores.csv and tables.tex."""
        from groupwork.reports.charts import save_figures
        from groupwork.reports.comparison import comparison_charts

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


def format_of(path: Path) -> str:
    kinds = {".html": "page", ".tex": "LaTeX", **dict.fromkeys((".csv", ".tsv", ".xlsx"), "table")}
    if path.suffix.lower() not in kinds:
        raise InputError(f'The tables cannot be saved as "{path.name}". End its name in {", ".join(kinds)}.')
    return kinds[path.suffix.lower()]
