"""The formats of phone motion that `groupwork inspect` describes."""

from groupwork.formats.readers import Describer, Evidence
from groupwork.movement.readers.motion import describe_motion

DESCRIBERS = [
    Describer(
        "phone recording", lambda path: describe_motion(path) if path.is_file() else None, Evidence.LAYOUT
    ),
    # A wristband's folder may hold acceleration too.
    Describer("phone export", lambda path: describe_motion(path) if path.is_dir() else None, Evidence.WEAK),
]
