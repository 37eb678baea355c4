"""Reading any mix of raw files from wearables, skeleton trackers and field observers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from groupwork.affect.readers import bromp, embraceplus, empatica, kinect, openpose, qsensor, shimmer
from groupwork.affect.readers.skeleton import SkeletonOptions
from groupwork.affect.sessions import Recording
from groupwork.data.errors import Faults, InputError
from groupwork.formats.readers import Evidence, Reader, choose_reader
from groupwork.formats.tables.reader import SUFFIXES, Sheet, read_sheets

FORMATS = "Q-Sensor, Empatica E4, EmbracePlus, Shimmer, Kinect, OpenPose or BROMP"


@dataclass(eq=False)
class RawData:
    """The recordings and observations in some files, and the files that were in no known format."""

    recordings: list[Recording] = field(default_factory=list)
    observed: list[bromp.ObservationFile] = field(default_factory=list)
    unknown: list[Path] = field(default_factory=list)


def _table_readers(
    options: SkeletonOptions,
) -> list[Reader[Sheet, Sequence[Recording | bromp.ObservationFile]]]:
    """The formats that come as tables."""
    return [
        Reader("Q-Sensor", qsensor.is_qsensor, qsensor.read_qsensor),
        Reader("Empatica E4", empatica.is_empatica, empatica.read_empatica),
        Reader("Shimmer", shimmer.is_shimmer, shimmer.read_shimmer, Evidence.COLUMNS),
        Reader("BROMP", bromp.is_bromp, bromp.read_bromp, Evidence.COLUMNS),
        Reader("Kinect v2", kinect.is_kinect_v2, partial(kinect.read_kinect_v2, options=options)),
        Reader(
            "Kinect table",
            partial(kinect.is_kinect_table, options=options),
            partial(kinect.read_kinect_table, options=options),
            Evidence.LAYOUT,
        ),
    ]


def read_sensor_files(paths: Sequence[Path], options: SkeletonOptions | None = None) -> RawData:
    """Read files, and folders to any depth. All faults are reported together."""
    raw, faults, options = RawData(), Faults(), options or SkeletonOptions()
    clips: dict[tuple[Path, str], list[Path]] = {}
    resolved = cache(Path.resolve)  # A video's many frames share a folder.
    for path in {(resolved(path.parent), path.name): path for path in _all_files(paths)}.values():
        with faults.gather():
            clip = openpose.clip_of(path)
            if (clip in clips and path.suffix.lower() == ".json") or openpose.is_openpose(path):
                clips.setdefault(clip, []).append(path)
            elif found := _read_file(path, options):
                raw.recordings += [part for part in found if isinstance(part, Recording)]
                raw.observed += [part for part in found if isinstance(part, bromp.ObservationFile)]
            else:
                raw.unknown.append(path)
    for frames in clips.values():
        with faults.gather():
            raw.recordings.append(openpose.read_openpose(frames, options))
    faults.raise_any()
    return raw


def _all_files(paths: Sequence[Path]) -> Iterator[Path]:
    """The files given, and those below the folders given, except hidden and temporary ones."""
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        inside = (p for p in sorted(path.rglob("*")) if p.is_file() and not p.name.startswith((".", "~")))
        yield from inside if path.is_dir() else [path]


def _read_file(path: Path, options: SkeletonOptions) -> Sequence[Recording | bromp.ObservationFile]:
    """All that one file holds; nothing if its format is unknown."""
    if path.suffix.lower() == ".zip":
        return empatica.read_empatica_zip(path)
    if embraceplus.is_embraceplus(path):
        return embraceplus.read_embraceplus(path)
    found: list[Recording | bromp.ObservationFile] = []
    for sheet in read_sheets(path) if path.suffix.lower() in SUFFIXES else []:
        if reader := choose_reader(_table_readers(options), sheet, sheet.name):
            found += reader.read(sheet, path)
    return found
