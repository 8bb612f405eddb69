"""Layers that several networks use."""

from torch import nn


def mlp(size: int, hidden: int, out: int, bias: bool = True) -> nn.Module:
    return nn.Sequential(nn.Linear(size, hidden, bias), nn.ReLU(inplace=True), nn.Linear(hidden, out, bias))
