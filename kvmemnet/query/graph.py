"""Hops over a graph: a weighted set of entities moves along the keys that the question opens.

W wordings, T words, C candidates, H hops, D width, P distinct patterns of a hop, K keys, N slots,
A active entities. Weights are logarithms. No parameter belongs to an entity.
"""

from math import log
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from kvmemnet.memory.graph.links import PLACES
from kvmemnet.memory.graph.slots import TRAITS, GraphBatch
from kvmemnet.memory.lexicon import GAP, UNKNOWN, Lexicon
from kvmemnet.memory.ragged import Ragged
from kvmemnet.query.segments import best, largest, total
from kvmemnet.settings import Settings

FAINT = log(0.003)  # when answering, a path lighter than this is dropped
OUTWEIGHED = log(0.05)  # as is one that weighs less than this share of its candidate's best
SURE = 1 - 1e-6  # keeps logarithms finite
MOST_ACTIVE = 24  # entities that a candidate moves on from, in training
WORTH_TRYING = log(0.02)  # a fainter entity is among them only by luck
STRANGERS = 8  # patterns with an unknown word, added to each training hop to be kept shut


class Hop(NamedTuple):
    """The entities that a hop reached, sorted by candidate."""

    candidate: np.ndarray  # A -> C
    entity: np.ndarray  # A
    weight: Tensor  # A: that of the best path
    support: Tensor  # A: how much all the paths together weigh more than that one
    slot: np.ndarray  # A: the best path's last slot
    parent: np.ndarray  # A: and the place of its key's entity in the hop before
    times: np.ndarray  # A: how many like it that path stands for, where training read a sample of a hub's keys


class Walk(NamedTuple):
    topic: Tensor  # C: logit that the candidate's mention is the topic
    length: Tensor  # C, H: log probability of stopping after each hop
    prior: Tensor  # C, H: the two together
    hops: list[Hop]
    opened: Tensor  # C, H: how far open the gates are, on average


class GraphHops(nn.Module):
    def __init__(self, lexicon: Lexicon, settings: Settings) -> None:
        super().__init__()
        width, self.hops = settings.width, settings.hops
        self.embedding = nn.Embedding(len(lexicon.vocabulary), width, padding_idx=GAP)
        self.embedding.weight.data *= 0.3
        self.reader = nn.GRU(width, width, bidirectional=True, batch_first=True)
        self.start = nn.Linear(2 * width, width)
        self.memory = nn.Linear(2 * width, 2 * width)
        self.address = nn.ModuleList(nn.Linear(width, width) for _ in range(self.hops))
        self.update = nn.Linear(2 * width, width)
        self.gates = nn.Linear(width, width + 4)  # a pattern to match, its bias, both directions, and going back
        self.length = nn.Linear(width, self.hops)
        self.topic = nn.Sequential(nn.Linear(2 * width + TRAITS, width), nn.ReLU(), nn.Linear(width, 1))
        self.position = nn.Parameter(torch.randn(PLACES, width))
        self.pattern = nn.Sequential(nn.LayerNorm(width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())

    def forward(self, batch: GraphBatch) -> Walk:
        summary, length, queries = self.read(batch.words)
        topic = self.topic(torch.cat([summary[batch.wording], batch.traits], 1))[:, 0]
        length = length[batch.wording]
        prior = torch.where(batch.given, 0, F.logsigmoid(topic))[:, None] + length
        ahead = prior.detach().flip(1).logcumsumexp(1).flip(1)
        start = np.flatnonzero(batch.topic >= 0)
        sure = torch.zeros(len(start))
        hops = [Hop(start, batch.topic[start], sure, sure, start, start, np.ones(len(start), np.float32))]
        opened = []
        for number, query in enumerate(queries):
            hop, gates = self.hop(batch, hops[-1], query, FAINT - ahead[:, number])
            hops.append(hop)
            opened.append(gates[batch.wording])
        return Walk(topic, length, prior, hops[1:], torch.stack(opened, 1))

    def read(self, words: Tensor) -> tuple[Tensor, Tensor, list[Tensor]]:
        """For each wording: a summary, the number of hops, and a query for each hop."""
        real = words[..., 0] != GAP
        packed = pack_padded_sequence(self.embedding(words).sum(2), real.sum(1).cpu(), True, enforce_sorted=False)
        states = pad_packed_sequence(self.reader(packed)[0], True)[0]  # W, T, 2D
        summary = states.masked_fill(~real[..., None], -1).amax(1)
        keys, values = self.memory(states).chunk(2, 2)
        state = self.start(summary).tanh()
        length, queries = self.length(state).log_softmax(1), []
        for address in self.address:
            attention = (keys @ address(state)[..., None]).masked_fill(~real[..., None], -1e9).softmax(1)
            heard = (attention * values).sum(1)
            state = self.update(torch.cat([state, heard], 1)).tanh()
            queries.append(self.gates(state + heard))
        return summary, length, queries

    def encode(self, patterns: np.ndarray) -> Tensor:
        """P, PLACES -> P, D. Each word is weighted by its place, as in MemN2N, and each such pair is made once."""
        pairs, pair = _distinct(patterns * PLACES + np.arange(PLACES))
        word, place = map(torch.as_tensor, np.divmod(pairs, PLACES))
        table = self.embedding(word) * self.position.index_select(0, place)
        return self.pattern(BagSum.apply(table, pair))

    def hop(self, batch: GraphBatch, last: Hop, query: Tensor, least: Tensor) -> tuple[Hop, Tensor]:
        graph, rng = batch.graph, batch.rng
        active = _heaviest(last, rng) if rng else np.flatnonzero((last.weight > least[last.candidate]).cpu())
        found = graph.keys(last.entity[active], rng)
        key, parent = found.values, active[found.owners]  # K
        skipped = (graph.degree[last.entity[active]] / found.sizes.clip(1)).astype(np.float32)
        candidate = last.candidate[parent]
        wording = batch.wording.numpy(force=True)[candidate]

        patterns, pattern = _distinct(graph.pattern[key])
        words = graph.words[patterns]
        if rng and len(words):
            strangers = words[rng.integers(len(words), size=STRANGERS)]
            strangers[np.arange(STRANGERS), rng.integers((strangers != GAP).sum(1).clip(1))] = UNKNOWN
            words = np.concatenate([words, strangers])
        match, bias, ways, back = query.split([query.shape[1] - 4, 1, 2, 1], 1)
        asking, row = _distinct(wording)
        scores = torch.addmm(bias[asking], match[asking], self.encode(words).T)  # a row of P for each wording
        gate = F.logsigmoid(_at(scores, row * len(words) + pattern))
        weight = _at(last.weight, parent) + gate + _at(F.logsigmoid(ways), 2 * wording + graph.reverse[key])

        if rng:
            slot, via = graph.some_slots(key, batch.sought[batch.owner[candidate]], rng)
        else:
            least = least.maximum(largest(weight, torch.as_tensor(candidate), len(least)) + OUTWEIGHED)
            heavy = np.flatnonzero((weight > least[candidate]).cpu())
            slot, via = graph.slots(key[heavy])
            order = np.argsort(graph.fact[slot], kind="stable")  # of equal paths the latest wins, in any kind of graph
            slot, via = slot[order], heavy[via[order]]
        value, candidate = graph.value[slot], candidate[via]  # N
        returns = torch.as_tensor(value == batch.topic[candidate])
        weight = _at(weight, via) + returns * _at(F.logsigmoid(back), wording[via])

        codes, merged = np.unique(candidate * graph.size + value, return_inverse=True)
        index = torch.as_tensor(merged)
        top = best(weight.detach(), index, len(codes)).numpy(force=True)
        peak = weight.detach()[top]
        parent, times = parent[via], torch.as_tensor(last.times[parent[via]])
        either = (-total(times * (-SURE * weight.exp()).log1p(), index, len(codes)).expm1() + 1e-12).log()
        # Training takes the noisy-or of an entity's paths, so that each learns, and a redundant one gains nothing.
        # A sampled path counts for those it stands for, or guessing through a hub would look cheap.
        # Answering takes the best, so that the thousands of faint paths through a hub add up to nothing.
        path = slot[top], parent[top], times.numpy(force=True)[top] * skipped[found.owners[via[top]]]
        reached = Hop(candidate[top], value[top], either if rng else peak, either - peak, *path)
        opened = 0.1 * F.softplus(ways).mean(1)  # one of the two must be open
        if rng and len(words):
            opened = opened.index_add(0, torch.as_tensor(asking), F.softplus(scores[:, -4 * STRANGERS :]).mean(1))
        return reached, opened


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


def _at(x: Tensor, places: np.ndarray) -> Tensor:
    return x.flatten().index_select(0, torch.as_tensor(places))


def _distinct(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As np.unique with its inverse, without sorting."""
    seen = np.zeros(numbers.max(initial=0) + 1, bool)
    seen[numbers] = True
    return np.flatnonzero(seen), (seen.cumsum() - 1)[numbers]


def _heaviest(hop: Hop, rng: np.random.Generator) -> np.ndarray:
    """Draws each candidate's entities by weight, without replacement. A faint one is drawn only now and then."""
    luck = hop.weight.numpy(force=True) + rng.gumbel(size=len(hop.entity))
    order = np.lexsort((-luck, hop.candidate))
    rank = np.arange(len(order)) - np.searchsorted(hop.candidate, hop.candidate)
    return order[(rank < MOST_ACTIVE) & (luck[order] > WORTH_TRYING)]
