"""An ONNX network with one input, run on one thread."""

from pathlib import Path

from groupwork.learning.pretrained import onnx_session
from groupwork.recording.audio import Samples


class OnnxModel:
    """Calling it gives the network's last output. Several threads may call it at once."""

    def __init__(self, path: Path) -> None:
        # These networks are small and recurrent, so a window on each core beats all cores on one window.
        self._session = onnx_session(path, "speech", one_thread=True)
        first = self._session.get_inputs()[0]
        self._input_name, self.input_shape = first.name, first.shape

    def __call__(self, values: Samples) -> Samples:
        output: Samples = self._session.run(None, {self._input_name: values})[-1]
        return output
