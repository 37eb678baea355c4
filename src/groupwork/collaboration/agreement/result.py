"""How far a study's coders agree."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from groupwork.collaboration.agreement.disagreement_files import disagreement_files
from groupwork.collaboration.agreement.measures import (
    STATISTICS,
    Figures,
    Section,
    independent,
    layer_agreement,
    rating_agreement,
)
from groupwork.data.errors import InputError
from groupwork.data.selection import Selection
from groupwork.data.study import Study
from groupwork.formats.output import write_new_files
from groupwork.formats.study.source import File
from groupwork.learning.scores import Score

TOLERANCE_S = 2.0
LONGEST_S = 3600
TITLES = {
    "agreement": "Agreement",
    "cohen_kappa": "Cohen's kappa",
    "fleiss_kappa": "Fleiss' kappa",
    "krippendorff_alpha": "Krippendorff's alpha",
    "linear_kappa": "Kappa, linear weights",
    "quadratic_kappa": "Kappa, quadratic weights",
    "icc": "ICC of one coder",
    "icc_of_mean": "ICC of the coders' mean",
}
_BOUNDS = (0.667, 0.8)
_BANDS = ("too low to rely on one coder alone", "enough for tentative conclusions", "reliable")
Table = tuple[str, list[str], list[list[str]]]


@dataclass(frozen=True, eq=False)
class Agreement:
    """Agreement on the ratings (`quality`) and on each of the `layers`."""

    quality: Section
    layers: dict[str, Section]
    notes: tuple[str, ...]
    seed: int
    study: Study = field(repr=False)

    @property
    def sections(self) -> list[Section]:
        return [self.quality, *self.layers.values()]

    @property
    def caution(self) -> str | None:
        return "The data is simulated: these coders are made up." if self.study.simulated else None

    def record(self) -> dict[str, Any]:
        """Everything, as JSON values."""
        return {
            "quality": self.quality.record(),
            "layers": {name: section.record() for name, section in self.layers.items()},
            "simulated": self.study.simulated,
            "seed": self.seed,
            "notes": list(self.notes),
        }

    def table(self) -> pl.DataFrame:
        """A row for each figure: of all coders, and `by` pair, code, and step or tolerance."""
        rows = [
            (
                section.name,
                by,
                _name(figures),
                figures.n,
                name,
                score.value,
                *(score.interval or (None, None)),
            )
            for section in self.sections
            for by, found in _breakdowns(section).items()
            for figures in found
            for name, score in figures.scores.items()
        ]
        texts, numbers = ["layer", "by", "name"], ["value", "low", "high"]
        schema = dict.fromkeys(texts, pl.String) | {"n": pl.Int64, "statistic": pl.String}
        return pl.DataFrame(rows, schema | dict.fromkeys(numbers, pl.Float64), orient="row")

    def disagreements(self) -> pl.DataFrame:
        """Where coders differ: group, task, student, layer, start_s, end_s and what each of them gave."""
        return pl.concat(section.disagreements() for section in self.sections)

    def save_disagreements(self, folder: File) -> list[Path]:
        """Write the disagreements as a table, and as ELAN tiers in a file for each recording."""
        return write_new_files(Path(folder), disagreement_files(self.study, self.disagreements()))

    @staticmethod
    def verdict(section: Section) -> str:
        """What a section shows, in a sentence or two. The bands are Krippendorff's."""
        agreement, alpha = (section.scores[name] for name in ("agreement", "krippendorff_alpha"))
        if agreement.value is None:
            return section.reason or ""
        said = f"Two coders agree {agreement.value:.0%} of the time."
        if alpha.value is None:
            return f"{said} {section.reason}"
        meaning = "from too little shared coding to judge by"
        if alpha.interval:
            low, band, high = (
                bisect(_BOUNDS, value) for value in (alpha.interval[0], alpha.value, alpha.interval[1])
            )
            doubt = (
                ", though it could be lower" if low < band else ", though it could be higher" * (high > band)
            )
            meaning = _BANDS[band] + doubt
        return f"{said} Allowing for chance, alpha is {alpha}: {meaning}."

    @staticmethod
    def tables(section: Section) -> list[Table]:
        """A section as text: caption, titles and rows. The first table has the scores of all coders."""
        scores = [
            [TITLES[name], _text(name, section.scores[name])] for name in TITLES if name in section.scores
        ]
        note = f" (95% interval over {section.resampled})" if section.resampled else ""
        if section.icc_form:
            scores = [[f"{a}, {section.icc_form}" if a.startswith("ICC") else a, b] for a, b in scores]
        tables = [("All coders", ["Statistic", f"Value{note}"], scores)] if section.units else []
        label = "rating" if section.kind == "rating" else "code"
        captions = {
            "pair": ("Each pair of coders", "Coders", "Compared"),
            "code": (f"Each {label} against the rest", label.title(), "Given"),
            "step": ("How the time step moves the figures", "Step", "Compared"),
            "tolerance": ("How the tolerance moves the figures", "Tolerance", "Compared"),
        }
        for by, found in _breakdowns(section).items():
            if found and by in captions:
                caption, *titles = captions[by]
                tables.append(
                    (caption, [*titles, *(TITLES[name] for name in STATISTICS)], list(_rows(found)))
                )
        return tables

    def html(self) -> str:
        """A page of its own."""
        from groupwork.reports.page import render

        return render("collaboration/templates/agreement_page.html", agreement=self)

    def _repr_html_(self) -> str:
        from groupwork.reports.page import render

        return render("collaboration/templates/agreement.html", agreement=self)

    def __repr__(self) -> str:
        lines = [self.caution, *(f"{section.name}: {self.verdict(section)}" for section in self.sections)]
        return "\n".join(filter(None, lines))


def _breakdowns(section: Section) -> dict[str, Sequence[Figures]]:
    everyone = [Figures("all coders", section.units, section.scores)]
    return {"all": everyone, "pair": section.pairs, "code": section.codes, section.setting: section.settings}


def _name(figures: Figures) -> str:
    name = figures.name
    return name if isinstance(name, str) else " and ".join(name) if isinstance(name, list) else f"{name:g} s"


def _text(name: str, score: Score) -> str:
    if name != "agreement" or score.value is None:
        return str(score)
    return f"{score.value:.0%}" + (" ({:.0%} to {:.0%})".format(*score.interval) if score.interval else "")


def _rows(found: Iterable[Figures]) -> Iterable[list[str]]:
    return ([_name(f), f"{f.n:,}", *(_text(name, f.scores[name]) for name in STATISTICS)] for f in found)


def measure_agreement(
    study: Study,
    selection: Selection | None = None,
    *,
    step_s: float | None = None,
    tolerance_s: float = TOLERANCE_S,
    seed: int = 0,
) -> Agreement:
    """Compare what two or more people coded. Drafts by models and the consensus coder are left out.

    State layers are compared in time steps of `step_s` (by default the rubric's). Events are paired where
    they start within `tolerance_s` of each other. The `coder` of a `selection` plays no part.
    """
    if step_s is not None and not 0.1 <= step_s <= LONGEST_S:
        raise InputError(f"The time step is {step_s:g} s. Give one from 0.1 to {LONGEST_S:,} seconds.")
    if not 0 <= tolerance_s <= LONGEST_S:
        raise InputError(f"The tolerance is {tolerance_s:g} s. Give one from 0 to {LONGEST_S:,} seconds.")
    selection = replace(selection or Selection(), coder=None)
    people, notes = independent(study)
    layers = {
        name: layer_agreement(people, selection, name, step_s, tolerance_s, seed)
        for name in selection.layer_names(study)
    }
    compared = pl.col("layer").is_in([name for name, section in layers.items() if section.units])
    if people.events.select((compared & (pl.col("rank") == "secondary")).any()).item():
        notes.append("Secondary codes are left out of agreement.")
    return Agreement(rating_agreement(people, selection, seed), layers, tuple(notes), seed, study)
