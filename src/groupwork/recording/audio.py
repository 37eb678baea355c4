"""Decoding: any sound or video file to mono samples, a few seconds at a time.

The work is done by the FFmpeg that comes with `imageio-ffmpeg`, run as a separate process.
"""

import re
import struct
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from groupwork.data.errors import InputError
from groupwork.data.extras import require
from groupwork.data.words import clock

SUFFIXES = (
    *(".wav", ".m4a", ".mp3", ".flac", ".ogg", ".opus", ".aac", ".aif", ".aiff", ".wma"),
    *(".3ga", ".amr", ".caf", ".m4b", ".mka", ".oga", ".weba"),
)
VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv", ".webm", ".m4v", ".3gp", ".avi", ".wmv", ".mts")
RATE = 16_000
MAX_HOURS = 3
RATES, MAX_CHANNELS = range(8_000, 192_001), 8
Samples = NDArray[np.float32]
CHUNK_S = 5
_LOUDEST = 2.0**15  # Some programs write floats on the scale of integers.
_GUESSED_DURATION = ("mp3", "aac", "amr")  # These need not state theirs, and a guess can be far out.
# Not playlists, which would have FFmpeg open whatever files or addresses they name.
_CONTAINERS = "wav,w64,mov,mp3,flac,ogg,aac,aiff,asf,matroska,amr,caf,avi,mpegts"
# Follow the timestamps, so that a gap in them becomes silence.
_RESAMPLE = f"aresample={RATE}:async=1:min_hard_comp=0.05:first_pts=0"


@dataclass(frozen=True)
class Header:
    """What a file says of itself. `duration_s` is 0 if it does not say."""

    duration_s: float
    channels: int
    has_video: bool


def check_audio(path: Path) -> Header:
    """Read a file's header without decoding it. A bad header, or one past a limit, is refused."""
    # No sound is asked for: the first 24 bytes of an empty AU file hold the rate and the channels.
    command = ffmpeg(*_input(path), "-map", "0:a:0", "-t", "0", "-f", "au", "-", log="info")
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    log = done.stderr.decode(errors="replace")
    container = re.search(r"^Input #0, (\w+)", log, re.MULTILINE)
    if len(done.stdout) < 24 or not container:
        raise _unreadable(path)
    rate, channels = struct.unpack_from(">II", done.stdout, 16)
    if rate not in RATES or channels > MAX_CHANNELS:
        raise InputError(
            f"{path.name} has {channels}-channel sound at {rate:,} Hz; the limits are {MAX_CHANNELS} "
            f"channels and {RATES[0]:,} to {RATES[-1]:,} Hz. Export it as mono WAV."
        )
    duration_s, stated = 0.0, re.search(r"^  Duration: (\d+):(\d+):([\d.]+)", log, re.MULTILINE)
    if stated and container[1] not in _GUESSED_DURATION:
        duration_s = int(stated[1]) * 3600 + int(stated[2]) * 60 + float(stated[3])
    _check_duration(path, duration_s)
    video = re.search(r"^  Stream #0:.*: Video: (?!.*attached pic)", log, re.MULTILINE)
    return Header(duration_s, channels, bool(video))


def stream_audio(path: Path) -> Iterator[Samples]:
    """A file's sound in chunks: one channel at `RATE`, from about -1 to 1. A damaged file is refused."""
    header, length, broken = check_audio(path), 0, False
    try:
        # Skipping a broken frame would move all later words, so decoding stops at the first.
        for chunk in _downmix(_decode(path, header.channels, strict=True)):
            length += len(chunk)
            yield chunk
    except subprocess.CalledProcessError:
        broken = True
    # A tag or a picture after the last frame also reads as a broken frame, but no sound follows it.
    if broken and not header.duration_s and sum(map(len, _decode(path, 1, strict=False))) > length + RATE:
        raise _unreadable(path)
    if not length:
        raise _unreadable(path)
    if length / RATE < header.duration_s - 1 and (broken or not header.has_video):  # Video may outlast sound.
        raise InputError(
            f"{path.name} is cut off or damaged: only {clock(length / RATE)} of its "
            f"{clock(header.duration_s)} can be read. Copy it again, or export what plays as WAV."
        )


def read_audio(path: Path) -> Samples:
    """All of `stream_audio` at once, for short files: an hour takes 230 MB."""
    return np.concatenate(list(stream_audio(path)))


def cut(chunks: Iterable[Samples], spans: Iterable[tuple[float, float]]) -> Iterator[Samples]:
    """The samples of each (start_s, end_s), in one pass. Spans come in order of start, and may overlap."""
    chunks, held, position = iter(chunks), np.zeros(0, np.float32), 0
    for start_s, end_s in spans:
        start, end = max(0, round(start_s * RATE)), max(0, round(end_s * RATE))
        while position + len(held) < end and (chunk := next(chunks, None)) is not None:
            passed = min(start - position, len(held))
            held, position = np.concatenate([held[passed:], chunk]), position + passed
        yield held[start - position : end - position].copy()


def ffmpeg(*arguments: str, log: str = "quiet") -> list[str]:
    """The command line that runs FFmpeg with these arguments."""
    return [require("imageio_ffmpeg", "speech").get_ffmpeg_exe(), "-hide_banner", "-v", log, *arguments]


def _input(path: Path) -> list[str]:
    return ["-protocol_whitelist", "file", "-format_whitelist", _CONTAINERS, "-i", f"file:{path.absolute()}"]


def _decode(path: Path, channels: int, *, strict: bool) -> Iterator[Samples]:
    """Chunks of (samples, channels). If `strict`, a broken frame raises CalledProcessError."""
    output = ["-map", "0:a:0", "-af", _RESAMPLE, "-ac", str(channels), "-f", "f32le", "-"]
    command = ffmpeg(*(["-xerror"] if strict else []), *_input(path), *output)
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as decoder:
        total = 0
        while decoder.stdout and (data := decoder.stdout.read(4 * CHUNK_S * RATE * channels)):
            length = len(data) // (4 * channels)
            total += length
            _check_duration(path, total / RATE)
            values = np.frombuffer(data, np.float32, length * channels).clip(-_LOUDEST, _LOUDEST)
            yield np.nan_to_num(values, copy=False).reshape(-1, channels)
    if strict and decoder.returncode:
        raise subprocess.CalledProcessError(decoder.returncode, "ffmpeg")


def _downmix(chunks: Iterator[Samples]) -> Iterator[Samples]:
    """The channels' mean, after turning over any that is the first one's opposite and would cancel it."""
    products = np.zeros((1, 1))
    for chunk in chunks:
        products = products + chunk.T @ chunk
        opposed = products[0] < -0.5 * np.sqrt(products[0, 0] * products.diagonal())
        yield chunk @ (np.where(opposed, -1, 1) / len(opposed)).astype(np.float32)


def _unreadable(path: Path) -> InputError:
    return InputError(
        f"{path.name} is cut off, or holds no sound that can be read. "
        "Check that it plays, and export it as WAV."
    )


def _check_duration(path: Path, seconds: float) -> None:
    if seconds > MAX_HOURS * 3600 + 1:
        raise InputError(f"{path.name} is longer than the limit of {MAX_HOURS} hours. Cut it into tasks.")
