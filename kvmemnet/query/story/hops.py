"""O for stories: hops that address keys through the state of their symbols, and read values into that state.

B questions, N slots, K tokens, Y symbols, D width, C channels of a symbol's state, R roles, H heads.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.memory.story.slots import StoryBatch
from kvmemnet.query.encoders.convolution import Encoder
from kvmemnet.query.segments import softmax, sums, total
from kvmemnet.query.story.roles import Roles
from kvmemnet.settings import Settings

C, R, H = 16, 4, 4
SHUT, FAINT, LEAK = -4.0, -1.0, 2.0  # two logits and a sum of gates; see shut_faint
NOISE = 0.5  # on the gates in training, so that they learn to be wholly open or shut
LEAN_COST = 0.02  # for taking a role from the sentence before, which only pronouns need
OPEN_COST = 1e-3  # on the log of the number of open gates: too mild to slow learning


class Reading(NamedTuple):
    query: Tensor  # B, D
    state: Tensor  # Y, C
    tokens: Tensor  # K, D
    weights: Tensor  # N, hops: how much each hop read of each slot
    cost: Tensor  # B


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

        return cls(here[here == start], columns(*[before] * H, *[after] * H), columns(after, after, before, none))


def mlp(size: int, hidden: int, out: int, bias: bool = True) -> nn.Module:
    return nn.Sequential(nn.Linear(size, hidden, bias), nn.ReLU(inplace=True), nn.Linear(hidden, out, bias))


def shut_faint(logit: Tensor, owner: Tensor, count: int) -> Tensor:
    """Gates left ajar add up in a long story. Shuts the faintest, and a head's faint ones too once they leak much."""
    faint = logit < FAINT
    leak = total(logit.sigmoid() * (faint & (logit >= SHUT)), owner, count)[owner]
    return logit.masked_fill((logit < SHUT) | faint & (leak > LEAK), -1e3)


class Hop(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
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
        self.gate.bias.data.fill_(-2.0)

    def forward(
        self,
        batch: StoryBatch,
        order: Order,
        roles: Roles,
        keys: Tensor,
        query: Tensor,
        state: Tensor,
        trail: Tensor | None,
    ) -> tuple[Tensor, ...]:
        """Tensors of N rows are changed in place where autograd allows: moving them costs more than the arithmetic."""
        owner, n = batch.owner, len(batch.owner)
        # Address: a slot sees its key, the state of its symbols and the previous slot's, and where the last hop read.
        match = roles.read(state).flatten(1)  # N, R * C
        x = self.key(keys).index_select(0, batch.slot).addmm_(match, self.match.weight.T)
        x.addmm_(match.roll(1, 0).index_fill_(0, order.firsts, 0), self.previous.weight.T)
        if trail is not None:
            around = sums(torch.cat([trail, trail], 1), *order.around).clamp(max=1)
            x.addmm_(torch.cat([trail, around], 1), self.trail.weight.T)
        x = self.shift(query).index_select(0, owner).addcmul_(x, (1 + self.scale(query)).index_select(0, owner)).relu_()
        x = x + self.hidden(x).relu_()  # N, D
        logit = self.gate(x)
        logit = (
            logit.add(torch.randn_like(logit), alpha=NOISE) if self.training else shut_faint(logit, owner, len(query))
        )
        gate = logit.sigmoid()
        head_gate, role_gate = gate.split([H, R], 1)
        # Stick-breaking over time: two heads take the latest open gate, one the earliest, one all.
        weight = head_gate * sums(F.softplus(logit[:, :H]), *order.rivals).neg().exp()  # N, H
        # Read: values go to the slot's symbols, and to the query.
        change = roles.write(self.to_symbols(x).view(n, R, C) * weight.repeat_interleave(C // H, 1)[:, None])  # Y, C
        latest, latest_weight = roles.latest(role_gate, self.to_latest(x))
        state = state + change + self.symbol_update(torch.cat([state, change, latest], 1))
        read = total((self.to_query(x).view(n, H, C) * weight[..., None]).flatten(1), owner, len(query))
        census = total(self.census(state).relu_().tanh(), batch.symbol_owner, len(query))
        query = self.norm(query + self.query_update(torch.cat([query, read, census / 4], 1)))
        return query, state, weight, weight.sum(1) + latest_weight, gate.sum(1)


class StoryHops(nn.Module):
    def __init__(self, lexicon: Lexicon, settings: Settings) -> None:
        super().__init__()
        width, self.gate_cost = settings.width, settings.gate_cost
        self.encoder = Encoder(len(lexicon.vocabulary), width, settings.layers)
        self.role, self.first_state = nn.Linear(width, R), nn.Linear(width, C)
        self.inherit = nn.Linear(width, R) if settings.pronouns else None
        self.hops = nn.ModuleList(Hop(width) for _ in range(settings.hops))
        if self.inherit:
            self.inherit.bias.data.fill_(-2.0)

    def forward(self, batch: StoryBatch) -> Reading:
        tokens, keys = self.encoder(batch.sentences)
        n = len(batch.slot)
        role = softmax(2 * self.role(tokens).index_select(0, batch.told.token), batch.told.holder, n)
        order, inherit, leaning = Order.of(batch), None, torch.zeros(())
        if self.inherit:
            inherit = self.inherit(keys).sigmoid().index_select(0, batch.slot).index_fill_(0, order.firsts, 0)
            leaning = inherit.sum() / max(n, 1)
        roles = Roles(batch, role, inherit)
        asked = 2 * self.first_state(tokens.index_select(0, batch.asked.token))
        state = total(asked, batch.asked.symbol, len(batch.symbol_owner))
        query, trail = keys.index_select(0, batch.question), None
        weights, opened = [], torch.zeros(n)
        for hop in self.hops:
            query, state, trail, weight, gates = hop(batch, order, roles, keys, query, state, trail)
            weights.append(weight)
            opened = opened + gates
        opened = total(opened, batch.owner, len(query))
        cost = OPEN_COST * opened.log1p() + self.gate_cost * opened + LEAN_COST * leaning
        return Reading(query, state, tokens, torch.stack(weights, 1), cost)
