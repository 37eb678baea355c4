"""Setting up a study's folder: a rubric, and an ELAN template to match."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from groupwork.data.errors import Faults, InputError
from groupwork.data.rubric import Rubric, builtin_rubric
from groupwork.data.words import listing
from groupwork.formats.elan.tier_tables import TierTables
from groupwork.formats.output import write_new_files
from groupwork.formats.study.coded_files import Part
from groupwork.formats.study.reader import RUBRIC_FILE, assemble, find_rubric, load_parts, placed_table
from groupwork.formats.study.rubric_draft import Draft, draft_rubric
from groupwork.formats.study.rubric_file import rubric_text
from groupwork.formats.study.source import File, as_paths
from groupwork.formats.study.writer import template_bytes

TEMPLATE_FILE = "template.etf"
MAX_STUDENTS = 100


@dataclass(frozen=True)
class FileMapping:
    """How a file is read under the rubric: whose and which tasks it holds, and what each tier is."""

    file: str
    format: str
    group: str | None
    task: str | None
    coder: str | None
    modality: str | None
    tiers: dict[str, str]


@dataclass(frozen=True)
class Preparation:
    """What `init` wrote. `checks` are for the user to look over; `faults` stop the files being read."""

    rubric: Rubric
    written: list[Path]
    mapping: list[FileMapping]
    checks: list[str]
    faults: list[str]

    def record(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "files": list(map(str, self.written)),
            "quality": list(self.rubric.quality),
            "layers": {name: list(layer.codes) for name, layer in self.rubric.layers.items()},
            "mapping": list(map(asdict, self.mapping)),
            "checks": self.checks,
            "faults": self.faults,
        }


def init(folder: File, files: File | Sequence[File] = (), *, students: int = 5) -> Preparation:
    """Set up a study's folder with a rubric and a matching ELAN template. No file is replaced.

    The rubric is the folder's own if it has one, else a draft made from the coded files, else the built-in
    one.

    Args:
        folder: The study's folder. It is made if need be.
        files: Files that are already coded, or a rubric to copy. By default, those in the folder.
        students: How many students the template has tiers for.

    Returns:
        The `rubric`, the files `written`, the `mapping` of each file and tier, and what to check.

    Example:
        >>> groupwork.init("study", ["old/group1.eaf"]).checks
    """
    folder = Path(folder)
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name the study's folder first: groupwork init DIR {folder}")
    if not 1 <= students <= MAX_STUDENTS:
        raise InputError(f"A template has tiers for 1 to {MAX_STUDENTS} students, not {students}.")
    paths = as_paths(files) or ([folder] if folder.is_dir() else [])
    parts, notes, faults = load_parts(paths) if paths else ([], [], Faults())
    faults.raise_any()

    kept = find_rubric([folder]) if folder.is_dir() else None
    if kept:
        draft = Draft(kept, [f"{RUBRIC_FILE} was there already, and is kept."])
    elif given := [path for path in paths if path.suffix.lower() == ".toml"]:
        draft = Draft(find_rubric(given) or builtin_rubric(), [])
    else:
        draft = draft_rubric(parts, paths) if parts else Draft(builtin_rubric(), [])
    checks, template = list(draft.checks), template_bytes(draft.rubric, students)
    new: dict[str, bytes | str] = {} if kept else {RUBRIC_FILE: rubric_text(draft.rubric)}
    if not (folder / TEMPLATE_FILE).is_file():
        new[TEMPLATE_FILE] = template
    elif (folder / TEMPLATE_FILE).read_bytes() != template:
        checks.append(
            f"{TEMPLATE_FILE} is kept, but differs from the rubric's. Move it away to get a new one."
        )

    mapping = []
    for part in parts:
        with faults.gather():
            mapping += _mapping(part, draft.rubric)
    tiers = (tier for part in parts for document in part.documents for tier in document.tiers)
    if any("events" in part.tables for part in parts) or any(any(tier.values) for tier in tiers):
        with faults.gather():
            notes = list(assemble(parts, draft.rubric, notes, Faults(), paths).notes)
    written = write_new_files(folder, new)
    return Preparation(draft.rubric, written, mapping, checks + notes, list(dict.fromkeys(faults)))


def _mapping(part: Part, rubric: Rubric) -> list[FileMapping]:
    """How each of a part's ELAN documents, or its first table, is read."""
    tiers = TierTables(rubric)
    for document in part.documents:
        tiers.add(document)
    found = [
        FileMapping(
            document.file,
            part.format,
            fields["group"],
            listing(tasks),
            fields.get("coder"),
            fields.get("modality"),
            {tier.name: str(role) for tier, role in zip(document.tiers, roles, strict=True)},
        )
        for document, fields, tasks, roles in tiers.mapping
    ]
    for kind, table in list(part.tables.items())[:1]:
        table = placed_table(table, kind, part, rubric)
        group, task, coder, modality = (
            listing(table[c].drop_nulls().unique(maintain_order=True)) or None if c in table else None
            for c in ("group", "task", "coder", "modality")
        )
        found.append(FileMapping(part.file, part.format, group, task, coder, modality, {}))
    return found
