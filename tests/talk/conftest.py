import random

import polars as pl
import pytest

LINES = {
    "Idea": ["we could try the {}", "let's use the {} first", "maybe add the {}"],
    "Question": ["where is the {}?", "what about the {}?", "who has the {}?"],
    "Praise": ["great job", "well done everyone", "nice work"],
}
THINGS = ["ruler", "battery", "lamp", "magnet", "string", "cup"]
RUBRIC = """quality = ["Low", "High"]
[layers.move]
kind = "event"
[layers.move.codes]
Idea = {}
Question = {}
Praise = {}
"""


@pytest.fixture
def teams(tmp_path):
    """A Teams transcript in which Dee hardly speaks."""
    said = [
        ("Ana", "What is the length of the longer wood bar?"),
        ("Ben", "We should measure the length of the bridge because it changes."),
        ("Cai", "Yes, I agree."),
        ("Ana", "No, I don't think so."),
    ] * 4 + [("Dee", "Thanks.")]
    cues = [
        f"0f1e2d3c-aaaa-bbbb-cccc-001122334455/{i}-0\n"
        f"00:{i * 5 // 60:02}:{i * 5 % 60:02}.000 --> "
        f"00:{i * 5 // 60:02}:{i * 5 % 60 + len(text) / 15:06.3f}\n"
        f"<v {who}>{text}</v>"
        for i, (who, text) in enumerate(said)
    ]
    path = tmp_path / "group 3.vtt"
    path.write_text("\n\n".join(["WEBVTT", *cues]))
    return path


@pytest.fixture
def coded():
    """Events of eight groups, whose codes follow from their words."""
    rng, rows = random.Random(0), []
    for group in range(8):
        for i in range(24):
            code = rng.choice(list(LINES))
            text = rng.choice(LINES[code]).format(rng.choice(THINGS))
            rows.append(
                (
                    f"g{group}",
                    "1",
                    rng.choice(["Zebedee", "Ottilie"]),
                    "move",
                    code,
                    i * 6.0,
                    i * 6 + 2.5,
                    text,
                )
            )
    return pl.DataFrame(
        rows, ["group", "task", "student", "layer", "code", "start_s", "end_s", "text"], orient="row"
    )


@pytest.fixture
def study(tmp_path):
    """Saves events as a study with the layer `move`."""

    def save(events, name="study"):
        folder = tmp_path / name
        folder.mkdir()
        (folder / "rubric.toml").write_text(RUBRIC)
        if events is not None:
            events.write_csv(folder / "events.csv")
        return folder

    return save
