"""The formats of affect data that `groupwork inspect` describes."""

from groupwork.affect.readers.devices import describe_body
from groupwork.affect.readers.folder import describe_affect_folder
from groupwork.formats.readers import Describer, Evidence

DESCRIBERS = [
    Describer("affect folder", describe_affect_folder, Evidence.SIGNATURE),
    Describer(
        "sensor file", lambda path: describe_body(path) if path.is_file() else None, Evidence.SIGNATURE
    ),
    Describer("sensor folder", lambda path: describe_body(path) if path.is_dir() else None, Evidence.LAYOUT),
]
