"""The pretrained models that listening needs: which are missing, fetching them, and loading each once.

The speech code is imported only when it is used, since it would double the time to the app's first page.
"""

import os
import threading
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

from groupwork.data.errors import InputError
from groupwork.learning.pretrained import MINILM, ONNX_WEIGHTS, encoder_folder, is_downloaded

if TYPE_CHECKING:
    from groupwork.recording.live import LiveDiariser
    from groupwork.recording.segments import SpeakerModels
    from groupwork.recording.words.transcription import Whisper

WHISPER_VARIABLE = "GROUPWORK_WHISPER"
# With fewer cores than this, live sound is written down by a smaller model, which is three times as quick.
CORES_FOR_THE_USUAL_WHISPER, QUICK_WHISPER = 8, "openai/whisper-base"
_LIBRARIES = ("ctranslate2", "huggingface_hub", "imageio_ffmpeg", "onnxruntime", "tokenizers")
NO_EXTRA = (
    'Listening needs the "speech" extra, which is not installed. In the groupwork folder, run '
    'pip install ".[speech]" and start the app again.'
)


class SpeechModels:
    """The models of one running app. Nothing is downloaded until the teacher asks for `fetch`.

    Attributes:
        fetching: Whether a download is under way.
        failure: Why the last download or load failed, as a sentence.
    """

    def __init__(self) -> None:
        self.fetching = False
        self.failure: str | None = None

    @property
    def recording_whisper(self) -> str:
        """The name of the model that writes down the words of a file."""
        from groupwork.recording.words.transcription import WHISPER

        return os.environ.get(WHISPER_VARIABLE) or WHISPER

    @property
    def _live_whisper(self) -> str:
        from groupwork.recording.threads import thread_count

        usual = os.environ.get(WHISPER_VARIABLE) or thread_count() >= CORES_FOR_THE_USUAL_WHISPER
        return self.recording_whisper if usual else QUICK_WHISPER

    @property
    def installed(self) -> bool:
        """Whether the libraries of the extra "speech" are there."""
        return all(map(find_spec, _LIBRARIES))

    def missing(self) -> list[str]:
        """A line for each model that is not on this computer: its job, its name and its size."""
        from groupwork.recording.segmentation import PYANNOTE
        from groupwork.recording.words.transcription import WHISPER

        megabytes = {PYANNOTE: 6, MINILM: 90, QUICK_WHISPER: 290, WHISPER: 970}
        jobs = {
            self._live_whisper: "Writing down the words during a lesson",
            self.recording_whisper: "Writing down the words",
            MINILM: "Judging what the words are about",
        }
        absent = {name: job for name, job in jobs.items() if not is_downloaded(name)}
        if not is_downloaded(PYANNOTE, ONNX_WEIGHTS):
            absent[PYANNOTE] = "Finding who speaks when"
        return [
            f"{job}: {name}" + (f", about {megabytes[name]} MB" if name in megabytes else "")
            for name, job in absent.items()
        ]

    def check(self) -> None:
        """Raise an `InputError` unless everything that sound needs is on this computer."""
        if not self.installed:
            raise InputError(NO_EXTRA)
        if self.fetching or self.missing():
            raise InputError("The speech models are not on this computer yet. Fetch them under Microphones.")

    def fetch(self) -> None:
        """Download and prepare the models in the background."""
        if not self.installed:
            raise InputError(NO_EXTRA)
        if not self.fetching:
            self.fetching, self.failure = True, None
            threading.Thread(target=self._fetch, daemon=True).start()

    def _fetch(self) -> None:
        from groupwork.recording.words.transcription import Whisper

        try:
            encoder_folder(MINILM)
            _ = self.speakers, self.whisper, Whisper(self.recording_whisper)
        except InputError as error:
            self.failure = str(error)
        finally:
            self.fetching = False

    @cached_property
    def speakers(self) -> "SpeakerModels":
        """The networks of diarisation."""
        from groupwork.recording.segments import SpeakerModels

        return SpeakerModels()

    def live_diariser(self, step_s: float) -> "LiveDiariser":
        """A new diariser for one table, which takes up to `step_s` of sound at a time."""
        from groupwork.recording.live import LiveDiariser

        return LiveDiariser(self.speakers, step_s=step_s)

    @cached_property
    def whisper(self) -> "Whisper":
        """The transcriber of live sound. It leaves a core for diarisation and the pages."""
        from groupwork.recording.threads import thread_count
        from groupwork.recording.words.transcription import Whisper

        return Whisper(self._live_whisper, threads=max(1, min(thread_count() - 1, 4)))
