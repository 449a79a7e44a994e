"""Networks of a user's own."""

import torch
from torch import nn


class Awkward(nn.Module):
    """It has chance, running statistics, a lazy layer, a scalar, a frozen weight, and masks of its own."""

    def __init__(self, size, Hidden=8, gain=1.0):
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(size, Hidden), nn.BatchNorm1d(Hidden), nn.Dropout(0.3), nn.LazyLinear(29)
        )
        self.gain = nn.Parameter(torch.tensor(gain))
        self.body[0].bias.requires_grad_(False)

    def forward(self, observations, masks):
        out = self.gain * self.body(observations)
        return out[:, :28].masked_fill(~masks, -torch.inf), out[:, 28:]


class NoCritic(nn.Linear):
    def __init__(self, size, outputs=28):
        super().__init__(size, outputs)
