"""A model's predictions as a study of draft events, for people to correct."""

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.rubric import Code, Layer, Rubric
from groupwork.data.study import TASK, Study
from groupwork.data.transcript import UNCLEAR, Transcript
from groupwork.formats.study.source import build_study
from groupwork.talk.coding.coder import Coder
from groupwork.talk.coding.features import in_context
from groupwork.talk.coding.ready import FiveCodeCoder, ReadyCoder, is_english
from groupwork.talk.roles.detector import RoleDetector, role_events

CODER = "talk-model"


def draft_study(transcript: Transcript, model: Coder | RoleDetector) -> Study:
    """A study of the model's codes, whose coder is `CODER` and whose source is "model"."""
    if isinstance(model, RoleDetector):
        events, rubric = role_events(model, transcript), model.rubric
    else:
        layer = Layer(kind="event", codes=dict.fromkeys(model.codes, Code()))
        events, rubric = (
            utterance_events(model, transcript),
            model.rubric or Rubric(layers={model.layer: layer}),
        )
    if events.is_empty():
        raise InputError(
            f'The model gave none of this talk a code in "{model.layer}", so there are no drafts.'
        )
    media = transcript.recordings.select(*TASK, "media").unique()
    tasks = transcript.utterances.group_by(TASK, maintain_order=True).agg(
        duration_s=pl.max("end_s").clip(0.001)
    )
    return build_study(
        events.with_columns(coder=pl.lit(CODER), source=pl.lit("model")),
        tasks=tasks.join(media, on=TASK, how="left", maintain_order="left"),
        members=transcript.members,
        rubric=rubric,
        notes=transcript.notes,
    )


def utterance_events(coder: Coder, transcript: Transcript) -> pl.DataFrame:
    """An event for each code of each utterance. Silence gets none, so it never counts against anyone."""
    utterances, membership = transcript.timed_utterances(), coder.membership
    predicted, probabilities = coder.predict_with_proba(in_context(utterances))
    rows, codes = membership[predicted].nonzero()
    confidence = pl.Series((probabilities @ membership)[rows, codes].round(3))
    # Where no words were recognised, the code is a guess.
    no_words = pl.col("text").fill_null(UNCLEAR) == UNCLEAR
    return utterances[rows].with_columns(
        layer=pl.lit(coder.layer),
        code=pl.Series(coder.codes).gather(codes),
        confidence=pl.when(no_words).then(0.0).otherwise(confidence),
    )


def caution(model: Coder | RoleDetector, transcript: Transcript) -> str:
    """The warning to show wherever the drafts are: what they are, and how far the model can be trusted."""
    sentences = ["These codes are a model's drafts, for a person to check.", model.caution]
    texts = transcript.utterances["text"].drop_nulls().to_list()
    if isinstance(model, ReadyCoder | FiveCodeCoder) and not is_english(texts):
        warning = "This talk does not read as English, so its codes mean nothing. Train a coder of your own."
        sentences.insert(0, warning)
    if model.caution is None and (scores := model.held_out_):
        sentences.append(f"On {scores['unit_plural']} it had not seen, its kappa was {scores['kappa']:.2f}.")
    return " ".join(filter(None, sentences))
