"""Hops that address relations by what their names mean. They score every step, and read no slot yet.

No parameter belongs to a relation, so one set of weights serves any schema. A path's score is the sum of its parts'.
B questions, T words, R relations, S = 2R steps, I interpretations, H hops, D width, F features of a match.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from kvmemnet.memory.steps import opposite
from kvmemnet.memory.tables.batches import MENTION_TRAITS, PADDING, PLAIN, ROLES, SECOND, TOPIC, TableBatch
from kvmemnet.memory.tables.questions import FLAGS
from kvmemnet.memory.tables.schema import TRAITS, WHOLE_SENSES
from kvmemnet.query.layers import mlp

H, D, F, KIND, EMBEDDING = 3, 96, 12, 24, 384
LIST, COUNT, COUNT_OTHERS, TEST = ENDINGS = range(4)  # what to make of the names that a path reaches
GO_ON, TURN_BACK, FIRST_ENDING = range(3)  # the gates of a step
GATES = FIRST_ENDING + len(ENDINGS)
AT_START, ONWARD, AS_CONDITION, AS_TEST = USES = range(4)  # where it counts how many names can take a step
NEVER = -1e4


class Scores(NamedTuple):
    first: Tensor  # I, S
    moves: Tensor  # I, H - 1, S, S: from one step to the next
    ends: Tensor  # I, H, S, ENDINGS
    condition: Tensor  # I, S: log probability of the step from the second mention to the rows that it allows


class Tokens(NamedTuple):
    """The question as each interpretation has it, with each of its mentions made one token."""

    states: Tensor  # I, T, D
    pool: Tensor  # I, T tokens, T words: which words make each token
    marked: Tensor  # I, 2, T: which token is the topic, and which the second mention
    summary: Tensor  # I, D


class TableHops(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # Reading the question: how a word resembles a relation, what it means, and where the names are.
        self.match = mlp(3 * (WHOLE_SENSES + 1) + 1, 32, F)
        self.sense, self.marks = nn.Linear(EMBEDDING, D, bias=False), nn.Linear(F + len(FLAGS), D)
        self.role_embedding, self.mention = nn.Embedding(len(ROLES), D), nn.Linear(2 * MENTION_TRAITS, 2 * D)
        self.reader = nn.GRU(D, D // 2, 2, batch_first=True, bidirectional=True)
        # A query for each hop, by attention to the question's words.
        self.begin = nn.Linear(3 * D, 2 * D)
        self.address, self.update = nn.Linear(D, 2 * D), nn.GRUCell(D, D)
        # Keys: the kind of thing that a relation holds, and the kind that a query wants.
        self.kind = nn.Linear(2 * EMBEDDING, KIND, bias=False)
        self.traits = nn.Linear(TRAITS, KIND)
        self.wanted = nn.Linear(2 * D, KIND)
        self.mood = nn.Linear(2 * D, 32)  # what a query says whichever the relation, such as "stop here"
        self.key = nn.Linear(F + KIND + TRAITS, 32)
        self.gate = nn.Linear(32, 2 * GATES)  # for both of a relation's steps
        self.fit = nn.Linear(3, len(USES), bias=False)  # see `allowed`
        self.whole = mlp(D + 2 * MENTION_TRAITS, D, H * len(ENDINGS))  # the length and ending, from the whole question
        self.dropout = nn.Dropout(0.15)
        self.fit.weight.data.fill_(0.5)

    def forward(self, batch: TableBatch, hidden: Tensor | None = None) -> Scores:
        """`hidden` (B, T) are words whose meaning is known only through the relations that they resemble."""
        match = self.matches(batch)
        tokens = self.read_question(batch, match, hidden)
        query, picks = self.queries(batch, tokens)
        # How the words that each hop picked resemble each relation: I, H + 1, R, F.
        named = (picks @ tokens.pool @ match.flatten(2)[batch.owner]).unflatten(2, (-1, F))
        gates = self.gates(batch, query, named)
        endings = self.whole(torch.cat([tokens.summary, batch.mentions.flatten(1)], 1)).view(-1, H, 1, len(ENDINGS))
        return self.scores(batch, gates, endings)

    def matches(self, batch: TableBatch) -> Tensor:
        """How each word resembles each relation, alone and beside the other relations: B, T, R, F."""
        cosines = torch.einsum("bte,brke->btrk", batch.words, batch.senses)
        nearest_word = cosines[..., WHOLE_SENSES:].amax(3, keepdim=True)
        cosines = 4 * torch.cat([cosines[..., :WHOLE_SENSES], nearest_word], 3)
        real = batch.real[:, None, :, None]
        best, mean = cosines.amax(2, keepdim=True), cosines.sum(2, keepdim=True) / real.sum(2, keepdim=True)
        features = [cosines - 1, 2 * (cosines - best), 2 * (cosines - mean), 2 * batch.spelt[..., None]]
        return self.match(torch.cat(features, 3)).relu() * real

    def read_question(self, batch: TableBatch, match: Tensor, hidden: Tensor | None) -> Tokens:
        senses = self.dropout(5 * self.sense(batch.words))
        senses = senses if hidden is None else senses * ~hidden[..., None]
        words = senses + self.marks(torch.cat([match.amax(2), batch.flags], 2))  # B, T, D
        pool = (batch.places[:, None] == torch.arange(batch.roles.shape[1])[:, None]).float()
        pool = pool / pool.sum(2, keepdim=True).clamp(min=1)
        marked = torch.stack([batch.roles == TOPIC, batch.roles == SECOND], 1).float()
        mentions = self.mention(batch.mentions.flatten(1)).view(-1, 2, D)
        x = pool @ words[batch.owner] + self.role_embedding(batch.roles) + marked.mT @ mentions
        real = batch.roles != PADDING
        packed = pack_padded_sequence(x, real.sum(1), True, enforce_sorted=False)
        states = pad_packed_sequence(self.reader(packed)[0], True, total_length=x.shape[1])[0]
        return Tokens(states, pool, marked, states.masked_fill(~real[..., None], -1).amax(1))

    def queries(self, batch: TableBatch, tokens: Tokens) -> tuple[Tensor, Tensor]:
        """Each hop's query (I, H + 1, 2D), and the tokens that it picks as naming its relation (I, H + 1, T).

        The extra hop is the step from the second mention.
        """
        mentions = (tokens.marked @ tokens.states).flatten(1)
        state, second_start = self.begin(torch.cat([tokens.summary, mentions], 1)).tanh().chunk(2, 1)
        queries, picks = [], []
        for hop in range(H + 1):
            state = state if hop < H else second_start
            look, pick = (self.address(state).view(-1, 2, D) @ tokens.states.mT / 3).unbind(1)
            heard = (look.masked_fill(batch.roles == PADDING, NEVER).softmax(1)[:, None] @ tokens.states)[:, 0]
            state = self.update(heard, state)
            queries.append(torch.cat([state, heard], 1))
            picks.append((pick - 1).sigmoid() * (batch.roles == PLAIN))
        return torch.stack(queries, 1), torch.stack(picks, 1)

    def gates(self, batch: TableBatch, query: Tensor, named: Tensor) -> Tensor:
        """A relation's key is how it was named, whether it is the kind wanted, and its traits: I, H + 1, S, GATES."""
        owner, name_and_values = batch.owner, batch.senses[:, :, :2].flatten(2)
        kind = self.dropout(5 * self.kind(name_and_values)) + self.traits(batch.traits)
        suited = self.wanted(query)[:, :, None] * kind.tanh()[owner, None]
        keys = self.key(torch.cat([named, suited, batch.traits[owner, None].expand(-1, H + 1, -1, -1)], 3))
        gates = self.gate((keys + self.mood(query)[:, :, None]).relu()).view(len(owner), H + 1, -1, GATES)
        is_padding = ~batch.real.repeat_interleave(2, 1)
        return 3 * gates + NEVER * is_padding[owner, None, :, None]

    def scores(self, batch: TableBatch, gates: Tensor, endings: Tensor) -> Scores:
        """Joins what the question asks for with what the schema allows."""
        steps = torch.arange(gates.shape[2])
        has_topic, has_second = batch.mentions[:, :, :1].unbind(1)  # I, 1
        from_topic, from_second = batch.starts.unbind(1)  # I, S

        later = gates[:, 1:H, None]
        moves = torch.where(steps[:, None] == opposite(steps), later[..., TURN_BACK], later[..., GO_ON])

        # A second mention is either tested for at the path's end, or else is a condition on its rows.
        condition = gates[:, H, :, GO_ON] + self.allowed(from_second, AS_CONDITION)
        as_condition = has_second * condition.logsumexp(1, keepdim=True)
        as_test = torch.where(has_second > 0, self.allowed(from_second[:, opposite(steps)], AS_TEST), NEVER)
        second = torch.where(torch.arange(len(ENDINGS)) == TEST, as_test[..., None], as_condition[..., None])
        return Scores(
            first=gates[:, 0, :, GO_ON] + has_topic * self.allowed(from_topic, AT_START),
            moves=moves + self.allowed(batch.onward, ONWARD)[batch.owner, None],
            ends=gates[:, :H, :, FIRST_ENDING:] + 3 * endings + second[:, None],
            condition=condition.log_softmax(1),
        )

    def allowed(self, shares: Tensor, use: int) -> Tensor:
        """The score for a step that this share of names can take."""
        return torch.stack([(shares + 0.01).log(), -4.0 * (shares == 0), shares - 1], -1) @ self.fit.weight[use]
