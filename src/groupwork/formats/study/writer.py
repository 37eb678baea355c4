"""A study as files: tables, a workbook, ELAN files or an ELAN template."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any, TypeVar

import numpy as np
import polars as pl

from groupwork.data.arrays import Floats
from groupwork.data.rubric import Naming, Rubric
from groupwork.data.study import EVENTS, RATINGS, TASK, TASKS, Study
from groupwork.data.words import natural_key
from groupwork.formats.elan.eaf_writer import eaf_bytes, milliseconds
from groupwork.formats.elan.tier_roles import DETAILS, OWN_COLUMN
from groupwork.formats.elan.tier_tables import PROPERTY
from groupwork.formats.elan.tiers import Document, Tier
from groupwork.formats.output import file_name, table_bytes
from groupwork.formats.study.reader import RUBRIC_FILE
from groupwork.formats.study.rubric_file import rubric_text
from groupwork.formats.tables.workbook_writer import workbook_bytes

Files = dict[str, bytes | str]
Row = dict[str, Any]
Value = TypeVar("Value")
_CODING = ["group", "coder", "modality", "source"]


def table_files(study: Study) -> Files:
    """The study as CSV tables and its rubric, by file name."""
    tables = {f"{name}.csv": table_bytes(table, ".csv") for name, table in study.tables().items()}
    return {**tables, RUBRIC_FILE: rubric_text(study.rubric)}


def workbook_files(study: Study) -> Files:
    """The study as one workbook and its rubric, by file name."""
    return {"study.xlsx": workbook_bytes(study.tables()), RUBRIC_FILE: rubric_text(study.rubric)}


def elan_files(study: Study) -> Files:
    """An ELAN file for each coder's coding of each recording, and tables for what ELAN has no place for."""
    study = _move_task_columns(study)
    files: Files = {RUBRIC_FILE: rubric_text(study.rubric.model_copy(update={"elan": Naming()}))}
    files |= {f"{document.name}.eaf": eaf_bytes(document) for document in elan_documents(study)}
    tables = study.tables()
    own = [c for c in study.ratings.columns if c not in RATINGS and c not in study.rubric.dimensions]
    tasks = study.tasks.drop(c for c in TASKS if c not in (*TASK, "started_at"))
    if own:  # The ratings themselves stand only in the ELAN files, where they may be changed.
        whose = [c for c in (*TASK, "coder", "modality") if c in tables["ratings"]]
        files["ratings.csv"] = table_bytes(study.ratings.select(*whose, *own, quality=None), ".csv")
    if any(column.null_count() < len(column) for column in tasks.drop(TASK)):
        files["tasks.csv"] = table_bytes(tasks, ".csv")
    if "members" in tables:
        files["members.csv"] = table_bytes(tables["members"], ".csv")
    return files


def _move_task_columns(study: Study) -> Study:
    """Move to `tasks` the further columns of events that have one value in each task, such as `class`.

    There they hold for codes that are added in ELAN too. The other columns get tiers of their own.
    """
    further = [column for column in study.events.columns if column not in (*EVENTS, *study.tasks.columns)]
    moved = [c for c in further if study.events.n_unique([*TASK, c]) == study.events.n_unique(TASK)]
    if not moved:
        return study
    values = study.events.select(*TASK, *moved).unique(maintain_order=True)
    tasks = study.tasks.join(values, on=TASK, how="full", coalesce=True, maintain_order="left_right")
    return replace(study, events=study.events.drop(moved), tasks=tasks)


def template_bytes(rubric: Rubric, students: int = 5) -> bytes:
    """An ELAN template with a tier for the tasks, for each rating, and for each layer and student."""
    names = [
        (rubric.elan.task_tier, "task"),
        *((name, name) for name, scale in rubric.scales.items() if scale),
    ]
    for student in range(1, students + 1):
        for name, layer in rubric.layers.items():
            # A layer without weights may describe two things that a student does at once.
            ranks = ["", "@secondary"] if layer.kind == "state" and not layer.weights else [""]
            names += [(f"{name}@S{student}{rank}", name) for rank in ranks]
    tiers = [Tier(name, np.empty(0), np.empty(0), [], type=kind) for name, kind in names]
    return eaf_bytes(Document("", "", tiers, vocabularies=_vocabularies(rubric)))


def elan_documents(study: Study) -> Iterator[Document]:
    """A document for each recording of a group, and for each coder, modality and source of its codes."""
    placed = recordings(study)
    places = pl.DataFrame(
        [(*task, row["recording"], row["at"]) for task, row in placed.items()],
        [*TASK, "_recording", "_at"],
        orient="row",
    )
    key, times = ["_recording", *_CODING], pl.col("start_s", "end_s")
    events = study.events.join(places, on=TASK, maintain_order="left").with_columns(times + pl.col("_at"))
    coded = events.sort("student", "layer", "rank", times, maintain_order=True).partition_by(
        key, as_dict=True
    )
    rated = study.ratings.join(places, on=TASK, maintain_order="left").rows_by_key(key, named=True)

    taken = set[str]()
    for part in sorted(dict.fromkeys([*coded, *rated]), key=lambda part: natural_key(str(part))):
        (recording, *coding), rows, ratings = part, coded.get(part), rated.get(part, [])
        fields = {column: value for column, value in zip(_CODING, coding, strict=True) if value}
        name = unique_file_stem(
            [fields["group"], recording, fields.get("coder"), fields.get("modality")], taken
        )
        names = {*(() if rows is None else rows["task"].to_list()), *(row["task"] for row in ratings)}
        tasks = {task: placed[fields["group"], task] for task in names}
        media = next(iter(tasks.values()))["media"]
        tiers = _task_tiers(study.rubric, tasks, ratings, fields.get("coder"))
        yield Document(
            f"{name}.eaf",
            name,
            tiers + ([] if rows is None else list(_code_tiers(rows, fields.get("coder")))),
            media=media,
            origin_s=next(iter(tasks.values()))["origin_s"],
            properties={PROPERTY: json.dumps({"file": name, **fields})},
            vocabularies=_vocabularies(study.rubric),
        )


def unique_file_stem(words: Iterable[str | None], taken: set[str]) -> str:
    """Join words into a file name without suffix that is not in `taken`, in any letter case, and add it
    there.
    """
    name = "_".join(file_name(word) for word in words if word)
    if name.casefold() in taken:
        name += f"~{len(taken)}"
    taken.add(name.casefold())
    return name


def lanes(spans: Iterable[tuple[float, float, Value]]) -> list[list[tuple[float, float, Value]]]:
    """Split spans into the fewest lists in which none overlap, since ELAN allows no overlap in a tier."""
    spans = sorted(spans, key=lambda span: span[:2])
    start, end = (np.array([span[side] for span in spans]) for side in (0, 1))
    return [[spans[i] for i in lane] for lane in _assign_lanes(start, end)]


def _assign_lanes(start_s: Floats, end_s: Floats) -> list[list[int]]:
    """`lanes` for spans sorted by start, giving the positions of the spans in each lane."""
    start, end = (side.tolist() for side in milliseconds(start_s, end_s))
    found: list[list[int]] = []
    for i, opens in enumerate(start):
        for lane in found:
            if end[lane[-1]] <= opens:
                lane.append(i)
                break
        else:
            found.append([i])
    return found


def _vocabularies(rubric: Rubric) -> dict[str, dict[str, str]]:
    """An ELAN vocabulary for each scale and layer: its values, with their definitions."""
    scales = {
        name: {r: rubric.quality_definitions.get(r, "") for r in scale}
        for name, scale in rubric.scales.items()
        if scale
    }
    return scales | {
        name: {code: about.definition or "" for code, about in layer.codes.items()}
        for name, layer in rubric.layers.items()
    }


def recordings(study: Study) -> dict[tuple[str, str], Row]:
    """Where each (group, task) lies in its ELAN file. Tasks that follow one another in a recording share one.

    Each value is the task's row, with `recording` (part of the file's name), `origin_s` (the file's start in
    the media), `at` (the task's start in the file) and `length`.
    """
    known = pl.concat([study.events.select(*TASK, "end_s"), study.ratings.select(TASK)], how="diagonal")
    tasks = (
        known.group_by(TASK).agg(pl.col("end_s").max()).join(study.tasks.select(*TASKS), on=TASK, how="left")
    )
    tasks = tasks.with_columns(length=pl.max_horizontal("end_s", "duration_s", 0.001)).sort(
        "offset_s", "task"
    )
    placed = {}
    for (group,), part in tasks.partition_by("group", as_dict=True).items():
        rows = part.to_dicts()
        shared = len(rows) > 1 and part["media"].n_unique() == 1 and not part["offset_s"].null_count()
        shared = shared and rows[0]["offset_s"] >= 0
        shared = shared and all(
            a["offset_s"] + a["length"] <= b["offset_s"] + 1e-6 for a, b in pairwise(rows)
        )
        for row in rows:
            offset = max(row["offset_s"] or 0.0, 0.0)
            origin = offset if row["media"] and not shared else 0.0
            placed[group, row["task"]] = row | {
                "recording": "" if shared else row["task"],
                "origin_s": origin,
                "at": offset - origin,
            }
    return placed


def span_tier(name: str, spans: list[tuple[float, float, str]], **about: str | None) -> Tier:
    """A tier from (start, end, value) spans. `about` gives its other attributes."""
    start, end, values = zip(*sorted(spans), strict=True)
    return Tier(name, np.array(start), np.array(end), list(values), **about)


def _task_tiers(rubric: Rubric, tasks: dict[str, Row], ratings: list[Row], coder: str | None) -> list[Tier]:
    """The tier that marks the tasks, and a tier for each dimension that was rated."""
    span = {name: (task["at"], task["at"] + task["length"]) for name, task in tasks.items()}
    tiers = [span_tier("task", [(*span[name], name) for name in tasks], type="task")]
    for dimension in rubric.scales:
        if given := [(*span[row["task"]], row[dimension]) for row in ratings if row.get(dimension)]:
            tiers.append(span_tier(dimension, given, type=dimension, annotator=coder))
    return tiers


def _code_tiers(events: pl.DataFrame, coder: str | None) -> Iterator[Tier]:
    """A tier for each student, layer and rank, with dependent tiers for text and other details.

    `events` must be sorted by student, layer, rank and time in the recording.
    """
    start, end, codes = events["start_s"].to_numpy(), events["end_s"].to_numpy(), events["code"].to_list()
    further = {OWN_COLUMN + c: c for c in events.columns if c not in (*EVENTS, "_recording", "_at")}
    columns = {name: name for name in DETAILS} | further
    details = {kind: events[column].to_list() for kind, column in columns.items() if events[column].count()}
    keys, runs, at = (events[c].to_list() for c in ("student", "layer", "rank")), [], 0
    for key, same in groupby(zip(*keys, strict=True)):
        runs.append((key, slice(at, at := at + len(list(same)))))
    for (student, layer, rank), run in sorted(runs, key=lambda run: natural_key(run[0][0])):
        for number, lane in enumerate(_assign_lanes(start[run], end[run]), 1):
            name = "@".join(filter(None, [layer, student, rank, f"#{number}" * (number > 1)]))
            rows = [run.start + i for i in lane]
            yield Tier(name, start[rows], end[rows], [codes[i] for i in rows], student, coder, layer)
            for detail, values in details.items():
                if given := [i for i in rows if values[i] is not None]:
                    texts = [str(values[i]) for i in given]
                    yield Tier(
                        f"{detail} of {name}", start[given], end[given], texts, student, coder, detail, name
                    )
