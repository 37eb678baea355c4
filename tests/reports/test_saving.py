from xml.etree import ElementTree

import polars as pl
import pytest

import groupwork
from groupwork.reports.charts import Chart, save_figures
from groupwork.reports.latex import latex_table
from groupwork.reports.tables import save_tables

TABLE = pl.DataFrame(
    {
        "name & role": ["[A]_1 50% \\input{x}", "*Łukasz\x07--κ ≥ 1", None],
        "p": [0.00004, -0.25, float("nan")],
        "kept": [True, False, None],
    }
)


def test_latex_keeps_text_as_text_and_small_numbers_visible():
    lines = latex_table(TABLE, "50% of #1").splitlines()
    assert r"\caption{50\% of \#1}" in lines
    assert r"{[}A{]}\_1 50\% \textbackslash{}input\{x\} & 4.0e$-$05 & yes \\" in lines
    assert r"{*}Łukasz -{}-$\kappa$ $\geq$ 1 & $-$0.250 & no \\" in lines
    assert r"\begin{longtable}{lrl}" in latex_table(pl.concat([TABLE] * 20))


def test_a_table_is_saved_in_three_formats(tmp_path):
    paths = save_tables(tmp_path, {"codes/1": TABLE}, {"codes/1": "Codes"})
    assert [path.name for path in paths] == ["codes-1.csv", "codes-1.xlsx", "codes-1.tex"]
    assert pl.read_csv(paths[0])["p"][1] == -0.25
    assert paths[1].read_bytes().startswith(b"PK")
    with pytest.raises(groupwork.InputError, match=r"\.tex"):
        groupwork.save_table(TABLE, tmp_path / "table.docx")


def test_figures_are_well_formed_and_repeatable_whatever_a_name_holds(tmp_path):
    chart = Chart("Talk", lambda figure: figure.subplots().barh(["An\x0bna\x00 <b>", "Ben\x1b"], [1, 2]))
    svg, _, pdf = save_figures(tmp_path, {"talk": chart}, {})
    assert "An na  <b>" in "".join(ElementTree.parse(svg).getroot().itertext())
    assert pdf.read_bytes().startswith(b"%PDF")
    assert chart.images("svg", "png", "pdf")[2] == pdf.read_bytes()
