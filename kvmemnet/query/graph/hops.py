"""Each hop hashes keys again from the entities now active, gates them by the query, and reads their values.

Unlike the paper's, each hop's query comes from the question alone. What was read changes only the active entities.

W wordings, T words, C candidates, H hops, D width, P distinct patterns of a hop, K keys, N slots,
A active entities. Weights are logarithms. No parameter belongs to an entity.
"""

from math import log
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from kvmemnet.memory.graph.batches import TRAITS, GraphBatch
from kvmemnet.memory.graph.links import PLACES
from kvmemnet.memory.lexicon import GAP, UNKNOWN, Lexicon
from kvmemnet.memory.names import NO_ENTITY
from kvmemnet.memory.steps import step_of
from kvmemnet.query.graph.patterns import BagSum, distinct
from kvmemnet.query.segments import best, largest, total
from kvmemnet.settings import Settings

FAINT = log(0.003)  # when answering, a path lighter than this is dropped
OUTWEIGHED = log(0.05)  # as is one that weighs less than this share of its candidate's best
SURE = 1 - 1e-6  # keeps logarithms finite
MOST_ACTIVE = 24  # entities that a candidate moves on from, in training
WORTH_TRYING = log(0.02)  # a fainter entity is among them only by luck
STRANGERS = 8  # patterns with an unknown word, added to each training hop to be kept shut
KEPT_SHUT = 4 * STRANGERS  # the last patterns of a hop, those among them, whose open gates cost


class Query(NamedTuple):
    """What each wording asks of one hop. All but the first are logits."""

    pattern: Tensor  # W, D: to match against the keys' patterns
    bias: Tensor  # W, 1
    ways: Tensor  # W, 2: forwards and backwards
    back: Tensor  # W, 1: that a path may return to the topic


class Reached(NamedTuple):
    """The entities that a hop reached, sorted by candidate."""

    candidate: np.ndarray  # A -> C
    entity: np.ndarray  # A
    weight: Tensor  # A: that of the best path
    support: Tensor  # A: how much all the paths together weigh more than that one
    slot: np.ndarray  # A: the best path's last slot
    parent: np.ndarray  # A: and the place of its key's entity in the hop before
    times: np.ndarray  # A: how many like it that path stands for, where training read a sample of a hub's keys


class Keys(NamedTuple):
    """Those of the active entities."""

    number: np.ndarray  # K: in the graph
    parent: np.ndarray  # K: the place of its entity in the hop before
    candidate: np.ndarray  # K -> C
    wording: np.ndarray  # K -> W
    stands_for: np.ndarray  # K: so many keys, where only a sample was taken


class GraphOutput(NamedTuple):
    topic: Tensor  # C: logit that the candidate's mention is the topic
    length: Tensor  # C, H: log probability of stopping after each hop
    prior: Tensor  # C, H: the two together
    hops: list[Reached]
    opened: Tensor  # C, H: how far open the gates are, on average


class GraphHops(nn.Module):
    def __init__(self, lexicon: Lexicon, settings: Settings) -> None:
        super().__init__()
        width, self.hops = settings.width, settings.hops
        self.query_sizes = [width, 1, 2, 1]  # of the fields of a Query
        self.embedding = nn.Embedding(len(lexicon.vocabulary), width, padding_idx=GAP)
        self.embedding.weight.data *= 0.3
        self.reader = nn.GRU(width, width, bidirectional=True, batch_first=True)
        self.start = nn.Linear(2 * width, width)
        # These three attend to the question's words, and not to the slots. Saved models fix their names.
        self.memory = nn.Linear(2 * width, 2 * width)
        self.address = nn.ModuleList(nn.Linear(width, width) for _ in range(self.hops))
        self.update = nn.Linear(2 * width, width)
        self.gates = nn.Linear(width, sum(self.query_sizes))
        self.length = nn.Linear(width, self.hops)
        self.topic = nn.Sequential(nn.Linear(2 * width + TRAITS, width), nn.ReLU(), nn.Linear(width, 1))
        self.position = nn.Parameter(torch.randn(PLACES, width))
        self.pattern = nn.Sequential(nn.LayerNorm(width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())

    def forward(self, batch: GraphBatch) -> GraphOutput:
        summary, length, queries = self.read_question(batch.words)
        topic = self.topic(torch.cat([summary[batch.wording], batch.traits], 1))[:, 0]
        length = length[batch.wording]
        prior = torch.where(batch.given, 0, F.logsigmoid(topic))[:, None] + length
        goes_this_far = prior.detach().flip(1).logcumsumexp(1).flip(1)  # C, H
        reached, hops, opened = _topics(batch), [], []
        for number, query in enumerate(queries):
            least = FAINT - goes_this_far[:, number]  # C: the weight that a path needs to matter
            keys = _hashed(batch, reached, least)
            weight, gates = self.address_keys(batch, reached, keys, query)
            reached = _read(batch, reached, keys, weight, query, least)
            hops.append(reached)
            opened.append(gates[batch.wording])
        return GraphOutput(topic, length, prior, hops, torch.stack(opened, 1))

    def read_question(self, words: Tensor) -> tuple[Tensor, Tensor, list[Query]]:
        """For each wording: a summary, the number of hops, and a query for each hop, which attends to the words."""
        real = words[..., 0] != GAP
        packed = pack_padded_sequence(self.embedding(words).sum(2), real.sum(1).cpu(), True, enforce_sorted=False)
        states = pad_packed_sequence(self.reader(packed)[0], True)[0]  # W, T, 2D
        summary = states.masked_fill(~real[..., None], -1).amax(1)
        word_keys, word_values = self.memory(states).chunk(2, 2)
        state = self.start(summary).tanh()
        length, outputs = self.length(state).log_softmax(1), []
        for address in self.address:
            attention = (word_keys @ address(state)[..., None]).masked_fill(~real[..., None], -1e9).softmax(1)
            heard = (attention * word_values).sum(1)
            state = self.update(torch.cat([state, heard], 1)).tanh()
            outputs.append(self.gates(state + heard))
        return summary, length, [Query(*output.split(self.query_sizes, 1)) for output in outputs]

    def encode(self, patterns: np.ndarray) -> Tensor:
        """P, PLACES -> P, D. Each word is weighted by its place, as in MemN2N, and each such pair is made once."""
        pairs, pair = distinct(patterns * PLACES + np.arange(PLACES))
        word, place = map(torch.as_tensor, np.divmod(pairs, PLACES))
        table = self.embedding(word) * self.position.index_select(0, place)
        return self.pattern(BagSum.apply(table, pair))

    def address_keys(self, batch: GraphBatch, last: Reached, keys: Keys, query: Query) -> tuple[Tensor, Tensor]:
        """Addressing, by a sigmoid gate and not a softmax. Gives each key's weight, and each wording's open gates."""
        graph, rng = batch.graph, batch.rng
        patterns, pattern = distinct(graph.pattern[keys.number])
        words = graph.words[patterns]
        if rng and len(words):
            words = np.concatenate([words, _strangers(words, rng)])
        asking, row = distinct(keys.wording)
        scores = torch.addmm(query.bias[asking], query.pattern[asking], self.encode(words).T)  # P for each wording
        gate = F.logsigmoid(_at(scores, row * len(words) + pattern))
        so_far = _at(last.weight, keys.parent)
        weight = so_far + gate + _at(F.logsigmoid(query.ways), step_of(keys.wording, graph.reverse[keys.number]))
        opened = 0.1 * F.softplus(query.ways).mean(1)  # one of the two must be open
        if rng and len(words):
            opened = opened.index_add(0, torch.as_tensor(asking), F.softplus(scores[:, -KEPT_SHUT:]).mean(1))
        return weight, opened


def _topics(batch: GraphBatch) -> Reached:
    """Where the candidates start. No slot leads there."""
    candidate = np.flatnonzero(batch.topic != NO_ENTITY)
    sure, once = torch.zeros(len(candidate)), np.ones(len(candidate), np.float32)
    return Reached(candidate, batch.topic[candidate], sure, sure, slot=candidate, parent=candidate, times=once)


def _hashed(batch: GraphBatch, last: Reached, least: Tensor) -> Keys:
    """Key hashing, from the entities that weigh enough."""
    graph, rng = batch.graph, batch.rng
    active = _heaviest(last, rng) if rng else np.flatnonzero((last.weight > least[last.candidate]).cpu())
    found = graph.keys(last.entity[active], rng)
    stands_for = (graph.degree[last.entity[active]] / found.sizes.clip(1)).astype(np.float32)
    owner = found.owners
    candidate = last.candidate[active[owner]]
    return Keys(found.values, active[owner], candidate, batch.wording.numpy(force=True)[candidate], stands_for[owner])


def _read(batch: GraphBatch, last: Reached, keys: Keys, key_weight: Tensor, query: Query, least: Tensor) -> Reached:
    """Value reading: each slot passes its key's weight to its entity."""
    graph = batch.graph
    slot, key = _slots(batch, keys, key_weight, least)  # N
    value, candidate, parent = graph.value[slot], keys.candidate[key], keys.parent[key]
    returns = torch.as_tensor(value == batch.topic[candidate])
    weight = _at(key_weight, key) + returns * _at(F.logsigmoid(query.back), keys.wording[key])

    # Paths that arrive at the same entity merge.
    entities, merged = np.unique(candidate * graph.size + value, return_inverse=True)
    arrival, times = torch.as_tensor(merged), last.times[parent]
    top = best(weight.detach(), arrival, len(entities)).numpy(force=True)
    heaviest = weight.detach()[top]
    # A sampled path counts for those it stands for, or guessing through a hub would look cheap.
    all_fail = total(torch.as_tensor(times) * (-SURE * weight.exp()).log1p(), arrival, len(entities))
    noisy_or = (-all_fail.expm1() + 1e-12).log()
    return Reached(
        candidate=candidate[top],
        entity=value[top],
        # Training takes the noisy-or, so that each path learns, and a redundant one gains nothing.
        # Answering takes the best, so that the thousands of faint paths through a hub add up to nothing.
        weight=noisy_or if batch.rng else heaviest,
        support=noisy_or - heaviest,
        slot=slot[top],
        parent=parent[top],
        times=times[top] * keys.stands_for[key[top]],
    )


def _slots(batch: GraphBatch, keys: Keys, weight: Tensor, least: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """The slots to read, each with the place of its key. When answering, only those of heavy keys."""
    graph = batch.graph
    if batch.rng:
        return graph.some_slots(keys.number, batch.sought[batch.owner[keys.candidate]], batch.rng)
    least = least.maximum(largest(weight, torch.as_tensor(keys.candidate), len(least)) + OUTWEIGHED)
    heavy = np.flatnonzero((weight > least[keys.candidate]).cpu())
    slot, key = graph.slots(keys.number[heavy])
    order = np.argsort(graph.fact[slot], kind="stable")  # of equal paths the latest wins, in any kind of graph
    return slot[order], heavy[key[order]]


def _strangers(words: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Some of these patterns, each with one word made unknown."""
    strangers = words[rng.integers(len(words), size=STRANGERS)]
    strangers[np.arange(STRANGERS), rng.integers((strangers != GAP).sum(1).clip(1))] = UNKNOWN
    return strangers


def _heaviest(hop: Reached, rng: np.random.Generator) -> np.ndarray:
    """Draws each candidate's entities by weight, without replacement. A faint one is drawn only now and then."""
    luck = hop.weight.numpy(force=True) + rng.gumbel(size=len(hop.entity))
    order = np.lexsort((-luck, hop.candidate))
    rank = np.arange(len(order)) - np.searchsorted(hop.candidate, hop.candidate)
    return order[(rank < MOST_ACTIVE) & (luck[order] > WORTH_TRYING)]


def _at(x: Tensor, places: np.ndarray) -> Tensor:
    return x.flatten().index_select(0, torch.as_tensor(places))
