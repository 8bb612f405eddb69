"""O for stories: hops that address keys through the state of their symbols, and read values into that state.

B questions, N slots, K tokens, Y symbols, D width, C channels of a symbol's state, R roles, H heads.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.memory.story import StoryBatch
from kvmemnet.query.encoder import Encoder
from kvmemnet.query.roles import Roles
from kvmemnet.query.segments import shifted, softmax, sums_around, total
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


def mlp(size: int, hidden: int, out: int, bias: bool = True) -> nn.Module:
    return nn.Sequential(nn.Linear(size, hidden, bias), nn.ReLU(), nn.Linear(hidden, out, bias))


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
        self, batch: StoryBatch, roles: Roles, keys: Tensor, query: Tensor, state: Tensor, trail: Tensor
    ) -> tuple[Tensor, ...]:
        owner, n = batch.owner, len(batch.owner)
        story = batch.first_slot[owner], batch.first_slot[owner + 1]
        # Address: a slot sees its key, the state of its symbols and the previous slot's, and where the last hop read.
        match = roles.read(state).flatten(1)  # N, R * C
        x = self.match(match) + self.previous(shifted(match, 1) * (torch.arange(n) != story[0])[:, None])
        x = x + self.key(keys).index_select(0, batch.slot) + self.trail(trail)
        x = torch.addcmul(self.shift(query).index_select(0, owner), x, (1 + self.scale(query)).index_select(0, owner))
        x = x.relu()
        x = x + self.hidden(x).relu()  # N, D
        logit = self.gate(x)
        logit = logit + NOISE * torch.randn_like(logit) if self.training else shut_faint(logit, owner, len(query))
        gate = logit.sigmoid()
        # Stick-breaking over time: two heads take the latest open gate, one the earliest, one all.
        before, after = sums_around(-F.softplus(logit[:, : H - 1]), *story)
        weight = gate[:, :H] * F.pad(torch.cat([after[:, :2], before[:, 2:]], 1), (0, 1)).exp()  # N, H
        # Read: values go to the slot's symbols, and to the query.
        spread = weight.repeat_interleave(C // H, 1)  # N, C
        change = roles.write(self.to_symbols(x).view(n, R, C) * spread[:, None])  # Y, C
        latest, latest_weight = roles.latest(gate[:, H:], self.to_latest(x))
        state = state + change + self.symbol_update(torch.cat([state, change, latest], 1))
        read = total((self.to_query(x).view(n, H, C) * weight[..., None]).flatten(1), owner, len(query))
        census = total(self.census(state).relu().tanh(), batch.symbol_owner, len(query))
        query = self.norm(query + self.query_update(torch.cat([query, read, census / 4], 1)))
        before, after = sums_around(weight, *story)
        trail = torch.cat([weight, before.clamp(max=1), after.clamp(max=1)], 1)
        return query, state, trail, torch.cat([weight, latest_weight], 1).sum(1), gate.sum(1)


class StoryHops(nn.Module):
    def __init__(self, lexicon: Lexicon, settings: Settings) -> None:
        super().__init__()
        width, self.gate_cost = settings.width, settings.gate_cost
        self.encoder = Encoder(len(lexicon.vocabulary), width, settings.layers)
        self.role, self.inherit, self.first_state = nn.Linear(width, R), nn.Linear(width, R), nn.Linear(width, C)
        self.hops = nn.ModuleList(Hop(width) for _ in range(settings.hops))
        self.inherit.bias.data.fill_(-2.0)

    def forward(self, batch: StoryBatch) -> Reading:
        tokens, keys = self.encoder(batch.sentences)
        n = len(batch.slot)
        role = softmax(2 * self.role(tokens).index_select(0, batch.told.token), batch.told.holder, n)
        follows = torch.arange(n) != batch.first_slot[batch.owner]
        inherit = self.inherit(keys).sigmoid().index_select(0, batch.slot) * follows[:, None]
        roles = Roles(batch, role, inherit)
        asked = 2 * self.first_state(tokens).index_select(0, batch.asked.token)
        state = total(asked, batch.asked.symbol, len(batch.symbol_owner))
        query, trail = keys.index_select(0, batch.question), torch.zeros(n, 3 * H)
        weights, opened = [], torch.zeros(n)
        for hop in self.hops:
            query, state, trail, weight, gates = hop(batch, roles, keys, query, state, trail)
            weights.append(weight)
            opened = opened + gates
        opened = total(opened, batch.owner, len(query))
        cost = OPEN_COST * opened.log1p() + self.gate_cost * opened + LEAN_COST * inherit.sum() / max(n, 1)
        return Reading(query, state, tokens, torch.stack(weights, 1), cost)
