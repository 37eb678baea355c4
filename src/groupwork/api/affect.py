"""Affect, for research only: training, scoring and comparing, and all else that the analysis offers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from groupwork.affect.cases import CLOCK_MEANS, affect_cases, complete, one_state, only
from groupwork.affect.importing.importer import Imported, import_files
from groupwork.affect.methods.detector import Detector
from groupwork.affect.methods.discriminant import MODES, AffectDetector
from groupwork.affect.methods.fusion import EarlyFusion1
from groupwork.affect.methods.registry import METHODS, Data, load_model, read_sessions
from groupwork.affect.prediction import Prediction, predict
from groupwork.api.workflows import comparing, evaluating, training
from groupwork.data.errors import InputError, choose
from groupwork.learning.cases import Cases
from groupwork.learning.experiment import Experiment, Plan

__all__ = [
    "METHODS",
    "AffectDetector",
    "Imported",
    "Prediction",
    "compare",
    "evaluate",
    "experiment",
    "import_files",
    "load_model",
    "plan",
    "predict",
    "read_sessions",
    "train",
]

Build = Callable[[], Experiment[Detector]]


def experiment(
    data: Data,
    method: str | None = None,
    *,
    mode: str | None = None,
    modalities: Sequence[str] = (),
    state: str | None = None,
    seed: int = 0,
) -> Experiment[Detector]:
    """A method and its cases. `mode` is "after-the-fact" or "live"; `state` is one label to detect."""
    detector = METHODS(method)(seed=seed)
    if isinstance(detector, AffectDetector):
        detector = replace(detector, mode=mode or detector.mode)
    elif mode and choose(mode, MODES, "a mode") != "live":
        raise InputError(
            "The paper's methods do not adjust for the person, and see only the past. Leave out --mode."
        )
    sessions = read_sessions(data, modalities)
    cases = affect_cases(sessions, detector)
    if isinstance(detector, EarlyFusion1):
        cases = only(cases, complete(cases, sessions.modalities))
    return Experiment(detector, one_state(cases, choose(state, cases.labels, "a label")) if state else cases)


def plan(
    data: Data, *, modalities: Sequence[str] = (), networks: bool = True, seed: int = 0
) -> Plan[Detector]:
    """The paper's tables for each state, on the observations that have every modality; then the default's."""
    sessions = read_sessions(data, modalities)
    every = tuple(sessions.modalities)

    @cache
    def cases(mode: str | None, used: tuple[str, ...]) -> Cases:
        found = affect_cases(
            read_sessions(sessions, used), AffectDetector(mode=mode) if mode else EarlyFusion1()
        )
        meaning = f"Where elapsed time scores above 0 and no method beats it, read it thus. {CLOCK_MEANS}"
        return replace(found, notes=(meaning, *found.notes))

    whole = complete(cases(None, every), list(every))

    def build(
        method: str | None, mode: str | None, used: tuple[str, ...], state: str | None
    ) -> Experiment[Detector]:
        detector = AffectDetector(mode=mode, seed=seed) if mode else METHODS(method)(seed=seed)
        found = cases(mode, used)
        return Experiment(detector, one_state(only(found, whole), state) if state else found)

    labels = cases(None, every).labels
    seen = sorted(set(cases(None, every).names[whole].tolist()))
    alone = {"SVM": "svm"} | ({"Network": "network"} if networks else {})
    fused = {"Early fusion 1": "svm", "Early fusion 2": "early-fusion-2", "Late fusion": "late-fusion"}
    tables: dict[str, dict[str, Build]] = {}
    for title, used, methods in [
        *((f"{m} alone", (m,), alone) for m in every),
        *[("Fusion", every, fused)] * (len(every) > 1),
    ]:
        # Two labels share one detector.
        for state in labels[1:] if len(labels) == 2 else seen:
            rows = {name: partial(build, method, None, used, state) for name, method in methods.items()}
            tables[f"{title}: {state}"] = rows | {
                "Default": partial(build, None, "after-the-fact", used, state)
            }
    tables["The default, on every observation and label"] = {
        mode.replace("-", " ").capitalize(): partial(build, None, mode, every, None) for mode in MODES
    }
    return tables


evaluate, train, compare = evaluating(experiment), training(experiment), comparing(plan)
