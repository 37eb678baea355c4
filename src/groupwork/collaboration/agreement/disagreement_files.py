"""Where coders differ, as ELAN tiers to open beside the recording."""

from collections import defaultdict
from typing import Any

import polars as pl

from groupwork.data.study import Study
from groupwork.formats.elan.eaf_writer import eaf_bytes
from groupwork.formats.elan.tier_roles import DISAGREEMENT
from groupwork.formats.elan.tiers import Document
from groupwork.formats.output import table_bytes
from groupwork.formats.study.writer import Files, lanes, recordings, span_tier, unique_file_stem


def disagreement_files(study: Study, disagreements: pl.DataFrame) -> Files:
    """The table, and for each recording an ELAN file with a tier for each layer and student."""
    placed = recordings(study)
    spans: defaultdict[tuple[Any, ...], defaultdict[tuple[str, str], list[tuple[float, float, str]]]]
    spans = defaultdict(lambda: defaultdict(list))
    for group, task, student, layer, start, end, codes in disagreements.iter_rows():
        place = placed[group, task]
        # A rating has no times of its own, and the last time step may outlast the task.
        start, end = start or 0.0, place["length"] if end is None else min(end, place["length"])
        recording = group, place["recording"], place["media"], place["origin_s"]
        spans[recording][layer, student or ""].append((place["at"] + start, place["at"] + end, codes))
    files: Files = {"disagreements.csv": table_bytes(disagreements, ".csv")}
    taken = set[str]()
    for (group, name, media, origin_s), found in spans.items():
        tiers = [
            span_tier(
                " ".join(filter(None, [DISAGREEMENT, layer, student, f"#{n}" if n > 1 else ""])),
                lane,
                type=DISAGREEMENT,
                participant=student or None,
            )
            for (layer, student), own in found.items()
            for n, lane in enumerate(lanes(own), 1)
        ]
        stem = unique_file_stem([group, name, "disagreements"], taken)
        files[f"{stem}.eaf"] = eaf_bytes(Document(f"{stem}.eaf", stem, tiers, media, origin_s))
    return files
