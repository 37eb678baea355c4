"""A coder's held-out scores beside the human coders' agreement, and how they grow with more coded groups."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from groupwork.data.arrays import Ints
from groupwork.learning import agreement, metrics
from groupwork.learning.evaluation import evaluate, outer_folds
from groupwork.learning.scores import Evaluation, Score
from groupwork.talk.coding.cases import Codes, UtteranceCases
from groupwork.talk.coding.coder import LinearCoder

CURVE_POINTS = 5
_MIN_USEFUL_GAIN = 0.02


@dataclass(frozen=True)
class CodeScore:
    """The scores of one code, taken as a yes-or-no question about each utterance."""

    code: str
    utterances: int
    precision: float
    recall: float
    f1: float
    kappa: float | None


@dataclass(frozen=True)
class HumanAgreement:
    """Cohen's kappa where two or more people coded: among them, and of the model with each."""

    utterances: int
    kappa: Score
    model_kappa: Score


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class CoderEvaluation(Evaluation):
    """A coder's held-out scores.

    Attributes:
        codes: Each code's scores.
        people: The human coders' agreement, if two or more coded the same utterances.
        curve: Kappa on the same held-out utterances, by the number of groups that were learned from.
    """

    codes: list[CodeScore]
    people: HumanAgreement | None
    curve: dict[int, Score]

    def further_tables(self) -> dict[str, tuple[list[str], list[list[str]]]]:
        rows = [
            [c.code, f"{c.utterances:,}", *(str(Score(x)) for x in (c.precision, c.recall, c.f1, c.kappa))]
            for c in self.codes
        ]
        tables = {"Each code": (["code", "utterances", "precision", "recall", "F1", "kappa"], rows)}
        if self.curve:
            points = [[str(groups), str(score)] for groups, score in self.curve.items()]
            tables["As more groups are coded"] = [f"{self.unit_plural} learned from", "kappa"], points
        return tables

    def record(self) -> dict[str, Any]:
        people = self.people
        return super().record() | {
            "codes": [vars(score) for score in self.codes],
            "human_kappa": people and people.kappa.value,
            "human_agreement": people
            and {
                "utterances": people.utterances,
                "kappa": vars(people.kappa),
                "model_kappa": vars(people.model_kappa),
            },
            "learning_curve": [
                {"groups": groups, "kappa": score.value, "interval": score.interval}
                for groups, score in self.curve.items()
            ],
        }


def detailed_evaluation(
    found: Evaluation, coder: LinearCoder, tested: UtteranceCases, curve: dict[int, Score]
) -> CoderEvaluation:
    """Add each code's scores, the human coders' agreement and the learning curve to an evaluation.

    `tested` holds the cases that were scored: all of them, or a second study's, which come last in `found`.
    """
    rows = found.tested - (len(found.cases.truth) - len(tested.codes))
    combinations = {**tested.combinations, **coder.combinations}
    answers = [tuple(combinations.get(label, [label])) for label in found.cases.labels]
    predicted = [answers[label] for label in found.predicted]
    codes = code_scores([tested.codes[row] for row in rows], predicted)
    people = _human_agreement(
        [tested.by_coder[row] for row in rows], predicted, found.cases.units[found.tested], found.seed
    )
    notes = [_agreement_note(people), _curve_note(curve, people, found.unit_plural), *found.notes]
    settings = {field.name: getattr(found, field.name) for field in fields(found)}
    settings["notes"] = tuple(filter(None, notes))
    return CoderEvaluation(**settings, codes=codes, people=people, curve=curve)


def code_scores(truth: list[Codes], predicted: list[Codes]) -> list[CodeScore]:
    """Each code's scores, the commonest code first."""
    found = []
    for code in sorted({code for codes in (*truth, *predicted) for code in codes}):
        true, given = (
            np.array([code in codes for codes in side], dtype=np.int64) for side in (truth, predicted)
        )
        confusion = metrics.confusions(true, given, 2, np.zeros_like(true), 1)[0]
        scores = {name: float(values[1]) for name, values in metrics.label_scores(confusion).items()}
        found.append(
            CodeScore(code, int(true.sum()), **scores, kappa=metrics.number(metrics.kappa(confusion)))
        )
    return sorted(found, key=lambda score: -score.utterances)


def learning_curve(
    found: Evaluation, coder: LinearCoder, folds: int | None, jobs: int | None
) -> dict[int, Score]:
    """Kappa on the same folds after learning from half of the groups, a quarter, and so on."""
    cases = replace(found.cases, controls={}, people=None)
    most = min(len(np.unique(cases.units[train])) for train, _ in outer_folds(cases, folds, coder.seed))
    sizes = sorted({most >> halvings for halvings in range(1, CURVE_POINTS)} - {0})
    curve = {n: evaluate(replace(coder, most_groups=n), cases, folds, jobs).scores()["kappa"] for n in sizes}
    return curve | {most: found.scores()["kappa"]}


def _human_agreement(
    by_coder: list[dict[str, Codes]], predicted: list[Codes], units: Ints, seed: int
) -> HumanAgreement | None:
    shared = [case for case, codings in enumerate(by_coder) if len(codings) > 1]
    if not shared:
        return None
    coders = sorted({coder for case in shared for coder in by_coder[case]})
    label: dict[Codes, int] = {}

    def kappa(codings: list[tuple[int, dict[int, Codes]]]) -> Score:
        rows = [
            (unit, coder, label.setdefault(codes, len(label)))
            for unit, (_, given) in enumerate(codings)
            for coder, codes in given.items()
        ]
        unit, coder, labels = np.array(rows).T
        cluster = np.unique(units[[case for case, _ in codings]], return_inverse=True)[1]
        codes = agreement.Codings(unit, coder, labels, np.ones(len(codings)), cluster, len(label))
        return agreement.measure(codes, seed).overall["cohen_kappa"]

    among = [(case, {coders.index(name): codes for name, codes in by_coder[case].items()}) for case in shared]
    against = [
        (case, {i: codes, len(coders): predicted[case]})
        for case, given in among
        for i, codes in given.items()
    ]
    return HumanAgreement(len(shared), kappa(among), kappa(against))


def _agreement_note(people: HumanAgreement | None) -> str:
    if people is None:
        return (
            "No utterance has two coders, so there is no human kappa to compare with. "
            "Have a second person code a few groups."
        )
    return (
        f"On the {people.utterances:,} utterances that two or more people coded, "
        "they agree with each other at kappa "
        f"{people.kappa}, and the model agrees with them at {people.model_kappa}."
    )


def _curve_note(curve: dict[int, Score], people: HumanAgreement | None, units: str) -> str | None:
    """Say whether coding more groups is likely to help, from the last doubling in the learning curve."""
    points = [(groups, score) for groups, score in curve.items() if score.value is not None]
    if len(points) < 2:
        return None
    (half, earlier), (most, latest) = points[-2:]
    gain = (latest.value or 0) - (earlier.value or 0)
    change = f"Going from {half} to {most} coded {units} changed kappa by {gain:+.2f}."
    if latest.interval is None or latest.interval[1] - latest.interval[0] > 0.2:
        return f"{change} The scores are too uncertain to say when to stop; code more {units}."
    if people and (people.model_kappa.value or 0) >= (people.kappa.value or 1):
        return (
            f"{change} The model agrees with your coders as well as they do with each other, "
            "so more coding will add little."
        )
    if gain < _MIN_USEFUL_GAIN:
        return f"{change} It has levelled off, so coding more {units} will add little."
    return f"{change} It is still rising; coding twice as many may add up to as much again."
