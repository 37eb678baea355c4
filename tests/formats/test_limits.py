"""Oversized and damaged files, each read under a cap on memory and time."""

import io
import json
import os
import struct
import subprocess
import sys
import zipfile
from tempfile import NamedTemporaryFile

import duckdb
import numpy as np
import polars as pl
import pytest
from safetensors.numpy import save

from groupwork.formats.output import table_bytes
from groupwork.learning.model_file import model_bytes

HEAD = "group,task,student,code,start_s,end_s\n"
CAPPED = """
import json, resource, signal, sys
from pathlib import Path
import groupwork

resource.setrlimit(resource.RLIMIT_DATA, (1500 * 2**20,) * 2)
for name in sys.argv[1:]:
    signal.setitimer(signal.ITIMER_PROF, 5)
    try:
        said = repr((groupwork.read_study if name.startswith("study") else groupwork.inspect)(name))
    except groupwork.InputError as error:
        said = str(error)
    except Exception as error:
        said = "crashed with " + type(error).__name__
    print(json.dumps([name, said[:1000]]), flush=True)
"""


def zipped(parts):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(rows, text="x"):
    with zipfile.ZipFile(io.BytesIO(table_bytes(pl.DataFrame({"a": [text]}), ".xlsx"))) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    return zipped(parts | {sheet: parts[sheet].replace("</sheetData>", rows + "</sheetData>")})


def stating(size, archive):
    """A zip of one part that misstates its unpacked size."""
    at = archive.rindex(b"PK\x01\x02") + 24
    return archive[:at] + struct.pack("<I", size) + archive[at + 4 :]


def expanding(name, size=None):
    archive = zipped({name: b"\n" * 40_000_000})
    return stating(size, archive) if size else archive


def spreadsheet(rows, columns):
    cell = f'table:number-columns-repeated="{columns}" office:value-type="float" office:value="1"'
    content = (
        '<office:document-content xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0" '
        'xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0">'
        '<office:body><office:spreadsheet><table:table table:name="a">'
        f'<table:table-row table:number-rows-repeated="{rows}"><table:table-cell {cell}/></table:table-row>'
        "</table:table></office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<a/>", "content.xml": content})


def elan(inside, before=""):
    return f"{before}<ANNOTATION_DOCUMENT>{inside}</ANNOTATION_DOCUMENT>"


def late_elan():
    slots = '<TIME_SLOT TIME_SLOT_ID="a" TIME_VALUE="253402300799000"/>'
    note = '<ANNOTATION><ALIGNABLE_ANNOTATION TIME_SLOT_REF1="a" TIME_SLOT_REF2="a"/></ANNOTATION>'
    return elan(f'<TIME_ORDER>{slots}</TIME_ORDER><TIER TIER_ID="role@Al">{note}</TIER>')


def repeated_text(rows):
    column = pl.Series(["x" * 30_000]).gather(np.zeros(rows, int))
    return table_bytes(column.to_frame(), ".parquet")


def long_texts():
    """Parquet whose footer says that it unpacks to 4 GB."""
    data = table_bytes(pl.DataFrame({"a": ["x" * 300_000]}), ".parquet")
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    with NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        query = f"SELECT 2 * total_uncompressed_size FROM parquet_metadata('{file.name}')"
        size, footer = duckdb.sql(query).fetchall()[0][0], data[start:-8]
    stated = bytes([0x16, size & 127 | 128, size >> 7 & 127 | 128, size >> 14])
    footer = footer.replace(stated, b"\x16\x80\xa0\xd9\xe6\x1d")
    return data[:start] + footer + struct.pack("<I", len(footer)) + b"PAR1"


ENTITIES = '<!ENTITY e0 "lol">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
SHARING = "".join(f'<row r="{n}"><c r="A{n}" t="s"><v>1</v></c></row>' for n in range(3, 80_000))
FILES = {
    "expands.xlsx": (lambda: expanding("xl/a.xml"), "times its size; the limit is 200 times"),
    "huge.xlsx": (lambda: expanding("xl/a.xml", 4 * 10**9), "4,000 MB; the limit is 500 MB"),
    "understated.xlsx": (lambda: expanding("xl/a.xml", 100), "damaged"),
    "one text.xlsx": (lambda: workbook(SHARING, "x" * 30_000), "the limit is 500 MB"),
    "far cell.xlsx": (lambda: workbook('<row><c t="n" r="XFD1000000"><v>1</v></c></row>'), "16,384 columns"),
    "unnumbered.xlsx": (
        lambda: workbook("<row/>" * 500_000 + f"<row>{'<c><v>1</v></c>' * 4000}</row>"),
        "4,000 columns",
    ),
    "stray.xlsx": (lambda: workbook('<row><c r="GFL11000"><v>1</v></c></row>'), "nearly all of them empty"),
    "study stray.csv": (lambda: '"a",' * 4900 + "\na" * 12_000, "nearly all of them empty"),
    "repeats.ods": (lambda: spreadsheet(90_000, 1000), "1,000 columns"),
    "one text.parquet": (lambda: repeated_text(80_000), "the limit is 500 MB"),
    "expands.parquet": (long_texts, "4,000 MB; the limit is 500 MB"),
    "cut.parquet": (lambda: table_bytes(pl.DataFrame({"a": [1]}), ".parquet")[:-9], "not a Parquet file"),
    "huge.zip": (lambda: expanding("Accelerometer.csv", 4 * 10**9), "the limit is 500 MB"),
    "huge e4.zip": (lambda: expanding("EDA.csv", 4 * 10**9), "the limit is 500 MB"),
    "study lines.csv": (lambda: '"a"' + "\n" * 16_000_000, "15,000,000 rows"),
    "study ragged.csv": (lambda: "," * 4000 + "\na" * 100_000, "60,000,000 cells"),
    "entities.eaf": (lambda: elan("&e10;", f"<!DOCTYPE a [{ENTITIES}]>"), "Save it again from ELAN"),
    "outside.eaf": (lambda: elan("&e;", '<!DOCTYPE a [<!ENTITY e SYSTEM "deep.json">]>'), "DOCTYPE"),
    "deep.eaf": (lambda: elan("<a>" * 100_000 + "</a>" * 100_000), "is not an ELAN file"),
    "study property.eaf": (
        lambda: elan(f'<HEADER><PROPERTY NAME="groupwork">{"[" * 100_000}</PROPERTY></HEADER>'),
        "No codes were found",
    ),
    "9999.eaf": (late_elan, "no time that a recording can have"),
    "study 9999.csv": (lambda: HEAD + "g,t,Al,F,0,9999-12-31 23:59:59", "is not a time"),
    "study seconds.csv": (lambda: HEAD + "g,t,Al,F,0,253402300799", "from 0 to 86,400"),
    "9999.vtt": (lambda: "WEBVTT\n\n00:01.000 --> 9999:00:00.000\n<v Al>Hello", "from 0 to 86,400"),
    "lists.toml": (lambda: "a = " + "[" * 100_000, "more than 20 levels"),
    "dots.toml": (lambda: "a." * 200_000 + "a = 1", "more than 20 levels"),
    "digits.toml": (lambda: "a = " + "9" * 100_000, "digits.toml: "),
    "long.toml": (lambda: "#" * 3_000_000, "the limit is 2 MB"),
    "deep.json": (lambda: "[" * 100_000, "deep.json "),
    "foreign.safetensors": (lambda: save({"a": np.zeros(2)}), "not a groupwork model"),
    "deep.safetensors": (lambda: save({}, {"groupwork": "[" * 100_000}), "not a groupwork model"),
    "header.safetensors": (lambda: struct.pack("<Q", 2**60) + b"{}", "not a groupwork model"),
    "cut.safetensors": (None, "is cut off"),
}


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


@pytest.fixture(scope="module")
def answers(tmp_path_factory, role_model):
    """What one capped process says of each file. Past a cap it ends, and the file has no answer."""
    folder = tmp_path_factory.mktemp("limits")
    for name, (make, _) in FILES.items():
        (folder / name).write_bytes(as_bytes(make() if make else model_bytes(role_model)[:-8]))
    one_thread = dict.fromkeys(["POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    said = {}
    while left := [name for name in FILES if name not in said]:
        command = [sys.executable, "-c", CAPPED, *left]
        done = subprocess.run(
            command, cwd=folder, env=os.environ | one_thread, capture_output=True, check=False
        )
        said |= dict(map(json.loads, done.stdout.splitlines()))
        said |= dict.fromkeys([name for name in left if name not in said][:1], "went past a cap")
    return said


@pytest.mark.parametrize("name", FILES)
def test_a_file_past_a_limit_is_refused_within_the_caps(answers, name):
    assert FILES[name][1] in answers[name]
