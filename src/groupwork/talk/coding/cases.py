"""A study's coded utterances as cases to learn from."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.rubric import Rubric
from groupwork.data.selection import IS_DRAFT, Selection
from groupwork.data.study import CONSENSUS, RATINGS, TASK, TASKS, Study
from groupwork.data.transcript import SPAN, study_transcript
from groupwork.data.words import count, listing
from groupwork.learning.cases import Cases, Control
from groupwork.talk.coding.coder import RARE, LengthCoder
from groupwork.talk.coding.features import in_context

NO_CODE = "(no code)"
MAX_COMBINATIONS = 60
Codes = tuple[str, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class UtteranceCases(Cases):
    """A case for each utterance that people coded in one layer.

    Attributes:
        layer: The layer.
        rubric: The study's rubric.
        combinations: The codes of each label that is not a single code.
        codes: Each case's true codes: the consensus, or else the majority's.
        by_coder: For each case, the codes that each person gave.
    """

    layer: str
    rubric: Rubric
    combinations: dict[str, Codes]
    codes: list[Codes]
    by_coder: list[dict[str, Codes]]


def utterance_cases(study: Study, selection: Selection, speech: pl.DataFrame | None = None) -> UtteranceCases:
    """The utterances that people coded in one layer. Models' drafts lend their text, and never their codes.

    `speech` has further utterances, from speech tiers, for events that have no text of their own.
    """
    if speech is not None:
        study = replace(study, events=_aligned_to_speech(study.events, speech))
    utterances = study_transcript(study, speech).utterances.drop_nulls("text").with_row_index("_case")
    if not len(utterances):
        raise InputError(
            'No event in this study has text. Add a "text" column to the events, '
            "or a speech tier for each student."
        )
    layer = _chosen_layer(study, selection, coded_layers(study, speech))
    chosen = Selection([layer], selection.coder, selection.modality).codings(study).filter(~IS_DRAFT)
    events = chosen.join(utterances.drop("text"), on=SPAN, maintain_order="left")
    codings_by_case, sparse = _codings(events, utterances, list(study.rubric.layers[layer].codes))
    truth = [_agreed(codings) for codings in codings_by_case.values()]
    notes = []
    if textless := len(chosen) - len(events):
        notes.append(f"Left out {count(textless, 'code')} with no text.")
    if sparse:
        notes.append(
            f'In the tasks coded for "{layer}", an utterance without a code counts as "{NO_CODE}". '
            "Code a task whole, or not at all."
        )
    names, combinations = _labels(truth, list(study.rubric.layers[layer].codes))
    if rare := sum(codes not in names for codes in truth):
        notes.append(
            f"Combinations of codes too rare to learn are scored as wrong: {count(rare, 'utterance')}."
        )
    labels = (*names.values(), *([RARE] if rare else []))
    index = {codes: i for i, codes in enumerate(names)}
    inputs = in_context(utterances)[list(codings_by_case)]
    people = [
        {coder: codes for coder, codes in own.items() if coder.lower() != CONSENSUS}
        for own in codings_by_case.values()
    ]
    return UtteranceCases(
        inputs,
        np.array([index.get(codes, len(index)) for codes in truth], dtype=np.int64),
        labels,
        ids := with_user_columns(utterances[list(codings_by_case)].select(SPAN), study),
        "group",
        controls={"utterance length": Control(LengthCoder(combinations=combinations), inputs)},
        people=linked_people(ids, study),
        simulated=study.simulated,
        notes=(*study.notes, *notes),
        layer=layer,
        rubric=study.rubric,
        combinations=combinations,
        codes=truth,
        by_coder=people,
    )


def _aligned_to_speech(events: pl.DataFrame, speech: pl.DataFrame) -> pl.DataFrame:
    """Give each event that has no text the student and times of the utterance that it codes.

    That is its student's utterance at the event's midpoint, or else anyone's with exactly the same times.
    """
    span = ["student", "start_s", "end_s"]
    who, middle = pl.col("student").str.to_lowercase(), (pl.col("start_s") + pl.col("end_s")) / 2
    found = speech.with_columns(_who=who, _at="start_s", _utterance=pl.struct(span)).sort("_at")
    same = found.select(*TASK, "start_s", "end_s", _same="_utterance").unique(
        [*TASK, "start_s", "end_s"], keep="none"
    )
    joined = (
        events.with_columns(_who=who, _at=middle)
        .sort("_at")
        .join_asof(
            found.select(*TASK, "_who", "_at", "_utterance"),
            on="_at",
            by=[*TASK, "_who"],
            check_sortedness=False,
        )
        .join(same, on=[*TASK, "start_s", "end_s"], how="left", maintain_order="left")
    )
    around = pl.col("_utterance").struct.field("end_s") >= pl.col("_at")
    moved = pl.when(pl.col("text").is_null()).then(pl.when(around).then("_utterance").otherwise("_same"))
    return joined.with_columns(moved.struct.field(c).fill_null(pl.col(c)) for c in span).select(
        events.columns
    )


def coded_layers(study: Study, speech: pl.DataFrame | None) -> list[str]:
    """The layers in which a person has coded an utterance that has text."""
    events = study.events if speech is None else _aligned_to_speech(study.events, speech)
    utterances = study_transcript(study, speech).utterances.drop_nulls("text")
    layers = set(events.filter(~IS_DRAFT).join(utterances, on=SPAN, how="semi")["layer"])
    return [name for name in study.layers if name in layers]


def _chosen_layer(study: Study, selection: Selection, coded: list[str]) -> str:
    wanted = [name for name in selection.layer_names(study) if name in coded]
    if not wanted:
        raise InputError(
            f"No utterance has a person's code in {listing(selection.layer_names(study))}. A model's drafts "
            "are not learned from until someone has checked them and run `groupwork talk confirm`."
        )
    if len(wanted) > 1:
        raise InputError(f"The utterances are coded in {listing(wanted)}. Choose one with --layer.")
    return wanted[0]


def _codings(
    events: pl.DataFrame, utterances: pl.DataFrame, order: list[str]
) -> tuple[dict[int, dict[str, Codes]], bool]:
    """Each case's codes by coder, and whether the layer is sparse, so that having no code is a label too."""
    events = events.with_columns(pl.col("coder").fill_null(""))
    coded_ranges = events.group_by(*TASK, "coder").agg(
        first=pl.col("_case").min(), last=pl.col("_case").max(), coded=pl.col("_case").n_unique()
    )
    # If nearly all utterances between a coder's first and last code have one, the rest are not coded yet.
    people = coded_ranges.filter(pl.col("coder").str.to_lowercase() != CONSENSUS)
    judged = people if len(people) else coded_ranges
    sparse = bool(judged.select(pl.sum("coded") < 0.9 * (pl.col("last") - pl.col("first") + 1).sum()).item())
    codings_by_case: dict[int, dict[str, Codes]] = {}
    if sparse:
        for case, coder in utterances.join(coded_ranges, on=TASK).select("_case", "coder").iter_rows():
            codings_by_case.setdefault(case, {})[coder] = ()
    for case, coder, codes in events.group_by("_case", "coder").agg(pl.col("code").unique()).iter_rows():
        codings_by_case.setdefault(case, {})[coder] = tuple(sorted(codes, key=order.index))
    return {case: dict(sorted(codings_by_case[case].items())) for case in sorted(codings_by_case)}, sparse


def _agreed(codings: dict[str, Codes]) -> Codes:
    """The consensus, else what most coders gave; on a tie, what the first of them by name gave."""
    consensus = [codes for coder, codes in codings.items() if coder.lower() == CONSENSUS]
    return consensus[0] if consensus else Counter(codings.values()).most_common(1)[0][0]


def _labels(truth: list[Codes], order: list[str]) -> tuple[dict[Codes, str], dict[str, Codes]]:
    """The name of each set of codes that can be learned, and the sets that are not a single code, by name."""
    counts = Counter(truth)
    others = [codes for codes, n in counts.most_common() if len(codes) != 1 and n > 1]
    combinations = {" + ".join(codes) or NO_CODE: codes for codes in others[:MAX_COMBINATIONS]}
    singles: dict[Codes, str] = {(code,): code for code in order if (code,) in counts}
    return singles | {codes: name for name, codes in combinations.items()}, combinations


def with_user_columns(spans: pl.DataFrame, study: Study) -> pl.DataFrame:
    """Add the user's own columns of tasks and ratings, such as the class, so that they can be held out by."""
    for table, standard in ((study.tasks, TASKS), (study.ratings, RATINGS)):
        own = [c for c in table.columns if c not in (*standard, *study.rubric.dimensions, *spans.columns)]
        if own:
            by_task = table.group_by(TASK).agg(pl.col(own).drop_nulls().first())
            spans = spans.join(by_task, on=TASK, how="left", maintain_order="left")
    return spans


def linked_people(ids: pl.DataFrame, study: Study) -> list[list[str]] | None:
    """Each case's `person` from the study's members, or None if the study links nobody across groups."""
    known = study.members.drop_nulls("person").select("group", "student", "person").rows()
    person = {(group, student): [name] for group, student, name in known}
    return [person.get(row, []) for row in ids.select("group", "student").rows()] if person else None
