"""One hop with shared weights, repeated along links until it reaches nothing new. So a chain may have any length.

A link's key says whether to go on, whether to stop, and how to change the state that is carried along. Part of that
state only adds up, as distances do. The rest is turned by the key, as a direction or a truth value is.
B questions, M mentions, L links, P distinct pairs of tokens, E ends, A active places, D width. links.py has the heads.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.memory.story.slots import StoryBatch
from kvmemnet.query.encoders.convolution import Encoder
from kvmemnet.query.segments import best, largest, runs, softmax, starts_of, total
from kvmemnet.query.story.links import ANY_ORDER, HEADS, NOWHERE, RANKS, Links, at_symbol, links_of
from kvmemnet.settings import Settings

SUMMED, TURNED, TURNS = 8, 16, 16  # channels of the state's two parts, and of the key that turns the second
STATE, ASKED = SUMMED + TURNED, 8  # the last are channels for a name's place in the question
FAINT = 2e-3  # a path lighter than this is not followed
NOISE = 0.2  # on the turned state in training, so that errors die out and do not build up
MOST_TRAINING_HOPS = 24
NO_LINK = -1


class Keys(NamedTuple):
    """What each link does for each head."""

    goes_on: Tensor  # L, HEADS: the share of a path's weight that crosses it
    stops: Tensor  # L, HEADS: the share that ends on it; for ANY_ORDER still a logit
    change: Tensor  # L * HEADS, SUMMED + TURNS


class Front(NamedTuple):
    """The places that a hop has newly reached."""

    place: Tensor  # A
    weight: Tensor  # A
    state: Tensor  # A, STATE
    way: Tensor  # A: the heaviest link that led there, as link * HEADS + head, or NO_LINK


class Reached(NamedTuple):
    """All the fronts together. Each has a row for each place."""

    weight: Tensor
    state: Tensor
    onward: Tensor  # the share of the weight that went on to somewhere new
    way: Tensor
    hops: Tensor  # that it took to get there


class Ends(NamedTuple):
    """Where the chains ended. A walk is one head's work on one question, and is numbered question * HEADS + head."""

    walk: Tensor  # E
    weight: Tensor  # E
    state: Tensor  # E, STATE
    way: Tensor  # E: the last link
    query: Tensor  # B, D
    links: Links
    reached: Reached


class LinkKeys(nn.Module):
    """A link's key is made from both names in context, the words between them, and the question."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.source, self.target, self.between, self.sentence = (nn.Linear(width, width) for _ in range(4))
        self.order_embedding = nn.Embedding(3, 2 * width)  # the target comes before the source, is it, or follows it
        self.hidden, self.scale, self.shift = (nn.Linear(width, width) for _ in range(3))
        self.asked, self.rank_embedding = nn.Linear(width, ASKED), nn.Embedding(RANKS, ASKED)
        self.named = nn.Linear(3 * ASKED, width, bias=False)
        self.goes_on, self.stops = nn.Linear(width, len(HEADS)), nn.Linear(width, len(HEADS))
        self.change = nn.Linear(width, len(HEADS) * (SUMMED + TURNS))
        for gate, start in (self.goes_on, 0.0), (self.stops, -2.0):
            gate.weight.data *= 0.3
            gate.bias.data.fill_(start)

    def forward(self, batch: StoryBatch, links: Links, tokens: Tensor, query: Tensor) -> Keys:
        x = self.of_pairs(batch, links.pairs, tokens).index_select(0, links.pair)
        x = x * (1 + 0.3 * self.scale(query)).index_select(0, links.owner)
        x = x + 0.3 * self.shift(query).index_select(0, links.owner)
        key = x.relu()
        # Only stopping sees which names the question has. If the rest did, it would learn short chains by heart.
        go, stop = self.goes_on(key), self.stops((x + self.of_question(batch, links, tokens)).relu())

        # In time order, a path takes one way out of each mention. At first it mostly stays with its name.
        stays = (links.source == links.target)[:, None]
        ways = torch.stack([go[:, 1:] + stays, stop[:, 1:]], 2)  # L, 2 heads, 2
        count = len(links.told.symbol)
        ways = (ways - largest(ways.detach().amax(2), links.source, count)[links.source, :, None]).exp()
        ways = ways / total(ways.sum(2), links.source, count).index_select(0, links.source)[..., None]
        goes_on = torch.cat([(go[:, :1] + 1).sigmoid(), ways[..., 0]], 1)
        runs_out = links.arrives == NOWHERE
        stops = torch.cat([stop[:, :1], ways[..., 1] + ways[..., 0] * runs_out[:, 1:]], 1)
        return Keys(goes_on * ~runs_out, stops, self.change(key).view(-1, SUMMED + TURNS))

    def of_pairs(self, batch: StoryBatch, pairs: Tensor, tokens: Tensor) -> Tensor:
        """P, D. `tokens` has the words, and then the wordings, which stand for the scene."""
        (source, target), count = pairs.unbind(1), len(batch.sentences.word)
        words, wordings = tokens[:count], tokens[count:]
        running = self.between(words).relu().double().cumsum(0)
        at_source, at_target = (running.index_select(0, end.clamp(max=count - 1)) for end in (source, target))
        between = (at_source - at_target).abs().float() * (source < count)[:, None] / 4
        wording = torch.cat([batch.sentences.sentence, torch.arange(len(wordings))])[source]
        x = self.source(tokens).index_select(0, source) + self.target(tokens).index_select(0, target)
        x = x + between + self.sentence(wordings).index_select(0, wording)
        order = (target - source).sign().where(source < count, -(target != source).long())
        scale, shift = (0.3 * self.order_embedding(order + 1)).chunk(2, 1)
        return self.hidden((x * (1 + scale) + shift).relu())

    def of_question(self, batch: StoryBatch, links: Links, tokens: Tensor) -> Tensor:
        """L, D: where the question has the link's source, its target, and any name of its sentence."""
        told, asked = links.told, links.asked
        roles = self.asked(tokens.index_select(0, asked.token)) + self.rank_embedding(links.rank)
        roles = roles * (links.rank < RANKS - 1)[:, None]
        own = total(roles, asked.symbol, links.symbols).index_select(0, told.symbol)  # M, ASKED
        around = total(own, told.holder, len(batch.slot)).index_select(0, told.holder)
        parts = own.index_select(0, links.source), own.index_select(0, links.target)
        return self.named(torch.cat([*parts, around.index_select(0, links.source)], 1))


class ChainHops(nn.Module):
    learns_apart = True

    def __init__(self, lexicon: Lexicon, settings: Settings) -> None:
        super().__init__()
        width = settings.width
        self.is_name = nn.Buffer(torch.tensor(lexicon.name_flags(lexicon.linking)), persistent=False)
        self.encoder, self.norm = Encoder(len(lexicon.vocabulary), width, settings.layers), nn.LayerNorm(width)
        self.keys = LinkKeys(width)
        self.start, self.first_state = nn.Linear(width, len(HEADS)), nn.Linear(width, len(HEADS) * TURNED)
        # A chain most likely starts from the question's first name.
        self.start_bias = nn.Parameter(torch.tensor([1.0, -1, -2, -2, -1])[:, None].repeat(1, len(HEADS)))
        self.turn, self.push = nn.Linear(TURNED * TURNS, TURNED, bias=False), nn.Linear(TURNS, TURNED)
        self.dead_end = nn.Linear(width, 1)
        self.turn.weight.data *= 5  # small turns all look alike, and would leave nothing to learn from

    def forward(self, batch: StoryBatch, walks: Tensor) -> Ends:
        """`walks` (B, HEADS) says which heads are to work on which questions."""
        links = links_of(batch, self.is_name, walks.any(1))
        words, wordings = self.encoder(batch.sentences)
        tokens, query = torch.cat([self.norm(words), wordings]), wordings.index_select(0, batch.question)
        keys = self.keys(batch, links, tokens, query)
        reached = self.follow(links, keys, self.first_front(links, tokens, query, walks))
        return self.ends(links, keys, reached, query)

    def first_front(self, links: Links, tokens: Tensor, query: Tensor, walks: Tensor) -> Front:
        owner = links.asked.holder
        logit = self.start(tokens.index_select(0, links.asked.token)) + 2 * self.start_bias[links.rank]
        weight = (softmax(logit, owner, len(query)) * walks[owner] * (links.start != NOWHERE)).flatten()
        turned = _on_sphere(self.first_state(query).view(-1, len(HEADS), TURNED))
        state = F.pad(turned.index_select(0, owner).flatten(0, 1), (SUMMED, 0))
        kept = (weight > FAINT).nonzero()[:, 0]
        return _merged(links.start.flatten()[kept], weight[kept], state[kept], torch.full_like(kept, NO_LINK))

    def follow(self, links: Links, keys: Keys, front: Front) -> Reached:
        """Hops until no path is left. A place keeps the first paths to reach it, so cycles do no harm."""
        leaves, arrives, goes_on = links.leaves.flatten(), links.arrives.flatten(), keys.goes_on.flatten()
        # Key hashing: the open ways out of each place.
        open_ways = (goes_on > FAINT).nonzero()[:, 0]
        open_ways = open_ways[leaves[open_ways].argsort(stable=True)]
        first_way = starts_of(leaves[open_ways], links.places)
        way_count = first_way.diff()
        room = torch.ones(links.places).index_add(0, front.place, -front.weight)
        fronts, onward = [front], torch.zeros(links.places)
        while len(front.place) and not (self.training and len(fronts) > MOST_TRAINING_HOPS):
            # Address: a path's weight is multiplied by the gate of each link that it crosses.
            found, parent = runs(first_way[front.place], way_count[front.place])
            way = open_ways[found]
            weight = front.weight.index_select(0, parent) * goes_on.index_select(0, way)
            kept = (weight.detach() * room.detach()[arrives[way]] > FAINT).nonzero()[:, 0]
            way, parent, weight = way[kept], parent[kept], weight.index_select(0, kept)
            # Read: the link changes the state.
            state = self.crossed(front.state.index_select(0, parent), keys.change.index_select(0, way))
            arrived = _merged(arrives[way], weight, state, way)
            front = arrived._replace(weight=arrived.weight.minimum(room.index_select(0, arrived.place)))
            onward.index_add_(0, leaves[way], weight * room.index_select(0, arrives[way]))
            room.index_add_(0, front.place, -front.weight)  # in place, so that a hop costs no more than its front
            fronts.append(front)
        return _together(fronts, onward, links.places)

    def crossed(self, state: Tensor, change: Tensor) -> Tensor:
        (summed, turned), (step, turn) = state.split([SUMMED, TURNED], 1), change.split([SUMMED, TURNS], 1)
        turned = _on_sphere(turned + self.turn((turned[:, None] * turn[..., None]).flatten(1)) + 0.3 * self.push(turn))
        if self.training:
            turned = turned.add(torch.randn_like(turned), alpha=NOISE)
        return torch.cat([summed + step, turned], 1)

    def ends(self, links: Links, keys: Keys, reached: Reached, query: Tensor) -> Ends:
        """A chain ends on a link. In any order, it is likelier to where the link's name leads nowhere new."""
        target = at_symbol(links.told.symbol[links.target])
        is_dead_end = 1 - reached.onward.index_select(0, target).clamp(max=1)
        bonus = is_dead_end * (2 + 2 * self.dead_end(query)[:, 0]).index_select(0, links.owner)
        stops = torch.cat([(keys.stops[:, ANY_ORDER] + bonus).sigmoid()[:, None], keys.stops[:, 1:]], 1).flatten()
        leaves = links.leaves.flatten()
        weight = reached.weight.index_select(0, leaves) * stops
        way = (weight > FAINT**2).nonzero()[:, 0]
        state = self.crossed(reached.state.index_select(0, leaves[way]), keys.change.index_select(0, way))
        walk = links.owner[way // len(HEADS)] * len(HEADS) + way % len(HEADS)
        return Ends(walk, weight.index_select(0, way), state, way, query, links, reached)


def _on_sphere(x: Tensor) -> Tensor:
    return F.rms_norm(x, x.shape[-1:])


def _merged(place: Tensor, weight: Tensor, state: Tensor, way: Tensor) -> Front:
    """Paths that arrive at one place become one, with their mean state."""
    places, arrival = place.unique(return_inverse=True)
    summed = total(weight, arrival, len(places))
    mean = total(state * weight[:, None], arrival, len(places)) / summed[:, None]
    return Front(places, summed, mean, way[best(weight.detach(), arrival, len(places))])


def _together(fronts: list[Front], onward: Tensor, places: int) -> Reached:
    place, weight, state, way = map(torch.cat, zip(*fronts))
    hops = torch.repeat_interleave(torch.tensor([len(front.place) for front in fronts]))
    summed, heaviest = total(weight, place, places), best(weight.detach(), place, places)
    mean = total(state * weight[:, None], place, places) / (summed[:, None] + 1e-9)
    way, hops = F.pad(way, (0, 1), value=NO_LINK)[heaviest], F.pad(hops, (0, 1))[heaviest]
    return Reached(summed, mean, onward / (summed + 1e-6), way, hops)
