"""The one chart style, and charts as SVG for a page or as files."""

import io
import re
import warnings
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Any

import polars as pl
from markupsafe import Markup

from groupwork.data.rubric import Layer
from groupwork.formats.output import all_or_none, file_name, write_file, write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INK, MUTED, RAISES, LOWERS = "#1c2430", "#8a93a0", "#0072B2", "#C44E00"
# Okabe and Ito's colours, then Paul Tol's: both sets are safe for colour-blind readers.
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#332288"),
    *("#999933", "#882255", "#44AA99", "#BBBBBB"),
)
FIGURE_FORMATS = ("svg", "png", "pdf")
# Without a date, the same chart is the same file.
_UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
# XML allows none of these, and a name from a spreadsheet may hold any.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_STYLE: dict[Any, Any] = {
    "font.size": 10,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # TrueType: publishers refuse the Type 3 fonts that are the default.
    "svg.fonttype": "none",
    "svg.hashsalt": "groupwork",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
}


@dataclass(frozen=True, eq=False)
class Chart:
    """A chart that is drawn only when it is shown or saved.

    Attributes:
        title: Its name, which is also the image's alternative text.
        draw: Fills an empty matplotlib figure.
        size: Width and height in inches.
    """

    title: str
    draw: Callable[["Figure"], object]
    size: tuple[float, float] = (6.4, 3.6)

    def images(self, *formats: str) -> list[bytes]:
        """The chart as "svg", "png" or "pdf". It is laid out once, since that takes longer than saving."""
        from matplotlib import rc_context, rcsetup
        from matplotlib.figure import Figure
        from matplotlib.layout_engine import ConstrainedLayoutEngine

        buffers = [io.BytesIO() for _ in formats]
        with (
            rc_context({**_STYLE, "axes.prop_cycle": rcsetup.cycler(color=PALETTE)}),
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore", "Glyph .* missing")  # A browser draws those in its own fonts.
            figure = Figure(self.size, dpi=200, layout=(layout := ConstrainedLayoutEngine()))
            self.draw(figure)
            layout.execute(figure)
            # Under no engine, saving does not first draw the figure to lay it out again.
            figure.set_layout_engine(None)
            for format, buffer in zip(formats, buffers, strict=True):
                figure.savefig(buffer, format=format, metadata=_UNDATED.get(format))
        return [
            _NOT_XML.sub(" ", buffer.getvalue().decode()).encode() if format == "svg" else buffer.getvalue()
            for format, buffer in zip(formats, buffers, strict=True)
        ]

    def with_caution(self, caution: str) -> "Chart":
        """The chart with a warning above it, such as that its data is simulated."""

        def draw(figure: "Figure") -> None:
            self.draw(figure)
            figure.suptitle(fill(caution, round(self.size[0] * 15)), color=LOWERS, fontsize=8)

        return Chart(self.title, draw, (self.size[0], self.size[1] + 0.3)) if caution else self

    def __html__(self) -> Markup:
        return Markup('<img class="chart" alt="{}" width="{}" src="data:image/svg+xml;base64,{}">').format(
            self.title, round(self.size[0] * 96), b64encode(*self.images("svg")).decode()
        )

    _repr_html_ = __html__


def save_figures(folder: Path, charts: Mapping[str, Chart], tables: Mapping[str, pl.DataFrame]) -> list[Path]:
    """Write each chart as NAME.svg, NAME.png and NAME.pdf, and the tables behind them as NAME.csv."""
    with all_or_none():
        paths = [write_table(table, folder / f"{file_name(name)}.csv") for name, table in tables.items()]
        for name, chart in charts.items():
            images = zip(FIGURE_FORMATS, chart.images(*FIGURE_FORMATS), strict=True)
            paths += [write_file(folder / f"{file_name(name)}.{kind}", image) for kind, image in images]
    return paths


def code_colours(layer: Layer) -> list[str]:
    """Each code's colour: the rubric's, else the next of the palette."""
    return [code.colour or PALETTE[i % len(PALETTE)] for i, code in enumerate(layer.codes.values())]


def ink_on(colour: str) -> str:
    """Black or white, whichever reads better on a #rrggbb colour."""
    red, green, blue = ((int(colour[i : i + 2], 16) / 255) ** 2.2 for i in (1, 3, 5))
    return "#000000" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.18 else "#ffffff"
