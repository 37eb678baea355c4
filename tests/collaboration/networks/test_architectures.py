import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from groupwork.collaboration.networks.architectures import CNN, MLP, ResNet, cross_entropy, loss_factors
from groupwork.collaboration.networks.augmentation import beta_above, by_seat, draw_epoch, neighbours
from groupwork.learning.methods.trainer import parameter_count, seeded


@pytest.mark.parametrize(
    ("codes", "filters", "height", "published"),
    [(7, 1, 1, 53), (7, 96, 4, 16_133), (23, 1, 1, 133), (23, 96, 4, 46_853)],
)
def test_the_cnn_has_the_published_size(codes, filters, height, published):
    assert parameter_count(CNN(5 * (codes + 1), 5, filters, height)) == published


def test_the_resnet_has_the_published_size_and_the_mlp_its_stated_one():
    assert parameter_count(ResNet(5, 5)) == 506_949
    assert parameter_count(MLP(7, 5)) == 8 * 500 + 2 * 501 * 500 + 501 * 5


@pytest.mark.parametrize(
    ("ordinal", "weights", "factors"),
    [(False, None, [1, 1]), (True, None, [3, 1]), (True, np.array([9, 0.5, 2]), [6, 0.5])],
)
def test_the_loss_is_the_papers_equation(ordinal, weights, factors):
    p, y = np.array([[0.7, 0.2, 0.1], [0.2, 0.5, 0.3]]), np.array([[0, 0, 1], [0.1, 0.9, 0]])
    loss = cross_entropy(*map(torch.tensor, (np.log(p), y, loss_factors(y, ordinal, weights))))
    plain = [-np.log(0.1), -0.1 * np.log(0.2) - 0.9 * np.log(0.5)]
    assert float(loss) == pytest.approx(np.dot(factors, plain) / 2)


@pytest.mark.parametrize("height", [1, 2, 4])
def test_the_cnn_is_the_papers_conv2d(height):
    with seeded(0):
        network, x = CNN(6, 3, 4, height), torch.rand(5, 7, 2, 3)
    kernel = network.filters.weight.view(4, 1, height, 6)
    maps = torch.conv2d(x.flatten(2)[:, None], kernel, network.filters.bias)
    normalised = torch.nn.BatchNorm2d(4, eps=1e-3)(maps)
    torch.testing.assert_close(network(x), network.head(normalised.relu().mean((2, 3))))


@given(st.integers(0, 1000), st.sampled_from([0, 13]))
def test_a_sample_is_its_parts_reseated_and_mixed(seed, mixup):
    rng = np.random.default_rng(seed)
    grids, samples = rng.random((9, 7, 3, 2), np.float32), draw_epoch(rng, np.arange(9) % 3, 3, mixup, 0.6)
    expected = [
        sum(share * grids[case][:, seats] for case, share, seats in zip(*sample, strict=True))
        for sample in zip(samples.cases, samples.shares, samples.seats, strict=True)
    ]
    np.testing.assert_allclose(samples.mix_inputs(by_seat(grids)), expected, atol=1e-6)
    np.testing.assert_allclose(samples.mix_inputs(grids[:, 0, 0]), samples.mix(grids[:, 0, 0]), atol=1e-6)


def test_neighbours_are_the_papers_pairs_among_the_ratings_that_occur():
    assert [neighbours(k, np.arange(5)).tolist() for k in range(5)] == [
        [1, 2],
        [0, 2],
        [1, 3],
        [2, 4],
        [2, 3],
    ]
    assert neighbours(4, np.array([1, 4])).tolist() == [1]
    assert neighbours(2, np.array([2])).tolist() == [2]


@pytest.mark.parametrize("threshold", [0.2, 0.9])
def test_shares_follow_the_beta_distribution_above_the_threshold(threshold):
    beta, draws = stats.beta(0.4, 0.4), beta_above(np.random.default_rng(0), threshold, 5000)
    assert stats.kstest(draws, lambda x: 1 - beta.sf(x) / beta.sf(threshold)).pvalue > 0.01


def test_an_epoch_has_n_samples_of_each_rating_in_every_seating():
    levels = np.repeat([0, 1, 2, 4], [2, 30, 5, 1])
    samples = draw_epoch(np.random.default_rng(0), levels, 5, 1000, 0.9)
    assert np.bincount(samples.mix(np.eye(5)[levels]).argmax(axis=1)).tolist() == [
        1000,
        1000,
        1000,
        0,
        1000,
    ]
    assert set(levels[samples.cases[levels[samples.cases[:, 0]] == 4, 1]]) == {1, 2}
    assert len(np.unique(samples.seats[:, 0], axis=0)) == 120
