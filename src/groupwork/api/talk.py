"""The coders of utterances: loading, training, scoring and using one."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from groupwork.api.workflows import comparing, evaluating, training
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
from groupwork.talk.coding import ready
from groupwork.talk.coding.cases import Coded, coded_utterances
from groupwork.talk.coding.coder import Coder, ContextCoder
from groupwork.talk.coding.evaluation import CoderEvaluation, explain, learning_curve
from groupwork.talk.drafts.result import Drafts, confirm, draft
from groupwork.talk.participation.result import participation
from groupwork.talk.readers.spoken_study import read_spoken_study
from groupwork.talk.source import Talk, read_talk

__all__ = [
    "Drafts",
    "compare",
    "confirm",
    "evaluate",
    "load_model",
    "participation",
    "predict",
    "read_talk",
    "train",
]

METHODS = Methods[Coder](
    "talk",
    {
        "context": "talk.coding.coder:ContextCoder",
        "cues": "talk.coding.coder:CueCoder",
        "tfidf": "talk.coding.coder:TfidfCoder",
        "phrases": "talk.coding.ready:ReadyCoder",
        "ready": "talk.coding.ready:FiveCodeCoder",
    },
)


def load_model(path: File | None = None) -> Coder:
    """A coder from a model file, or else the ready coder."""
    return METHODS.load(path or ready.WEIGHTS)


def predict(source: Talk, model: Coder | File | None = None, *, pseudonymise: bool = False) -> Drafts:
    """Draft codes for each utterance, from the ready coder unless a model is given.

    See `read_talk` for options.
    """
    return draft(source, model if isinstance(model, Coder) else load_model(model), pseudonymise)


@dataclass(frozen=True, eq=False)
class CoderExperiment(Experiment[Coder]):
    """An experiment whose evaluation adds scores by code, the human coders' kappa and a learning curve."""

    cases: Coded
    curve: bool = True

    def _with_details(
        self, found: Evaluation, folds: int | None, jobs: int | None, test: Cases | None
    ) -> CoderEvaluation:
        curve = learning_curve(found, self.estimator, folds, jobs) if self.curve else {}
        return explain(found, self.estimator, test if isinstance(test, Coded) else self.cases, curve)


def experiment(
    data: Source,
    method: str | None = None,
    selection: Selection | None = None,
    *,
    layer: str | None = None,
    rubric: Rubric | File | None = None,
    encoder: str | None = None,
    seed: int = 0,
    curve: bool = True,
) -> CoderExperiment:
    """A method with the utterances that people coded in one layer of a study."""
    return _experiment(_coded(data, rubric, selection, layer), method, encoder, seed, curve)


def _coded(
    data: Source, rubric: Rubric | File | None, selection: Selection | None, layer: str | None
) -> Coded:
    selection = selection or Selection()
    selection = replace(selection, layers=[layer]) if layer else selection
    if isinstance(data, Study | Frame):
        return coded_utterances(read_study(data, rubric), selection)
    scheme = rubric if rubric is None or isinstance(rubric, Rubric) else read_rubric(Path(rubric))
    study, speech = read_spoken_study(as_paths(data), scheme)
    return coded_utterances(study, selection, speech)


def _experiment(
    coded: Coded, method: str | None, encoder: str | None, seed: int, curve: bool
) -> CoderExperiment:
    kind = METHODS(method)
    settings: dict[str, Any] = {"encoder": encoder} if encoder else {}
    if kind in (ready.ReadyCoder, ready.FiveCodeCoder):
        raise InputError(
            'The "ready" coder is fitted already. To fit its like on your own codes, use --method cues.'
        )
    if kind is ContextCoder:
        require("onnxruntime", "text")
    elif encoder:
        raise InputError(f'The method "{kind.method}" uses no encoder. Leave out --encoder.')
    coder = kind(
        layer=coded.layer, rubric=coded.rubric, combinations=coded.combinations, seed=seed, **settings
    )
    return CoderExperiment(coder, coded, curve=curve)


def plan(
    data: Source,
    selection: Selection | None = None,
    *,
    layer: str | None = None,
    rubric: Rubric | File | None = None,
    encoder: str | None = None,
    seed: int = 0,
) -> Plan[Coder]:
    """Every method on one layer, for `compare`."""
    coded = _coded(data, rubric, selection, layer)
    encoders = {"context": encoder, "cues": None, "tfidf": None}
    return {
        coded.layer: {
            name: partial(_experiment, coded, name, own, seed, False) for name, own in encoders.items()
        }
    }


evaluate, train, compare = evaluating(experiment), training(experiment), comparing(plan)
