"""ELAN's text exports and BORIS's."""

import pytest

from groupwork.data.errors import InputError
from groupwork.formats.study.coded_files import read_coded_file


def rows(path):
    return sorted(
        (tier.name, round(a, 3), round(b, 3), value.strip())
        for document in read_coded_file(path)[0].documents
        for tier in document.tiers
        for a, b, value in zip(tier.start_s.tolist(), tier.end_s.tolist(), tier.values, strict=True)
    )


def saved(tmp_path, text):
    (tmp_path / "export.txt").write_text(text.replace("|", "\t"))
    return tmp_path / "export.txt"


def test_a_long_export_holds_what_its_elan_file_does(shared):
    folder = shared / "samples/elan"
    assert len(rows(folder / "elan_long_ct_sample1.txt")) == 226
    assert rows(folder / "elan_long_ct_sample1.txt") == rows(folder / "chattr_ct_sample1.eaf")


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("elan/elan_long_chattr_nochi.txt", "elan-long"),
        ("elan/elan_long_chattr_xds.txt", "elan-long"),
        ("elan/elan_wide_gaps.txt", "elan-wide"),
        ("coding/boris_tabular.tsv", "boris-tabular"),
        ("coding/boris_aggregated_1.tsv", "boris-aggregated"),
        ("coding/boris_aggregated_modifiers.tsv", "boris-aggregated"),
    ],
)
def test_formats_are_told_apart(shared, name, kind):
    assert [part.format for part in read_coded_file(shared / "samples" / name)] == [kind]


@pytest.mark.parametrize(
    "text",
    [
        "a|Al|60000|120000|60000|C\na|Al|120000|180000|60000|7",
        "a||60.000|120.000|60.000|C\na||120.000|180.000|60.000|7",
        "a|00:01:00.000|00:02:00.000|C\na|00:02:00.000|00:03:00.000|7",
        "a|Al|Bo|60,000|120,000|60,000|C\na|Al|Bo|120,000|180,000|60,000|7",
        "a||00:01:00.000|60.0|60000|00:02:00.000|120.0|120000|00:01:00.000|60.0|60000|C\n"
        "a||00:02:00.000|120.0|120000|00:03:00.000|180.0|180000|00:01:00.000|60.0|60000|7",
        "a||60|60000|120|120000|60|60000|C\na||120|120000|180|180000|60|60000|7",
        "Our export\n\na|Al|60000.0|120000.0|60000.0|C\na|Al|120000.0|180000.0|60000.0|7",
        "Beginn - msec|Ende - msec|a\n60000|120000|C\n120000|180000|7",
        "Begin Time - ss.msec|End Time - ss.msec|a\n60|120|C\n70|80|C\n120|180|7",
    ],
)
def test_every_choice_of_time_formats_reads_alike(tmp_path, text):
    assert rows(saved(tmp_path, text)) == [("a", 60, 120, "C"), ("a", 120, 180, "7")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a|Al|0|60|60|C\na|Al|60|120|60|F", "could be seconds or milliseconds"),
        ("a|Al|0|9000|9000|C\na|Al|9000|19000|5|F", "row 2: the start, the end and the duration"),
        ("a|Al|0|9000|9000|C\na|Al|soon|19000|5|F", 'row 2: "soon"'),
        ("Begin - msec|End - msec|a\n500|1.481|C", "row 2: milliseconds are whole"),
    ],
)
def test_doubtful_times_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_coded_file(saved(tmp_path, text))


def test_an_export_of_several_files_keeps_them_apart(tmp_path):
    text = "a|Al|0|9000|9000|C|g1.eaf\na|Al|0|9000|9000|F|g2.eaf"
    assert [document.name for document in read_coded_file(saved(tmp_path, text))[0].documents] == ["g1", "g2"]


def test_boris_pairs_starts_with_stops(shared):
    events = read_coded_file(shared / "samples/coding/boris_tabular.csv")[0].tables["events"]
    assert events.select("student", "start_s", "end_s").rows() == [
        ("subject1", 3.3, 7.75),
        ("subject1", 9.9, 16.2),
        ("subject1", 18.35, 24.475),
        ("subject2", 38.425, 46.1),
    ]


def test_boris_keeps_point_events_and_modifiers(shared):
    events = read_coded_file(shared / "samples/coding/boris_aggregated_modifiers.tsv")[0].tables["events"]
    assert events.select("code", "start_s", "end_s", "text").row(0) == ("p", 20.135, 20.135, "None|111")


def test_boris_lists_every_unpaired_row(tmp_path):
    path = saved(tmp_path, "Time|Subject|Behavior|Status\n1|Al|talk|START\n2|Bo|talk|STOP")
    with pytest.raises(InputError, match=r"(?s)row 3.*never started.*row 2.*never stops"):
        read_coded_file(path)
