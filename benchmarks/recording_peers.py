"""Senko, and faster-whisper, on WAV files. `recording.py` runs this in the peers' own environment.

python recording_peers.py [--whisper CONVERTED_MODEL_FOLDER] FILE...    writes FILE.senko.json or .words.json
"""

import argparse
import json
import time
from pathlib import Path

import senko
import soundfile
import torch

parser = argparse.ArgumentParser()
parser.add_argument("files", nargs="+", type=Path)
parser.add_argument("--whisper")
parser.add_argument("--threads", type=int, default=1)
arguments = parser.parse_args()

# Senko sets PyTorch to use every core, again and again, so the limit has to be pinned.
torch.set_num_threads(arguments.threads)
torch.set_num_threads = lambda _: None
diarizer = senko.Diarizer(device="cpu", warmup=False)
if arguments.whisper:
    from faster_whisper import WhisperModel

    whisper = WhisperModel(arguments.whisper, compute_type="int8", cpu_threads=arguments.threads)

for path in arguments.files:
    started, cpu_started = time.perf_counter(), time.process_time()
    found = diarizer.diarize(str(path)) or {}
    result = {
        kind: [(s["speaker"], s["start"], s["end"]) for s in found.get(f"{kind}_segments", [])]
        for kind in ("raw", "merged")
    }
    result["diarisation_s"] = time.perf_counter() - started
    if arguments.whisper:
        samples, _ = soundfile.read(path, dtype="float32")
        segments, _ = whisper.transcribe(
            samples, language="en", beam_size=1, temperature=0, word_timestamps=True, vad_filter=True
        )
        result["words"] = [(word.word, word.start, word.end) for s in segments for word in s.words]
    result |= {"seconds": time.perf_counter() - started, "cpu_s": time.process_time() - cpu_started}
    path.with_suffix(".words.json" if arguments.whisper else ".senko.json").write_text(json.dumps(result))
