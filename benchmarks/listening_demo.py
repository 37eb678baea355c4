"""Writes the files of `groupwork demo --listen` from four of the scripted groups. It needs flite.

python benchmarks/listening_demo.py
"""

import subprocess
from pathlib import Path

from listening import speak, transcript_of
from listening_corpora import scripted_groups

import groupwork.talk.listening
from groupwork.recording.audio import RATE, ffmpeg

FOLDER = Path(groupwork.talk.listening.__file__).with_name("demo")

if __name__ == "__main__":
    groups = {group["name"]: group for group in scripted_groups()}
    FOLDER.mkdir(exist_ok=True)
    samples, _ = speak(groups["pendulum"])
    raw = "-f", "f32le", "-ar", str(RATE), "-i", "pipe:0"
    opus = subprocess.check_output(
        ffmpeg(*raw, "-b:a", "20k", "-f", "opus", "pipe:1"), input=samples.tobytes()
    )
    (FOLDER / "Blue table.opus").write_bytes(opus)
    for title, name in {"Green table": "volcano", "Red table": "circuit", "Yellow table": "rivers"}.items():
        table = transcript_of(groups[name]).drop("group")
        table.write_csv(FOLDER / f"{title}.csv", float_precision=1)
