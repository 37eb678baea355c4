"""Rebuild `recording/ge2e.onnx` from the weights in Resemblyzer's own wheel.

pip download --no-deps resemblyzer==0.1.4
python benchmarks/speaker_encoder.py Resemblyzer-0.1.4-py3-none-any.whl
"""

import io
import sys
import tempfile
import zipfile
from pathlib import Path

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

TARGET = Path(__file__).parents[1] / "src" / "groupwork" / "recording" / "ge2e.onnx"


class Encoder(torch.nn.Module):
    """(clips, frames, 40) mel power to (clips, frames, 256): the embedding of each clip up to each frame."""

    def __init__(self):
        super().__init__()
        self.lstm = torch.nn.LSTM(40, 256, 3, batch_first=True)
        self.linear = torch.nn.Linear(256, 256)

    def forward(self, mel):
        return self.linear(self.lstm(mel)[0]).relu()


def main(wheel):
    stored = io.BytesIO(zipfile.ZipFile(wheel).read("resemblyzer/pretrained.pt"))
    weights = torch.load(stored, map_location="cpu", weights_only=True)["model_state"]
    encoder = Encoder()
    encoder.load_state_dict({name: weights[name] for name in encoder.state_dict()})
    with tempfile.TemporaryDirectory() as folder:
        exported = Path(folder) / "float.onnx"
        torch.onnx.export(
            encoder,
            torch.zeros(1, 160, 40),
            exported,
            input_names=["mel"],
            output_names=["embeddings"],
            dynamic_axes={name: {0: "clips", 1: "frames"} for name in ("mel", "embeddings")},
            dynamo=False,
        )
        # Mel power spans many decades, so the layer that reads it stays in floats.
        quantize_dynamic(
            exported,
            TARGET,
            op_types_to_quantize=["LSTM"],
            nodes_to_exclude=["/lstm/LSTM"],
            weight_type=QuantType.QInt8,
            per_channel=True,
            reduce_range=True,
        )


if __name__ == "__main__":
    main(sys.argv[1])
