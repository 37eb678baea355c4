"""Drafts as ELAN files. People correct these in place, so one that has changed is never replaced."""

from dataclasses import replace
from json import dumps, loads
from pathlib import Path

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.rubric import Naming
from groupwork.data.study import MEMBERS, TASK, Study
from groupwork.data.words import clock
from groupwork.formats.elan.eaf_writer import eaf_bytes
from groupwork.formats.elan.tier_roles import REVIEW
from groupwork.formats.elan.tier_tables import PROPERTY
from groupwork.formats.elan.tiers import Document, Tier
from groupwork.formats.output import all_or_none, table_bytes, updating, write_new_files, write_table
from groupwork.formats.study.reader import REVIEW_LIST, RUBRIC_FILE
from groupwork.formats.study.rubric_file import rubric_text
from groupwork.formats.study.writer import Files, elan_documents, lanes, span_tier
from groupwork.formats.tables.reader import SUFFIXES, read_table
from groupwork.talk.readers.speech_tiers import SPEECH_OF

CHECK_FIRST = "check first"
_MIN_MARKED = 20


def review_list(events: pl.DataFrame) -> pl.DataFrame:
    """The drafts, least certain first. The columns are named so that the list is never read as events."""
    events = events.sort("confidence", maintain_order=True)
    at = pl.Series("at", [clock(start) for start in events["start_s"]], pl.String)
    return events.select("confidence", *TASK, at, said_by="student", draft="code", words="text")


def write_draft_elan(drafts: Study, speech: pl.DataFrame | None, path: Path) -> list[Path]:
    """Write one .eaf file, or one for each task if `path` is a folder, each with a list of codes to check."""
    events, documents = drafts.events.partition_by(TASK, as_dict=True), with_speech_tiers(drafts, speech)
    single = path.suffix.lower() == ".eaf"
    if single and len(documents) != 1:
        raise InputError(
            f"{path.name} can hold one task, and there are codes for {len(documents)}. "
            "Give --elan a folder instead."
        )
    files: Files = {}
    for document in documents:
        own, name = events[_task(document)], document.name
        if single:
            name = path.stem
            document = replace(
                document, properties={PROPERTY: dumps(loads(document.properties[PROPERTY]) | {"file": name})}
            )
        files[path.name if single else f"{name}.eaf"] = eaf_bytes(_with_check_first_tier(document, own))
        files[f"{name}{REVIEW_LIST}"] = table_bytes(review_list(own), ".csv")
    with all_or_none():
        if single:
            return write_new_files(path.parent, files)
        return [
            *write_new_files(path, files | new_rubric_file(drafts, path)),
            *add_silent_members(drafts, path),
        ]


def with_speech_tiers(study: Study, speech: pl.DataFrame | None) -> list[Document]:
    """The study's ELAN documents, with each student's utterances in `speech` on a tier of their own."""
    by_task = {} if speech is None else speech.drop_nulls("text").partition_by(TASK, as_dict=True)
    documents = list(elan_documents(study))
    for document in (document for document in documents if _task(document) in by_task):
        for (student,), own in by_task[_task(document)].partition_by("student", as_dict=True).items():
            spans = own.select("start_s", "end_s", "text").rows()
            document.tiers.extend(_review_tiers(f"{SPEECH_OF}{student}", spans, student))
    return documents


def _task(document: Document) -> tuple[str, str]:
    """The group and task of a document that holds one task."""
    return loads(document.properties[PROPERTY])["group"], document.tiers[0].values[0]


def _review_tiers(name: str, spans: list[tuple[float, float, str]], student: str | None = None) -> list[Tier]:
    return [
        span_tier(name + f" #{n}" * (n > 1), lane, type=REVIEW, participant=student)
        for n, lane in enumerate(lanes(spans), 1)
    ]


def _with_check_first_tier(document: Document, events: pl.DataFrame) -> Document:
    """Add a top tier that numbers the least certain fifth of the codes, since ELAN cannot sort them."""
    least_certain = events.sort("confidence", maintain_order=True).head(max(_MIN_MARKED, len(events) // 5))
    rows = enumerate(least_certain.select("start_s", "end_s", "student", "code", "confidence").rows(), 1)
    width = len(str(len(least_certain)))
    spans = [
        (a, b, f"{n:0{width}}. {code}? {who}, {confidence:.0%}") for n, (a, b, who, code, confidence) in rows
    ]
    return replace(document, tiers=[*_review_tiers(CHECK_FIRST, spans), *document.tiers])


def holds_study(folder: Path) -> bool:
    """Whether a folder has codes or a rubric. A new rubric there would change how they are read."""
    names = [(file.stem.lower(), file.suffix.lower()) for file in folder.glob("*")]
    return any(
        end in (".eaf", ".toml") or (end in SUFFIXES and stem in ("events", "study")) for stem, end in names
    )


def new_rubric_file(study: Study, folder: Path) -> Files:
    """The study's rubric as a file to write, or no file if the folder holds a study already."""
    rubric = study.rubric.model_copy(update={"elan": Naming()})
    return {} if holds_study(folder) else {RUBRIC_FILE: rubric_text(rubric)}


def add_silent_members(study: Study, folder: Path) -> list[Path]:
    """Add to the folder's members.csv those who have no code, and so no tier in an ELAN file."""
    with updating(folder / "members.csv"):
        return _add_silent_members(study, folder / "members.csv")


def _add_silent_members(study: Study, path: Path) -> list[Path]:
    who = ["group", "student", "task"]
    listed = pl.DataFrame(schema=dict.fromkeys(who, pl.String))
    if path.is_file():
        held = read_table(path, dict.fromkeys(MEMBERS, ()), who[:2], others=True).drop("_row")
        listed = pl.concat([held, listed], how="diagonal")
    known = {*study.events[who].unique().rows(), *listed[who].rows()}
    anywhere = {row[:2] for row in known}
    silent = [
        (group, student, task)
        for group, student, task in study.members[who].rows()
        if not (
            {(group, student, task), (group, student, None)} & known if task else (group, student) in anywhere
        )
    ]
    added = pl.DataFrame(silent, listed[who].schema, orient="row")
    return [write_table(pl.concat([listed, added], how="diagonal"), path)] if silent else []
