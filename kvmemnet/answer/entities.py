"""R for trained triples and documents: the set of entities at which the likeliest walk ends.

B questions, C candidates, H hops, A entities that a hop reached.
"""

from functools import partial
from math import log

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kvmemnet.answer.evidence import Trace, traced
from kvmemnet.answer.guess import NO_GUESS, Guess
from kvmemnet.memory.graph.batches import GraphBatch
from kvmemnet.memory.graph.loaded import Graph
from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.memory.names import NO_ENTITY
from kvmemnet.query.graph.hops import GraphOutput, Reached
from kvmemnet.query.segments import best, largest, log_sum_exp, total
from kvmemnet.records import Read
from kvmemnet.settings import Settings

CHANCE = 1e-4  # the weight of an answer that no path reaches
SHUT = 0.1  # the cost of open gates, which keeps shut those that the answers say nothing about
MEMBER = log(0.4)  # an answer weighs at least this share of the heaviest


class EntitySet(nn.Module):
    def __init__(self, lexicon: Lexicon, settings: Settings) -> None:
        super().__init__()

    def forward(self, batch: GraphBatch, output: GraphOutput) -> list[Guess]:
        """A walk's score is the chance of its topic, times that of its length, times the weight of its best path."""
        count, hops = output.prior.shape
        peaks = torch.stack([largest(hop.weight, torch.as_tensor(hop.candidate), count) for hop in output.hops], 1)
        scores = (output.prior + peaks).flatten()  # C * H
        chosen = best(scores, torch.as_tensor(batch.owner).repeat_interleave(hops), batch.size)
        ranked = [_ranked(batch.graph, hop, peak) for hop, peak in zip(output.hops, peaks.T)]
        guesses = []
        for walk, score in zip(chosen.tolist(), scores[chosen].exp().tolist()):
            candidate, last = divmod(walk, hops)
            order, starts = ranked[last]
            members = order[starts[candidate] : starts[candidate + 1]]
            trace = partial(_trace, batch.graph, output.hops[: last + 1], candidate, members)
            answers = batch.graph.value_texts(output.hops[last].slot[members])
            guesses.append(Guess(answers, score, trace) if score > CHANCE else NO_GUESS)
        return guesses

    def loss(self, batch: GraphBatch, output: GraphOutput) -> Tensor:
        """The likelihood of the answers, summed over the topics and the numbers of hops that might explain them."""
        owner, sought = torch.as_tensor(batch.owner), torch.as_tensor(batch.sought != NO_ENTITY).sum(1)
        cost = torch.stack([_cost(batch, hop, sought[owner]) for hop in output.hops], 1)  # C, H
        joint = (output.topic[:, None] + output.length - cost).masked_fill(batch.decoy[:, None], -1e4)
        no_topic = (sought > 0) * log(CHANCE)
        likelihood = log_sum_exp(joint.logsumexp(1), owner, batch.size, extra=no_topic)
        # Each candidate pays for being a topic, and for the open gates of the hops that it is likely to take.
        hop_taken = (joint - likelihood[owner, None]).detach().exp().flip(1).cumsum(1).flip(1)
        paid = F.softplus(output.topic) + SHUT * (hop_taken * output.opened).sum(1)
        return total(paid, owner, batch.size) - likelihood


def _cost(batch: GraphBatch, hop: Reached, sought: Tensor) -> Tensor:
    """C: the cross-entropy of a hop's entities for each answer among them, plus the answers it missed."""
    owner, candidate, count = batch.owner[hop.candidate], torch.as_tensor(hop.candidate), len(sought)
    right = torch.as_tensor(np.isin(owner * batch.graph.size + hop.entity, batch.answers, kind="sort"))
    found = torch.as_tensor((batch.sought[owner] == hop.entity[:, None]).any(1))
    entropy = -(torch.where(right, hop.weight.exp(), -hop.weight.expm1()) + CHANCE).log()
    missed = (sought - total(found.float(), candidate, count)) / sought.clamp(min=1)
    mean = total(entropy, candidate, count) / total(right.float(), candidate, count).clamp(min=1)
    return mean - missed * log(CHANCE)


def _ranked(graph: Graph, hop: Reached, peak: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """Each candidate's answers, best first, and where they start."""
    members = np.flatnonzero((hop.weight >= peak[hop.candidate] + MEMBER).cpu())
    merit = (hop.weight + hop.support).numpy(force=True)[members]
    owner = hop.candidate[members]
    # Ties go by fact, since a stored graph and a loaded one number their entities differently.
    order = np.lexsort((graph.fact[hop.slot[members]], -merit, owner))
    return members[order], np.searchsorted(owner, np.arange(len(peak) + 1))


def _trace(graph: Graph, hops: list[Reached], candidate: int, members: np.ndarray) -> Trace:
    """Cites the best chain of facts to each member, found by walking back from it."""
    links: list[np.ndarray] = []
    for hop in reversed(hops):
        links.insert(0, graph.fact[hop.slot[members]])
        members = hop.parent[members]
    chains = np.stack(links, 1).flatten().tolist()
    reads = []
    for hop in hops:
        own = slice(*np.searchsorted(hop.candidate, [candidate, candidate + 1]))
        slots, weights = hop.slot[own], hop.weight[own].exp().tolist()
        reads.append(map(Read, map(graph.key_text, slots), graph.value_texts(slots), weights))
    return traced((graph.facts[number] for number in chains), reads)
