"""The paper's two ways to join modalities: Dempster-Shafer, and low-rank tensor fusion."""

import torch
from torch import Tensor, nn

# In subjective logic: the belief in each label, and the uncertainty that is left. Together they sum to 1.
Opinion = tuple[Tensor, Tensor]


def opinion(evidence: Tensor) -> Opinion:
    """(cases, labels) belief and (cases, 1) uncertainty, from the Dirichlet with parameters evidence + 1."""
    strength = (evidence + 1).sum(-1, keepdim=True)
    return evidence / strength, evidence.shape[-1] / strength


def dempster_combine(first: Opinion, second: Opinion) -> Opinion:
    """Dempster's rule. An opinion without evidence leaves the other as it is."""
    (belief, uncertainty), (other_belief, other_uncertainty) = first, second
    joint = belief * other_belief + belief * other_uncertainty + other_belief * uncertainty
    joint_uncertainty = uncertainty * other_uncertainty
    # This sum is one minus the conflict, and unlike that difference it cannot round to zero.
    normaliser = joint.sum(-1, keepdim=True) + joint_uncertainty
    return joint / normaliser, joint_uncertainty / normaliser


def expected_probabilities(combined: Opinion) -> Tensor:
    """The mean of an opinion's Dirichlet: each label's probability."""
    belief, uncertainty = combined
    return belief + uncertainty / belief.shape[-1]


class LowRankFusion(nn.Module):
    """Equations 15 to 19: a linear layer on the outer product of [text, 1] and [picture, 1], never formed."""

    def __init__(self, text_width: int, picture_width: int, width: int, rank: int) -> None:
        super().__init__()
        self.text = nn.Parameter(torch.randn(rank, text_width + 1, width) / text_width**0.5)
        self.picture = nn.Parameter(torch.randn(rank, picture_width + 1, width) / picture_width**0.5)
        self.bias = nn.Parameter(torch.zeros(width))
        with torch.no_grad():
            # With these near 1, each modality has an effect on its own from the first step.
            for factor in (self.text, self.picture):
                factor[:, -1] += 1
                factor.div_(rank**0.25)

    def forward(self, text: Tensor, picture: Tensor) -> Tensor:
        text, picture = (nn.functional.pad(part, (0, 1), value=1.0) for part in (text, picture))
        return ((text @ self.text) * (picture @ self.picture)).sum(0) + self.bias
