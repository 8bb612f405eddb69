"""O of Miller et al. 2016, section 3.1: address the keys, read the values, update the query.

B questions, N slots, F features, U distinct bags, H heads, D width.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.memory.paper.batches import ROLES, BagBatch, Bags
from kvmemnet.query.segments import best, softmax, total
from kvmemnet.settings import Settings

CODE = 0.3  # the size of an unknown word's signs: about that of a trained embedding's entries
EMPTY = 3.0  # the score of the empty slot: about what 20 of MemN2N's padding slots add up to
AGES, KNOTS = 64, 8  # older slots share the last time encoding


class PaperOutput(NamedTuple):
    query: Tensor  # B, D: q after the last hop
    features: Tensor  # F, D: the columns of A that this batch uses
    weights: Tensor  # N, hops: what was read, averaged over heads
    chances: Tensor  # N, hops: p, which differs from the weights under hard attention


def embedded(bags: Bags, features: Tensor) -> Tensor:
    """A·Φ(x) of each distinct bag: U, D."""
    return F.embedding_bag(bags.feature, features, bags.starts, mode="sum")


def read_values(weight: Tensor, values: Tensor, owner: Tensor, count: int) -> Tensor:
    """o = Σ p A·Φ(v): B, D."""
    return total(weight[..., None] * values, owner, count).flatten(1)


class KeyValueHops(nn.Module):
    def __init__(self, lexicon: Lexicon, settings: Settings, story: bool = False) -> None:
        super().__init__()
        self.settings, width = settings, settings.width
        self.embedding = nn.Embedding(len(lexicon.vocabulary), width)  # A
        nn.init.normal_(self.embedding.weight, std=0.1)
        # MemN2N's position encoding, but learned. It also makes the second dictionary, of centres, from the first.
        # A selected sentence sums many words, which would drown its exact matches if they started at full size.
        self.position = nn.Parameter(torch.full((ROLES, width), 0.1 if settings.slots == "selection" else 1.0))
        self.mark_embedding = None if story else nn.Parameter(torch.zeros(ROLES, width))
        self.time_embedding = nn.Parameter(torch.zeros(KNOTS, 2 * width)) if story else None
        self.updates = nn.ParameterList(torch.eye(width) for _ in range(settings.hops))  # R
        self.bilinear = nn.ParameterList(torch.eye(width) for _ in self.updates if settings.score == "bilinear")

    def forward(self, batch: BagBatch) -> PaperOutput:
        features = (self.embedding(batch.word) + CODE * batch.code) * self.position.index_select(0, batch.role)  # F, D
        if self.mark_embedding is not None:
            features = features + self.mark_embedding.index_select(0, batch.role)
        query, keys, values = (
            embedded(bags, features).index_select(0, bags.bag) for bags in (batch.question, batch.key, batch.value)
        )
        if self.time_embedding is not None:
            # MemN2N has a row for each age. These are interpolated in log age, since old slots are seldom the answer.
            knot = torch.arange(AGES).log1p() / torch.tensor(AGES).log() * (KNOTS - 1)
            times = (1 - (knot[:, None] - torch.arange(KNOTS)).abs()).relu() @ self.time_embedding
            key_time, value_time = (half.index_select(0, batch.age.clamp(max=AGES - 1)) for half in times.chunk(2, 1))
            keys, values = keys + key_time, values + value_time
        keys, values = (x.unflatten(1, (self.settings.heads, -1)) for x in (keys, values))  # N, H, D/H
        weights, chances = [], []
        for hop, update in enumerate(self.updates):
            weight, chance = self.address(query @ self.bilinear[hop] if self.bilinear else query, keys, batch.owner)
            query = (query + read_values(weight, values, batch.owner, len(query))) @ update  # q = R (q + o)
            weights.append(weight.mean(1))
            chances.append(chance.mean(1))
        return PaperOutput(query, features, torch.stack(weights, 1), torch.stack(chances, 1))

    def address(self, query: Tensor, keys: Tensor, owner: Tensor) -> tuple[Tensor, Tensor]:
        """The weights to read with, and p = softmax(q · A·Φ(k)): N, H."""
        count = len(query)
        scores = (query.index_select(0, owner).view_as(keys) * keys).sum(2)
        if self.settings.score == "scaled":
            scores = scores / keys.shape[2] ** 0.5
        # Each question also has an empty slot, so that a hop can find that nothing fits.
        padded = F.pad(scores, (0, 0, 0, count), value=EMPTY)
        chance = softmax(padded, torch.cat([owner, torch.arange(count)]), count)[:-count]
        if self.settings.attention == "soft":
            return chance, chance
        chosen = best(scores.detach(), owner, count)[owner] == torch.arange(len(owner))[:, None]
        return chosen + (chance - chance.detach()), chance  # straight-through
