import csv
from collections import Counter

import numpy as np
import pympi
import pytest
import rustling

from groupwork.data.errors import InputError
from groupwork.formats.elan.eaf import read_eaf, read_vocabularies


def expected(shared):
    with (shared / "samples/elan/expected.tsv").open() as file:
        return {shared / "samples/elan" / row["file"]: row for row in csv.DictReader(file, delimiter="\t")}


def spans(tier):
    return [
        (round(a * 1000), round(b * 1000), v)
        for a, b, v in zip(tier.start_s, tier.end_s, tier.values, strict=True)
    ]


def eaf(tmp_path, slots, *tiers, prolog=""):
    timed = "".join(
        f'<TIME_SLOT TIME_SLOT_ID="t{i}"' + ("/>" if ms is None else f' TIME_VALUE="{ms}"/>')
        for i, ms in enumerate(slots)
    )
    body = "".join(f'<TIER TIER_ID="tier{i}">{"".join(tier)}</TIER>' for i, tier in enumerate(tiers))
    path = tmp_path / "made.eaf"
    path.write_text(
        f"{prolog}<ANNOTATION_DOCUMENT><TIME_ORDER>{timed}</TIME_ORDER>{body}</ANNOTATION_DOCUMENT>"
    )
    return path


def aligned(name, start, end, value="x"):
    return (
        f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="{name}" TIME_SLOT_REF1="t{start}" '
        f'TIME_SLOT_REF2="t{end}"><ANNOTATION_VALUE>{value}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>'
    )


def hanging(name, parent, previous=None):
    after = f' PREVIOUS_ANNOTATION="{previous}"' if previous else ""
    return (
        f'<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="{name}" ANNOTATION_REF="{parent}"{after}>'
        f"<ANNOTATION_VALUE>{name}</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>"
    )


def test_every_sample_has_the_expected_counts(shared):
    files = expected(shared)
    assert set(files) == set((shared / "samples/elan").glob("*.eaf"))
    for path, row in files.items():
        tiers = read_eaf(path).tiers
        assert (len(tiers), sum(len(t.values) for t in tiers)) == (
            int(row["tiers"]),
            int(row["annotations"]),
        ), path
        assert all((tier.start_s <= tier.end_s).all() for tier in tiers), path


def test_times_match_pympi_and_the_expected_totals(shared):
    for path, row in expected(shared).items():
        theirs = pympi.Eaf(str(path), suppress_version_warning=True)
        total = 0
        for tier in read_eaf(path).tiers:
            own = spans(tier)
            for i, (start, end, value, _) in enumerate(theirs.tiers[tier.name][0].values()):
                times = theirs.timeslots[start], theirs.timeslots[end]
                if None not in times:
                    assert own[i] == (*times, value), (path, tier.name)
                    total += own[i][1] - own[i][0]
        assert total == int(row["alignable_timed_ms"]), path


def test_tiers_and_values_match_rustling(shared):
    for path in expected(shared):
        theirs = rustling.read_elan(str(path)).tiers()[0]
        for tier in read_eaf(path).tiers:
            values = Counter(annotation.value.strip() for annotation in theirs[tier.name].annotations)
            assert Counter(map(str.strip, tier.values)) == values, (path, tier.name)
            assert tier.parent == theirs[tier.name].parent_id


def test_slots_without_a_time_are_spaced_evenly(tmp_path):
    parts = [aligned("b", 0, 1), aligned("c", 1, 2), aligned("d", 2, 3)]
    tiers = read_eaf(eaf(tmp_path, [1000, None, None, 4000], [aligned("a", 0, 3)], parts)).tiers
    assert [span[:2] for span in spans(tiers[1])] == [(1000, 2000), (2000, 3000), (3000, 4000)]


def test_subdivisions_follow_their_order_and_chains_reach_the_top(tmp_path):
    halves = [hanging("second", "a", "first"), hanging("first", "a")]
    chain = [[hanging(f"r{i}", f"r{i - 1}" if i else "second")] for i in reversed(range(6))]
    tiers = read_eaf(eaf(tmp_path, [0, 8000], *chain, halves, [aligned("a", 0, 1)])).tiers
    assert spans(tiers[6]) == [(4000, 8000, "second"), (0, 4000, "first")]
    assert spans(tiers[0]) == [(4000, 8000, "r5")]


def test_empty_values_keep_their_place(tmp_path):
    tier = read_eaf(eaf(tmp_path, [0, 1, 2], [aligned("a", 0, 1, ""), aligned("b", 1, 2, "R&amp;D")])).tiers[
        0
    ]
    assert tier.values == ["", "R&D"]


def test_attributes_may_come_in_any_order(tmp_path):
    path = eaf(tmp_path, [0, 1500], [aligned("a", 0, 1)])
    path.write_text(
        path.read_text().replace('TIME_SLOT_ID="t1" TIME_VALUE="1500"', 'TIME_VALUE="1500" TIME_SLOT_ID="t1"')
    )
    assert np.array_equal(read_eaf(path).tiers[0].end_s, [1.5])


@pytest.mark.parametrize(
    ("slots", "annotations"),
    [
        ([0], [aligned("a", 0, 7)]),
        ([0, 1], [hanging("a", "b"), hanging("b", "a")]),
        ([0, "soon"], [aligned("a", 0, 1)]),
        ([0, "nan"], [aligned("a", 0, 1)]),
        ([0, 253_402_300_799_000], [aligned("a", 0, 1)]),
        ([0, 1], [aligned("a", 0, 1).replace('TIME_SLOT_REF1="t0"', "")]),
    ],
)
def test_damage_is_named(tmp_path, slots, annotations):
    with pytest.raises(InputError, match=r"made\.eaf is damaged"):
        read_eaf(eaf(tmp_path, slots, annotations))


def test_a_file_that_is_cut_off(tmp_path):
    path = eaf(tmp_path, [0, 1], [aligned("a", 0, 1)])
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="cut off"):
        read_eaf(path)


def test_entities_are_neither_expanded_nor_fetched(tmp_path):
    (tmp_path / "private.txt").write_text("private")
    growing = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(9))
    for entities in (
        f'<!ENTITY e0 "ha">{growing}',
        f'<!ENTITY e9 SYSTEM "{(tmp_path / "private.txt").as_uri()}">',
    ):
        path = eaf(tmp_path, [0, 1], [aligned("a", 0, 1, "&e9;")], prolog=f"<!DOCTYPE x [{entities}]>")
        with pytest.raises(InputError, match="Save it again from ELAN"):
            read_eaf(path)


def test_vocabularies_of_both_forms_match_pympi(shared):
    for name in ("cba_smiles_roles.etf", "gaps_template.etf", "aclew_basic.etf", "tla_pear_gesture.eaf"):
        path = shared / "samples/elan" / name
        theirs = pympi.Eaf(str(path), suppress_version_warning=True)
        found = read_vocabularies(path)
        for kind, about in theirs.linguistic_types.items():
            entries = theirs.controlled_vocabularies.get(about.get("CONTROLLED_VOCABULARY_REF"), [[], {}])[1]
            assert set(found.get(kind, ())) == {values[0][0].strip() for values, _ in entries.values()}, name


def test_an_external_vocabulary_is_found_beside_the_file(shared):
    assert any(read_vocabularies(shared / "samples/elan/readelan_ecv.eaf").values())
