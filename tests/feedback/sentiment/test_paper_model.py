import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from groupwork.feedback.sentiment.fusion_network import FusionNetwork, HashtagGate, Outputs, joint_loss
from groupwork.feedback.sentiment.fusion_rules import (
    LowRankFusion,
    dempster_combine,
    expected_probabilities,
    opinion,
)

evidence = st.lists(st.floats(0, 1000), min_size=3, max_size=3).map(
    lambda e: torch.tensor([e], dtype=torch.float64)
)


@given(st.integers(1, 5), st.integers(1, 5), st.integers(1, 4), st.integers(0, 99))
def test_the_low_rank_product_equals_the_full_tensors(text_width, picture_width, rank, seed):
    torch.manual_seed(seed)
    layer = LowRankFusion(text_width, picture_width, 3, rank).double()
    torch.nn.init.normal_(layer.bias)
    text, picture = torch.randn(4, text_width).double(), torch.randn(4, picture_width).double()
    weight = np.einsum("rto,rpo->tpo", layer.text.detach(), layer.picture.detach())
    outer = np.array([np.outer([*t, 1], [*p, 1]) for t, p in zip(text.numpy(), picture.numpy(), strict=True)])
    full = np.tensordot(outer, weight, 2) + layer.bias.detach().numpy()
    np.testing.assert_allclose(layer(text, picture).detach(), full, atol=1e-10)


def test_the_combination_rule_matches_a_worked_example():
    # Evidence 6, 1, 0 gives beliefs .6, .1, 0 and doubt .3; evidence 2, 4, 1 gives .2, .4, .1 and .3.
    # The conflict is .6 * (.4 + .1) + .1 * (.2 + .1) = .33, so all is divided by .67.
    belief, doubt = dempster_combine(opinion(torch.tensor([6.0, 1, 0])), opinion(torch.tensor([2.0, 4, 1])))
    np.testing.assert_allclose(belief, np.array([0.12 + 0.18 + 0.06, 0.04 + 0.03 + 0.12, 0.03]) / 0.67, 1e-6)
    np.testing.assert_allclose(doubt, 0.09 / 0.67, 1e-6)
    np.testing.assert_allclose(
        expected_probabilities((belief, doubt)), np.array([0.39, 0.22, 0.06]) / 0.67, 1e-6
    )


@given(evidence, evidence)
def test_the_combination_rule_is_dempsters_rule_on_sets(first, second):
    sets = [frozenset({0}), frozenset({1}), frozenset({2}), frozenset({0, 1, 2})]
    masses = [zip(sets, torch.cat(opinion(e), 1)[0].tolist(), strict=True) for e in (first, second)]
    met = dict.fromkeys([*sets, frozenset()], 0.0)
    for (a, mass), (b, other) in itertools.product(*masses):
        met[a & b] += mass * other
    wanted = [met[s] / (1 - met[frozenset()]) for s in sets]
    np.testing.assert_allclose(
        torch.cat(dempster_combine(opinion(first), opinion(second)), 1)[0], wanted, atol=1e-9
    )


@given(evidence)
def test_a_missing_modality_changes_nothing(only):
    np.testing.assert_allclose(
        expected_probabilities(dempster_combine(opinion(only), opinion(only * 0))),
        (only + 1) / (only + 1).sum(),
    )


def test_conflict_leaves_more_doubt_than_agreement():
    yes, no = opinion(torch.tensor([20.0, 0, 0])), opinion(torch.tensor([0.0, 0, 20]))
    assert dempster_combine(yes, no)[1] > 3 * dempster_combine(yes, yes)[1]


def test_the_gate_follows_equations_4_to_9_and_ignores_padding():
    torch.manual_seed(0)
    gate, tags, context = HashtagGate(5, 4, gated=True), torch.randn(1, 2, 5), torch.randn(1, 4)
    w = {name: value.numpy() for name, value in gate.state_dict().items()}
    total = np.zeros(4)
    for tag in tags[0].numpy():
        embedded = w["embed.weight"] @ tag
        hidden = np.tanh(w["hidden.weight"] @ embedded + w["hidden.bias"])
        total += embedded / (1 + np.exp(-hidden @ context[0].numpy()))
    padded = torch.cat([tags, torch.zeros(1, 3, 5)], 1)
    np.testing.assert_allclose(gate(padded, context).detach()[0], w["project.weight"] @ total, atol=1e-5)


@pytest.mark.parametrize(
    ("without", "shared", "private"), [((), 1, 1), (("shared",), 0, 1), (("private",), 1, 0)]
)
def test_the_joint_loss_is_equation_22(without, shared, private):
    p = torch.tensor([[0.5, 0.25, 0.25], [0.1, 0.1, 0.8]])
    found = Outputs(p, p, p, torch.tensor([[-0.5], [0.0]]))
    loss = joint_loss(found, torch.tensor([0, 2]), torch.tensor([[-1.0], [1.0]]), 0.5, without)
    assert float(loss) == pytest.approx(shared * (0.25 + 1) / 2 - private * 0.5 * np.log(0.5 * 0.8) / 2)


def test_the_joint_loss_reaches_every_part():
    torch.manual_seed(0)
    network = FusionNetwork([5, 6, 7], 3, 1, 8, 2, "paper", ())
    found = network(
        torch.randn(9, 5), torch.randn(9, 2, 5), torch.randn(9, 6), torch.randn(9, 4, 7), torch.ones(9, 2)
    )
    joint_loss(found, torch.arange(9) % 3, torch.randn(9, 1), 1.0, ()).backward()
    assert [name for name, p in network.named_parameters() if p.dim() > 1 and not p.grad.abs().sum()] == []
