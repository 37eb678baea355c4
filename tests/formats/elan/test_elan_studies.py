"""From ELAN files made by another library to a study, and from a study to ELAN files."""

import tempfile
from pathlib import Path

import polars as pl
import pympi
import pytest
import rustling
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from groupwork import InputError, build_study, export, init, inspect, read_study
from groupwork.collaboration.simulation import simulate_study
from groupwork.formats.elan.naming import file_fields


def save(path, tiers, **attributes):
    eaf = pympi.Eaf()
    for name, spans in tiers.items():
        eaf.add_tier(name, **attributes.get(name, {}))
        for start, end, value in spans:
            eaf.add_annotation(name, int(start * 1000), int(end * 1000), value)
    path.parent.mkdir(exist_ok=True)
    eaf.to_file(str(path))
    return path


@pytest.mark.parametrize("tier", ["role@Al", "Al_role", "Role - Al", "Al (roles)", "B2 Al", "Al"])
def test_tier_names_give_student_and_layer(tmp_path, tier):
    events = read_study(save(tmp_path / "g1.eaf", {tier: [(0, 60, " follower ")]})).events
    assert events.select("group", "student", "layer", "code").rows() == [("g1", "Al", "role", "Follower")]


def test_another_schemes_letters_are_not_taken_for_roles(tmp_path):
    tiers = {"addressee@Al": [(0, 60, "C")], "Bo@coderA": [(0, 60, "C")], "part@Cy": [(0, 60, "Follower")]}
    study = read_study(save(tmp_path / "g1.eaf", tiers))
    assert study.events.select("student", "coder").rows() == [("Bo", "coderA"), ("Cy", None)]
    assert "addressee@Al" in study.notes[0]


def test_attributes_give_student_and_coder(tmp_path):
    path = save(tmp_path / "g1.eaf", {"role": [(0, 60, "F")]}, role={"part": "Al", "ann": "Kim"})
    assert read_study(path).events.select("student", "coder").rows() == [("Al", "Kim")]


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("group1_task2_coderA", {"group": "group1", "task": "task2", "coder": "coderA"}),
        ("G03_bridge_video", {"group": "G03", "task": "bridge", "modality": "video"}),
        ("g1_t2_kim", {"group": "g1", "task": "t2", "coder": "kim"}),
        ("rater 2/team 4", {"group": "team 4", "coder": "rater 2"}),
        ("teams_style", {"group": "teams_style"}),
        ("2026-03-02_group1", {"group": "group1", "task": "2026-03-02"}),
        ("week1/g1", {"group": "g1", "task": "week1"}),
        ("7B/Week 2/Team 3_task2", {"group": "7B/Team 3", "task": "Week 2 task2"}),
        ("20260302 7B group 4", {"group": "7B group 4", "task": "20260302"}),
        ("7B/group1", {"group": "7B/group1"}),
        ("owls", {"group": "owls"}),
        ("owls (2)", {"group": "owls (2)"}),
        ("g1_final", {"group": "g1", "task": "final"}),
        ("g1_t2_kim_final (1)", {"group": "g1", "task": "t2", "coder": "kim"}),
    ],
)
def test_file_names(name, fields):
    assert file_fields(name, ()) == fields


@pytest.mark.parametrize("copy", ["g1_t1 (1)", "g1_t1 - Copy", "g1_t1 copy 2", "Copy of g1_t1", "g1_t1_v2"])
def test_a_copy_is_no_further_group_task_or_coder(tmp_path, copy):
    for name in ("g1_t1", copy):
        save(tmp_path / f"{name}.eaf", {"role@Al": [(0, 60, "F")]})
    assert read_study(tmp_path).events.select("group", "task", "coder").rows() == [("g1", "t1", None)]
    save(tmp_path / "g1_t1.eaf", {"role@Al": [(0, 60, "C")]})
    with pytest.raises(InputError, match="if one is a copy, move it away"):
        read_study(tmp_path)


def test_a_file_downloaded_twice_is_one_group(tmp_path):
    save(tmp_path / "owls.eaf", {"role@Al": [(0, 60, "F")]})
    (tmp_path / "owls (1).eaf").write_bytes((tmp_path / "owls.eaf").read_bytes())
    assert read_study(tmp_path).events["group"].to_list() == ["owls"]


def test_the_rubric_may_give_patterns(tmp_path):
    save(tmp_path / "kim-owls-bridge.eaf", {"x7.role": [(0, 60, "F")], "notes on roles": [(0, 5, "loud")]})
    (tmp_path / "rubric.toml").write_text(
        '[elan]\nfiles = ["{coder}-{group}-{task}"]\ntiers = ["x{student}.{layer}"]\nignore = ["notes*"]'
    )
    assert read_study(tmp_path).events.select("coder", "group", "task", "student").rows() == [
        ("kim", "owls", "bridge", "7")
    ]


def test_one_file_holds_several_tasks(tmp_path):
    tiers = {
        "task": [(10, 70, "bridge"), (100, 160, "tower")],
        "quality": [(11, 69, "E"), (95, 150, "Progressing")],
        "role@Al": [(0, 5, "C"), (10, 130, "F")],
        "behaviour@Al@secondary": [(110, 120, "Joking")],
        "remarks": [(0, 5, "loud room")],
    }
    study = read_study(save(tmp_path / "g1_coderA_video.eaf", tiers))
    assert study.events.select("task", "code", "start_s", "end_s", "rank").rows() == [
        ("bridge", "Follower", 0, 60, None),
        ("tower", "Follower", 0, 30, None),
        ("tower", "Joking", 10, 20, "secondary"),
    ]
    assert study.ratings.select("task", "quality", "coder", "modality").rows() == [
        ("bridge", "Effective", "coderA", "video"),
        ("tower", "Progressing", "coderA", "video"),
    ]
    assert study.tasks.select("duration_s", "offset_s").rows() == [(60, 10), (60, 100)]
    assert "1 annotation outside every task" in study.notes[0]
    assert '"remarks"' in study.notes[1]


def test_all_faults_are_listed_with_file_tier_and_time(tmp_path):
    save(
        tmp_path / "g3.eaf",
        {"role@S2": [(0, 60, "C"), (240, 300, "Folower")], "quality": [(0, 300, "Efective")]},
    )
    (tmp_path / "g4.eaf").write_text("<ANNOTATION_DOCUMENT>")
    with pytest.raises(InputError) as raised:
        read_study(tmp_path)
    cut, code, rating = raised.value.faults
    assert cut.startswith("g4.eaf is cut off")
    assert code == (
        'g3.eaf, tier "role@S2", 04:00: "Folower" is not a code of the layer "role". Did you mean "Follower"?'
    )
    assert rating.endswith('Did you mean "Effective"?')


def test_a_copy_counts_once_and_a_rival_coding_is_refused(tmp_path):
    files = [save(tmp_path / folder / "g1.eaf", {"role@Al": [(0, 60, "F")]}) for folder in "ab"]
    files[1] = files[1].rename(tmp_path / "G1.eaf")
    assert len(read_study(files).events) == 1
    save(files[1], {"role@Al": [(0, 60, "C")]})
    with pytest.raises(InputError, match="both code group"):
        read_study(files)


def test_exports_pass_the_schema_and_open_in_other_libraries(tmp_path, shared):
    study = simulate_study(groups=1)
    files = [file for file in export(study, "eaf", tmp_path).files if file.suffix == ".eaf"]
    schema = etree.XMLSchema(file=str(shared / "samples/elan/EAFv3.0.xsd"))
    for file in [*files, *init(tmp_path).written]:
        schema.assertValid(etree.parse(file))
    written = len(study.events) + 2 * len(study.ratings)
    opened = [pympi.Eaf(str(file), suppress_version_warning=True) for file in files]
    assert sum(len(e.get_annotation_data_for_tier(t)) for e in opened for t in e.get_tier_names()) == written
    tiers = rustling.read_elan(str(tmp_path)).tiers()
    assert sum(len(tier.annotations) for file in tiers for tier in file.values()) == written
    assert "Follower" in str(opened[0].get_cv_entries("role"))


@pytest.mark.parametrize("form", ["eaf", "xlsx", "csv"])
def test_the_simulated_study_comes_back_whole(tmp_path, form):
    study = simulate_study(groups=2)
    back = read_study(export(study, form, tmp_path).folder)
    for name, table in study.tables().items():
        assert back.tables()[name].sort("*").equals(table.sort("*")), name
    assert back.simulated
    assert not back.notes


names = st.sampled_from(
    ["007", "NA", "Zoë & <Al>", "=1+1", "a@b", "role", "x/y", "x y", "李", "secondary", "#2"]
)
event = st.fixed_dictionaries(
    {
        "group": names,
        "task": names,
        "student": names,
        "code": st.sampled_from(["Follower", "Lone Solver", "Joking"]),
        "start_s": st.integers(0, 5000).map(lambda ms: ms / 1000),
        "length": st.just(0) | st.integers(2, 5000),
        "coder": st.none() | names,
        "rank": st.sampled_from([None, "primary", "secondary"]),
        "confidence": st.none() | st.floats(0, 1).map(lambda p: round(p, 4)),
        "text": st.none() | names,
        "my column": st.none() | names,
    }
)


@given(st.lists(event, min_size=1, max_size=6), st.sampled_from(["eaf", "xlsx", "csv"]))
def test_any_study_comes_back_whole(rows, form):
    events = pl.DataFrame(rows).with_columns(end_s=(pl.col("start_s") + pl.col("length") / 1000).round(3))
    study = build_study(events, events.select("group", "task", "coder", quality=pl.lit("Effective")))
    with tempfile.TemporaryDirectory() as folder:
        back = read_study(export(study, form, Path(folder)).folder)
    # In ELAN's form, a column that says something of whole tasks moves to the tasks' table.
    own = back.tasks.select("group", "task", pl.col("^(length|my column)$"))
    found = pl.concat(
        [study.events.clear(), back.events.join(own, on=["group", "task"], how="left")], how="diagonal"
    )
    assert found.sort("*").equals(study.events.sort("*"))
    assert back.ratings.sort("*").equals(study.ratings.sort("*"))


def test_a_detectors_draft_brings_its_own_layer(tmp_path):
    draft = {"group": "g", "task": "1", "student": "Al", "layer": "talk", "code": "Ask", "source": "model"}
    export(build_study(pl.DataFrame([draft | {"start_s": 1.0, "end_s": 2.0}])), "eaf", tmp_path)
    (tmp_path / "rubric.toml").unlink()
    assert read_study(tmp_path).events.select(*draft).to_dicts() == [draft]
    assert inspect(tmp_path).record()["tiers"][1]["read_as"] == "talk of Al"


@pytest.mark.parametrize(
    ("tier", "value", "meant"),
    [
        ("rolle@D", "OT", "role"),
        ("roel@D", "C", "role"),
        ("D_rolle", "Follower", "role"),
        ("qualty", "Effective", "quality"),
    ],
)
def test_a_slip_in_a_tiers_name_is_refused(tmp_path, tier, value, meant):
    path = save(tmp_path / "g1.eaf", {"role@A": [(0, 60, "C")], tier: [(0, 60, value)]})
    with pytest.raises(InputError, match=f'tier "{tier}".*Did you mean "{meant}"'):
        read_study(path)


def test_names_that_only_resemble_a_layers_pass(tmp_path):
    tiers = {name: [(0, 60, "C")] for name in ("Rolle", "Rose Berg", "role@ID-2", "ID_2 role")}
    study = read_study(save(tmp_path / "g1.eaf", tiers | {"rule@A": [(0, 60, "kept")]}))
    assert set(study.events["student"]) == {"Rolle", "Rose Berg", "ID-2"}


@pytest.mark.parametrize("pattern", ["{student}_{layer}", "{layer}-{student}", "{student} {layer}"])
@pytest.mark.parametrize("focus", ["on", "ask"])
def test_a_draft_tells_students_from_layers(tmp_path, pattern, focus):
    rows = [(s, layer, code) for s in ("Ana", "Ben") for layer, code in (("talk", "ask"), ("focus", focus))]
    tiers = {pattern.format(student=s, layer=layer): [(0, 60, code)] for s, layer, code in rows}
    save(tmp_path / "g1.eaf", tiers)
    assert not init(tmp_path).faults
    assert read_study(tmp_path).events.select("student", "layer", "code").rows() == rows


def test_a_shared_surname_is_no_layer(tmp_path):
    names = ["Ana Berg", "Ben Berg", "Cy Moss"]
    save(tmp_path / "g1.eaf", {name: [(0, 60, "ask")] for name in names})
    init(tmp_path)
    assert read_study(tmp_path).events["student"].to_list() == names
