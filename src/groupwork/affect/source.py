"""The sessions that a method learns from or predicts on, from an affect folder or already in memory."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from groupwork.affect.importing.observers import merge_observers
from groupwork.affect.readers.folder import read_affect_folder
from groupwork.affect.sessions import Sessions
from groupwork.data.errors import choose
from groupwork.formats.study.source import File


def read_sessions(data: File | Sessions, modalities: Sequence[str] = (), labelled: bool = True) -> Sessions:
    """Read an affect folder, and merge its observers' labels.

    Args:
        data: An affect folder, or sessions that were read before.
        modalities: Keep only these, such as ["eda"]. By default, all.
        labelled: Whether the folder must have observations.

    Returns:
        `signals[session][modality]`, and the table of `observations`.

    Example:
        >>> affect.read_sessions("data").signals["S02"]["eda"]
    """
    if isinstance(data, Sessions):
        kept = [choose(name, data.modalities, "a modality") for name in modalities] or data.modalities
        signals = {
            session: {m: s for m, s in found.items() if m in kept} for session, found in data.signals.items()
        }
        return replace(data, signals=signals)
    sessions = read_affect_folder(Path(data), modalities, labelled)
    merged = merge_observers(sessions.observations)
    return Sessions(sessions.signals, merged.observations, (*sessions.notes, *merged.notes))
