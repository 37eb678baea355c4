import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.functional import cross_entropy, mse_loss

from groupwork.data.errors import InputError
from groupwork.learning.folds import validation_split
from groupwork.learning.methods.trainer import (
    Schedule,
    fit_network,
    in_order,
    load_weights,
    minibatches,
    outputs,
    weights_of,
)

X = np.random.default_rng(0).normal(size=(65, 3))
Y = (X[:, 0] > 0).astype(np.int64)


def build():
    return nn.Sequential(nn.Linear(3, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout(0.1), nn.Linear(8, 2))


def loss(network, x, y):
    return cross_entropy(network(x), y)


def fit(schedule, seed=0, **more):
    return fit_network(build, loss, minibatches(X, Y, size=16), schedule, seed, **more)


@pytest.mark.parametrize(
    ("optimiser", "rate"), [("adam", 0.03), ("adamw", 0.03), ("adadelta", 1), ("sgd", 0.3)]
)
def test_every_optimiser_learns(optimiser, rate):
    network = fit(Schedule(20, optimiser, rate)).network
    assert (outputs(network, X).argmax(axis=1) == Y).mean() > 0.9


def test_a_seed_repeats_and_leaves_the_callers_generator_alone():
    before = torch.get_rng_state()
    first, again, other = (outputs(fit(Schedule(2), seed).network, X) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()
    assert (torch.get_rng_state() == before).all()


def test_early_stopping_keeps_the_best_epoch():
    trained = fit(Schedule(50, rate=0.03, stop_after=3), validation=in_order(X, 1 - Y, size=20))
    assert len(trained.losses) == trained.epoch + 4
    kept = cross_entropy(torch.tensor(outputs(trained.network, X)), torch.tensor(1 - Y))
    assert float(kept) == pytest.approx(min(trained.validation_losses), rel=1e-5)


def test_the_rate_is_halved_on_a_plateau_down_to_its_floor():
    def flat(network, x, y):
        return 0 * network(x).sum() + 1

    schedule = Schedule(8, rate=0.008, patience=2, min_rate=0.003)
    trained = fit_network(build, flat, minibatches(X, Y, size=65), schedule, 0)
    assert trained.rates == [0.008] * 3 + [0.004] * 2 + [0.003] * 3


def test_weights_go_to_arrays_and_back():
    network = fit(Schedule(2)).network
    assert (outputs(load_weights(build(), weights_of(network)), X) == outputs(network, X)).all()
    with pytest.raises(ValueError, match="do not fit"):
        load_weights(nn.Sequential(nn.Linear(4, 8)), weights_of(network))


def test_a_loss_that_is_no_number_is_an_error():
    def squared(network, x):
        return mse_loss(network(x), x)

    with pytest.raises(InputError, match="not a number"):
        fit_network(lambda: nn.Linear(3, 3), squared, minibatches(X * np.nan, size=8), Schedule(1), 0)


def test_validation_takes_whole_units():
    units = np.repeat(np.arange(10), 3)
    train, held = validation_split(units, 3)
    assert len(held) == 6
    assert not set(units[train]) & set(units[held])
    assert len(validation_split(np.zeros(4), 0)[1]) == 0


@pytest.mark.parametrize("rare", range(10))
def test_validation_leaves_a_rare_label_to_training(rare):
    units = np.repeat(np.arange(10), 3)
    assert rare in units[validation_split(units, 0, labels=(units == rare) * 1)[0]]
