"""Agreement between a study's coders, on its ratings and on each layer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from groupwork.collaboration.agreement.units import matched_events, shared_units, time_steps
from groupwork.data.active_coders import with_active_coders
from groupwork.data.errors import InputError
from groupwork.data.names import modality_name
from groupwork.data.selection import IS_CONSENSUS, IS_DRAFT, Selection
from groupwork.data.study import BOTH_MODALITIES, TASK, Study
from groupwork.data.words import count, listing, natural_key
from groupwork.learning.agreement import Codings, Scores, measure
from groupwork.learning.scores import FEWEST_UNITS, Score

STATISTICS = ("agreement", "cohen_kappa", "fleiss_kappa", "krippendorff_alpha")
UNNAMED, NO_EVENT = "(unnamed)", "(no event)"
MAX_CODERS = 200
_STEPS_S, _TOLERANCES_S = [1.0, 5.0, 15.0, 30.0, 60.0, 120.0], [0.5, 1.0, 2.0, 5.0, 10.0]
_TRACK = [*TASK, "student"]
DISAGREEMENTS = {
    **dict.fromkeys([*_TRACK, "layer"], pl.String),
    **dict.fromkeys(["start_s", "end_s"], pl.Float64),
    "codes": pl.String,
}


@dataclass(frozen=True)
class Breakdown:
    """The scores of one pair of coders, one code, or one time step or tolerance, which rest on `n` units."""

    name: Any
    n: int
    scores: Scores

    def record(self, key: str) -> dict[str, Any]:
        return {key: self.name, "n": self.n, **_values(self.scores)}


@dataclass(frozen=True, eq=False)
class AgreementSection:
    """Agreement on the ratings of one dimension (`kind` "rating") or on a "state" or "event" layer.

    Attributes:
        of_tasks: How many tasks have any coding. Two or more people coded `tasks` of them.
        setting_s: The time step of a state layer, or the tolerance of an event layer.
        units: How many tasks, student steps or pairings of events were compared.
        scores: Each statistic for all coders together.
        pairs: The same for each pair of coders, `codes` for each code, and `settings` for other settings.
        reason: Why a score is undefined.
        resampled: What the bootstrap drew: groups, tasks or students' timelines.
        disagreements: Makes the table of where the coders differ.
    """

    name: str
    kind: str
    coders: Sequence[str]
    modalities: Sequence[str]
    of_tasks: int
    setting_s: float | None = None
    tasks: int = 0
    units: int = 0
    scores: Scores = field(default_factory=lambda: dict.fromkeys(STATISTICS, Score(None)))
    pairs: Sequence[Breakdown] = ()
    codes: Sequence[Breakdown] = ()
    settings: Sequence[Breakdown] = ()
    reason: str | None = None
    resampled: str | None = None
    icc_form: str | None = None
    disagreements: Callable[[], pl.DataFrame] = field(default=partial(pl.DataFrame, schema=DISAGREEMENTS))

    @property
    def setting(self) -> str:
        return "tolerance" if self.kind == "event" else "step"

    @property
    def basis(self) -> str:
        """How much was compared, in a sentence."""
        what = {
            "rating": "",
            "state": f": {count(self.units, 'student step')} of {self.setting_s or 0:g} s",
            "event": f": {count(self.units, 'pairing')} of events, within {self.setting_s or 0:g} s",
        }[self.kind]
        seen = f" ({listing(self.modalities)})" if self.modalities else ""
        who = "Both" if len(self.coders) == 2 else f"Two or more of the {len(self.coders)}"
        return (
            f"{who} coders {'rated' if self.kind == 'rating' else 'coded'} "
            f"{self.tasks:,} of {count(self.of_tasks, 'task')}{seen}{what}."
        )

    def record(self) -> dict[str, Any]:
        record = {
            **_values(self.scores),
            "reason": self.reason,
            **{
                key: getattr(self, key) for key in ("name", "kind", "units", "tasks", "of_tasks", "resampled")
            },
            "coders": list(self.coders),
            "modalities": list(self.modalities),
            "pairs": [pair.record("coders") for pair in self.pairs],
            "codes": [code.record("code") for code in self.codes],
        }
        if self.kind == "rating":
            return record | {"icc_form": self.icc_form}
        key = f"{self.setting}_s"
        return record | {key: self.setting_s, f"{self.setting}s": [s.record(key) for s in self.settings]}


def _values(scores: Scores) -> dict[str, Any]:
    intervals = {name: score.interval for name, score in scores.items()}
    return {**{name: score.value for name, score in scores.items()}, "intervals": intervals}


def independent_codings(study: Study) -> tuple[Study, list[str]]:
    """The study without models' drafts and the consensus, and notes on how much that left out."""
    notes = []
    for what, left_out in (("drafted by a model", IS_DRAFT), ("of the consensus coder", IS_CONSENSUS)):
        tables = {"code": study.events, "rating": study.ratings}
        if found := [count(n, noun) for noun, t in tables.items() if (n := t.select(left_out.sum()).item())]:
            notes.append(f"Left out of agreement: {listing(found)} {what}.")
            study = replace(
                study, events=study.events.filter(~left_out), ratings=study.ratings.filter(~left_out)
            )
    return study, notes


def rating_agreement(study: Study, selection: Selection, seed: int) -> AgreementSection:
    """Agreement on the selected rating dimension, with a task as the unit."""
    dimension, scale = selection.scale(study)
    ratings = selection.ratings(study).rename({"level": "label"})
    coded = _NumberedCodings(ratings.with_columns(student=pl.lit("")), scale)
    nothing = pl.lit(None, pl.Float64)
    units = shared_units(coded.rows.with_columns(unit="track", start_s=nothing, end_s=nothing, weight=1.0))
    chosen = selection.rating_modality or selection.modality
    used = study.ratings["modality"].drop_nulls().unique().to_list()
    modalities = [m for m in used if (modality_name(chosen) if chosen else BOTH_MODALITIES) == m] or sorted(
        used
    )
    return coded.section(
        AgreementSection(dimension, "rating", coded.coders, modalities, coded.tasks), units, seed
    )


def layer_agreement(
    study: Study, selection: Selection, name: str, step_s: float | None, tolerance_s: float, seed: int
) -> AgreementSection:
    """Agreement on one layer. Secondary codes are left out, since a coder need not give one."""
    layer = study.rubric.layers[name]
    events = study.events.clear()
    if name in study.layers:
        events = (
            replace(selection, layers=[name]).codings(study).filter(pl.col("rank").ne_missing("secondary"))
        )
    codes = list(layer.codes)
    label = pl.col("code").cast(pl.Enum(codes)).to_physical().cast(pl.Int64)
    coded = _NumberedCodings(
        events.select(*_TRACK, "coder", "start_s", "end_s", label=label), [*codes, NO_EVENT]
    )
    double_coded = coded.rows.filter(pl.col("coder").min().over("case") < pl.col("coder").max().over("case"))
    units_at: Callable[[float], pl.DataFrame]
    if layer.kind == "event":
        double_coded = with_active_coders(double_coded, ["case"], "track")
        units_at, setting_s, others = (
            partial(matched_events, double_coded, no_event=len(codes)),
            tolerance_s,
            _TOLERANCES_S,
        )
    else:
        units_at, setting_s, others = partial(time_steps, double_coded), step_s or layer.step_s, _STEPS_S
    modalities = sorted(events["modality"].drop_nulls().unique())
    section = AgreementSection(name, layer.kind, coded.coders, modalities, coded.tasks, setting_s)
    section = coded.section(section, units_at(setting_s), seed)
    settings = []
    for seconds in sorted({setting_s, *others}) if len(double_coded) else ():
        if seconds == setting_s:
            settings.append(Breakdown(seconds, section.units, section.scores))
        elif len(units := units_at(seconds)):
            codings = coded.codings(units)[0]
            settings.append(Breakdown(seconds, int(codings.weight.sum()), measure(codings, None).overall))
    return replace(section, settings=settings)


class _NumberedCodings:
    """Coded rows with numbers for names: a `track` is one student in one task, and a `case` a task."""

    def __init__(self, rows: pl.DataFrame, labels: Sequence[str]) -> None:
        self.labels, coder = labels, pl.col("coder").fill_null(UNNAMED)
        self.coders = sorted(
            rows.select(coder.unique()).to_series(), key=lambda name: (natural_key(name), name)
        )
        if len(self.coders) > MAX_CODERS:
            raise InputError(
                f"There are {len(self.coders):,} coders; agreement takes up to {MAX_CODERS}. "
                'Check that the "coder" column holds the names of coders.'
            )
        self.tracks = (
            rows.select(_TRACK)
            .unique()
            .sort(_TRACK)
            .with_columns(
                track=pl.int_range(pl.len()),
                case=pl.struct(TASK).rle_id().cast(pl.Int64),
                group_number=pl.col("group").rle_id().cast(pl.Int64),
            )
        )
        self.tasks = self.tracks["case"].n_unique()
        number = coder.cast(pl.Enum(self.coders)).to_physical().cast(pl.Int64)
        self.rows = rows.join(self.tracks, on=_TRACK).with_columns(number).drop(*_TRACK, "group_number")

    def codings(self, units: pl.DataFrame, ordered: bool = False) -> tuple[Codings, str | None]:
        """The units as arrays for the statistics, and what the bootstrap will draw.

        It draws whole groups; where those are too few, tasks, or else students' timelines.
        """
        each = units.filter(pl.col("unit").ne_missing(pl.col("unit").shift()))
        resampled = None
        for column, noun in (("group_number", "groups"), ("case", "tasks"), ("track", "students' timelines")):
            cluster = self.tracks[column].to_numpy()[each["track"].to_numpy()]
            cluster = (np.bincount(cluster) > 0).cumsum()[cluster] - 1
            if cluster.max() + 1 >= FEWEST_UNITS:
                resampled = noun
                break
        unit, coder, label = (units[name].to_numpy() for name in ("unit", "coder", "label"))
        return Codings(
            unit, coder, label, each["weight"].to_numpy(), cluster, len(self.labels), ordered
        ), resampled

    def section(self, section: AgreementSection, units: pl.DataFrame, seed: int) -> AgreementSection:
        """The section with the scores of these units filled in."""
        if not len(units):
            return replace(section, reason=self._why_nothing_shared(section))
        codings, resampled = self.codings(units, section.kind == "rating")
        measured = measure(codings, seed)
        reason = None
        if len(measured.labels) == 1:
            reason = (
                f'Every coder always gave "{self.labels[codings.label[0]]}", so agreement cannot be told '
                "from chance and the kappas are undefined."
            )
        elif any(score.value is None for score in measured.overall.values()):
            reason = "What the coders share varies too little for some of the statistics to be defined."
        return replace(
            section,
            tasks=self.tracks["case"].gather(units["track"].unique()).n_unique(),
            units=int(codings.weight.sum()),
            scores=measured.overall,
            pairs=[
                Breakdown([self.coders[c] for c in pair], int(n), s)
                for pair, (n, s) in measured.pairs.items()
            ],
            codes=[
                Breakdown(self.labels[k], int(n), scores)
                for k, (n, scores) in measured.labels.items()
                if self.labels[k] is not NO_EVENT
            ],
            reason=reason,
            resampled=resampled,
            icc_form=measured.icc_form,
            disagreements=partial(self._disagreements, section, units),
        )

    def _why_nothing_shared(self, section: AgreementSection) -> str:
        what = "ratings" if section.kind == "rating" else "codes"
        if not self.coders:
            return f"There are no {what} by people to compare."
        if self.coders == [UNNAMED]:
            return (
                f"These {what} are a single coding. Agreement needs a second coder for some tasks, with each "
                'coder\'s name in the file names or in a "coder" column.'
            )
        if len(self.coders) == 1:
            return f"Only {self.coders[0]} gave these {what}. Agreement needs a second coder for some tasks."
        same = "task, student and time step" if section.kind == "state" else "task"
        return (
            f"No two of {listing(self.coders)} gave {what} for the same {same}. "
            "Check that they use the same names and modality."
        )

    def _disagreements(self, section: AgreementSection, units: pl.DataFrame) -> pl.DataFrame:
        """A row for each stretch in which the coders differ in the same way."""
        label = pl.col("label")
        differing = units.filter(label.min().over("unit") < label.max().over("unit"))
        coder_names = pl.Series(self.coders).gather(differing["coder"]) + ": "
        rows = (
            differing.with_columns(codes=coder_names + pl.Series(self.labels).gather(differing["label"]))
            .group_by("unit", maintain_order=True)
            .agg(pl.col("track", "start_s").min(), pl.col("end_s").max(), pl.col("codes").str.join(" | "))
            .sort("track", "start_s", maintain_order=True)
        )
        if section.kind == "state":
            joined = pl.all_horizontal(
                pl.col(a).eq_missing(pl.col(b).shift())
                for a, b in (("track", "track"), ("codes", "codes"), ("start_s", "end_s"))
            )
            rows = rows.group_by(run=(~joined).cum_sum(), maintain_order=True).agg(
                pl.col("track", "start_s", "codes").first(), pl.col("end_s").last()
            )
        rows = rows.hstack(self.tracks.select(_TRACK)[rows["track"]])
        named = rows.with_columns(pl.col("student").replace("", None), layer=pl.lit(section.name))
        return named.select(*DISAGREEMENTS)
