"""Which questions to follow a chain for, and which to leave to the fixed hops. B questions, D width."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kvmemnet.memory.story.slots import StoryBatch
from kvmemnet.query.layers import mlp
from kvmemnet.query.segments import total
from kvmemnet.query.story.links import HEADS

FIXED = len(HEADS)  # the column of the fixed hops, after those of the heads
PRACTICE = 4  # slots for each question of a training batch, which the heads may spend on its shorter stories
FLAWLESS = 0.005  # the error of a head that is always preferred, since only a head carries over to longer chains
MASTERED = 0.08  # of one that leaves its poor rivals no more practice
FAIR = 0.25  # of one that is preferred for a chain longer than training had
USUAL = 0.98  # share of training's chains that count as of a usual length


class Record(NamedTuple):
    """How training went for questions and stories in such words."""

    errors: Tensor  # B, HEADS + 1: logits of how often each head, and the fixed hops, were wrong
    longest: Tensor  # B, HEADS: links of the longest usual chain

    def practised(self, batch: StoryBatch) -> Tensor:
        """The walks of a training batch (B, HEADS), on a sample of its questions that favours short stories."""
        sizes = batch.first_slot.diff()
        order = (sizes * torch.randn(len(sizes)).mul(0.7).exp()).argsort()
        affordable = sizes[order].cumsum(0) <= PRACTICE * len(sizes)
        affordable[: len(sizes) // 3 + 1] = True
        sampled = torch.zeros_like(affordable).index_put_((order,), affordable)
        errors = self.errors[:, :FIXED].sigmoid()
        outdone = (errors > FAIR) & (errors.amin(1, keepdim=True) < MASTERED)
        return sampled[:, None] & ~outdone

    def promising(self) -> Tensor:
        """The walks worth taking when answering (B, HEADS): each question's best head, if it could be preferred."""
        head, error, fixed_error = self._best()
        return (torch.arange(len(HEADS)) == head[:, None]) & (error < fixed_error.clamp(min=FAIR))[:, None]

    def prefers_head(self, links: Tensor) -> Tensor:
        """Whether to answer from the best head (B), given the links of each head's chain (B, HEADS)."""
        head, error, fixed_error = self._best()
        is_long = (links > self.longest + 0.5).gather(1, head[:, None])[:, 0]
        return error < fixed_error.maximum(torch.where(is_long, FAIR, FLAWLESS))

    def loss(self, wrong: Tensor, links: Tensor, walks: Tensor) -> Tensor:
        """B. `wrong` has a column for each head and the fixed hops. Only the `walks` that were taken count."""
        misjudged = F.binary_cross_entropy_with_logits(self.errors, wrong, reduction="none")
        excess = links - self.longest
        quantile = torch.maximum(USUAL * excess, (USUAL - 1) * excess) * (wrong[:, :FIXED] < 0.1)
        return misjudged[:, FIXED] + ((misjudged[:, :FIXED] + quantile) * walks).sum(1)

    def _best(self) -> tuple[Tensor, Tensor, Tensor]:
        errors = self.errors.sigmoid()
        error, head = errors[:, :FIXED].min(1)
        return head, error, errors[:, FIXED]


class Records(nn.Module):
    decay_share = 0.15  # more would keep small errors from being told apart

    def __init__(self, width: int) -> None:
        super().__init__()
        self.errors, self.longest = mlp(2 * width, width, len(HEADS) + 1), mlp(2 * width, width, len(HEADS))

    def forward(self, batch: StoryBatch, wordings: Tensor) -> Record:
        """The story counts by its mean, so that its length has no say."""
        wordings, sizes = wordings.detach(), batch.first_slot.diff().clamp(min=1)
        story = total(wordings[batch.slot], batch.owner, len(sizes)) / sizes[:, None]
        kind = torch.cat([wordings[batch.question], story], 1)
        return Record(2 * self.errors(kind), 1 + self.longest(kind))
