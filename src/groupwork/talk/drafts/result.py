"""Draft codes for talk, from a model's answers to a person's confirmation."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.rubric import builtin_rubric
from groupwork.data.selection import IS_DRAFT
from groupwork.data.study import TASK, Study
from groupwork.data.transcript import Transcript
from groupwork.data.words import normalise_name
from groupwork.formats.elan.eaf_writer import eaf_bytes
from groupwork.formats.output import all_or_none, protect_inputs, table_bytes, write_new_files
from groupwork.formats.study.draft_table import Inputs, add_drafts, read_drafts
from groupwork.formats.study.reader import find_rubric
from groupwork.formats.study.source import File, as_paths, read_study
from groupwork.reports.detector_result import DetectorResult
from groupwork.talk.coding import ready
from groupwork.talk.coding.coder import Coder
from groupwork.talk.drafts.elan import (
    add_silent_members,
    holds_study,
    review_list,
    rubric_for,
    spoken_documents,
    write_draft_elan,
)
from groupwork.talk.drafts.events import CODER, caution, draft_study
from groupwork.talk.participation.result import GroupTalk, participation
from groupwork.talk.readers.files import is_audio
from groupwork.talk.readers.spoken_study import read_spoken_study
from groupwork.talk.source import Talk, pseudonymised, read_talk, require_utterances


@dataclass(frozen=True, eq=False, repr=False)
class Drafts(DetectorResult):
    """A model's codes for some talk. `study` holds them as events; `caution` goes wherever they are shown."""

    study: Study
    talk: GroupTalk
    layer: str
    caution: str = field(kw_only=True)
    inputs: Inputs = field(repr=False)
    speech: pl.DataFrame | None = field(repr=False)

    @property
    def events(self) -> pl.DataFrame:
        return self.study.tables()["events"]

    @cached_property
    def review(self) -> pl.DataFrame:
        """The drafts, least certain first."""
        return review_list(self.study.events)

    @property
    def summary(self) -> str:
        return f'{len(self.study.events):,} draft codes in "{self.layer}".'

    def to_polars(self) -> pl.DataFrame:
        """The same table as `events`."""
        return self.events

    def record(self) -> dict[str, Any]:
        counts = dict(self.study.events["code"].value_counts().rows())
        codes = {code: counts.get(code, 0) for code in self.study.rubric.layers[self.layer].codes}
        about = {"layer": self.layer, "coder": CODER, "events": len(self.study.events), "codes": codes}
        return about | {"caution": self.caution} | self.talk.record()

    def save(self, path: File) -> Path:
        """Add the events to a table. They replace only uncorrected drafts of the same talk."""
        return add_drafts(self.events, Path(path), self.inputs, (*TASK, "layer"), self.is_pseudonymised)

    def to_elan(self, path: File) -> list[Path]:
        """Write an .eaf file, or add them to a folder, each with the list of codes to check first."""
        return write_draft_elan(self.study, self.speech, Path(path))

    def html(self) -> str:
        from groupwork.talk.report import Coding, talk_page

        coding = Coding(self.study, self.layer, self.review, self.caution)
        return talk_page(self.talk.tasks, self.talk.notes, coding)

    def _repr_html_(self) -> str:
        from groupwork.reports.page import render

        return render(
            "talk/templates/talk_drafts.html",
            caution=self.caution,
            review=self.review,
            participation=self.talk.tasks,
        )


def draft(source: Talk, coder: Coder, pseudonymise: bool) -> Drafts:
    transcript = require_utterances(read_talk(source))
    if transcript.format == "audio-tracks" and transcript.utterances["text"].is_null().all():
        raise InputError(
            "This talk was read without its words, so it cannot be coded. Leave out words=False."
        )
    transcript = pseudonymised(transcript) if pseudonymise else transcript
    study = draft_study(transcript, coder)
    if pseudonymise:
        study = replace(study, events=study.events.with_columns(text=pl.lit(None, pl.String)))
    said, inputs = caution(coder, transcript), _fingerprints(transcript, coder.layer)
    speech = transcript.utterances if coder.may_give_none and not pseudonymise else None
    talk = participation(transcript)
    return Drafts(study, talk, coder.layer, inputs, speech, caution=said, is_pseudonymised=pseudonymise)


def _fingerprints(transcript: Transcript, layer: str) -> Inputs:
    """Its times tell one task's talk from another's, whoever is ignored, and give away no word or name."""
    said = pl.concat([transcript.utterances, transcript.ignored.join(transcript.utterances, TASK, "semi")])
    tasks = transcript.utterances.select(TASK).unique(maintain_order=True)
    starts = tasks.join(said.group_by(TASK).agg(pl.col("start_s").sort()), on=TASK, maintain_order="left")
    return {(group, task, layer): repr([layer, times]) for group, task, times in starts.rows()}


def check_outputs(
    inputs: Sequence[Path], model: Path | None, out: Path | None, elan: Path | None, report: Path | None
) -> None:
    """Refuse at once what would be refused when the work is done: transcribing takes minutes."""
    outputs = [path.resolve() for path in (out, elan, report) if path]
    if len(set(outputs)) < len(outputs):
        raise InputError("Two of the outputs have the same name. Give each its own.")
    protect_inputs([*inputs, model], out, report)
    if out:
        table_bytes(pl.DataFrame(), out.suffix)
        read_drafts(out)
    if elan and elan.suffix.lower() == ".eaf" and len(inputs) > 1:
        raise InputError(
            f"{elan.name} can hold one task, and there are several. Give --elan a folder instead."
        )
    if elan and elan.is_file() and any(map(is_audio, inputs)):
        raise InputError(
            f"{elan} is already there, and may hold corrections. Move it away, or choose another name."
        )


def confirm(draft: File | Sequence[File], coder: str, out: File) -> list[Path]:
    """Save checked drafts as the codes of the person who checked them, in the study folder `out`."""
    if not coder.strip() or normalise_name(coder) == CODER:
        raise InputError("Give the name of the person who checked the drafts, with --coder.")
    out = Path(out)
    own = (find_rubric([out]) or builtin_rubric()) if holds_study(out) else None
    study = read_study(draft, own, fallback=ready.ready_rubric())
    events = study.events.filter(IS_DRAFT)
    if not len(events):
        raise InputError("There are no drafts here to confirm: every code is a person's already.")
    if own and (lacking := set(events["layer"]) - set(own.layers)):
        raise InputError(
            f'The rubric of the study in {out} has no layer "{min(lacking)}". Add it to a rubric.toml '
            "there, or choose another folder."
        )
    checked = events.with_columns(
        coder=pl.lit(coder.strip()), source=pl.lit("human"), confidence=pl.lit(None, pl.Float64)
    )
    study = replace(study, events=checked, ratings=study.ratings.clear())
    speech = read_spoken_study(as_paths(draft), study.rubric)[1]
    files = {document.file: eaf_bytes(document) for document in spoken_documents(study, speech)}
    with all_or_none():
        return [*write_new_files(out, {**files, **rubric_for(study, out)}), *add_silent_members(study, out)]
