"""Hops that address keys through the state of their symbols, and read values into that state.

B questions, N slots, K tokens, M mentions, Y symbols, D width, C channels of a symbol's state, R roles, H heads.
Tensors of N rows are changed in place where autograd allows: moving them costs more than the arithmetic.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.memory.story.slots import StoryBatch
from kvmemnet.query.encoders.convolution import Encoder
from kvmemnet.query.layers import mlp
from kvmemnet.query.segments import softmax, sums, total
from kvmemnet.query.story.chains import ChainHops, Ends
from kvmemnet.query.story.roles import Roles
from kvmemnet.query.story.trust import Record, Records
from kvmemnet.settings import Settings

C, R, H = 16, 4, 4
AJAR = -2.0  # the logit at which gates start
SHUT, FAINT, LEAK = -4.0, -1.0, 2.0  # two logits and a sum of gates; see shut_faint
NOISE = 0.5  # on the gates in training, so that they learn to be wholly open or shut
LEAN_COST = 0.02  # for taking a role from the sentence before, which only pronouns need
OPEN_COST = 1e-3  # on the log of the number of open gates: too mild to slow learning


class StoryOutput(NamedTuple):
    query: Tensor  # B, D
    state: Tensor  # Y, C
    tokens: Tensor  # K, D
    weights: Tensor  # N, hops: how much each hop read of each slot
    cost: Tensor  # B: added to the loss
    wordings: Tensor  # a row for each distinct one
    chains: "Chains | None" = None


class Chains(NamedTuple):
    record: Record
    walks: Tensor  # B, HEADS: those that were taken
    ends: Ends | None  # None if none was


class Order(NamedTuple):
    """Runs of slots, as the rows at which they start and end."""

    firsts: Tensor  # of each story
    around: tuple[Tensor, Tensor]  # N, 2H: those before a slot in its story, and those after
    rivals: tuple[Tensor, Tensor]  # N, H: those whose open gates hide a slot from each head

    @classmethod
    def of(cls, batch: StoryBatch) -> "Order":
        here = torch.arange(len(batch.owner))
        start, end = batch.first_slot[batch.owner], batch.first_slot[batch.owner + 1]
        before, after, none = (start, here), (here + 1, end), (here, here)

        def columns(*runs: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
            starts, ends = zip(*runs)
            return torch.stack(starts, 1), torch.stack(ends, 1)

        # Two heads take the latest open gate, one the earliest, and one all of them.
        return cls(here[here == start], columns(*[before] * H, *[after] * H), columns(after, after, before, none))


class Slots(NamedTuple):
    """What every hop reads."""

    batch: StoryBatch
    keys: Tensor  # a row for each distinct wording
    roles: Roles
    order: Order


class Search(NamedTuple):
    """What one hop hands to the next."""

    query: Tensor  # B, D
    state: Tensor  # Y, C
    trail: Tensor | None  # N, H: where each head read


def shut_faint(logit: Tensor, owner: Tensor, count: int) -> Tensor:
    """Gates left ajar add up in a long story. Shuts the faintest, and a head's faint ones too once they leak much."""
    faint = logit < FAINT
    leak = total(logit.sigmoid() * (faint & (logit >= SHUT)), owner, count)[owner]
    return logit.masked_fill((logit < SHUT) | faint & (leak > LEAK), -1e3)


class Hop(nn.Module):
    def __init__(self, width: int, shuts_faint: bool) -> None:
        super().__init__()
        self.shuts_faint = shuts_faint
        self.match, self.previous = (nn.Linear(R * C, width, bias=False) for _ in range(2))
        self.key = nn.Linear(width, width)
        self.trail = nn.Linear(3 * H, width, bias=False)
        self.scale, self.shift, self.hidden = (nn.Linear(width, width) for _ in range(3))
        self.gate = nn.Linear(width, H + R)
        self.to_symbols, self.to_query = nn.Linear(width, R * C), nn.Linear(width, H * C)
        self.to_latest = nn.Linear(width, C // 2)
        self.query_update = mlp(width + H * C + C, 2 * width, width)
        self.norm = nn.LayerNorm(width)
        # Without biases, a symbol that nothing has touched stays zero, however many there are.
        self.symbol_update = mlp(2 * C + C // 2, 2 * C, C, bias=False)
        self.census = nn.Linear(C, C, bias=False)
        self.gate.bias.data.fill_(AJAR)

    def forward(self, slots: Slots, search: Search) -> tuple[Search, Tensor, Tensor]:
        """The next search, and for each slot how much of it was read and how many of its gates were open."""
        seen = self.compare(slots, search)  # N, D
        gate, weight = self.address(slots, seen)
        state, read_by_symbols = self.update_symbols(slots.roles, search.state, seen, weight, gate[:, H:])
        query = self.update_query(slots.batch, search.query, state, seen, weight)
        return Search(query, state, weight), weight.sum(1) + read_by_symbols, gate.sum(1)

    def compare(self, slots: Slots, search: Search) -> Tensor:
        """A slot sees its key, its symbols and those of the slot before, where the last hop read, and the query."""
        owner, (query, state, trail) = slots.batch.owner, search
        players = slots.roles.read(state).flatten(1)  # N, R * C
        x = self.key(slots.keys).index_select(0, slots.batch.slot).addmm_(players, self.match.weight.T)
        x.addmm_(players.roll(1, 0).index_fill_(0, slots.order.firsts, 0), self.previous.weight.T)
        if trail is not None:
            before_and_after = sums(torch.cat([trail, trail], 1), *slots.order.around).clamp(max=1)
            x.addmm_(torch.cat([trail, before_and_after], 1), self.trail.weight.T)
        x = self.shift(query).index_select(0, owner).addcmul_(x, (1 + self.scale(query)).index_select(0, owner)).relu_()
        return x + self.hidden(x).relu_()

    def address(self, slots: Slots, seen: Tensor) -> tuple[Tensor, Tensor]:
        """A gate for each head and each role (N, H + R), and the heads' weights (N, H), in place of a softmax."""
        logit = self.gate(seen)
        if self.training:
            logit = logit.add(torch.randn_like(logit), alpha=NOISE)
        elif self.shuts_faint:
            logit = shut_faint(logit, slots.batch.owner, len(slots.batch.question))
        gate = logit.sigmoid()
        # Stick-breaking over time: a slot's weight is its gate, times (1 - gate) of each of its rivals.
        rivals_shut = sums(F.softplus(logit[:, :H]), *slots.order.rivals).neg().exp()
        return gate, gate[:, :H] * rivals_shut

    def update_symbols(
        self, roles: Roles, state: Tensor, seen: Tensor, weight: Tensor, role_gate: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each head writes its own channels to whoever plays the slot's roles."""
        values = self.to_symbols(seen).view(len(seen), R, C) * weight.repeat_interleave(C // H, 1)[:, None]
        change = roles.write(values)  # Y, C
        latest, latest_weight = roles.latest(role_gate, self.to_latest(seen))
        return state + change + self.symbol_update(torch.cat([state, change, latest], 1)), latest_weight

    def update_query(self, batch: StoryBatch, query: Tensor, state: Tensor, seen: Tensor, weight: Tensor) -> Tensor:
        """The paper's q ← R (q + o). A census of the symbols' states joins o, which lets the query count."""
        values = self.to_query(seen).view(len(seen), H, C) * weight[..., None]
        read = total(values.flatten(1), batch.owner, len(query))  # o: B, H * C
        census = total(self.census(state).relu_().tanh(), batch.symbol_owner, len(query))
        return self.norm(query + self.query_update(torch.cat([query, read, census / 4], 1)))


class StoryHops(nn.Module):
    def __init__(self, lexicon: Lexicon, settings: Settings) -> None:
        super().__init__()
        width, self.gate_cost = settings.width, settings.gate_cost
        self.encoder = Encoder(len(lexicon.vocabulary), width, settings.layers)
        self.role, self.first_state = nn.Linear(width, R), nn.Linear(width, C)
        self.inherit = nn.Linear(width, R) if settings.pronouns else None
        # A dialogue's next move may rest on many faint reads, as of how many results have come.
        self.hops = nn.ModuleList(Hop(width, shuts_faint=not settings.replies) for _ in range(settings.hops))
        if self.inherit:
            self.inherit.bias.data.fill_(AJAR)
        self.chain_hops = ChainHops(lexicon, settings) if settings.chains else None
        self.records = Records(width) if settings.chains else None

    def forward(self, batch: StoryBatch) -> StoryOutput:
        tokens, keys = self.encoder(batch.sentences)
        slots, leaning = self.slots(batch, tokens, keys)
        search = self.first_search(batch, tokens, keys)
        weights, opened = [], torch.zeros(len(batch.slot))
        for hop in self.hops:
            search, weight, gates = hop(slots, search)
            weights.append(weight)
            opened = opened + gates
        opened = total(opened, batch.owner, len(batch.question))
        cost = OPEN_COST * opened.log1p() + self.gate_cost * opened + LEAN_COST * leaning
        return StoryOutput(
            search.query, search.state, tokens, torch.stack(weights, 1), cost, keys, self.chains(batch, keys)
        )

    def chains(self, batch: StoryBatch, keys: Tensor) -> Chains | None:
        if not (self.chain_hops and self.records):
            return None
        record = self.records(batch, keys)
        walks = record.practised() if self.training else record.promising()
        return Chains(record, walks, self.chain_hops(batch, walks) if walks.any() else None)

    def slots(self, batch: StoryBatch, tokens: Tensor, keys: Tensor) -> tuple[Slots, Tensor]:
        """Shares each role among a sentence's words. Also gives how far the slots lean on those before, on average."""
        count, order = len(batch.slot), Order.of(batch)
        share = softmax(2 * self.role(tokens).index_select(0, batch.told.token), batch.told.holder, count)  # M, R
        inherit, leaning = None, torch.zeros(())
        if self.inherit:
            inherit = self.inherit(keys).sigmoid().index_select(0, batch.slot).index_fill_(0, order.firsts, 0)
            leaning = inherit.sum() / max(count, 1)
        return Slots(batch, keys, Roles(batch, share, inherit), order), leaning

    def first_search(self, batch: StoryBatch, tokens: Tensor, keys: Tensor) -> Search:
        """The query is the question's wording. A symbol's state says where it stands in the question, if it does."""
        asked = 2 * self.first_state(tokens.index_select(0, batch.asked.token))
        state = total(asked, batch.asked.symbol, len(batch.symbol_owner))
        return Search(keys.index_select(0, batch.question), state, None)
