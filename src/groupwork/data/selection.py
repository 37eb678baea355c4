"""Selecting the layers, coders, modality and ratings that an analysis uses."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from groupwork.data.active_coders import with_active_coders
from groupwork.data.errors import Faults, InputError, choose
from groupwork.data.names import modality_name
from groupwork.data.study import BOTH_MODALITIES, CONSENSUS, EVENTS, MAX_TASK_S, TASK, Study
from groupwork.data.words import normalise_name

AFFECT = "affect"
IS_CONSENSUS = pl.col("coder").str.to_lowercase().eq_missing(CONSENSUS)
IS_DRAFT = pl.col("source").eq_missing("model")


@dataclass(frozen=True)
class Selection:
    """The part of a study to use. What is left as None is chosen as docs/researchers.md describes."""

    layers: Sequence[str] = ()
    coder: str | None = None
    modality: str | None = None
    rating_modality: str | None = None
    dimension: str = "quality"

    def __post_init__(self) -> None:
        if isinstance(self.layers, str):
            object.__setattr__(self, "layers", [self.layers])

    def layer_names(self, study: Study) -> list[str]:
        """The chosen layers as the rubric spells them; by default all that have events."""
        spellings = study.rubric.layer_spellings()
        chosen = [
            choose(spellings.get(normalise_name(n), n), study.layers, "a coded layer") for n in self.layers
        ]
        return [name for name in study.layers if name in chosen or not chosen]

    def for_rating(self, study: Study) -> "Selection":
        """This selection with its layers listed, and without "affect", which may never feed a rating."""
        layers = [name for name in self.layer_names(study) if normalise_name(name) != AFFECT]
        if not layers or any(normalise_name(name) == AFFECT for name in self.layers):
            raise InputError(
                f'The layer "{AFFECT}" is for research only and never feeds a rating. Use another.'
            )
        return replace(self, layers=layers)

    def scale(self, study: Study) -> tuple[str, tuple[str, ...]]:
        """The chosen dimension's name and its ratings, worst first."""
        name = choose(self.dimension, study.rubric.scales, "a dimension of the rubric")
        return name, study.rubric.scales[name]

    def codings(self, study: Study) -> pl.DataFrame:
        """Every coder's events in the chosen layers and modality, without the user's further columns."""
        events = study.events.select(*EVENTS).filter(pl.col("layer").is_in(self.layer_names(study)))
        if self.coder:
            coder = choose(self.coder, sorted(events["coder"].drop_nulls().unique()), "a coder in this study")
            events = events.filter(pl.col("coder") == coder)
        return _one_modality(events, self.modality, [*TASK, "layer"])

    def events(self, study: Study) -> pl.DataFrame:
        """The events to use: the consensus where it has codes, else all people's, else a model's drafts.

        In a state layer, a few corrections by people replace only the drafts that they cover.
        """
        codings = self.codings(study)
        only_drafts = IS_DRAFT.all().over(*TASK, "layer")
        events = codings.filter(~IS_DRAFT | only_drafts)
        settled = IS_CONSENSUS.any().over(*TASK, "layer")
        parts = [events.filter(~settled)]
        for (name,), rows in events.filter(settled).partition_by("layer", as_dict=True).items():
            parts.append(rows.filter(IS_CONSENSUS))
            if study.rubric.layers[name].kind == "state":
                parts.append(_time_left_open(rows, IS_CONSENSUS))
            else:
                _check_whole_consensus(rows)
        corrected = codings.filter(IS_DRAFT.any().over(*TASK, "layer"), ~only_drafts)
        for (name,), rows in corrected.partition_by("layer", as_dict=True).items():
            if study.rubric.layers[name].kind == "state":
                parts.append(_uncorrected_drafts(rows))
        return pl.concat(parts)

    def ratings(self, study: Study) -> pl.DataFrame:
        """Every coder's rating in the chosen modality: group, task, coder and `level` (0 is the worst)."""
        dimension, scale = self.scale(study)
        if dimension not in study.ratings:
            return study.ratings.select(*TASK, "coder", level=pl.lit(0, pl.Int64)).clear()
        ratings = study.ratings.filter(pl.col(dimension).is_not_null(), ~IS_DRAFT)
        modality = self.rating_modality
        if not modality and self.modality and modality_name(self.modality) in ratings["modality"].to_list():
            modality = self.modality
        level = pl.col(dimension).replace_strict(scale, range(len(scale)), return_dtype=pl.Int64)
        return _one_modality(ratings, modality, TASK).select(*TASK, "coder", level=level)

    def agreed(self, study: Study) -> dict[tuple[str, str], int]:
        """Each rated task's level: the consensus coder's, else what `agreed_level` makes of all coders'."""
        ratings = self.ratings(study).filter(IS_CONSENSUS.or_(~IS_CONSENSUS.any().over(TASK)))
        by_task = ratings.group_by(TASK).agg("level")
        return {(group, task): agreed_level(levels) for group, task, levels in by_task.iter_rows()}


def agreed_level(levels: Sequence[int]) -> int:
    """The level that more than half of the coders gave, else the lower median."""
    level, votes = Counter(levels).most_common(1)[0]
    return level if 2 * votes > len(levels) else sorted(levels)[(len(levels) - 1) // 2]


def _uncorrected_drafts(events: pl.DataFrame) -> pl.DataFrame:
    """One layer's drafts, cut down to the time that people left uncoded.

    People who coded half of a task's drafted time have made a coding of their own, whose gaps are meant.
    """
    seconds = (pl.col("end_s") - pl.col("start_s")).sum()
    drafted = events.filter(IS_DRAFT).group_by(TASK).agg(drafted_s=seconds)
    left = _time_left_open(events, ~IS_DRAFT).join(drafted, on=TASK, maintain_order="left")
    return left.filter(2 * seconds.over(TASK) > pl.col("drafted_s")).drop("drafted_s")


def _time_left_open(events: pl.DataFrame, outranks: pl.Expr) -> pl.DataFrame:
    """One layer's other spans, cut down to the time that the rows for which `outranks` holds leave open."""
    student, start, end = [*TASK, "student"], pl.col("start_s"), pl.col("end_s")
    settled = events.filter(outranks).select(*student, "start_s", "end_s")
    close = events.select(student).unique().with_columns(start_s=MAX_TASK_S + 0.0, end_s=MAX_TASK_S + 0.0)
    opens = end.cum_max().shift().over(student).fill_null(0)
    gaps = pl.concat([settled, close]).sort("start_s").select(*student, opens=opens, closes=start)
    # A sliver between two annotations is no gap.
    gaps = gaps.filter(pl.col("closes") - pl.col("opens") >= 1)
    others = events.filter(~outranks).join(gaps, on=student, maintain_order="left_right")
    cut = others.filter(start < pl.col("closes"), end > pl.col("opens")).with_columns(
        start_s=pl.max_horizontal(start, "opens"), end_s=pl.min_horizontal(end, "closes")
    )
    return cut.select(events.columns)


def _check_whole_consensus(events: pl.DataFrame) -> None:
    """Refuse a consensus that covers only part of an event layer.

    Where it has no events, there is no telling whether it rejected the other coders' or never looked.
    """
    watched = (
        pl.col("active_coders").list.eval(pl.element().str.to_lowercase().eq_missing(CONSENSUS)).list.any()
    )
    open_tasks = with_active_coders(events, TASK).filter(~watched).group_by(*TASK, "layer").len().sort(TASK)
    Faults(
        f'Group "{group}", task "{task}": the consensus on "{layer}" covers only part of the task, and other '
        f"coders have {n} events outside it. Complete it, or choose one coder with --coder."
        for group, task, layer, n in open_tasks.iter_rows()
    ).raise_any()


def _one_modality(table: pl.DataFrame, wanted: str | None, unit: list[str]) -> pl.DataFrame:
    """Keep the rows of one modality in each `unit`.

    That is `wanted` if given; else audio and video together; else the rows that name none; else the only one.
    """
    modality = pl.col("modality")
    present = sorted(table["modality"].drop_nulls().unique())
    if wanted:
        chosen = choose(modality_name(wanted), present, "a modality in this study")
        return table.filter((modality == chosen) | modality.is_null().all().over(unit))
    if table["modality"].n_unique() < 2:
        return table
    preference = pl.when(modality == BOTH_MODALITIES).then(2).when(modality.is_null()).then(1).otherwise(0)
    table = table.filter(preference == preference.max().over(unit))
    if table.select(modality.n_unique().over(unit).max()).item() > 1:
        raise InputError(
            f"Some tasks are coded in several modalities ({', '.join(present)}). Pick one with --modality."
        )
    return table
