"""O for tables and triples that come with no questions: hops that address relations by what their names mean.

No parameter belongs to a relation, so one set of weights serves any schema. A path's score is the sum of its parts'.
B questions, T words, R relations, S = 2R steps, C cases, H hops, D width, F features of a match.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from kvmemnet.memory.tables.questions import FLAGS, MENTION_TRAITS, SECOND, TOPIC, WORD_ROLE, CaseBatch
from kvmemnet.memory.tables.schema import TRAITS
from kvmemnet.query.layers import mlp

H, D, F, KIND, EMBEDDING = 3, 96, 12, 24, 384
LIST, COUNT, COUNT_OTHERS, TEST = ENDINGS = range(4)  # what to make of the names that a path reaches
NEVER = -1e4


class Scores(NamedTuple):
    first: Tensor  # C, S
    moves: Tensor  # C, H - 1, S, S: from one step to the next
    ends: Tensor  # C, H, S, ENDINGS
    condition: Tensor  # C, S: log probability of the step from the second mention to the rows that it allows


class TableHops(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.match = mlp(16, 32, F)
        self.sense, self.marks = nn.Linear(EMBEDDING, D, bias=False), nn.Linear(F + FLAGS, D)
        self.role_embedding, self.mention = nn.Embedding(SECOND + 1, D), nn.Linear(2 * MENTION_TRAITS, 2 * D)
        self.reader = nn.GRU(D, D // 2, 2, batch_first=True, bidirectional=True)
        self.begin = nn.Linear(3 * D, 2 * D)
        self.address, self.update = nn.Linear(D, 2 * D), nn.GRUCell(D, D)
        self.kind = nn.Linear(2 * EMBEDDING, KIND, bias=False)
        self.traits = nn.Linear(TRAITS, KIND)
        self.wanted, self.mood = nn.Linear(2 * D, KIND), nn.Linear(2 * D, 32)
        self.key = nn.Linear(F + KIND + TRAITS, 32)
        self.gate = nn.Linear(32, 2 * (2 + len(ENDINGS)))  # each way: going on, turning back, and the endings
        self.fit = nn.Linear(3, 4, bias=False)
        self.whole = mlp(D + 2 * MENTION_TRAITS, D, H * len(ENDINGS))
        self.dropout = nn.Dropout(0.15)
        self.fit.weight.data.fill_(0.5)

    def forward(self, batch: CaseBatch, hidden: Tensor | None = None) -> Scores:
        """`hidden` (B, T) are words whose meaning is known only through the relations that they resemble."""
        owner, match = batch.owner, self.matches(batch)
        senses = self.dropout(5 * self.sense(batch.words))
        senses = senses if hidden is None else senses * ~hidden[..., None]
        inputs = senses + self.marks(torch.cat([match.amax(2), batch.flags], 2))
        # A mention becomes one token.
        pool = (batch.places[:, None] == torch.arange(batch.roles.shape[1])[:, None]).float()  # C, T, T
        pool = pool / pool.sum(2, keepdim=True).clamp(min=1)
        marked = torch.stack([batch.roles == TOPIC, batch.roles == SECOND], 1).float()  # C, 2, T
        mentions, real = batch.mentions.flatten(1), batch.roles > 0
        x = pool @ inputs[owner] + self.role_embedding(batch.roles) + marked.mT @ self.mention(mentions).view(-1, 2, D)
        packed = pack_padded_sequence(x, real.sum(1), True, enforce_sorted=False)
        states = pad_packed_sequence(self.reader(packed)[0], True, total_length=x.shape[1])[0]  # C, T, D
        summary = states.masked_fill(~real[..., None], -1).amax(1)

        # Each hop picks the words that name its relation. A last one does so for the second mention.
        state, aside = self.begin(torch.cat([summary, (marked @ states).flatten(1)], 1)).tanh().chunk(2, 1)
        queries, picks = [], []
        for hop in range(H + 1):
            state = state if hop < H else aside
            look, pick = (self.address(state).view(-1, 2, D) @ states.mT / 3).unbind(1)
            heard = (look.masked_fill(~real, NEVER).softmax(1)[:, None] @ states)[:, 0]
            state = self.update(heard, state)
            queries.append(torch.cat([state, heard], 1))
            picks.append((pick - 1).sigmoid() * (batch.roles == WORD_ROLE))
        query = torch.stack(queries, 1)  # C, H + 1, 2D
        named = (torch.stack(picks, 1) @ pool @ match.flatten(2)[owner]).unflatten(2, (-1, F))  # C, H + 1, R, F
        kind = self.dropout(5 * self.kind(batch.senses[:, :, :2].flatten(2))) + self.traits(batch.traits)
        suited = self.wanted(query)[:, :, None] * kind.tanh()[owner, None]
        keys = self.key(torch.cat([named, suited, batch.traits[owner, None].expand(-1, H + 1, -1, -1)], 3))
        gates = self.gate((keys + self.mood(query)[:, :, None]).relu()).view(len(owner), H + 1, -1, 2 + len(ENDINGS))
        gates = 3 * gates + NEVER * ~batch.real.repeat_interleave(2, 1)[owner, None, :, None]  # C, H + 1, S, ...
        return self.scores(batch, gates, self.whole(torch.cat([summary, mentions], 1)).view(-1, H, 1, len(ENDINGS)))

    def matches(self, batch: CaseBatch) -> Tensor:
        """How each word resembles each relation, alone and beside the other relations: B, T, R, F."""
        cosines = torch.einsum("bte,brke->btrk", batch.words, batch.senses)
        cosines = 4 * torch.cat([cosines[..., :4], cosines[..., 4:].amax(3, keepdim=True)], 3)
        real = batch.real[:, None, :, None]
        best, mean = cosines.amax(2, keepdim=True), cosines.sum(2, keepdim=True) / real.sum(2, keepdim=True)
        features = [cosines - 1, 2 * (cosines - best), 2 * (cosines - mean), 2 * batch.spelt[..., None]]
        return self.match(torch.cat(features, 3)).relu() * real

    def scores(self, batch: CaseBatch, gates: Tensor, whole: Tensor) -> Scores:
        def fit(shares: Tensor, use: int) -> Tensor:
            return torch.stack([(shares + 0.01).log(), -4.0 * (shares == 0), shares - 1], -1) @ self.fit.weight[use]

        steps = torch.arange(gates.shape[2])
        topic, second = batch.mentions[:, :, :1].unbind(1)  # C, 1: whether there is one
        back = steps[:, None] == steps ^ 1
        moves = torch.where(back, gates[:, 1:H, None, :, 1], gates[:, 1:H, None, :, 0])
        condition = gates[:, H, :, 0] + fit(batch.starts[:, 1], 2)
        allowed = second * condition.logsumexp(1, keepdim=True)
        tested = torch.where(second > 0, fit(batch.starts[:, 1, steps ^ 1], 3), NEVER)
        extra = torch.where(torch.arange(len(ENDINGS)) == TEST, tested[..., None], allowed[..., None])  # C, S, ENDINGS
        return Scores(
            first=gates[:, 0, :, 0] + topic * fit(batch.starts[:, 0], 0),
            moves=moves + fit(batch.onward, 1)[batch.owner, None],
            ends=gates[:, :H, :, 2:] + 3 * whole + extra[:, None],
            condition=condition.log_softmax(1),
        )
