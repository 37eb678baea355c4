import numpy as np
import pytest

from groupwork.collaboration.networks.representations import Grid, Histogram, in_fixed_segments
from groupwork.data.rubric import Layer
from groupwork.data.timeline import Timeline, Track

CODES = {"a": {}, "b": {}, "c": {}}
LAYERS = {
    "role": Layer(codes=CODES),
    "act": Layer(step_s=25, codes=CODES),
    "move": Layer(kind="event", step_s=30, codes=CODES),
}
EVENTS = {
    "role": [(0, 2, 0, 120), (1, 0, 60, 120)],
    "act": [(0, 0, 0, 15.04), (0, 1, 15.04, 50), (1, 2, 100, 100.05)],
    "move": [(1, 0, 5, 6), (1, 0, 40, 41), (1, 1, 50, 51)],
}
TASK = Timeline(
    "g",
    "t",
    ("Ann", "Bo"),
    120,
    {
        name: Track(layer, 2, -int(-120 // layer.step_s), *map(np.array, zip(*EVENTS[name], strict=True)))
        for name, layer in LAYERS.items()
    },
)


def only(*names):
    return {name: LAYERS[name] for name in names}


def test_histograms_exact_and_sampled():
    assert Histogram(only("role", "move")).encode(TASK)[0] == pytest.approx(
        [1 / 3, 0, 2 / 3, 2 / 3, 1 / 3, 0]
    )
    assert Histogram(only("act")).encode(TASK)[0] == pytest.approx(np.array([15.04, 34.96, 0.05]) / 50.05)
    assert Histogram(only("act"), 0.1).encode(TASK)[0] == pytest.approx(np.array([151, 349, 1]) / 501)


def test_temporal_codes_count_from_one_and_empty_is_zero():
    assert Grid(only("role"), ["role"]).encode(TASK)[0, ..., 0].tolist() == [[3, 0], [3, 1]]
    assert [in_fixed_segments([TASK], name) for name in LAYERS] == [True, False, False]


def test_spatio_temporal_cells_sum_to_one_in_the_longest_step():
    cells = Grid(LAYERS).encode(TASK)[0].reshape(2, 2, 3, 4)
    assert cells.sum(axis=-1) == pytest.approx(1)
    assert cells[0, 0, 1] == pytest.approx(np.array([15.04, 34.96, 0, 10]) / 60)
    assert cells[0, 1] == pytest.approx(np.array([[0, 0, 0, 1], [0, 0, 0, 1], [2 / 3, 1 / 3, 0, 0]]))


@pytest.mark.parametrize("representation", [Histogram(LAYERS), Histogram(LAYERS, 0.1), Grid(LAYERS)])
@pytest.mark.parametrize("layer", LAYERS)
def test_pull_back_is_the_transpose_of_encode(representation, layer):
    rng, cells = np.random.default_rng(0), TASK.tracks[layer].cells
    variant = cells.sum(axis=2, keepdims=True) * rng.dirichlet(np.ones(3), cells.shape[:2])
    moved = representation.encode(TASK, layer, variant[None]) - representation.encode(TASK)
    gradient = rng.normal(size=moved.shape)
    pulled = representation.pull_back(TASK, layer, gradient)[0]
    assert (pulled * (variant - cells)).sum() == pytest.approx((gradient * moved).sum())
