"""Which questions to follow a chain for, and which to leave to the fixed hops. B questions, N slots, D width."""

import torch
from torch import Tensor, nn

from kvmemnet.memory.story.slots import StoryBatch
from kvmemnet.query.layers import mlp
from kvmemnet.query.segments import total
from kvmemnet.query.story.links import HEADS

FIXED = len(HEADS)  # the column of the fixed hops, after those of the heads
PRACTICE = 4  # slots for each question of a training batch, which the heads may spend on its shorter stories
# The fixed hops' error is taken to be at least the first, doubled for each link of the chain, up to the second.
LEAST_ERROR, MOST_ERROR = 0.002, 0.15


class Errors(nn.Module):
    """Learns how often each head, and the fixed hops, are wrong about a question and a story in such words."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = mlp(2 * width, width, len(HEADS) + 1)

    def forward(self, batch: StoryBatch, wordings: Tensor) -> Tensor:
        """Logits: B, HEADS + 1. The story counts by its mean, so that its length has no say."""
        wordings, sizes = wordings.detach(), batch.first_slot.diff().clamp(min=1)
        story = total(wordings[batch.slot], batch.owner, len(sizes)) / sizes[:, None]
        return 3 * self.layers(torch.cat([wordings[batch.question], story], 1))


def practised(batch: StoryBatch) -> Tensor:
    """The walks of a training batch (B, HEADS): every head, on a sample of the questions that favours short stories."""
    sizes = batch.first_slot.diff()
    order = (sizes * torch.randn(len(sizes)).mul(0.7).exp()).argsort()
    affordable = sizes[order].cumsum(0) <= PRACTICE * len(sizes)
    affordable[: len(sizes) // 3 + 1] = True
    return torch.zeros_like(affordable).index_put_((order,), affordable)[:, None].expand(-1, len(HEADS))


def promising(errors: Tensor) -> Tensor:
    """The walks worth taking when answering (B, HEADS): each question's best head, if it could be preferred."""
    least, head = errors[:, :FIXED].min(1, keepdim=True)
    return (torch.arange(len(HEADS)) == head) & (least.sigmoid() < errors[:, FIXED:].sigmoid().clamp(min=MOST_ERROR))


def preferred(errors: Tensor, links: Tensor) -> Tensor:
    """Whether to answer from the best head (B), whose chain has so many links.

    The fixed hops' error was learned on chains of the training lengths, and says less the longer a chain is.
    """
    doubt = (LEAST_ERROR * 2.0**links).clamp(max=MOST_ERROR)
    return errors[:, :FIXED].amin(1).sigmoid() < errors[:, FIXED].sigmoid().maximum(doubt)
