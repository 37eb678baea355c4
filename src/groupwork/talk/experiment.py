"""Choosing what `talk train`, `evaluate` and `compare` learn from a study: utterances' codes, or roles."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from groupwork.data.errors import InputError
from groupwork.data.extras import require
from groupwork.data.rubric import Rubric
from groupwork.data.selection import Selection
from groupwork.data.study import Study
from groupwork.data.validation import Frame
from groupwork.formats.study.rubric_file import read_rubric
from groupwork.formats.study.source import File, Source, as_paths, read_study
from groupwork.learning.cases import Cases
from groupwork.learning.experiment import Experiment, Methods, Plan
from groupwork.learning.scores import Evaluation
from groupwork.talk.coding.cases import UtteranceCases, coded_layers, utterance_cases
from groupwork.talk.coding.coder import Coder, ContextCoder, CueCoder, LinearCoder, TfidfCoder
from groupwork.talk.coding.evaluation import CoderEvaluation, detailed_evaluation, learning_curve
from groupwork.talk.readers.spoken_study import read_spoken_study
from groupwork.talk.roles.cases import RoleCases, role_cases, role_layers
from groupwork.talk.roles.detector import RoleDetector

TalkModel = Coder | RoleDetector
METHODS = Methods[TalkModel](
    "talk",
    {
        "context": "talk.coding.coder:ContextCoder",
        "cues": "talk.coding.coder:CueCoder",
        "tfidf": "talk.coding.coder:TfidfCoder",
        "roles": "talk.roles.detector:RoleDetector",
        "phrases": "talk.coding.ready:ReadyCoder",
        "ready": "talk.coding.ready:FiveCodeCoder",
    },
)
_TRAINABLE: dict[str, type[LinearCoder]] = {
    kind.method: kind for kind in (ContextCoder, CueCoder, TfidfCoder)
}


@dataclass(frozen=True, eq=False)
class CoderExperiment(Experiment[TalkModel]):
    """An experiment whose evaluation adds scores by code, the human coders' kappa and a learning curve."""

    estimator: LinearCoder
    cases: UtteranceCases
    curve: bool = True

    def _with_details(
        self, found: Evaluation, folds: int | None, jobs: int | None, test: Cases | None
    ) -> CoderEvaluation:
        curve = learning_curve(found, self.estimator, folds, jobs) if self.curve else {}
        tested = test if isinstance(test, UtteranceCases) else self.cases
        return detailed_evaluation(found, self.estimator, tested, curve)


def read_cases(
    data: Source, selection: Selection | None, layer: str | None, rubric: Rubric | File | None
) -> UtteranceCases | RoleCases:
    """The cases of one layer of a study. If none is named, the utterances' codes come before roles."""
    selection = replace(selection or Selection(), layers=[layer]) if layer else selection or Selection()
    if isinstance(data, Study | Frame):
        study, speech = read_study(data, rubric), None
    else:
        scheme = rubric if rubric is None or isinstance(rubric, Rubric) else read_rubric(Path(rubric))
        study, speech = read_spoken_study(as_paths(data), scheme)
    wanted, of_roles = selection.layer_names(study), role_layers(study, speech)
    roles = [name for name in wanted if name in of_roles]
    others = [name for name in wanted if name not in roles]
    if not roles or set(others) & set(coded_layers(study, speech)):
        return utterance_cases(study, replace(selection, layers=others), speech)
    if len(roles) > 1:
        raise InputError(f"The study has codes in {' and '.join(roles)}. Choose one with --layer.")
    return role_cases(study, roles[0], selection, speech)


def build_experiment(
    cases: UtteranceCases | RoleCases, method: str | None, encoder: str | None, seed: int, curve: bool
) -> Experiment[TalkModel]:
    """Pair the cases with a method that suits them: by default "context", or "roles" for roles."""
    for_roles = isinstance(cases, RoleCases)
    method = METHODS(method or (RoleDetector.method if for_roles else None)).method
    if method not in (*_TRAINABLE, RoleDetector.method):
        raise InputError(
            "The ready coder is fitted already. To fit a like one on your codes, use --method cues."
        )
    if for_roles != (method == RoleDetector.method):
        what = "stretches of time" if for_roles else "utterances"
        raise InputError(f'"{cases.layer}" codes {what}, which "{method}" cannot learn. Leave out --method.')
    if method == ContextCoder.method:
        require("onnxruntime", "text")
    elif encoder:
        raise InputError(f'The method "{method}" uses no encoder. Leave out --encoder.')
    if isinstance(cases, RoleCases):
        return Experiment(RoleDetector(layer=cases.layer, rubric=cases.rubric, seed=seed), cases)
    coder = _TRAINABLE[method](
        layer=cases.layer, rubric=cases.rubric, combinations=cases.combinations, seed=seed
    )
    return CoderExperiment(coder.set_params(encoder=encoder) if encoder else coder, cases, curve=curve)


def comparison_plan(cases: UtteranceCases | RoleCases, encoder: str | None, seed: int) -> Plan[TalkModel]:
    """Every method that can learn these cases, for `compare`."""
    methods = [RoleDetector.method] if isinstance(cases, RoleCases) else list(_TRAINABLE)
    encoders = {method: encoder if method == ContextCoder.method else None for method in methods}
    rows = {name: partial(build_experiment, cases, name, own, seed, False) for name, own in encoders.items()}
    return {cases.layer: rows}
