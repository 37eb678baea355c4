"""Options that `listen` and the `talk` commands share: who was there, and how sound is heard."""

from pathlib import Path
from typing import Annotated

from typer import Option

Members = Annotated[
    list[str] | None, Option(help="A student who was there, even if silent. May be repeated.")
]
Ignored = Annotated[
    list[str] | None, Option(help="A speaker to leave out, such as the teacher. May be repeated.")
]
WhisperModel = Annotated[
    str | None,
    Option(
        help="A Whisper model's name or folder. By default openai/whisper-small.",
        envvar="GROUPWORK_WHISPER",
    ),
]
Language = Annotated[str | None, Option(help="The language spoken, such as en or de. By default, as heard.")]
Speakers = Annotated[int | None, Option(help="How many sat at the table in a recording.")]
Voices = Annotated[
    Path | None, Option(help="A folder with a few seconds of each voice, in files named after them.")
]
SpeakerModel = Annotated[
    Path | None, Option(help="An ONNX speaker model to use in place of the built-in one.")
]
