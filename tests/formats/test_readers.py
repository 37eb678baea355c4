from unittest.mock import Mock

import pytest

from groupwork import InputError, inspect
from groupwork.formats.readers import Evidence, Reader, choose_reader
from groupwork.formats.tables import reader

READERS = [
    Reader("any", lambda text: bool(text), str, Evidence.WEAK),
    Reader("with a", lambda text: "a" in text, str),
    Reader("with b", lambda text: "b" in text, str),
]


@pytest.mark.parametrize("readers", [READERS, READERS[::-1]])
def test_the_strongest_evidence_wins_in_any_order_and_a_tie_is_refused(readers):
    assert choose_reader(readers, "a", "file").name == "with a"
    assert choose_reader(readers, "c", "file").name == "any"
    assert choose_reader(readers, "", "file") is None
    with pytest.raises(InputError, match='file could be read as "with a" or as "with b"'):
        choose_reader(readers, "ab", "file")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("group,task,student,code,start_s,end_s,text\ng,t,Al,F,0,9,Hello there", "events"),
        ("speaker,text\nAl,Hello there\nBo,Hello", "transcript-table"),
        ("name,comment\nAl,The lessons were far too long\nBo,I liked working in a group", "feedback"),
        ("group,student\ng,Al", "members"),
    ],
)
def test_inspect_joins_the_analyses(tmp_path, text, kind):
    (tmp_path / "file.csv").write_text(text)
    assert inspect(tmp_path / "file.csv").record()["format"] == kind


@pytest.mark.parametrize(
    ("text", "said"),
    [("colour,size\nred,big", "file.csv"), ("a," * 6000 + "\na", "the limits are")],
    ids=["unknown", "too wide"],
)
def test_inspect_parses_a_table_once_before_it_refuses_it(tmp_path, monkeypatch, text, said):
    monkeypatch.setattr(reader, "split_cells", split := Mock(wraps=reader.split_cells))
    (tmp_path / "file.csv").write_text(text)
    with pytest.raises(InputError, match=said):
        inspect(tmp_path / "file.csv")
    assert split.call_count == 1
