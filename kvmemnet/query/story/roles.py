"""The sparse link between slots and symbols: who plays each role in each sentence.

N slots, Y symbols, M mentions, R roles, C channels of a symbol's state.
"""

import warnings
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from kvmemnet.memory.story.slots import StoryBatch
from kvmemnet.query.segments import shifted, sums, total

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
REACH = (1, 2, 4)  # a pronoun reaches back as many sentences as these add up to


class Bags(NamedTuple):
    """A sparse matrix, row after row."""

    columns: Tensor
    starts: Tensor
    weights: Tensor

    def times(self, x: Tensor) -> Tensor:
        return F.embedding_bag(self.columns, x, self.starts[:-1], mode="sum", per_sample_weights=self.weights)

    def slopes(self, rows: Tensor, columns: Tensor) -> Tensor:
        """For each weight, the dot product of its row's vector and its column's."""
        if not rows.is_cpu:  # mps has no sparse rows
            return (rows.repeat_interleave(self.starts.diff(), 0) * columns.index_select(0, self.columns)).sum(1)
        layout = torch.sparse_csr_tensor(self.starts, *self[::2], (len(rows), len(columns)), check_invariants=False)
        return torch.sparse.sampled_addmm(layout, rows, columns.T, beta=0).values()


class Product(torch.autograd.Function):
    """A sparse product whose gradient uses a ready transpose; embedding_bag's own would sort at every hop."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weights: Tensor, matrix: Bags, transpose: Bags, turned: bool) -> Tensor:
        """`weights` are those of `matrix`, with their history."""
        ctx.held = x.detach(), matrix, transpose, turned
        return (transpose if turned else matrix).times(x.detach())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (x, matrix, transpose, turned), gradient = ctx.held, gradient.contiguous()
        slopes = matrix.slopes(x, gradient) if turned else matrix.slopes(gradient, x)
        return (matrix if turned else transpose).times(gradient), slopes, None, None, None


class Roles:
    def __init__(self, batch: StoryBatch, role: Tensor, inherit: Tensor | None) -> None:
        """role (M, R) is each word's share in each role; inherit (N, R) how far a role is the last sentence's."""
        (count, roles), self.slots, self.symbols = role.shape, len(batch.slot), len(batch.symbol_owner)
        holder, symbol, mentions = batch.told.holder, batch.told.symbol, torch.arange(count)
        lengths = torch.bincount(holder, minlength=self.slots)
        first = (lengths.cumsum(0) - lengths)[holder]
        entry = (first * (roles - 1) + mentions)[:, None] + lengths[holder, None] * torch.arange(roles)
        source = torch.empty(count * roles, dtype=torch.long).scatter_(0, entry.flatten(), torch.arange(count * roles))
        self.share = role.flatten().index_select(0, source)
        starts = F.pad(lengths.repeat_interleave(roles).cumsum(0), (1, 0))
        self.by_role = Bags(symbol.repeat_interleave(roles).index_select(0, source), starts, self.share.detach())

        order = symbol.argsort(stable=True)  # each symbol's mentions, oldest first
        self.holder, self.symbol, self.role = (x.index_select(0, order) for x in (holder, symbol, role))
        bounds = F.pad(torch.bincount(symbol, minlength=self.symbols).cumsum(0), (1, 0))
        self.later = mentions + 1, bounds[1:].index_select(0, self.symbol)
        columns = (self.holder[:, None] * roles + torch.arange(roles)).flatten()
        self.by_symbol = Bags(columns, bounds * roles, self.role.detach().flatten())
        self.places = torch.empty_like(order).scatter_(0, order, mentions)  # where each mention went in that order
        self.bounds, self.by_slot = bounds, (symbol, starts[::roles] // roles)

        self.own, self.carries = None, list[Tensor]()
        if inherit is not None:
            self.own, self.carries = 1 - inherit[..., None], [inherit[..., None]]
            for reach in REACH[:-1]:
                self.carries.append(self.carries[-1] * shifted(self.carries[-1], reach))

    def read(self, state: Tensor) -> Tensor:
        """The state of whoever plays each role: (Y, C) to (N, R, C)."""
        x = Product.apply(state, self.share, self.by_role, self.by_symbol, False)
        x = x.view(self.slots, self.role.shape[1], state.shape[1])
        x = x if self.own is None else x * self.own
        for reach, carry in zip(REACH, self.carries):
            x = torch.addcmul(x, carry, shifted(x, reach))
        return x

    def write(self, x: Tensor) -> Tensor:
        """The transpose of read: (N, R, C) to (Y, C)."""
        for reach, carry in zip(REACH[::-1], self.carries[::-1]):
            x = x + shifted(carry * x, -reach)
        x = x if self.own is None else x * self.own
        return Product.apply(x.flatten(0, 1), self.share, self.by_role, self.by_symbol, True)

    def latest(self, gate: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Each symbol takes the value of the latest slot whose gate (N, R) is open for the role it plays there."""
        opened = (gate.index_select(0, self.holder) * self.role).sum(1).clamp(max=1 - 1e-4)
        weight = opened * sums(torch.log1p(-opened), *self.later).exp()
        by_symbol = Bags(self.holder, self.bounds, weight.detach())
        by_slot = Bags(*self.by_slot, weight.detach().index_select(0, self.places))
        return Product.apply(value, weight, by_symbol, by_slot, False), total(weight, self.holder, self.slots)
