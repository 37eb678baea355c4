"""A coder's answers as events that are marked as a model's, for people to correct."""

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.rubric import Code, Layer, Rubric
from groupwork.data.study import TASK, Study
from groupwork.data.transcript import UNCLEAR, Transcript
from groupwork.formats.study.source import build_study
from groupwork.talk.coding.coder import Coder
from groupwork.talk.coding.features import in_context
from groupwork.talk.coding.ready import FiveCodeCoder, ReadyCoder, is_english

CODER = "talk-model"


def draft_study(transcript: Transcript, coder: Coder) -> Study:
    """An event for each code of each utterance. Silence gets none, so it never counts against anyone."""
    said = transcript.timed_utterances()
    predicted, probabilities = coder.predict_with_proba(in_context(said))
    membership, codes = coder.membership, coder.codes
    rows, given = membership[predicted].nonzero()
    if not len(rows):
        raise InputError(f'The coder gave no utterance a code in "{coder.layer}", so there are no drafts.')
    events = said[rows].with_columns(
        layer=pl.lit(coder.layer),
        code=pl.Series(codes).gather(given),
        coder=pl.lit(CODER),
        source=pl.lit("model"),
        confidence=(probabilities @ membership)[rows, given].round(3),
    )
    # Where no words were heard, the code is a guess.
    unheard = pl.col("text").fill_null(UNCLEAR) == UNCLEAR
    events = events.with_columns(confidence=pl.when(unheard).then(0.0).otherwise("confidence"))
    own = Rubric(layers={coder.layer: Layer(kind="event", codes=dict.fromkeys(codes, Code()))})
    media = transcript.recordings.select(*TASK, "media").unique()
    tasks = said.group_by(TASK, maintain_order=True).agg(duration_s=pl.max("end_s").clip(0.001))
    return build_study(
        events,
        tasks=tasks.join(media, on=TASK, how="left", maintain_order="left"),
        members=transcript.members,
        rubric=coder.rubric or own,
        notes=transcript.notes,
    )


def caution(coder: Coder, transcript: Transcript) -> str:
    """What goes wherever the drafts are shown."""
    said = ["These codes are a model's drafts, for a person to check.", coder.caution]
    if isinstance(coder, ReadyCoder | FiveCodeCoder) and not is_english(
        transcript.utterances["text"].drop_nulls().to_list()
    ):
        said.insert(
            0, "This talk does not read as English, so its codes mean nothing. Train a coder of your own."
        )
    if coder.caution is None and (scores := coder.held_out_):
        said.append(f"On {scores['unit_plural']} it had not seen, its kappa was {scores['kappa']:.2f}.")
    return " ".join(filter(None, said))
