"""The formats of talk that `groupwork inspect` describes."""

from groupwork.formats.readers import Describer, Evidence
from groupwork.talk.source import describe

DESCRIBERS = [
    Describer("transcript", lambda path: describe(path) if path.is_file() else None, Evidence.COLUMNS),
    Describer("audio tracks", lambda path: describe(path) if path.is_dir() else None, Evidence.LAYOUT),
]
