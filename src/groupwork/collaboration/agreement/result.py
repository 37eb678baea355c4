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
    AgreementSection,
    Breakdown,
    independent_codings,
    layer_agreement,
    rating_agreement,
)
from groupwork.data.errors import InputError
from groupwork.data.frames import ResultTable
from groupwork.data.selection import Selection
from groupwork.data.study import Study
from groupwork.data.words import listing, software
from groupwork.formats.output import write_new_files
from groupwork.formats.study.source import File
from groupwork.learning.scores import Score
from groupwork.reports.reported import Reported

TOLERANCE_S = 2.0
MAX_SETTING_S = 3600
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
_ALPHA_BOUNDS = (0.667, 0.8)
_ALPHA_BANDS = ("too low to rely on one coder alone", "enough for tentative conclusions", "reliable")


@dataclass(frozen=True, eq=False)
class Agreement(Reported):
    """What `agreement` returns: agreement on the ratings (`quality`) and on each of the `layers`."""

    quality: AgreementSection
    layers: dict[str, AgreementSection]
    notes: tuple[str, ...]
    seed: int
    study: Study = field(repr=False)

    @property
    def sections(self) -> list[AgreementSection]:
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
            "methods": self.methods_paragraph(),
            "seed": self.seed,
            "notes": list(self.notes),
        }

    def table(self) -> pl.DataFrame:
        """A row for each figure: of all coders, and `by` pair, code, and step or tolerance."""
        rows = [
            (
                section.name,
                by,
                _breakdown_name(breakdown),
                breakdown.n,
                name,
                score.value,
                *(score.interval or (None, None)),
            )
            for section in self.sections
            for by, members in _breakdowns(section).items()
            for breakdown in members
            for name, score in breakdown.scores.items()
        ]
        texts, numbers = ["layer", "by", "name"], ["value", "low", "high"]
        schema = dict.fromkeys(texts, pl.String) | {"n": pl.Int64, "statistic": pl.String}
        return ResultTable(rows, schema | dict.fromkeys(numbers, pl.Float64), orient="row")

    def to_polars(self) -> pl.DataFrame:
        """The same table as `table()`."""
        return self.table()

    def methods_paragraph(self) -> str:
        """A paragraph for a paper's methods section, with what was compared and the main statistics."""
        compared = [section for section in self.sections if section.units]
        sentences = [f"Agreement between coders was computed with {software()}."]
        for section in compared:
            kappa = "quadratic_kappa" if section.kind == "rating" else "cohen_kappa"
            kind = "quadratic weighted" if section.kind == "rating" else "Cohen's"
            mean = " (the mean over pairs)" if len(section.coders) > 2 else ""
            sentences.append(
                f'{section.basis} On "{section.name}", Krippendorff\'s alpha was '
                f"{section.scores['krippendorff_alpha']} and {kind} kappa{mean} was {section.scores[kappa]}."
            )
        if resampled := dict.fromkeys(section.resampled for section in compared if section.resampled):
            sentences.append(
                f"Brackets hold 95% bootstrap intervals over {listing(resampled)}, widened for small samples."
            )
        if not compared:
            sentences.append("Nothing was coded by two people.")
        return " ".join(filter(None, [*sentences, self.caution]))

    def disagreements(self) -> pl.DataFrame:
        """Where coders differ: group, task, student, layer, start_s, end_s and what each of them gave."""
        return ResultTable(pl.concat(section.disagreements() for section in self.sections))

    def save_disagreements(self, folder: File) -> list[Path]:
        """Write the disagreements as a table, and as ELAN tiers in a file for each recording."""
        return write_new_files(Path(folder), disagreement_files(self.study, self.disagreements()))

    @staticmethod
    def verdict(section: AgreementSection) -> str:
        """What a section shows, in a sentence or two. The bands are Krippendorff's."""
        agreement, alpha = (section.scores[name] for name in ("agreement", "krippendorff_alpha"))
        if agreement.value is None:
            return section.reason or ""
        opening = f"Two coders agree {agreement.value:.0%} of the time."
        if alpha.value is None:
            return f"{opening} {section.reason}"
        meaning = "from too little shared coding to judge by"
        if alpha.interval:
            low, band, high = (
                bisect(_ALPHA_BOUNDS, value) for value in (alpha.interval[0], alpha.value, alpha.interval[1])
            )
            meaning = _ALPHA_BANDS[band]
            if low < band or high > band:
                meaning += f", though it could be {'lower' if low < band else 'higher'}"
        return f"{opening} Allowing for chance, alpha is {alpha}: {meaning}."

    @staticmethod
    def tables(section: AgreementSection) -> list[tuple[str, list[str], list[list[str]]]]:
        """A section as text: caption, titles and rows. The first table has the scores of all coders."""
        scores = [
            [TITLES[name], _score_text(name, section.scores[name])]
            for name in TITLES
            if name in section.scores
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
        for by, members in _breakdowns(section).items():
            if members and by in captions:
                caption, *titles = captions[by]
                tables.append(
                    (caption, [*titles, *(TITLES[name] for name in STATISTICS)], list(_text_rows(members)))
                )
        return tables

    def html(self) -> str:
        """The report, as one page that needs no other file."""
        from groupwork.reports.page import render

        return render("collaboration/templates/agreement_page.html", agreement=self)

    def _repr_html_(self) -> str:
        from groupwork.reports.page import render

        return render("collaboration/templates/agreement.html", agreement=self)

    def __repr__(self) -> str:
        lines = [self.caution, *(f"{section.name}: {self.verdict(section)}" for section in self.sections)]
        return "\n".join(filter(None, lines))


def _breakdowns(section: AgreementSection) -> dict[str, Sequence[Breakdown]]:
    """A section's scores, by what they are broken down by."""
    everyone = [Breakdown("all coders", section.units, section.scores)]
    return {"all": everyone, "pair": section.pairs, "code": section.codes, section.setting: section.settings}


def _breakdown_name(breakdown: Breakdown) -> str:
    name = breakdown.name
    return name if isinstance(name, str) else " and ".join(name) if isinstance(name, list) else f"{name:g} s"


def _score_text(name: str, score: Score) -> str:
    if name != "agreement" or score.value is None:
        return str(score)
    return f"{score.value:.0%}" + (" ({:.0%} to {:.0%})".format(*score.interval) if score.interval else "")


def _text_rows(members: Iterable[Breakdown]) -> Iterable[list[str]]:
    return (
        [_breakdown_name(f), f"{f.n:,}", *(_score_text(name, f.scores[name]) for name in STATISTICS)]
        for f in members
    )


def measure_agreement(
    study: Study,
    selection: Selection | None = None,
    *,
    step_s: float | None = None,
    tolerance_s: float = TOLERANCE_S,
    seed: int = 0,
) -> Agreement:
    """Compare what two or more people coded. The parameters are those of `groupwork.agreement`."""
    if step_s is not None and not 0.1 <= step_s <= MAX_SETTING_S:
        raise InputError(f"The time step is {step_s:g} s. Give one from 0.1 to {MAX_SETTING_S:,} seconds.")
    if not 0 <= tolerance_s <= MAX_SETTING_S:
        raise InputError(f"The tolerance is {tolerance_s:g} s. Give one from 0 to {MAX_SETTING_S:,} seconds.")
    selection = replace(selection or Selection(), coder=None)
    people, notes = independent_codings(study)
    layers = {
        name: layer_agreement(people, selection, name, step_s, tolerance_s, seed)
        for name in selection.layer_names(study)
    }
    compared = pl.col("layer").is_in([name for name, section in layers.items() if section.units])
    if people.events.select((compared & (pl.col("rank") == "secondary")).any()).item():
        notes.append("Secondary codes are left out of agreement.")
    return Agreement(rating_agreement(people, selection, seed), layers, tuple(notes), seed, study)
