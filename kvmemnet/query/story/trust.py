"""Which questions to follow a chain for, and which to leave to the fixed hops. B questions, D width.

The fixed hops are the more exact on stories like those of training, and only a head carries over to longer ones.
"""

from math import log
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kvmemnet.memory.story.slots import StoryBatch
from kvmemnet.query.layers import mlp
from kvmemnet.query.segments import total
from kvmemnet.query.story.links import HEADS

FIXED = len(HEADS)  # the column of the fixed hops, after those of the heads
SIZE = len(HEADS)  # the column of the story's size, after those of the heads' chains
PRACTICE = 2  # slots for each question of a training batch that the heads may spend, on a third of them at least
CLEARLY = 3  # times fewer errors than the fixed hops, from which a head always answers
FLAWLESS, MASTERED, POOR = 0.003, 0.04, 0.25  # errors of a head
MARGIN_OF_ERROR = 0.005
USUAL, MARGIN = 0.99, 1.15  # a length is unusual from this quantile of those in training, times this


class Record(NamedTuple):
    """How training went for questions and stories in such words."""

    errors: Tensor  # B, HEADS + 1: logits of how often each head, and the fixed hops, were wrong
    longest: Tensor  # B, HEADS + 1: logs of the most links that each head's chain usually had, and of the most slots
    sizes: Tensor  # B: slots of these stories

    def practised(self) -> Tensor:
        """The walks of a training batch: B, HEADS. Once a head has mastered a question, its poor rivals give up."""
        order = torch.randperm(len(self.sizes))
        affordable = self.sizes[order].cumsum(0) <= PRACTICE * len(order)
        affordable[: len(order) // 3 + 1] = True
        sampled = torch.zeros_like(affordable).index_put_((order,), affordable)
        errors = self.errors[:, :FIXED].sigmoid()
        return sampled[:, None] & ~((errors > POOR) & (errors.amin(1, keepdim=True) < 2 * MASTERED))

    def promising(self) -> Tensor:
        """The walks worth taking when answering: B, HEADS. That is each question's best head, if it could answer."""
        head, is_better, is_master = self._best()
        return (torch.arange(len(HEADS)) == head[:, None]) & (is_better | is_master)[:, None]

    def prefers_head(self, links: Tensor) -> Tensor:
        """Whether to answer from the best head (B), given the links of each head's chain (B, HEADS)."""
        head, is_better, is_master = self._best()
        is_unusual = self._lengths(links) > self.longest + log(MARGIN)
        return is_better | is_master & (is_unusual[:, SIZE] | is_unusual.gather(1, head[:, None])[:, 0])

    def loss(self, wrong: Tensor, links: Tensor, walks: Tensor) -> Tensor:
        """B. `wrong` has a column for each head and the fixed hops. Only the `walks` that were taken count."""
        misjudged = F.binary_cross_entropy_with_logits(self.errors, wrong, reduction="none")
        excess = self._lengths(links) - self.longest
        off_quantile = torch.maximum(USUAL * excess, (USUAL - 1) * excess)
        went_well = F.pad(wrong[:, :FIXED] < POOR, (0, 1), value=True)  # a chain that strayed has any length
        return ((misjudged + off_quantile * went_well) * F.pad(walks, (0, 1), value=True)).sum(1)

    def _lengths(self, links: Tensor) -> Tensor:
        return torch.cat([links, self.sizes[:, None]], 1).clamp(min=1).log()

    def _best(self) -> tuple[Tensor, Tensor, Tensor]:
        """The best head, whether it is clearly better than the fixed hops, and whether it is nearly always right."""
        errors = self.errors.sigmoid()
        error, head = errors[:, :FIXED].min(1)
        fixed_error = errors[:, FIXED]
        clearly_less = torch.maximum(fixed_error / CLEARLY - MARGIN_OF_ERROR, fixed_error - POOR / 2)
        # The fixed hops may owe their record to learning by heart, which a flawless head has less room for.
        return head, error < clearly_less.clamp(min=FLAWLESS), error < MASTERED


class Records(nn.Module):
    learns_apart = True

    def __init__(self, width: int) -> None:
        super().__init__()
        self.errors, self.longest = (mlp(2 * width, width, len(HEADS) + 1) for _ in range(2))

    def forward(self, batch: StoryBatch, wordings: Tensor) -> Record:
        """The story counts by its mean, so that its length has no say."""
        wordings, sizes = wordings.detach(), batch.first_slot.diff()
        story = total(wordings[batch.slot], batch.owner, len(sizes)) / sizes.clamp(min=1)[:, None]
        kind = torch.cat([wordings[batch.question], story], 1)
        return Record(2 * self.errors(kind), 1 + self.longest(kind) / 4, sizes)
