"""The networks as one would write and train them plainly in PyTorch."""

import torch
from torch import nn
from torch.nn.functional import cross_entropy

RATINGS = 5


def plain_network(method, shape, filters=24, height=2):
    """For inputs of `shape`: (codes,) for the MLP, else (steps, width)."""

    class Block(nn.Module):
        def __init__(self, inputs, filters):
            super().__init__()
            layers = []
            for before, kernel in ((inputs, 8), (filters, 5), (filters, 3)):
                layers += [
                    nn.Conv1d(before, filters, kernel, padding="same"),
                    nn.BatchNorm1d(filters),
                    nn.ReLU(),
                ]
            self.path = nn.Sequential(*layers[:-1])
            widen = [nn.Conv1d(inputs, filters, 1)] if inputs != filters else []
            self.shortcut = nn.Sequential(*widen, nn.BatchNorm1d(filters))

        def forward(self, x):
            return (self.path(x) + self.shortcut(x)).relu()

    if method == "mlp":
        layers = []
        for inputs, dropout in ((shape[0], 0.1), (500, 0.2), (500, 0.2)):
            layers += [nn.Dropout(dropout), nn.Linear(inputs, 500), nn.ReLU()]
        return nn.Sequential(*layers, nn.Dropout(0.3), nn.Linear(500, RATINGS))
    if method == "resnet":
        blocks = Block(shape[1], 64), Block(64, 128), Block(128, 128)
        return nn.Sequential(*blocks, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(128, RATINGS))
    maps = nn.Conv2d(1, filters, (height, shape[1])), nn.BatchNorm2d(filters), nn.ReLU()
    return nn.Sequential(*maps, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(filters, RATINGS))


def plain_loop(method, inputs, levels, epochs, steps, validated, batch, **sizes):
    """One fold on every core: `steps` an epoch, then validation. No augmentation is timed."""
    network, x, y = (
        plain_network(method, inputs.shape[1:], **sizes),
        torch.tensor(inputs),
        torch.tensor(levels),
    )
    x = {"mlp": x, "resnet": x.transpose(1, -1).contiguous(), "cnn": x[:, None]}[method]
    optimiser = torch.optim.Adam(network.parameters())

    def loss(rows):
        logits = network(x[rows])
        missed = (logits.argmax(1) - y[rows]).abs()
        return (cross_entropy(logits, y[rows], reduction="none") * (1 + missed)).mean()

    for _ in range(epochs):
        network.train()
        for rows in torch.randint(len(x), (steps, batch)):
            optimiser.zero_grad()
            loss(rows).backward()
            optimiser.step()
        network.eval()
        with torch.no_grad():
            loss(slice(validated))
