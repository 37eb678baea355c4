"""Small pieces of HTML, with users' text escaped, for showing results in a notebook."""

from collections.abc import Iterable, Sequence
from html import escape


def paragraphs(*lines: str | None) -> str:
    """A paragraph for each line that is not empty."""
    return "".join(f"<p>{escape(line)}</p>" for line in lines if line)


def table(titles: Sequence[str], rows: Iterable[Sequence[str]], heading: str = "") -> str:
    """A table of text, below its heading if it has one."""

    def row(cells: Sequence[str], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = row(titles, "th") + "".join(row(cells, "td") for cells in rows)
    above = f"<h4>{escape(heading)}</h4>" if heading else ""
    return f"{above}<table>{body}</table>"
