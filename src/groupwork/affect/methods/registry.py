"""The affect methods by name, and the sessions that they read."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from groupwork.affect.importing.observers import merge_observers
from groupwork.affect.methods.detector import Detector
from groupwork.affect.readers.folder import read_affect_folder
from groupwork.data.errors import choose
from groupwork.data.sessions import Sessions
from groupwork.formats.study.source import File
from groupwork.learning.experiment import Methods

METHODS = Methods[Detector](
    "affect",
    {
        "discriminant": "affect.methods.discriminant:AffectDetector",
        "svm": "affect.methods.fusion:EarlyFusion1",
        "early-fusion-1": "affect.methods.fusion:EarlyFusion1",
        "early-fusion-2": "affect.methods.fusion:EarlyFusion2",
        "late-fusion": "affect.methods.fusion:LateFusion",
        "network": "affect.methods.network:Network",
    },
)
load_model = METHODS.load
Data = File | Sessions


def read_sessions(data: Data, modalities: Sequence[str] = (), labelled: bool = True) -> Sessions:
    """An affect folder with its observers merged, and with every modality or only those named."""
    if isinstance(data, Sessions):
        kept = [choose(name, data.modalities, "a modality") for name in modalities] or data.modalities
        signals = {
            session: {m: s for m, s in found.items() if m in kept} for session, found in data.signals.items()
        }
        return replace(data, signals=signals)
    sessions = read_affect_folder(Path(data), modalities, labelled)
    merged = merge_observers(sessions.observations)
    return Sessions(sessions.signals, merged.observations, (*sessions.notes, *merged.notes))
