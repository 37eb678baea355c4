"""Tables as LaTeX, in which users' text stays text."""

import re
from math import isfinite
from typing import Any

import polars as pl

ROWS_ON_A_PAGE = 40
CHARACTERS_IN_A_LINE = 75
_MATHS = {
    **{"±": r"\pm", "\u2212": "-", "≤": r"\leq", "≥": r"\geq", "→": r"\rightarrow", "←": r"\leftarrow"},
    **{"\u03b1": r"\alpha", "κ": r"\kappa", "χ": r"\chi", "Δ": r"\Delta", "τ": r"\tau"},
}
_ESCAPES = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        **{sign: f"{{{sign}}}" for sign in "[]*"},  # After a row's end these would be options.
        **{sign: f"${command}$" for sign, command in _MATHS.items()},
        **{chr(code): " " for code in (*range(32), *range(127, 160))},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)


def latex_table(table: pl.DataFrame, caption: str = "") -> str:
    """A table as a float, shrunk if it is wider than the line, or as a `longtable` if it needs several pages.

    A `longtable` cannot be shrunk, so a table that is both long and wide is a float for each page.
    Decimals get three places, and an empty cell stays empty.
    """
    columns = "".join("r" if dtype.is_numeric() else "l" for dtype in table.dtypes)
    titles, *rows = (" & ".join(map(_cell, row)) + r" \\" for row in (table.columns, *table.rows()))
    head = [r"\toprule", titles, r"\midrule"]
    captions = [rf"\caption{{{_escaped(caption)}}}"] if caption else []
    if len(rows) > ROWS_ON_A_PAGE and max(map(len, (titles, *rows))) <= CHARACTERS_IN_A_LINE:
        lines = [
            rf"\begin{{longtable}}{{{columns}}}",
            *(line + r" \\" for line in captions),
            *(*head, r"\endfirsthead", *head, r"\endhead", *rows, r"\bottomrule"),
            r"\end{longtable}",
        ]
    else:
        lines = []
        for first in range(0, len(rows) or 1, ROWS_ON_A_PAGE):
            lines += [
                *([r"\clearpage"] if first else []),
                *(r"\begin{table}", r"\centering", *([] if first else captions)),
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{columns}}}",
                *(*head, *rows[first : first + ROWS_ON_A_PAGE], r"\bottomrule"),
                *(r"\end{tabular}}", r"\end{table}"),
            ]
    needs = [
        r"% Needs \usepackage{booktabs,graphicx,longtable} and \usepackage[T1]{fontenc}.",
        "% For letters outside the Latin alphabet, use XeLaTeX or LuaLaTeX with a font that has them.",
    ]
    return "\n".join([*needs, *lines]) + "\n"


def _cell(value: Any) -> str:
    if value is None or (isinstance(value, float) and not isfinite(value)):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        # A p-value of 0.00004 must not read as 0.000.
        digits = f"{value:.1e}" if 0 < abs(value) < 0.0005 else f"{value:.3f}"
        return digits.replace("-", "$-$")
    return _escaped(str(value))


def _escaped(text: str) -> str:
    """Two hyphens are kept apart, which LaTeX would join into a dash."""
    return re.sub(r"-(?=-)", "-{}", text.translate(_ESCAPES))
