"""The experiments behind `train`, `evaluate` and `compare`."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from groupwork.affect.cases import (
    ELAPSED_TIME_MEANING,
    affect_cases,
    complete_cases,
    keep_cases,
    one_against_rest,
)
from groupwork.affect.methods.detector import Detector
from groupwork.affect.methods.discriminant import MODES, AffectDetector
from groupwork.affect.methods.fusion import EarlyFusion1
from groupwork.affect.methods.registry import METHODS
from groupwork.affect.sessions import Sessions
from groupwork.affect.source import read_sessions
from groupwork.data.errors import InputError, choose
from groupwork.learning.cases import Cases
from groupwork.learning.experiment import Experiment, Plan

_FUSION_ROWS = {"Early fusion 1": "svm", "Early fusion 2": "early-fusion-2", "Late fusion": "late-fusion"}


def make_method(name: str | None, mode: str | None, seed: int) -> Detector:
    """An unfitted method. Only the default has modes; the paper's methods are always live."""
    detector = METHODS(name)(seed=seed)
    if isinstance(detector, AffectDetector):
        return replace(detector, mode=mode or detector.mode)
    if mode and choose(mode, MODES, "a mode") != "live":
        raise InputError(
            "The paper's methods do not adjust for the person, and see only the past. Leave out --mode."
        )
    return detector


def build_experiment(detector: Detector, sessions: Sessions, state: str | None) -> Experiment[Detector]:
    """The method with its cases: of every label, or of one `state` against all others."""
    cases = affect_cases(sessions, detector)
    if isinstance(detector, EarlyFusion1):
        cases = keep_cases(cases, complete_cases(cases, sessions.modalities))
    if state:
        cases = one_against_rest(cases, choose(state, cases.labels, "a label"))
    return Experiment(detector, cases)


def comparison_plan(sessions: Sessions, networks: bool, seed: int) -> Plan[Detector]:
    """The paper's tables for each state, on the observations that have every modality; then the default's."""
    all_modalities = tuple(sessions.modalities)

    @cache
    def cases_for(mode: str | None, modalities: tuple[str, ...]) -> Cases:
        """With the default's features in this mode, or with the paper's where the mode is None."""
        detector = AffectDetector(mode=mode) if mode else EarlyFusion1()
        cases = affect_cases(read_sessions(sessions, modalities), detector)
        note = (
            f"Where elapsed time scores above 0 and no method beats it, read it thus. {ELAPSED_TIME_MEANING}"
        )
        return replace(cases, notes=(note, *cases.notes))

    papers = cases_for(None, all_modalities)
    complete = complete_cases(papers, list(all_modalities))

    def build(
        method: str | None, mode: str | None, modalities: tuple[str, ...], state: str | None
    ) -> Experiment[Detector]:
        cases = cases_for(mode, modalities)
        if state:
            cases = one_against_rest(keep_cases(cases, complete), state)
        return Experiment(make_method(method, mode, seed), cases)

    single_rows = {"SVM": "svm", "Network": "network"} if networks else {"SVM": "svm"}
    sections = [(f"{modality} alone", (modality,), single_rows) for modality in all_modalities]
    fusion = [("Fusion", all_modalities, _FUSION_ROWS)] if len(all_modalities) > 1 else []
    # Two labels share one detector.
    states = papers.labels[1:] if len(papers.labels) == 2 else sorted(set(papers.names[complete].tolist()))
    tables: dict[str, dict[str, Callable[[], Experiment[Detector]]]] = {}
    for title, modalities, methods in [*sections, *fusion]:
        for state in states:
            rows = {row: partial(build, method, None, modalities, state) for row, method in methods.items()}
            default = partial(build, None, "after-the-fact", modalities, state)
            tables[f"{title}: {state}"] = {**rows, "Default": default}
    tables["The default, on every observation and label"] = {
        mode.replace("-", " ").capitalize(): partial(build, None, mode, all_modalities, None)
        for mode in MODES
    }
    return tables
