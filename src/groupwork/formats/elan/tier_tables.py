"""Turning ELAN documents into the rows of a study's tables."""

import json
from bisect import bisect
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from groupwork.data.arrays import Floats
from groupwork.data.errors import Faults, InputError
from groupwork.data.rubric import Rubric
from groupwork.data.study import WHOLE_GROUP
from groupwork.data.words import clock, count, listing
from groupwork.formats.elan.naming import Fields, file_fields, without_student
from groupwork.formats.elan.tier_roles import TierReader, TierRole
from groupwork.formats.elan.tiers import Document, Tier

PROPERTY = "groupwork"
ONLY_TASK = "1"
_LABELS = ["group", "student", "layer", "coder", "modality", "rank", "source", "_file", "_tier"]
_OVERFLOW_TIER = r"@#\d+$"  # Ends the name of a further tier, for codes that overlap.
TaskSpan = tuple[float, float, str]


def named_fields(
    name: str, file: str, rubric: Rubric, has_tasks: bool = False, students: Collection[str | None] = ()
) -> Fields:
    """The group, and perhaps task, coder and modality, that a file's name gives under the rubric.

    `students` are those coded in the file. If there is only one, their name is no group, task or coder.
    """
    if len(students) == 1 and not rubric.elan.files and (student := next(iter(students))):
        name = without_student(name, student)
    fields = file_fields(name, rubric.elan.files, has_tasks)
    if fields is None:
        raise InputError(
            f'{file}: "{name}" does not fit {listing(rubric.elan.files)}. '
            "Rename it, or add its pattern to the rubric."
        )
    return {"group": name, **fields}


@dataclass
class TierTables:
    """Collects documents with `add`, and then gives their events, ratings and tasks with `tables`.

    `mapping` records how each document was read: what its name gave, its tasks, and the role of each tier.
    """

    rubric: Rubric
    mapping: list[tuple[Document, Fields, list[str], list[TierRole]]] = field(default_factory=list)
    _tiers: list[tuple[str | None, ...]] = field(default_factory=list)
    _times: list[Floats] = field(default_factory=list)
    _values: list[str] = field(default_factory=list)
    _details: list[tuple[str, str, str, int, str]] = field(default_factory=list)
    _ratings: list[dict[str, Any]] = field(default_factory=list)
    _tasks: list[dict[str, Any]] = field(default_factory=list)
    _task_names: list[str] = field(default_factory=list)
    _unknown: Counter[str] = field(default_factory=Counter)
    _notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._reader = TierReader(self.rubric)
        self._states = {name for name, layer in self.rubric.layers.items() if layer.kind == "state"}

    def add(self, document: Document) -> None:
        """Add one document's tasks, codes and ratings. Raises InputError if a tier's name is misspelt."""
        fields = _exported_fields(document)
        roles = tier_roles(document, self._reader)
        tiers = [(tier, role) for tier, role in zip(document.tiers, roles, strict=True) if tier.values]
        task_spans = _task_spans(document, tiers)
        if "group" not in fields:
            students = {role.student for _, role in tiers if role.use == "codes"}
            fields |= named_fields(document.name, document.file, self.rubric, bool(task_spans), students)
        marked = bool(task_spans)
        # A file of one task keeps its name; in a file of several it is a prefix.
        if marked and "task" in fields:
            task_spans = [
                (a, b, f"{fields['task']} {name}" if len(task_spans) > 1 else fields["task"])
                for a, b, name in task_spans
            ]
        task_spans = task_spans or [(0.0, np.inf, fields.get("task", ONLY_TASK))]
        self.mapping.append((document, fields, [name for _, _, name in task_spans], roles))
        for start, end, name in task_spans:
            offset_s = document.origin_s + start
            self._tasks.append(
                {
                    "group": fields["group"],
                    "task": name,
                    "duration_s": round(end - start, 6) if end < np.inf else None,
                    "media": document.media,
                    "offset_s": offset_s if offset_s or document.media or len(task_spans) > 1 else None,
                    "_file": document.file,
                }
            )
        self._add_codes(document, fields, [pair for pair in tiers if pair[1].use == "codes"], task_spans)
        for tier, role in tiers:
            if role.use == "rating":
                self._add_ratings(document, fields, tier, role, task_spans)
            elif role.use == "detail":
                spans = zip(np.rint(tier.start_s * 1000).astype(int).tolist(), tier.values, strict=True)
                self._details += [
                    (document.file, tier.parent or "", role.layer or "", *span) for span in spans
                ]
            elif role.use == "unknown":
                self._unknown[tier.name] += sum(1 for value in tier.values if value.strip())
        Faults(
            f'{document.file}, tier "{tier.name}", {clock(tier.start_s[0])}: the name matches nothing in the '
            f'rubric. Did you mean "{role.layer}"? Rename the tier, '
            "or list it under `ignore` in the rubric's [elan]."
            for tier, role in tiers
            if role.use == "misspelt"
        ).raise_any()

    def _add_codes(
        self,
        document: Document,
        fields: Fields,
        tiers: list[tuple[Tier, TierRole]],
        task_spans: list[TaskSpan],
    ) -> None:
        """Assign annotations to tasks, and count their times from each task's start."""
        if not tiers:
            return
        start, end = (
            np.concatenate([t.start_s for t, _ in tiers]),
            np.concatenate([t.end_s for t, _ in tiers]),
        )
        if PROPERTY in document.properties:  # An export writes a moment as one millisecond.
            end = np.where(end - start < 0.0015, start, end)
        owner = np.repeat(np.arange(len(tiers)), [len(tier.values) for tier, _ in tiers])
        is_event = np.array([role.layer not in self._states for _, role in tiers])[owner] | (end <= start)
        opens, closes = (np.array([span[side] for span in task_spans]) for side in (0, 1))
        # A state is shared among the tasks that it overlaps; an event belongs to the task in which it starts.
        latest = np.searchsorted(opens, start, "right") - 1
        first = np.where(is_event, latest, np.searchsorted(closes, start, "right"))
        task_counts = np.where(
            is_event, (latest >= 0) & (start <= closes[latest]), np.searchsorted(opens, end) - first
        )
        row = np.repeat(np.arange(len(start)), task_counts)
        task = first[row] + np.arange(len(row)) - np.repeat(np.cumsum(task_counts) - task_counts, task_counts)
        if outside := np.flatnonzero(task_counts == 0).tolist():
            self._notes.append(
                f"{document.file}: left out {count(len(outside), 'annotation')} outside every task, "
                f'the first on "{tiers[owner[outside[0]]][0].name}" at {clock(start[outside[0]])}.'
            )
        clipped = np.where(is_event[row], end[row], np.minimum(end[row], closes[task]))
        columns = [
            np.maximum(start[row], opens[task]) - opens[task],
            clipped - opens[task],
            start[row] * 1000,
        ]
        indices = [row + len(self._values), owner[row] + len(self._tiers), task + len(self._task_names)]
        self._times.append(np.array([*columns, *indices]))
        self._task_names += [name for _, _, name in task_spans]
        for tier, role in tiers:
            self._values += tier.values
            coder, modality = _coder(fields, tier, role), role.modality or fields.get("modality")
            student = fields.get("student", WHOLE_GROUP) if role.student == WHOLE_GROUP else role.student
            labels = (student, role.layer, coder, modality, role.rank, fields.get("source"))
            self._tiers.append((fields["group"], *labels, document.file, tier.name))

    def _add_ratings(
        self, document: Document, fields: Fields, tier: Tier, role: TierRole, task_spans: list[TaskSpan]
    ) -> None:
        """Give each rating to the task that it overlaps most."""
        coder, opens = _coder(fields, tier, role), [span[0] for span in task_spans]
        for start, end, value in zip(tier.start_s.tolist(), tier.end_s.tolist(), tier.values, strict=True):
            if not value.strip():
                continue
            near = task_spans[max(bisect(opens, start) - 1, 0) : max(bisect(opens, max(start, end)), 1)]
            overlap, task = max((min(end, b) - max(start, a), name) for a, b, name in near)
            if overlap < 0 and len(task_spans) > 1:
                raise InputError(
                    f'{document.file}, tier "{tier.name}", {clock(start)}: the rating "{value}" is outside '
                    "every task. Move it into its task."
                )
            self._ratings.append(
                {
                    "group": fields["group"],
                    "task": task,
                    role.layer or "quality": value,
                    "coder": coder,
                    "modality": role.modality or fields.get("modality"),
                    "source": fields.get("source"),
                    "_file": document.file,
                    "_tier": tier.name,
                    "_row": round(start * 1000),
                }
            )

    def tables(self) -> tuple[dict[str, pl.DataFrame], list[str]]:
        """The tables that have rows, and notes on what was left out."""
        notes = list(self._notes)
        if unknown := +self._unknown:
            names = listing(f'"{name}"' for name in unknown)
            notes.append(
                f"Left out {count(unknown.total(), 'annotation')} on tiers that match no layer "
                f"of the rubric: {names}."
            )
        rows = {"ratings": self._ratings, "tasks": self._tasks}
        tables = {
            name: pl.DataFrame(found, infer_schema_length=None) for name, found in rows.items() if found
        }
        if self._times:
            events = self._events()
            blank = events["code"].is_in([value for value in events["code"].unique() if not value.strip()])
            if blank.any():
                notes.append(f"Left out {count(int(blank.sum()), 'empty annotation')}.")
            tables["events"] = events.filter(~blank)
        return tables, notes

    def _events(self) -> pl.DataFrame:
        """All the documents' events as one table, with details such as text joined from their dependent
        tiers.
        """
        start, end, at_ms, value, tier, task = np.hstack(self._times)
        labels = pl.DataFrame(self._tiers, dict.fromkeys(_LABELS, pl.String), orient="row")
        events: pl.DataFrame = labels[tier.astype(np.uint32)].with_columns(
            task=pl.Series(self._task_names).gather(task.astype(np.uint32)),
            code=pl.Series(self._values, dtype=pl.String).gather(value.astype(np.uint32)),
            start_s=start.round(6),
            end_s=end.round(6),
            _row=np.rint(at_ms).astype(np.int64),
        )
        if labels["_tier"].str.contains(_OVERFLOW_TIER).any():  # A tally's repeats stand together again.
            whole = pl.struct("_file", pl.col("_tier").str.replace(_OVERFLOW_TIER, "")).rle_id()
            events = events.sort(whole, "_row", "end_s", maintain_order=True)
        details = pl.DataFrame(self._details, ["_file", "_tier", "kind", "_row", "value"], orient="row")
        for (kind,), rows in details.partition_by("kind", as_dict=True).items():
            found = rows.drop("kind").rename({"value": kind}).unique(["_file", "_tier", "_row"], keep="first")
            events = events.join(found, on=["_file", "_tier", "_row"], how="left", maintain_order="left")
        return events


def _coder(fields: Fields, tier: Tier, role: TierRole) -> str | None:
    """A tier's coder: from its name, else from the file's name, else from its ANNOTATOR attribute.

    The attribute comes last, since a copied file keeps that of its original.
    """
    return role.coder if role.coder and role.coder != tier.annotator else fields.get("coder") or role.coder


def tier_roles(document: Document, reader: TierReader) -> list[TierRole]:
    """The role of each of a document's tiers."""
    return reader.roles(document.tiers, drafts=_exported_fields(document).get("source") == "model")


def _exported_fields(document: Document) -> Fields:
    """The group, coder, modality and source that groupwork recorded in a file that it exported.

    Of a copy under another name, only `source` is trusted.
    """
    try:
        stated = {str(key): str(value) for key, value in json.loads(document.properties[PROPERTY]).items()}
    except (KeyError, ValueError, AttributeError, RecursionError):
        return {}
    if stated.pop("file", None) == document.name.rpartition("/")[2]:
        return stated
    return {key: value for key, value in stated.items() if key == "source"}


def _task_spans(document: Document, tiers: list[tuple[Tier, TierRole]]) -> list[TaskSpan]:
    """The start, end and name of each task: from the task tier, else one for each of several ratings."""
    marked = [tier for tier, role in tiers if role.use == "tasks"]
    rated = [tier for tier, role in tiers if role.use == "rating" and sum(map(bool, tier.values)) > 1]
    if not marked and not rated:
        return []
    tier = (marked or rated)[0]
    spans = sorted(zip(tier.start_s.tolist(), tier.end_s.tolist(), tier.values, strict=True))
    task_spans = [
        (a, b, (value.strip() if marked else "") or str(n)) for n, (a, b, value) in enumerate(spans, 1)
    ]
    place = f'{document.file}, tier "{tier.name}"'
    for (_, end, earlier), (start, _, later) in pairwise(task_spans):
        if start < end:
            raise InputError(
                f'{place}, {clock(start)}: "{later}" starts before "{earlier}" ends. Move one of them.'
            )
    if twice := [name for name, n in Counter(name for _, _, name in task_spans).items() if n > 1]:
        raise InputError(f'{place}: two tasks are called "{twice[0]}". Join them or rename one.')
    return task_spans
