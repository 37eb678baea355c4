"""A part that another analysis adds to a study's report."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReportSection:
    """A section under the heading `title`, linked from the page's menu by `anchor`.

    `html` goes into the page as it is, so users' text in it must already be escaped.
    """

    anchor: str
    title: str
    html: str
