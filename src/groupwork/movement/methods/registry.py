"""The movement methods by name."""

from groupwork.learning.experiment import Methods
from groupwork.movement.methods.recogniser import Recogniser

METHODS: Methods[Recogniser] = Methods(
    "movement",
    {
        "kernel": "movement.methods.kernel:KernelRecogniser",
        "spectrum-cnn": "movement.methods.spectrum:SpectrumCNN",
        "spectrum-ensemble": "movement.methods.spectrum:SpectrumEnsemble",
    },
)
