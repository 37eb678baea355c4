"""The paper's network on frozen encodings, and the simpler fusions that it is compared with."""

from collections.abc import Collection
from typing import NamedTuple

import torch
from torch import Tensor, nn

from groupwork.feedback.sentiment.fusion_rules import (
    LowRankFusion,
    dempster_combine,
    expected_probabilities,
    opinion,
)

DROPOUT = 0.3


class Outputs(NamedTuple):
    """(posts, labels) probabilities, joint and by modality, and the `score` of the shared regression."""

    probabilities: Tensor
    text: Tensor
    picture: Tensor
    score: Tensor


class HashtagGate(nn.Module):
    """Equations 4 to 9: each hashtag passes by how well it fits the body, and their sum is projected."""

    def __init__(self, input_width: int, width: int, gated: bool) -> None:
        super().__init__()
        self.gated = gated
        self.embed = nn.Linear(input_width, width, bias=False)
        self.hidden = nn.Linear(width, width)
        self.project = nn.Linear(width, width, bias=False)
        for layer in (self.embed, self.hidden, self.project):
            nn.init.xavier_uniform_(layer.weight)

    def gate(self, tags: Tensor, context: Tensor) -> Tensor:
        """(posts, tags, 1): how much of each embedded tag passes."""
        return torch.sigmoid(torch.tanh(self.hidden(tags)) @ context[..., None])

    def forward(self, encoded: Tensor, context: Tensor) -> Tensor:
        """`encoded` is (posts, tags, input_width), and zero where a post has fewer tags."""
        tags = self.embed(encoded)
        merged: Tensor = self.project((self.gate(tags, context) * tags if self.gated else tags).sum(1))
        return merged


class FusionNetwork(nn.Module):
    """Text and picture branches, and one of three ways to join them.

    Args:
        widths: The widths of the text, scene and region encodings.
        labels: How many labels there are.
        scale: How many numbers the shared task regresses on.
        width: The width of the hidden layers.
        rank: The rank of the tensor fusion.
        join: "paper", "concatenate" or "average".
        without: The parts to switch off.
    """

    def __init__(
        self,
        widths: list[int],
        labels: int,
        scale: int,
        width: int,
        rank: int,
        join: str,
        without: Collection[str],
    ) -> None:
        super().__init__()
        self.join, self.without = join, without
        self.drop = nn.Dropout(DROPOUT)
        self.body = nn.Linear(widths[0], width)
        self.hashtags = HashtagGate(widths[0], width, "gate" not in without)
        self.scene = nn.Linear(widths[1], width)
        self.objects = nn.Linear(widths[2], width, bias=False)
        self.attend = nn.Linear(width, 1)
        self.text_head, self.picture_head = nn.Linear(width, labels), nn.Linear(width, labels)
        fused, outputs = (width, scale) if join == "paper" else (2 * width, labels)
        self.fuse = LowRankFusion(width, width, width, rank)
        self.mlp = nn.Sequential(nn.Linear(fused, width), nn.ReLU(), nn.Linear(width, outputs))

    def forward(self, body: Tensor, tags: Tensor, scene: Tensor, regions: Tensor, mask: Tensor) -> Outputs:
        """`mask` is (posts, 2): 1 where the post has text, and where it has a picture."""
        has_text, has_picture = mask[:, :1], mask[:, 1:]
        context = self.body(self.drop(body))
        text = self.drop(torch.tanh(context + self.hashtags(tags, context))) * has_text
        whole, objects = self.scene(self.drop(scene)), self.objects(regions)
        attention = self.attend(torch.tanh(objects + whole[:, None])).softmax(1)
        picture = self.drop(torch.tanh(whole + (attention * objects).sum(1))) * has_picture
        from_text, from_picture = self.text_head(text), self.picture_head(picture)
        if self.join == "paper":
            first = opinion(_evidence(from_text) * has_text)
            second = opinion(_evidence(from_picture) * has_picture)
            score = self.mlp(self.fuse(text, picture))
            return Outputs(
                expected_probabilities(dempster_combine(first, second)),
                expected_probabilities(first),
                expected_probabilities(second),
                score,
            )
        unimodal = from_text.softmax(-1), from_picture.softmax(-1)
        if self.join == "concatenate":
            joint = self.mlp(torch.cat([text, picture], -1)).softmax(-1)
        else:
            weights = mask + 1e-6
            joint = (unimodal[0] * weights[:, :1] + unimodal[1] * weights[:, 1:]) / weights.sum(
                -1, keepdim=True
            )
        return Outputs(joint, *unimodal, joint[:, :0])


def _evidence(logits: Tensor) -> Tensor:
    """Non-negative Dirichlet evidence, capped so that it cannot overflow."""
    return logits.clamp(max=10).exp()


def cross_entropy(probabilities: Tensor, truth: Tensor) -> Tensor:
    """Equation 14, for each post."""
    return -probabilities.gather(1, truth[:, None])[:, 0].clamp(min=1e-9).log()


def joint_loss(
    outputs: Outputs, truth: Tensor, target: Tensor, beta: float, without: Collection[str]
) -> Tensor:
    """Equation 22: the shared task's squared error, plus `beta` times the private tasks' cross-entropy."""
    shared = (outputs.score - target).square().sum(-1).mean()
    private = cross_entropy(outputs.probabilities, truth).mean()
    return (0 if "shared" in without else 1) * shared + (0 if "private" in without else beta) * private
