"""The answer at the end of a chain: the name that its last link leads to, or a label read from its state.

B questions, W = B * HEADS walks, E ends, A names that may be answers, M the batch's mentions, L labels, D width.
"""

from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kvmemnet.answer.evidence import Trace, traced
from kvmemnet.answer.pointer.decoding import STOP
from kvmemnet.memory.story.slots import StoryBatch, Targets
from kvmemnet.query.segments import best, largest, total
from kvmemnet.query.story.chains import NO_LINK, STATE, Ends
from kvmemnet.query.story.hops import Chains
from kvmemnet.query.story.links import HEADS, RANKS, SCENE
from kvmemnet.records import Read

SLIM = 1e-4  # a head that gives the answer less chance than this hardly learns from the question
NAMED = RANKS - 1  # names of a question
LOST = -3.0  # the logit of the weight that a walk starts with for finding no end


class ChainChances(NamedTuple):
    labels: Tensor  # W, L
    walk: Tensor  # A -> W
    mention: Tensor  # A -> M
    pointed: Tensor  # A: the chance that the answer begins at that mention
    heaviest: Tensor  # W -> E, or -1 if the walk more likely found no end


class Chosen(NamedTuple):
    """The questions that are answered from a chain."""

    rows: Tensor  # B: whether each is
    phrases: Tensor  # M: the chance that the answer begins at each mention
    labels: Tensor  # B, L
    traces: dict[int, "partial[Trace]"]

    def in_place_of(self, phrases: Tensor, labels: Tensor, owner: Tensor, step: int) -> tuple[Tensor, Tensor]:
        """The chances of a step of the answer. A chain gives one member, and then stops."""
        stop = (torch.arange(labels.shape[1]) == STOP).float()
        own_phrases, own_labels = (self.phrases, self.labels) if step == 0 else (torch.zeros_like(phrases), stop)
        return own_phrases.where(self.rows[owner], phrases), own_labels.where(self.rows[:, None], labels)


class ChainAnswers(nn.Module):
    learns_apart = True

    def __init__(self, labels: int, width: int) -> None:
        super().__init__()
        self.state, self.query = nn.Linear(STATE, width), nn.Linear(width, len(HEADS) * 2 * width)
        # An end may give the name that it leads to, one of the question's names, or a label.
        self.label, self.fits = nn.Linear(width, 1 + NAMED + labels), nn.Linear(width, 1)
        self.lost, self.lost_label = nn.Linear(width, len(HEADS)), nn.Linear(width, len(HEADS) * (NAMED + labels))

    def forward(self, ends: Ends) -> ChainChances:
        links, walks = ends.links, len(ends.query) * len(HEADS)
        scale, shift = self.query(ends.query).view(walks, -1).index_select(0, ends.walk).chunk(2, 1)
        x = (self.state(ends.state) * (1 + scale) + shift).relu()  # E, D
        weight = ends.weight * 2 * self.fits(x)[:, 0].sigmoid()  # the state too has a say in where a chain ends
        # That no chain leads anywhere is an answer too, such as "no".
        lost = (self.lost(ends.query) + LOST).sigmoid().flatten()
        whole = total(weight, ends.walk, walks) + lost
        choice = self.label(x).softmax(1) * (weight / whole.index_select(0, ends.walk))[:, None]
        if_lost = self.lost_label(ends.query).view(walks, -1).softmax(1) * (lost / whole)[:, None]
        named, labels = (total(choice[:, 1:], ends.walk, walks) + if_lost).tensor_split([NAMED], 1)

        walk = torch.cat([ends.walk, torch.arange(walks).repeat_interleave(NAMED)])
        led_to = links.told.mention[links.target[ends.way // len(HEADS)]]
        mention = torch.cat([led_to, links.named.repeat_interleave(len(HEADS), 0).flatten()])
        pointed = torch.cat([choice[:, 0], named.flatten()]) * (mention != SCENE)
        heaviest = best(weight.detach(), ends.walk, walks).where(lost < whole / 2, -1)
        return ChainChances(labels, walk, mention.clamp(min=0), pointed, heaviest)

    def chosen(self, batch: StoryBatch, chains: Chains) -> Chosen | None:
        """Each question has had one walk at most."""
        if not (ends := chains.ends):
            return None
        chances = self(ends)
        walk = torch.arange(len(chains.walks)) * len(HEADS) + chains.walks.long().argmax(1)
        end = chances.heaviest[walk]
        rows = chains.walks.any(1) & chains.record.prefers_head(chain_lengths(ends, chances.heaviest))
        phrases = total(
            chances.pointed * chains.walks.flatten()[chances.walk], chances.mention, len(batch.told.token) + 1
        )[:-1]
        traces = {row: partial(chain_trace, batch, ends, row, int(end[row])) for row in rows.nonzero()[:, 0].tolist()}
        return Chosen(rows, phrases, chances.labels[walk], traces)

    def loss(self, targets: Targets, chains: Chains, begins: Tensor, is_label: Tensor, fixed_loss: Tensor) -> Tensor:
        """Each head learns by itself, as the fixed hops do, and `Records` learns how they all fare.

        The answer begins at the mentions `begins` (M), or is the label `is_label` (B, L). The result (B) has
        a gradient but is zero, so that the fixed hops alone decide which questions training draws.
        """
        ends = chains.ends
        assert ends
        chances, count = self(ends), len(fixed_loss)
        is_label = is_label | (targets.steps == 0)[:, None] & (torch.arange(is_label.shape[1]) == STOP)
        pointed = total(chances.pointed * F.pad(begins, (0, 1))[chances.mention], chances.walk, count * len(HEADS))
        right = pointed.view(count, -1) + (chances.labels.view(count, len(HEADS), -1) * is_label[:, None]).sum(2)
        right = right * (targets.steps <= 1)[:, None]
        wrong = 1 - torch.cat([right, (-fixed_loss[:, None]).exp()], 1).detach().clamp(max=1)
        recorded = chains.record.loss(wrong, chain_lengths(ends, chances.heaviest), chains.walks)
        loss = recorded - ((right + SLIM).log() * chains.walks).sum(1)
        return loss - loss.detach()


def chain_lengths(ends: Ends, heaviest: Tensor) -> Tensor:
    """The links of each walk's chain, or if it found no end, how far it got: B, HEADS."""
    links, reached = ends.links, ends.reached
    hops_to_link = (reached.hops * (reached.weight > 0.5))[links.leaves]
    farthest = largest(hops_to_link, links.owner, len(ends.query), floor=0)
    to_end = F.pad(reached.hops[links.leaves.flatten()[ends.way]] + 1, (0, 1))[heaviest]
    return to_end.view_as(farthest).where(heaviest.view_as(farthest) >= 0, farthest)


def chain_trace(batch: StoryBatch, ends: Ends, row: int, end: int) -> Trace:
    """A hop for each link of the chain that ends here. With no end, each hop shows all that it reached."""
    links, reached, facts = ends.links, ends.reached, batch.questions[row].context or ()
    if end >= 0:
        ways = _walked_back(ends, end)
    else:
        own = links.leaves[links.owner == row].unique()
        own = own[(reached.weight[own] > 0.5) & (reached.way[own] != NO_LINK)]
        ways = [*zip((reached.hops[own] - 1).tolist(), reached.way[own].tolist(), reached.weight[own].tolist())]
    hops: list[list[Read]] = [[] for _ in range(1 + max((hop for hop, _, _ in ways), default=0))]
    places = [int(links.told.holder[links.source[way // len(HEADS)]] - batch.first_slot[row]) for _, way, _ in ways]
    for (hop, _, weight), place in zip(ways, places):
        hops[hop].append(Read(facts[place].text, facts[place].text, min(1.0, weight)))
    return traced((facts[place] for place in sorted(places)), hops)._replace(is_chain=end >= 0)


def _walked_back(ends: Ends, end: int) -> list[tuple[int, int, float]]:
    """The hop, the way and the weight of each link of a chain."""
    leaves, reached = ends.links.leaves.flatten(), ends.reached
    chain = {int(ends.way[end]): float(ends.weight[end])}
    place = leaves[ends.way[end]]
    while (way := int(reached.way[place])) != NO_LINK and way not in chain:
        chain[way] = float(reached.weight[place])
        place = leaves[way]
    return [(hop, way, weight) for hop, (way, weight) in enumerate(reversed(chain.items()))]
