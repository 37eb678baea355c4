import importlib.util
import sys
from pathlib import Path

import numpy as np
import pytest

from groupwork.recording.segments import SpeakerModels


@pytest.fixture(scope="session")
def synthetic():
    """The benchmarks' simulated meeting."""
    path = Path(__file__).parents[2] / "benchmarks" / "synthetic_meeting.py"
    spec = importlib.util.spec_from_file_location("synthetic_meeting", path)
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="session")
def models():
    return SpeakerModels()


@pytest.fixture(scope="session")
def script(synthetic):
    """Speaks (student, text) lines in turn. Gives the samples, and (student, start_s, end_s, text)."""

    def speak(lines):
        parts, said = [np.zeros(8000, np.float32)], []
        for student, text in lines:
            clip, start_s = synthetic.spoken(synthetic.VOICES[student], text), sum(map(len, parts)) / 16_000
            said.append((student, start_s, start_s + len(clip) / 16_000, text))
            parts += [clip, np.zeros(12_000, np.float32)]
        samples = np.concatenate(parts)
        return samples + np.random.default_rng(0).normal(0, 2e-4, len(samples)).astype(np.float32), said

    return speak


@pytest.fixture(scope="session")
def table(script):
    """Half a minute in which Ana, Ben and Cai speak, and Dee does not."""
    return script(
        [
            ("Ana", "I think we should measure the length of the bridge before we start."),
            ("Ben", "Could you write down the temperature and then tell the teacher?"),
            ("Cai", "Maybe we can add more water to the cup so that the test is fair."),
            ("Ana", "Why don't we count the paper clips again?"),
            ("Cai", "First we have to move the lamp closer to the plant."),
            ("Ben", "I would rather draw a picture of the circuit."),
            ("Ana", "We can compare the two numbers and read the next question."),
        ]
    )


@pytest.fixture(scope="session")
def introductions(script, synthetic):
    line = "Hello, I am at this table today. My favourite animal is the red panda."
    return {student: script([(student, line)])[0] for student in synthetic.VOICES}
