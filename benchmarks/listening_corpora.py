"""The talk that listening is fitted, tuned and scored on, with each split stated once."""

import tomllib
from pathlib import Path

import polars as pl
from measure import SHARED

WRITTEN = Path(__file__).with_name("listening_data")
TALK = SHARED / "data" / "talk"
TUNING_SCHOOLS = ["school2", "school5", "school9"]
TOPICS = {
    "ami": "Design a new remote control for a television: its functions, look, materials and cost.",
    "justhink": "Connect the gold mines in the Swiss mountains with "
    "railway tracks, spending as little as possible.",
}


def written_lines(name):
    """The lines of a file of model-written examples, without its comments and task lines."""
    lines = (WRITTEN / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and line[0] not in "#="]


def scripted_groups():
    """Model-written groups, each with its name, kind, topic and `turns` of (speaker, text)."""
    groups = tomllib.loads((WRITTEN / "scripted_groups.toml").read_text(encoding="utf-8"))["groups"]
    return [
        {"tuning": False, **g, "turns": [line.split(": ", 1) for line in g["script"].strip().splitlines()]}
        for g in groups
    ]


def ami(part):
    """Of every four series of meetings, one is for "fitting", one for "tuning" and two for "scoring"."""
    table = pl.read_parquet(TALK / "ami" / "utterances.parquet")
    place = (pl.col("group").rank("dense") - 1) % 4
    return table.filter(place.is_in({"fitting": [0], "tuning": [2], "scoring": [1, 3]}[part]))


def justhink(part):
    """Every other pair of children is for "tuning", and the rest for "scoring"."""
    table = pl.read_csv(TALK / "justhink" / "utterances.csv")
    return table.filter((pl.col("group").rank("dense") % 2 == 1) == (part == "tuning"))


def imapbook(part):
    """Three schools are for "tuning", and three for "scoring". Nothing is fitted on any."""
    table = pl.read_csv(TALK / "imapbook" / "messages.csv")
    return table.filter(pl.col("school").is_in(TUNING_SCHOOLS) == (part == "tuning"))


def convabuse(split):
    return pl.read_csv(TALK / "convabuse" / "messages.csv").filter(split=split)
