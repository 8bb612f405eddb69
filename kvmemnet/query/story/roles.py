"""Who plays each role in each sentence. Through this, a slot reads its symbols' states and writes to them.

N slots, Y symbols, M mentions, R roles, C channels of a symbol's state.
It is a matrix of N·R rows and Y columns, whose entries are the mentions' shares in the roles.
"""

import torch
from torch import Tensor

from kvmemnet.memory.story.slots import StoryBatch
from kvmemnet.query.segments import shifted, starts_of, sums, total
from kvmemnet.query.story.sparse import Rows, Sparse

REACH = (1, 2, 4)  # a pronoun reaches back as many sentences as these add up to
NEARLY_OPEN = 1 - 1e-4  # keeps logarithms finite


class Roles:
    def __init__(self, batch: StoryBatch, share: Tensor, inherit: Tensor | None) -> None:
        """share (M, R) is each word's share in each role; inherit (N, R) how far a role is the last sentence's."""
        self.told, self.slot_count, self.role_count = batch.told, len(batch.slot), share.shape[1]
        # Mentions come slot by slot. `order` lists them symbol by symbol, the oldest first.
        self.order = self.told.symbol.argsort(stable=True)
        self.slot_starts = starts_of(self.told.holder, self.slot_count)
        self.symbol_starts = starts_of(self.told.symbol, len(batch.symbol_owner))
        self.ordered_slot = self.told.holder.index_select(0, self.order)
        self.ordered_share = share.index_select(0, self.order)
        self.matrix = self._matrix(share)

        # For `latest`: where each mention went in that order, and the run of its symbol's later mentions.
        mentions = torch.arange(len(share))
        self.place_in_order = torch.empty_like(self.order).scatter_(0, self.order, mentions)
        self.later = mentions + 1, self.symbol_starts[1:].index_select(0, self.told.symbol.index_select(0, self.order))

        # A role passes through a run of pronouns by a scan that doubles its reach: `carries` has a step for each.
        self.own_part, self.carries = None, list[Tensor]()
        if inherit is not None:
            self.own_part, self.carries = 1 - inherit[..., None], [inherit[..., None]]
            for reach in REACH[:-1]:
                self.carries.append(self.carries[-1] * shifted(self.carries[-1], reach))

    def _matrix(self, share: Tensor) -> Sparse:
        roles, slot = torch.arange(self.role_count), self.told.holder
        # A slot has a row for each role, and each of those rows has an entry for each of the slot's words.
        words_in_slot = self.slot_starts.diff()
        row_starts = torch.cat([words_in_slot.new_zeros(1), words_in_slot.repeat_interleave(len(roles)).cumsum(0)])
        row = slot[:, None] * len(roles) + roles  # M, R
        place_in_slot = torch.arange(len(slot)) - self.slot_starts[slot]
        entry = (row_starts[row] + place_in_slot[:, None]).flatten()  # where each share goes
        source = torch.empty_like(entry).scatter_(0, entry, torch.arange(len(entry)))  # and which goes to each entry
        weights = share.flatten().index_select(0, source)
        by_role = Rows(self.told.symbol.index_select(0, source // len(roles)), row_starts, weights.detach())
        by_symbol = Rows(
            row.index_select(0, self.order).flatten(),
            self.symbol_starts * len(roles),
            self.ordered_share.detach().flatten(),
        )
        return Sparse(weights, by_role, by_symbol)

    def read(self, state: Tensor) -> Tensor:
        """The state of whoever plays each role: (Y, C) to (N, R, C)."""
        x = self.matrix.times(state).view(self.slot_count, self.role_count, state.shape[1])
        x = x if self.own_part is None else x * self.own_part
        for reach, carry in zip(REACH, self.carries):
            x = torch.addcmul(x, carry, shifted(x, reach))
        return x

    def write(self, x: Tensor) -> Tensor:
        """The transpose of read: (N, R, C) to (Y, C)."""
        for reach, carry in zip(REACH[::-1], self.carries[::-1]):
            x = x + shifted(carry * x, -reach)
        x = x if self.own_part is None else x * self.own_part
        return self.matrix.transposed_times(x.flatten(0, 1))

    def latest(self, gate: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Each symbol takes the value of the latest slot whose gate (N, R) is open for the role it plays there.

        Returns those values, and how much of each slot was read.
        """
        opened = (gate.index_select(0, self.ordered_slot) * self.ordered_share).sum(1).clamp(max=NEARLY_OPEN)
        all_later_shut = sums(torch.log1p(-opened), *self.later).exp()
        weight = opened * all_later_shut  # M, in order
        by_symbol = Rows(self.ordered_slot, self.symbol_starts, weight.detach())
        by_slot = Rows(self.told.symbol, self.slot_starts, weight.detach().index_select(0, self.place_in_order))
        return Sparse(weight, by_symbol, by_slot).times(value), total(weight, self.ordered_slot, self.slot_count)
