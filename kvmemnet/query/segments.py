"""Sums and softmaxes over packed rows. `owner` gives the segment of each row."""

import torch
import torch.nn.functional as F
from torch import Tensor


def total(x: Tensor, owner: Tensor, size: int) -> Tensor:
    return x.new_zeros(size, *x.shape[1:]).index_add_(0, owner, x)


def largest(x: Tensor, owner: Tensor, size: int, floor: float = -1e9) -> Tensor:
    index = owner.view(-1, *[1] * (x.ndim - 1)).expand_as(x)
    return x.new_full((size, *x.shape[1:]), floor).scatter_reduce_(0, index, x, "amax")


def best(x: Tensor, owner: Tensor, size: int) -> Tensor:
    """The last row at which each segment has its largest value, or -1 if the segment is empty."""
    rows = torch.arange(len(x)).view(-1, *[1] * (x.ndim - 1))
    return largest(torch.where(x == largest(x, owner, size)[owner], rows, -1), owner, size, -1)


def softmax(x: Tensor, owner: Tensor, size: int) -> Tensor:
    x = (x - largest(x.detach(), owner, size).index_select(0, owner)).exp()
    return x / total(x, owner, size).index_select(0, owner)


def log_sum_exp(x: Tensor, owner: Tensor, size: int, extra: Tensor | None = None) -> Tensor:
    """Of each segment's rows, and of one `extra` term for each if they are given."""
    top = largest(x.detach(), owner, size)
    top = top if extra is None else top.maximum(extra.detach())
    summed = total((x - top[owner]).exp(), owner, size)
    return top + (summed.clamp(min=1e-9) if extra is None else summed + (extra - top).exp()).log()


def sums(x: Tensor, start: Tensor, end: Tensor) -> Tensor:
    """The sums down the columns of x, from the rows `start` up to the rows `end`.

    The running sum is in double precision, so that a difference owes nothing to the rows before it.
    """
    place = torch.device("cpu") if x.is_mps else x.device  # mps has no doubles
    running = F.pad(x.to(place).cumsum(0, dtype=torch.double), (0, 0) * (x.ndim - 1) + (1, 0))
    return (running.gather(0, end.to(place)) - running.gather(0, start.to(place))).float().to(x.device)


def shifted(x: Tensor, by: int) -> Tensor:
    """Row i of the result is row i - by, or zero."""
    by = max(-len(x), min(by, len(x)))
    return F.pad(x, (0, 0) * (x.ndim - 1) + (by, -by)) if len(x) else x


def starts_of(owner: Tensor, size: int) -> Tensor:
    """Where each segment would start if the rows were sorted by owner, and then the number of rows."""
    return F.pad(torch.bincount(owner, minlength=size).cumsum(0), (1, 0))


def runs(first: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor]:
    """Runs of consecutive numbers end to end, and the run that each number is in."""
    owner = torch.repeat_interleave(sizes)
    return torch.arange(len(owner)) + (first + sizes - sizes.cumsum(0))[owner], owner
