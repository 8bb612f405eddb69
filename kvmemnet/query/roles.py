"""The sparse link between slots and symbols: who plays each role in each sentence.

N slots, Y symbols, M mentions, R roles, C channels of a symbol's state.
"""

import warnings
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from kvmemnet.memory.story import StoryBatch
from kvmemnet.query.segments import shifted, sums_around, total

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
REACH = (1, 2, 4)  # a pronoun reaches back as many sentences as these add up to


class Bags(NamedTuple):
    """A sparse matrix, row after row."""

    columns: Tensor
    starts: Tensor
    weights: Tensor

    def times(self, x: Tensor) -> Tensor:
        return F.embedding_bag(self.columns, x, self.starts, mode="sum", per_sample_weights=self.weights)


class Product(torch.autograd.Function):
    """A sparse product whose gradient uses a ready transpose; embedding_bag's own would sort at every hop."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, share: Tensor, link: "Roles", to_slots: bool) -> Tensor:
        ctx.x, ctx.link, ctx.to_slots = x.detach(), link, to_slots
        return (link.by_role if to_slots else link.by_symbol).times(ctx.x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        link, gradient = ctx.link, gradient.contiguous()
        symbols, roles = (ctx.x, gradient) if ctx.to_slots else (gradient, ctx.x)
        shares = torch.sparse.sampled_addmm(link.layout, roles, symbols.T, beta=0).values()
        return (link.by_symbol if ctx.to_slots else link.by_role).times(gradient), shares, None, None


class Roles:
    def __init__(self, batch: StoryBatch, role: Tensor, inherit: Tensor) -> None:
        """role (M, R) is each word's share in each role; inherit (N, R) how far a role is the last sentence's."""
        (count, roles), self.slots, self.symbols = role.shape, len(batch.slot), len(batch.symbol_owner)
        holder, symbol = batch.told.holder, batch.told.symbol
        lengths = torch.bincount(holder, minlength=self.slots)
        first = (lengths.cumsum(0) - lengths)[holder]
        entry = (first * (roles - 1) + torch.arange(count))[:, None] + lengths[holder, None] * torch.arange(roles)
        source = torch.empty(count * roles, dtype=torch.long).scatter_(0, entry.flatten(), torch.arange(count * roles))
        self.share = role.flatten().index_select(0, source)
        starts = F.pad(lengths.repeat_interleave(roles).cumsum(0), (1, 0))
        self.by_role = Bags(symbol[source // roles], starts[:-1], self.share.detach())
        if torch.is_grad_enabled():
            size = self.slots * roles, self.symbols
            self.layout = torch.sparse_csr_tensor(starts, *self.by_role[::2], size, check_invariants=False)

        order = symbol.argsort(stable=True)  # each symbol's mentions, oldest first
        self.holder, self.symbol, self.role = holder[order], symbol[order], role.index_select(0, order)
        bounds = F.pad(torch.bincount(symbol, minlength=self.symbols).cumsum(0), (1, 0))
        self.start, self.end = bounds[self.symbol], bounds[self.symbol + 1]
        columns = (self.holder[:, None] * roles + torch.arange(roles)).flatten()
        self.by_symbol = Bags(columns, bounds[:-1] * roles, self.role.detach().flatten())

        self.own = 1 - inherit[..., None]
        self.carries = [inherit[..., None]]
        for reach in REACH[:-1]:
            self.carries.append(self.carries[-1] * shifted(self.carries[-1], reach))

    def read(self, state: Tensor) -> Tensor:
        """The state of whoever plays each role: (Y, C) to (N, R, C)."""
        x = Product.apply(state, self.share, self, True).view(*self.own.shape[:2], state.shape[1]) * self.own
        for reach, carry in zip(REACH, self.carries):
            x = torch.addcmul(x, carry, shifted(x, reach))
        return x

    def write(self, x: Tensor) -> Tensor:
        """The transpose of read: (N, R, C) to (Y, C)."""
        for reach, carry in zip(REACH[::-1], self.carries[::-1]):
            x = x + shifted(carry * x, -reach)
        return Product.apply((x * self.own).flatten(0, 1), self.share, self, False)

    def latest(self, gate: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Each symbol takes the value of the latest slot whose gate (N, R) is open for the role it plays there."""
        opened = (gate.index_select(0, self.holder) * self.role).sum(1, keepdim=True).clamp(max=1 - 1e-4)
        weight = opened * sums_around(torch.log1p(-opened), self.start, self.end)[1].exp()
        taken = total(weight * value.index_select(0, self.holder), self.symbol, self.symbols)
        return taken, total(weight, self.holder, self.slots)
