"""OpenPose output: a JSON file for each frame, with no times and with people in no fixed order."""

import json
import re
from pathlib import Path

import numpy as np

from groupwork.affect.readers.skeleton import DEFAULT_FPS, SkeletonOptions, posture_signal
from groupwork.affect.sessions import Recording
from groupwork.data.arrays import Floats
from groupwork.data.errors import InputError
from groupwork.data.words import count
from groupwork.formats.text import read_bytes

# The points whose mean is each joint, by the number of points in the model. The nose stands for the head.
JointLayout = dict[str, list[int]]
_WITH_NECK: JointLayout = {"head": [0], "center_shoulder": [1]}
_BODY_25B: JointLayout = {"head": [0], "top_skull": [18], "center_shoulder": [5, 6]}
_LAYOUTS: dict[int, JointLayout] = {
    15: {"top_skull": [0], "center_shoulder": [1]},
    18: _WITH_NECK,
    25: _WITH_NECK,
    135: _BODY_25B,
}
_NUMBERED = re.compile(r"(.*?)[._-]?(\d{1,12})(_keypoints)?")
# How far someone may move between sightings, as a share of their size, and still be the same person.
_MAX_JUMP = 0.25
_MAX_PIXELS, _MAX_BYTES = 1e6, 5_000_000


def is_openpose(path: Path) -> bool:
    return path.suffix.lower() == ".json" and bool(re.search(rb'"people"\s*:\s*\[', read_bytes(path)[:200]))


def clip_of(path: Path) -> tuple[Path, str]:
    """What the frames of one video share: their folder, and their name before the number."""
    found = _NUMBERED.fullmatch(path.stem)
    return path.parent, found[1] if found else path.stem


def read_openpose(paths: list[Path], options: SkeletonOptions) -> Recording:
    """One person through the frames of one video: the one asked for, else the largest in the first frame."""
    numbers = {int(found[2]) if (found := _NUMBERED.fullmatch(p.stem)) else 0: p for p in paths}
    frames = [_read_frame(numbers[number]) for number in sorted(numbers)]
    folder, clip = clip_of(paths[0])
    name = clip or folder.name
    sizes = {people.shape[1] for people in frames if len(people)}
    if len(sizes) != 1:
        raise InputError(
            f"The frames of {name} hold {'more than one body model' if sizes else 'nobody'}. Run "
            "OpenPose again."
        )
    points, note = _track_person(frames, options.person, name)
    layout = _joint_layout(points) | {
        joint: [i] for joint, i in options.numbered(points.shape[1], name).items()
    }
    if not layout:
        raise InputError(
            f"{name} has a body model of {points.shape[1]} points. Say which is which, as in --joint head=0."
        )
    joints = {joint: points[:, places].mean(axis=1) for joint, places in layout.items()}
    signal = posture_signal(np.array(sorted(numbers)) / (options.fps or DEFAULT_FPS), joints, "px", name)
    return Recording(folder / clip, "openpose", {"posture": signal}, guessed_rate=not options.fps, notes=note)


def _read_frame(path: Path) -> Floats:
    """One frame's (people, points, 2) pixels, NaN where a point was not found."""
    data = read_bytes(path, _MAX_BYTES)
    try:
        listed = (p.get("pose_keypoints_2d") or p.get("pose_keypoints") for p in json.loads(data)["people"])
        if not (found := list(filter(None, listed))):
            return np.empty((0, 0, 2))
        people = np.array(found, float).reshape(len(found), -1, 3)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        raise InputError(
            f"{path.name} is cut off, or is not an OpenPose frame. Remove it, or run OpenPose again."
        ) from None
    # A point is sometimes given a confidence and yet a coordinate of exactly 0.
    detected = ((people != 0) & (np.abs(people) < _MAX_PIXELS)).all(axis=2)
    people[~detected] = np.nan
    return people[detected.any(axis=1), :, :2]


def _body_size(points: Floats) -> float:
    """The diagonal of the box around a person's points, in pixels."""
    return float(np.hypot(*(np.nanmax(points, axis=0) - np.nanmin(points, axis=0))))


def _distances(points: Floats, people: Floats) -> Floats:
    """Each person's mean distance from `points`, over the points that both have; infinite with none."""
    distances = np.hypot(*(people - points).T)
    shared = distances >= 0
    total, number = distances.sum(axis=0, where=shared), shared.sum(axis=0)
    return np.where(number, total / np.maximum(number, 1), np.inf)


def _track_person(frames: list[Floats], person: int | None, name: str) -> tuple[Floats, tuple[str, ...]]:
    """One person's (frames, points, 2) pixels, and a note if the choice of person was a guess.

    Each frame gives whoever is nearest to the last sighting. With nobody near, the frame is untracked.
    """
    first = sorted(
        next(people for people in frames if len(people)), key=lambda points: np.nanmean(points[:, 0])
    )
    if person is not None and not 1 <= person <= len(first):
        raise InputError(
            f"{name} begins with {count(len(first), 'person', 'people')}, so there is no person {person}."
        )
    place = person or 1 + int(np.argmax([_body_size(points) for points in first]))
    last = first[place - 1]
    max_jump, followed = _MAX_JUMP * _body_size(last), np.full((len(frames), *last.shape), np.nan)
    for i, people in enumerate(frames):
        if len(people) and (distances := _distances(last, people)).min() <= max_jump:
            followed[i] = last = people[distances.argmin()]
    note = (
        f"{name} begins with {len(first)} people. Followed person {place} from the left; choose "
        "with --person."
    )
    return followed, (note,) if len(first) > 1 and person is None else ()


def _joint_layout(points: Floats) -> JointLayout:
    """Which points make each joint, from the body model's number of points.

    BODY_25 and BODY_25B both have 25; only in the first is point 1 midway between points 2 and 5.
    """
    if points.shape[1] == 25:
        neck, right, left = points[:, 1], points[:, 2], points[:, 5]
        off, width = np.hypot(*(neck - (right + left) / 2).T), np.hypot(*(right - left).T)
        if (off > 0.25 * width).sum() > (off <= 0.25 * width).sum():
            return _BODY_25B
    return _LAYOUTS.get(points.shape[1], {})
