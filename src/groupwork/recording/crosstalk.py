"""Telling a student's own voice from a neighbour's on their microphone, by comparing the tracks' levels.

Arrays are (tracks, frames), and a frame is 32 ms.
"""

from itertools import combinations

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.signal import butter, correlate, sosfilt

from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.data.errors import InputError
from groupwork.recording.audio import RATE, Samples

FRAME = 512
FRAME_S = FRAME / RATE
_SILENT = 1e-10
_SMOOTH = 5
_FEWEST_COMPARED = 60  # frames
_MARGIN_DB = 6.0
_COPY_SPREAD_DB = 4.0
_TIE_DB = 3.5
_LEAST_Z_SCORE = 7.0


def frame_power(samples: Samples) -> Floats:
    """Each frame's power above 200 Hz, which leaves out hum and the rumble of clothes."""
    band = butter(2, 200, "highpass", fs=RATE, output="sos").astype(np.float32)
    # The offset is filtered out, and keeps digital silence from decaying into very slow arithmetic.
    padded = np.pad(samples - samples[0], (0, -len(samples) % FRAME), mode="edge") + np.float32(1e-9)
    power: Floats = np.square(sosfilt(band, padded).reshape(-1, FRAME), dtype=float).mean(axis=1) + _SILENT
    return power


def start_frames(powers: list[Floats]) -> tuple[list[int], bool]:
    """The frame at which each recorder was started, and whether sound that they share showed it for all.

    Tracks that share no sound, as in a call, are taken to start together.
    """
    changes = [np.diff(np.log(power + power.mean() / 300), prepend=0)[1:] for power in powers]
    links = sorted(
        ((*_best_lag(changes[i], changes[j]), i, j) for i, j in combinations(range(len(powers)), 2)),
        reverse=True,
    )
    starts, linked = np.zeros(len(powers), dtype=int), np.arange(len(powers))
    for z_score, lag, i, j in links:
        if z_score > _LEAST_Z_SCORE and linked[i] != linked[j]:
            moved = linked == linked[j]
            starts[moved] += starts[i] + lag - starts[j]
            linked[moved] = linked[i]
    for own in np.unique(linked):
        starts[linked == own] -= starts[linked == own].min()
    return starts.tolist(), len(set(linked)) == 1


def _best_lag(one: Floats, other: Floats) -> tuple[float, int]:
    """How clearly `other` repeats `one`, as a z-score, and how many frames later it starts."""
    if min(len(one), len(other)) < 2:
        return 0.0, 0
    match = correlate(one, other, method="fft")
    # Chance agreement grows with the activity that falls together, and each lag is judged against its own.
    chance = np.sqrt(correlate(one**2, other**2, method="fft").clip(0))
    score = match / (chance + chance.max() / 10 + _SILENT)
    return float(score.max()), int(score.argmax()) - len(other) + 1


def own_speech(power: Floats, voiced: Mask, names: list[str]) -> Mask:
    """The voiced frames in which a track is too loud to be only the others' voices leaking in."""
    smooth = uniform_filter1d(power, _SMOOTH, axis=1).clip(_SILENT)
    level = np.where(power > 0, 10 * np.log10(smooth), np.nan)  # A recorder that is off has no level.
    total = (smooth / smooth.mean(axis=1, keepdims=True)).sum(axis=0)
    speech = voiced.any(axis=0)
    if not speech.any():
        return voiced
    clear = speech & (total >= np.percentile(total[speech], 30))
    gains, spread = _gains_db(level[:, clear])
    loudest = np.where(voiced, level - gains[:, None], -np.inf).argmax(axis=0)
    _refuse_copies(spread, np.bincount(loudest[clear], minlength=len(power)) / clear.sum(), names)
    noise = np.array(
        [np.percentile(own[own > _SILENT], 5) if own.max() > _SILENT else _SILENT for own in smooth]
    )
    loudest = _break_ties(level - gains[:, None], 10 * np.log10(noise) - gains, loudest, clear)
    leak = 10 ** (_leak_db(level, loudest, clear) / 10)
    np.fill_diagonal(leak, 0)
    # A voice rings on in the room, so what it leaks outlasts it.
    leaked = leak @ maximum_filter1d(smooth, 3, axis=1, origin=1)
    above = smooth > (leaked + noise[:, None]) * 10 ** (_MARGIN_DB / 10)
    # Close neighbours leak so much that no track clears the margin; the one that leads steadily has
    # the voice.
    leads = (loudest == np.arange(len(power))[:, None]) & (smooth > 2 * leaked + 4 * noise[:, None])
    own: Mask = voiced & (above | leads)
    return own


def _gains_db(level: Floats) -> tuple[Floats, Floats]:
    """Each track's gain in dB, and how far each pair's difference in level swings.

    The difference between two tracks swings one way when one student speaks and the other way for the
    other, so its middle is the difference in gain. Evening out loudness would instead turn up a silent
    student's track until their neighbours' words were theirs.
    """
    middle, spread = np.zeros((2, len(level), len(level)))
    for i, j in combinations(range(len(level)), 2):
        difference = _without_nan(level[i] - level[j])
        low, high = np.percentile(difference, [1, 99]) if len(difference) >= _FEWEST_COMPARED else (-99, 99)
        middle[i, j], middle[j, i] = (high + low) / 2, -(high + low) / 2
        spread[i, j] = spread[j, i] = high - low
    return middle.mean(axis=1), spread


def _without_nan(levels: Floats) -> Floats:
    return levels[~np.isnan(levels)]


def _leak_db(level: Floats, source: Ints, frames: Mask) -> Floats:
    """(tracks, sources): how many dB above the source's a track usually is while that source speaks."""
    relative = np.full((len(level), len(level)), -np.inf)
    for j in np.flatnonzero(np.bincount(source[frames]) >= _SMOOTH):
        own = level[:, frames & (source == j)]
        relative[:, j] = [
            np.median(difference) if len(difference) else -np.inf
            for difference in map(_without_nan, own - own[j])
        ]
    return relative


def _break_ties(level: Floats, noise: Floats, loudest: Ints, frames: Mask) -> Ints:
    """`loudest`, but a voice that two tracks tie for goes to the one that hears it more clearly.

    The gain of a student who never speaks is only roughly known, so their track can tie with a neighbour's.
    """
    for j in range(len(level)):
        relative = _leak_db(level, loudest, frames)
        back = np.where(np.isinf(relative[j]), relative[:, j], relative[j])
        tied = (relative[:, j] + back) / 2 > -_TIE_DB
        if tied.any():
            loudest = np.where(
                loudest == j, np.where(tied, relative[:, j] - noise, -np.inf).argmax(), loudest
            )
    return loudest


def _refuse_copies(spread: Floats, share: Floats, names: list[str]) -> None:
    for i, j in combinations(range(len(names)), 2):
        if spread[i, j] < _COPY_SPREAD_DB and share[i] + share[j] > 0.05:
            raise InputError(
                f'The tracks "{names[i]}" and "{names[j]}" carry the same sound, '
                "so they cannot show who is speaking. "
                "Give one of them alone, as a recording of the whole group."
            )
