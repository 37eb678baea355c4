"""A made-up study in the shape of the papers', to try the product on. It is no evidence of accuracy.

Arrays have the axes (tasks, seats, minutes), and hold -1 where a seat is empty or the task is over.
"""

import tomllib
from importlib.resources import files
from typing import Any

import numpy as np
import polars as pl
from numpy.random import Generator

from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.data.errors import InputError
from groupwork.data.rubric import Layer, builtin_rubric
from groupwork.data.study import BOTH_MODALITIES, TASK, Study
from groupwork.formats.study.source import build_study

MAX_GROUPS = 2000
CODERS = ("Coder A", "Coder B", "Coder C")
_SEATS, _MINUTES, _TASKS_PER_GROUP = 5, 24, 117 / 15
_STAY_PROBABILITY = 0.62
_TICK_S = 10
# How often a coder misreads a role, and the spread of a coder's judgement of a task's score.
_CODER_NOISE = {BOTH_MODALITIES: (0.275, 0.082), "video": (0.33, 0.095)}


def simulate_study(seed: int = 0, groups: int = 15) -> Study:
    """Make up a study to try the product on. It is no evidence of accuracy.

    Groups of 3 to 5 work at tasks of 5 to 24 minutes, coded with and without sound. Three coders give roles
    and quality, and the first also gives primary and secondary behaviours.

    Args:
        seed: The same seed gives the same study.
        groups: How many groups, from 1 to 2,000. Each has about eight tasks.

    Returns:
        A study with the built-in rubric, whose rows are marked as simulated.

    Example:
        >>> print(groupwork.assess(groupwork.simulate_study(groups=4)))
    """
    if not 1 <= groups <= MAX_GROUPS:
        raise InputError(f"A simulated class has 1 to {MAX_GROUPS:,} groups, not {groups:,}.")
    rng, rubric = np.random.default_rng(seed), builtin_rubric()
    plan = tomllib.loads(files(__package__).joinpath("simulation.toml").read_text(encoding="utf-8"))
    role, behaviour = rubric.layers.values()
    tasks = _tasks(rng, groups)
    present = (np.arange(_SEATS)[:, None] < tasks["size"].to_numpy()[:, None, None]) & (
        np.arange(_MINUTES) < tasks["minutes"].to_numpy()[:, None, None]
    )
    mix = _role_mix(rng, tasks["index"].to_numpy(), plan["climates"], role)
    truth = _roles(rng, mix, present, role)
    score = (np.array(role.weights)[truth] * present).sum(axis=(1, 2)) / present.sum(axis=(1, 2))
    score += rng.normal(0, 0.025, len(score))  # Coders also respond to what the roles do not capture.
    habits = _frequencies([plan["behaviours"][code.short] for code in role.codes.values()], behaviour)

    events, ratings = [], []
    role_name, behaviour_name = rubric.layers
    for modality, (misread, spread) in _CODER_NOISE.items():
        for coder in CODERS:
            about = {"coder": pl.lit(coder), "modality": pl.lit(modality), "source": pl.lit("simulated")}
            seen = _with_coding_errors(rng, truth, mix, misread)
            codings = [_spans(seen, 60, role).with_columns(layer=pl.lit(role_name))]
            if coder == CODERS[0]:
                codings += [
                    _spans(codes, _TICK_S, behaviour).with_columns(
                        layer=pl.lit(behaviour_name), rank=pl.lit(rank)
                    )
                    for rank, codes in _behaviours(rng, truth, habits).items()
                ]
            events += [coding.with_columns(**about) for coding in codings]
            level = np.searchsorted(plan["cuts"], score + rng.normal(0, spread, len(score)))
            ratings.append(tasks.select(*TASK, quality=pl.Series(rubric.quality).gather(level), **about))
    coded = pl.concat(events, how="diagonal")
    coded = coded.drop("at").hstack(tasks.select(TASK)[coded["at"]])
    return build_study(
        coded, pl.concat(ratings), tasks.select(*TASK, "duration_s", "offset_s"), rubric=rubric
    )


def _tasks(rng: Generator, groups: int) -> pl.DataFrame:
    """Each group's tasks follow one another in one recording, with a break before each."""
    sizes = rng.permutation(np.resize([4, 4, 3, 4, 5, *[4] * 10], groups))
    group = np.sort(np.resize(rng.permutation(groups), round(groups * _TASKS_PER_GROUP)))
    minutes = np.rint(5 + (_MINUTES - 5) * rng.beta(1.3, 1.9, len(group))).astype(np.int64)
    minutes[[minutes.argmin(), minutes.argmax()]] = 5, _MINUTES
    seconds = pl.col("minutes") * 60.0
    return pl.DataFrame({"index": group, "size": sizes[group], "minutes": minutes}).with_columns(
        group=pl.format("Group {}", pl.col("index") + 1),
        task=pl.format("Task {}", pl.int_range(1, pl.len() + 1).over("index")),
        duration_s=seconds,
        offset_s=(seconds + 60).cum_sum().over("index") - seconds,
    )


def _frequencies(rows: list[dict[str, float]], layer: Layer) -> Floats:
    """(rows, codes) from relative frequencies by code, each row summing to 1."""
    table = np.array(
        [[row.get(code.short or name, 0.0) for name, code in layer.codes.items()] for row in rows]
    )
    shares: Floats = table / table.sum(axis=1, keepdims=True)
    return shares


def _sample_categorical(rng: Generator, weights: Floats) -> Ints:
    """One index along the last axis, for each row of unnormalised weights."""
    total = weights.cumsum(axis=-1)
    drawn: Ints = (total < rng.random(total.shape[:-1])[..., None] * total[..., -1:]).sum(axis=-1)
    return drawn


def _role_mix(rng: Generator, group: Ints, climates: list[dict[str, Any]], role: Layer) -> Floats:
    """(tasks, seats, roles): the task's climate, tilted by habits that a student keeps from task to task."""
    groups = int(group.max()) + 1
    standing = rng.normal(size=groups)[group] + rng.normal(size=len(group))
    # Climates are dealt out by rank, so that even the rare ones occur.
    position = standing.argsort().argsort() / max(len(group) - 1, 1)
    climate = np.searchsorted(np.cumsum([c["share"] for c in climates])[:-1], position)
    leaning = rng.lognormal(0, 0.3, (groups, _SEATS, len(role.codes)))
    mix: Floats = _frequencies([c["roles"] for c in climates], role)[climate, None] * leaning[group]
    return mix


def _roles(rng: Generator, mix: Floats, present: Mask, role: Layer) -> Ints:
    """Roles in runs, within the rubric's limits on who can do what at once."""
    roles = np.empty(present.shape, np.int64)
    names = list(role.codes)
    for minute in range(_MINUTES):
        stay = rng.random(mix.shape[:2]) < _STAY_PROBABILITY * (minute > 0)
        now = np.where(
            present[..., minute], np.where(stay, roles[..., minute - 1], _sample_categorical(rng, mix)), -1
        )
        usual = np.broadcast_to(mix.argmax(axis=-1), now.shape)
        for k, code in enumerate(role.codes.values()):
            if code.needs:
                cause = now == names.index(code.needs)
                called = cause.any(axis=1, keepdims=True)
                now = np.where((now == k) & ~called, usual, now)
                now[called & ~cause & (now >= 0) & (rng.random(now.shape) < 0.12)] = k
            if code.at_most:
                now = np.where((now == k) & ((now == k).cumsum(axis=1) > code.at_most), usual, now)
        roles[..., minute] = now
    return roles


def _run_start(begins: Mask) -> Ints:
    """For each position on the last axis, where its run begins."""
    start: Ints = np.maximum.accumulate(begins * np.arange(begins.shape[-1]), axis=-1)
    return start


def _with_coding_errors(rng: Generator, truth: Ints, mix: Floats, misread: float) -> Ints:
    """The roles as a coder sees them. A mistake lasts a minute or more, and is a plausible role."""
    guess = _sample_categorical(rng, np.broadcast_to(mix[:, :, None] ** 0.7, (*truth.shape, mix.shape[-1])))
    guess = np.where(rng.random(truth.shape) < misread, guess, -1)
    guess = np.take_along_axis(guess, _run_start(rng.random(truth.shape) < 0.5), axis=-1)
    return np.where((guess >= 0) & (truth >= 0), guess, truth)


def _behaviours(rng: Generator, truth: Ints, habits: Floats) -> dict[str, Ints]:
    """(tasks, seats, ticks) for each rank: bouts of about half a minute that fit the role."""
    roles = truth.repeat(60 // _TICK_S, axis=-1)
    begins = (np.diff(roles, axis=-1, prepend=-2) != 0) | (rng.random(roles.shape) < 0.25)
    starting = begins & (roles >= 0)
    primary, secondary = np.full((2, *roles.shape), -1)
    primary[starting], secondary[starting] = (
        _sample_categorical(rng, habits[roles[starting]]) for _ in range(2)
    )
    secondary[(secondary == primary) | (rng.random(roles.shape) > 0.25)] = -1
    start = _run_start(begins)
    ranks = {"primary": primary, "secondary": secondary}
    return {rank: np.take_along_axis(codes, start, axis=-1) for rank, codes in ranks.items()}


def _spans(codes: Ints, step_s: float, layer: Layer) -> pl.DataFrame:
    """An event for each run of one code. `at` is its task's row."""
    coded = codes >= 0
    task, seat, first = np.nonzero(coded & (np.diff(codes, axis=-1, prepend=-2) != 0))
    last = np.nonzero(coded & (np.diff(codes, axis=-1, append=-2) != 0))[2]
    return pl.DataFrame(
        {
            "at": task,
            "student": pl.Series([f"S{n + 1}" for n in range(_SEATS)]).gather(seat),
            "code": pl.Series(list(layer.codes)).gather(codes[task, seat, first]),
            "start_s": first * float(step_s),
            "end_s": (last + 1) * float(step_s),
        }
    )
