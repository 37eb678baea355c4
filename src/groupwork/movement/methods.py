"""The movement methods by name."""

from groupwork.learning.experiment import Methods
from groupwork.movement.recogniser import Recogniser

METHODS: Methods[Recogniser] = Methods(
    "movement",
    {
        "kernel": "movement.default:KernelRecogniser",
        "spectrum-cnn": "movement.spectrum:SpectrumCNN",
        "spectrum-ensemble": "movement.spectrum:SpectrumEnsemble",
    },
)
load_model = METHODS.load
