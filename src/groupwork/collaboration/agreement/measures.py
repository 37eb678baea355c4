"""Agreement between a study's coders, on its ratings and on each layer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from groupwork.collaboration.agreement.units import matched_events, shared, time_steps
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
MOST_CODERS = 200
_STEPS_S, _TOLERANCES_S = [1.0, 5.0, 15.0, 30.0, 60.0, 120.0], [0.5, 1.0, 2.0, 5.0, 10.0]
_TRACK = [*TASK, "student"]
DISAGREEMENTS = {
    **dict.fromkeys([*_TRACK, "layer"], pl.String),
    **dict.fromkeys(["start_s", "end_s"], pl.Float64),
    "codes": pl.String,
}


@dataclass(frozen=True)
class Figures:
    """The scores of one pair of coders, one code or one time step. `n` is how much they rest on."""

    name: Any
    n: int
    scores: Scores

    def record(self, key: str) -> dict[str, Any]:
        return {key: self.name, "n": self.n, **_values(self.scores)}


@dataclass(frozen=True, eq=False)
class Section:
    """Agreement on the ratings of one dimension (`kind` "rating") or on a "state" or "event" layer.

    `setting_s` is the time step or the tolerance, and `settings` has the scores under others. `units` tasks,
    steps or events were compared, in `tasks` of the `of_tasks` that have any coding. `reason` says why a
    score is undefined, and `resampled` what the bootstrap drew.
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
    pairs: Sequence[Figures] = ()
    codes: Sequence[Figures] = ()
    settings: Sequence[Figures] = ()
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


def independent(study: Study) -> tuple[Study, list[str]]:
    """The study without what is no person's own judgement, and notes on what that was."""
    notes = []
    for what, left_out in (("drafted by a model", IS_DRAFT), ("of the consensus coder", IS_CONSENSUS)):
        tables = {"code": study.events, "rating": study.ratings}
        if found := [count(n, noun) for noun, t in tables.items() if (n := t.select(left_out.sum()).item())]:
            notes.append(f"Left out of agreement: {listing(found)} {what}.")
            study = replace(
                study, events=study.events.filter(~left_out), ratings=study.ratings.filter(~left_out)
            )
    return study, notes


def rating_agreement(study: Study, selection: Selection, seed: int) -> Section:
    dimension, scale = selection.scale(study)
    ratings = selection.ratings(study).rename({"level": "label"})
    coded = _Coded(ratings.with_columns(student=pl.lit("")), scale)
    nothing = pl.lit(None, pl.Float64)
    units = shared(coded.rows.with_columns(unit="track", start_s=nothing, end_s=nothing, weight=1.0))
    chosen = selection.rating_modality or selection.modality
    used = study.ratings["modality"].drop_nulls().unique().to_list()
    modalities = [m for m in used if (modality_name(chosen) if chosen else BOTH_MODALITIES) == m] or sorted(
        used
    )
    return coded.section(Section(dimension, "rating", coded.coders, modalities, coded.tasks), units, seed)


def layer_agreement(
    study: Study, selection: Selection, name: str, step_s: float | None, tolerance_s: float, seed: int
) -> Section:
    """Secondary codes are left out, since a coder need not give one."""
    layer = study.rubric.layers[name]
    events = study.events.clear()
    if name in study.layers:
        events = (
            replace(selection, layers=[name]).codings(study).filter(pl.col("rank").ne_missing("secondary"))
        )
    codes = list(layer.codes)
    label = pl.col("code").cast(pl.Enum(codes)).to_physical().cast(pl.Int64)
    coded = _Coded(events.select(*_TRACK, "coder", "start_s", "end_s", label=label), [*codes, NO_EVENT])
    twice = coded.rows.filter(pl.col("coder").min().over("case") < pl.col("coder").max().over("case"))
    lay_out: Callable[[float], pl.DataFrame]
    if layer.kind == "event":
        twice = with_active_coders(twice, ["case"], "track")
        lay_out, own, others = partial(matched_events, twice, nothing=len(codes)), tolerance_s, _TOLERANCES_S
    else:
        lay_out, own, others = partial(time_steps, twice), step_s or layer.step_s, _STEPS_S
    modalities = sorted(events["modality"].drop_nulls().unique())
    section = Section(name, layer.kind, coded.coders, modalities, coded.tasks, own)
    section = coded.section(section, lay_out(own), seed)
    settings = []
    for seconds in sorted({own, *others}) if len(twice) else ():
        if seconds == own:
            settings.append(Figures(seconds, section.units, section.scores))
        elif len(units := lay_out(seconds)):
            codings = coded.codings(units)[0]
            settings.append(Figures(seconds, int(codings.weight.sum()), measure(codings, None).overall))
    return replace(section, settings=settings)


class _Coded:
    """Codings with numbers for names: `track` is one student in one task, and `case` one task."""

    def __init__(self, rows: pl.DataFrame, labels: Sequence[str]) -> None:
        self.labels, coder = labels, pl.col("coder").fill_null(UNNAMED)
        self.coders = sorted(
            rows.select(coder.unique()).to_series(), key=lambda name: (natural_key(name), name)
        )
        if len(self.coders) > MOST_CODERS:
            raise InputError(
                f"There are {len(self.coders):,} coders; agreement takes up to {MOST_CODERS}. "
                'Check that the "coder" column holds the names of coders.'
            )
        self.tracks = (
            rows.select(_TRACK)
            .unique()
            .sort(_TRACK)
            .with_columns(
                track=pl.int_range(pl.len()),
                case=pl.struct(TASK).rle_id().cast(pl.Int64),
                team=pl.col("group").rle_id().cast(pl.Int64),
            )
        )
        self.tasks = self.tracks["case"].n_unique()
        number = coder.cast(pl.Enum(self.coders)).to_physical().cast(pl.Int64)
        self.rows = rows.join(self.tracks, on=_TRACK).with_columns(number).drop(*_TRACK, "team")

    def codings(self, units: pl.DataFrame, ordered: bool = False) -> tuple[Codings, str | None]:
        """The bootstrap draws whole groups; where those are too few, tasks, or else students' timelines."""
        each = units.filter(pl.col("unit").ne_missing(pl.col("unit").shift()))
        resampled = None
        for column, noun in (("team", "groups"), ("case", "tasks"), ("track", "students' timelines")):
            cluster = self.tracks[column].to_numpy()[each["track"].to_numpy()]
            cluster = (np.bincount(cluster) > 0).cumsum()[cluster] - 1
            if cluster.max() + 1 >= FEWEST_UNITS:
                resampled = noun
                break
        unit, coder, label = (units[name].to_numpy() for name in ("unit", "coder", "label"))
        return Codings(
            unit, coder, label, each["weight"].to_numpy(), cluster, len(self.labels), ordered
        ), resampled

    def section(self, section: Section, units: pl.DataFrame, seed: int) -> Section:
        if not len(units):
            return replace(section, reason=self._nothing_shared(section))
        codings, resampled = self.codings(units, section.kind == "rating")
        found = measure(codings, seed)
        reason = None
        if len(found.labels) == 1:
            reason = (
                f'Every coder always gave "{self.labels[codings.label[0]]}", so agreement cannot be told '
                "from chance and the kappas are undefined."
            )
        elif any(score.value is None for score in found.overall.values()):
            reason = "What the coders share varies too little for some of the statistics to be defined."
        return replace(
            section,
            tasks=self.tracks["case"].gather(units["track"].unique()).n_unique(),
            units=int(codings.weight.sum()),
            scores=found.overall,
            pairs=[
                Figures([self.coders[c] for c in pair], int(n), s) for pair, (n, s) in found.pairs.items()
            ],
            codes=[
                Figures(self.labels[k], int(n), scores)
                for k, (n, scores) in found.labels.items()
                if self.labels[k] is not NO_EVENT
            ],
            reason=reason,
            resampled=resampled,
            icc_form=found.icc_form,
            disagreements=partial(self._disagreements, section, units),
        )

    def _nothing_shared(self, section: Section) -> str:
        what = "ratings" if section.kind == "rating" else "codes"
        if not self.coders:
            return f"There are no {what} by people to compare."
        if self.coders == [UNNAMED]:
            return f'The {what} name no coder. Say whose they are in the file names or in a "coder" column.'
        if len(self.coders) == 1:
            return f"Only {self.coders[0]} gave these {what}. Agreement needs a second coder for some tasks."
        same = "task, student and time step" if section.kind == "state" else "task"
        return (
            f"No two of {listing(self.coders)} gave {what} for the same {same}. "
            "Check that they use the same names and modality."
        )

    def _disagreements(self, section: Section, units: pl.DataFrame) -> pl.DataFrame:
        """A row for each stretch in which the coders differ in the same way."""
        label = pl.col("label")
        differing = units.filter(label.min().over("unit") < label.max().over("unit"))
        said = pl.Series(self.coders).gather(differing["coder"]) + ": "
        rows = (
            differing.with_columns(codes=said + pl.Series(self.labels).gather(differing["label"]))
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
