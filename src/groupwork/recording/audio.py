"""Reading an audio file, with the program FFmpeg."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from groupwork.data.errors import InputError
from groupwork.data.words import clock

SUFFIXES = (".wav", ".m4a", ".mp3", ".flac", ".ogg", ".opus", ".aac", ".aif", ".aiff", ".wma")
VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv", ".webm")
RATE = 16_000
MAX_HOURS = 3
RATES, MAX_CHANNELS = range(8_000, 192_001), 8
Samples = NDArray[np.float32]
BRING_INSTEAD = (
    "Bring a folder with one audio file for each student, named after them: from lapel microphones, or from "
    'Zoom with "Record a separate audio file of each participant" turned on. '
    "Or bring the meeting's transcript (.vtt)."
)
_LOUDEST = 2.0**15  # Some programs write floats on the scale of integers.
_GUESSED_LENGTH = ("mp3", "aac")  # These need not state theirs, and a guess from the size can be far out.
# Not playlists, which would have FFmpeg open whatever files or addresses they name.
_CONTAINERS = "wav,w64,mov,mp3,flac,ogg,aac,aiff,asf,matroska"


def check_audio(path: Path) -> tuple[float, int]:
    """A file's stated seconds, or 0, and its channels. A bad header, or one past a limit, is refused."""
    entries = "stream=sample_rate,channels,duration:format=format_name,duration"
    asked = f"-select_streams a:0 -of json -show_entries {entries}"
    said = subprocess.run(_command("ffprobe", path, asked), capture_output=True, check=False).stdout
    try:
        [stream], whole = (json.loads(said)[part] for part in ("streams", "format"))
        rate, channels = int(stream["sample_rate"]), stream["channels"]
    except (KeyError, ValueError):
        raise _unreadable(path) from None
    if rate not in RATES or channels > MAX_CHANNELS:
        raise InputError(
            f"{path.name} has {channels}-channel sound at {rate:,} Hz; the limits are {MAX_CHANNELS} "
            f"channels and {RATES[0]:,} to {RATES[-1]:,} Hz. Export it as mono WAV."
        )
    stated_s = float(stream.get("duration", whole.get("duration", 0)))  # A video may outlast its sound.
    stated_s *= whole["format_name"] not in _GUESSED_LENGTH
    _check_length(path, stated_s)
    return stated_s, channels


def read_audio(path: Path) -> Samples:
    """A file's sound as one channel at `RATE`, from about -1 to 1."""
    (stated_s, channels), sound = check_audio(path), bytearray()
    try:
        # Stopping at the first broken frame keeps later words from moving against the other tracks.
        for part in _mixed(_decoded(path, channels, strict=True)):
            sound += part.tobytes()
    except subprocess.CalledProcessError:
        # A tag or a picture after the last frame also reads as a broken one, but no sound follows it.
        if not stated_s and sum(map(len, _decoded(path, 1, strict=False))) > len(sound) // 4 + RATE:
            raise _unreadable(path) from None
    samples = np.frombuffer(sound, np.float32)
    if not len(samples):
        raise _unreadable(path)
    if len(samples) / RATE < stated_s - 1:
        raise InputError(
            f"{path.name} is cut off or damaged: only {clock(len(samples) / RATE)} of its "
            f"{clock(stated_s)} can be read. Copy it again, or export what plays as WAV."
        )
    return samples


def _decoded(path: Path, channels: int, *, strict: bool) -> Iterator[Samples]:
    """(samples, channels), a few seconds at a time."""
    output = f"{'-xerror' * strict} -map 0:a:0 -ac {channels} -ar {RATE} -f f32le -"
    with subprocess.Popen(
        _command("ffmpeg", path, output),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as decoder:
        read = 0
        while decoder.stdout and (part := decoder.stdout.read(2**18 * channels)):
            length = len(part) // (4 * channels)
            read += length
            _check_length(path, read / RATE)
            values = np.frombuffer(part, np.float32, length * channels).clip(-_LOUDEST, _LOUDEST)
            yield np.nan_to_num(values, copy=False).reshape(-1, channels)
    if strict and decoder.returncode:
        raise subprocess.CalledProcessError(decoder.returncode, "ffmpeg")


def _mixed(parts: Iterator[Samples]) -> Iterator[Samples]:
    """The channels' mean. A balanced microphone in a stereo socket gives two that would cancel out."""
    products = np.zeros((1, 1))
    for part in parts:
        products = products + part.T @ part
        opposed = products[0] < -0.5 * np.sqrt(products[0, 0] * products.diagonal())
        yield part @ (np.where(opposed, -1, 1) / len(opposed)).astype(np.float32)


def _command(program: str, path: Path, options: str) -> list[str]:
    if not (found := shutil.which(program)):
        raise InputError(
            "Reading sound needs the program FFmpeg. Install it with `apt install ffmpeg`, "
            "`brew install ffmpeg` or `winget install ffmpeg`, or bring a transcript."
        )
    only_files = ["-protocol_whitelist", "file", "-format_whitelist", _CONTAINERS]
    return [found, "-v", "quiet", *only_files, "-i", f"file:{path.absolute()}", *options.split()]


def _unreadable(path: Path) -> InputError:
    return InputError(
        f"{path.name} is cut off, or holds no sound that can be read. "
        "Check that it plays, and export it as WAV."
    )


def _check_length(path: Path, seconds: float) -> None:
    if seconds > MAX_HOURS * 3600 + 1:
        raise InputError(f"{path.name} is longer than the limit of {MAX_HOURS} hours. Cut it into tasks.")
