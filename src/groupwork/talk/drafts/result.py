"""The result of `talk predict`: draft codes, and the ways to save them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.study import TASK, Study
from groupwork.data.transcript import Transcript
from groupwork.formats.output import protect_inputs, table_bytes
from groupwork.formats.study.draft_table import Inputs, add_drafts, read_drafts
from groupwork.formats.study.source import File
from groupwork.reports.detector_result import DetectorResult
from groupwork.talk.coding.coder import Coder
from groupwork.talk.drafts.elan import (
    review_list,
    write_draft_elan,
)
from groupwork.talk.drafts.events import CODER, caution, draft_study
from groupwork.talk.participation.result import GroupTalk, participation
from groupwork.talk.readers.files import is_audio
from groupwork.talk.roles.detector import RoleDetector
from groupwork.talk.source import Talk, pseudonymised, read_talk, require_utterances


@dataclass(frozen=True, eq=False, repr=False)
class Drafts(DetectorResult):
    """A model's codes for some talk.

    Attributes:
        study: The codes as events, with their rubric, tasks and members.
        talk: Who took part.
        layer: The layer of the codes.
        caution: The warning to show wherever they are shown.
        inputs: A fingerprint of each task's talk, by which a later run finds the drafts that it may replace.
        speech: The utterances, if ELAN files need them on tiers of their own.
    """

    study: Study
    talk: GroupTalk
    layer: str
    caution: str = field(kw_only=True)
    inputs: Inputs = field(repr=False)
    speech: pl.DataFrame | None = field(repr=False)

    @property
    def events(self) -> pl.DataFrame:
        """The drafts as a table of events, as `save` writes it."""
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
        from groupwork.talk.participation.report import Coding, talk_page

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


def draft(source: Talk, model: Coder | RoleDetector, pseudonymise: bool) -> Drafts:
    """Read talk and code it. This is the body of `talk.predict`."""
    transcript = require_utterances(read_talk(source))
    if transcript.format == "audio-tracks" and transcript.utterances["text"].is_null().all():
        raise InputError(
            "This talk was read without its words, so it cannot be coded. Leave out words=False."
        )
    transcript = pseudonymised(transcript) if pseudonymise else transcript
    study = draft_study(transcript, model)
    if pseudonymise:
        study = replace(study, events=study.events.with_columns(text=pl.lit(None, pl.String)))
    warning, inputs = caution(model, transcript), _fingerprints(transcript, model.layer)
    # Where the events do not hold every utterance's words, ELAN gets them on tiers of their own.
    needs_speech = isinstance(model, RoleDetector) or model.may_give_none
    speech = transcript.utterances if needs_speech and not pseudonymise else None
    talk = participation(transcript)
    return Drafts(study, talk, model.layer, inputs, speech, caution=warning, is_pseudonymised=pseudonymise)


def _fingerprints(transcript: Transcript, layer: str) -> Inputs:
    """Identify each task's talk by its start times, which name nobody and do not vary with --ignore."""
    spoken = pl.concat([transcript.utterances, transcript.ignored.join(transcript.utterances, TASK, "semi")])
    tasks = transcript.utterances.select(TASK).unique(maintain_order=True)
    starts = tasks.join(spoken.group_by(TASK).agg(pl.col("start_s").sort()), on=TASK, maintain_order="left")
    return {(group, task, layer): repr([layer, times]) for group, task, times in starts.rows()}


def check_outputs(
    inputs: Sequence[Path], model: Path | None, out: Path | None, elan: Path | None, report: Path | None
) -> None:
    """Refuse unusable output paths before the work starts, since transcribing takes minutes."""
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
