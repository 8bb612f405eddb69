"""Sums of embeddings over many short patterns, made quick for a CPU."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from kvmemnet.memory.ragged import Ragged


class BagSum(torch.autograd.Function):
    """F.embedding_bag, whose own gradient is many times slower on a CPU than this second bag of its transpose."""

    @staticmethod
    def forward(context: Any, table: Tensor, bags: np.ndarray) -> Tensor:
        context.bags, context.rows = bags, len(table)
        return F.embedding_bag(torch.as_tensor(bags), table.detach(), mode="sum")

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        rows = context.bags.ravel().astype(np.min_scalar_type(context.rows))  # short numbers are sorted by radix
        places, starts = (torch.as_tensor(x, device=gradient.device) for x in Ragged.inverted(rows, context.rows))
        return F.embedding_bag(places // context.bags.shape[1], gradient.contiguous(), starts[:-1], mode="sum"), None


def distinct(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As np.unique with its inverse, without sorting."""
    seen = np.zeros(numbers.max(initial=0) + 1, bool)
    seen[numbers] = True
    return np.flatnonzero(seen), (seen.cumsum() - 1)[numbers]
