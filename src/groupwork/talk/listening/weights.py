"""The fitted weights of the off-topic and hostility detectors. benchmarks/listening_fit.py rebuilds them."""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from groupwork.data.arrays import Floats

WEIGHTS = Path(__file__).with_name("detectors.safetensors")


@cache
def logistic_weights(detector: str) -> tuple[Floats, float]:
    """The coefficients and intercept of the logistic regression named "chatter" or "hostility"."""
    arrays = load_file(WEIGHTS)
    return arrays[f"{detector}.coefficients"].astype(np.float64), arrays[f"{detector}.intercept"].item()
