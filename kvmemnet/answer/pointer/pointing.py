"""R for stories: at each step, point at a phrase of the story, pick a label, or stop.

Stopping at once is "I don't know". B questions, M mentions, K tokens, L labels, T steps, D width.
"""

from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kvmemnet.answer.guess import Guess, Trace
from kvmemnet.answer.pointer.decoding import STOP, Phrases, confidence, decode
from kvmemnet.memory.lexicon import GAP, Lexicon
from kvmemnet.memory.ragged import Ragged
from kvmemnet.memory.story.slots import StoryBatch, phrase_prints
from kvmemnet.query.segments import largest, sums, total
from kvmemnet.query.story.hops import C, Reading, mlp
from kvmemnet.readers.words import fold, spelling
from kvmemnet.records import Read
from kvmemnet.settings import Settings

TINY = 1e-30  # keeps a logarithm finite. An answer with less chance than this gets no gradient


class Edges(NamedTuple):
    """What is known of each mention before any member of the answer is chosen."""

    owner: Tensor  # M -> B
    prior: Tensor  # M: the logit that an answer begins here
    second: Tensor  # M: the next word's say
    goes_on: Tensor  # K: the logit that a phrase continues past a token
    keys: Tensor  # Y, C


class Pointer(nn.Module):
    def __init__(self, lexicon: Lexicon, settings: Settings) -> None:
        super().__init__()
        self.lexicon, width = lexicon, settings.width
        self.step_embedding = nn.Embedding(lexicon.longest + 1, width)
        self.step = mlp(width, 2 * width, width)
        self.label = nn.Linear(width, len(lexicon.labels))
        self.pointer_query, self.pointer_key = nn.Linear(width, C), mlp(C, 2 * C, C)
        self.repeat = nn.Linear(width, 1)
        self.bounds = nn.Linear(width, 2)  # whether a word begins a phrase, and whether the phrase goes on
        self.repeat.bias.data.fill_(-2.0)
        self.bounds.bias.data[1] = -2.0
        phrases = [[lexicon.ids[symbol] for symbol in lexicon.symbols(label)] for label in lexicon.labels]
        self.label_prints = nn.Buffer(torch.from_numpy(phrase_prints(Ragged.of(phrases))), persistent=False)

    def edges(self, batch: StoryBatch, reading: Reading) -> Edges:
        token, holder, word = batch.told.token, batch.told.holder, batch.sentences.word
        begins, goes_on = self.bounds(reading.tokens).unbind(1)
        goes_on = goes_on.masked_fill((word == GAP) | (word.roll(-1) == GAP), -30)
        # Only a slot that was read can give the answer.
        read = (reading.weights.sum(1).clamp(max=1) + (1e-3 if self.training else 1e-12)).log()
        prior = begins.index_select(0, token) + read.index_select(0, holder)
        second = (goes_on.detach().sigmoid() / 2).index_select(0, token)
        return Edges(batch.owner.index_select(0, holder), prior, second, goes_on, self.pointer_key(reading.state))

    def chances(
        self, batch: StoryBatch, reading: Reading, edges: Edges, steps: Tensor, said: Tensor, said_labels: Tensor
    ) -> tuple[Tensor, Tensor]:
        """One distribution a step over where a phrase begins (M, T) and the labels (B, T, L)."""
        owner, count, query = edges.owner, len(reading.query), reading.query[:, None]
        query = query + self.step(query + self.step_embedding(steps.clamp(max=self.lexicon.longest)))  # B, T, D
        wanted = self.pointer_query(query).index_select(0, batch.symbol_owner)
        fit = (wanted * edges.keys[:, None]).sum(2).index_select(0, batch.told.symbol)  # M, T
        # "red box" and "red ball" begin alike, so the second word has a say too.
        fit = fit.lerp(fit.roll(-1, 0), edges.second[:, None])
        repeat = 4 * self.repeat(query)  # B, T, 1
        phrases = fit + edges.prior[:, None] + said * repeat[..., 0].index_select(0, owner)
        labels = self.label(query) + said_labels * repeat
        top = torch.maximum(largest(phrases.detach(), owner, count), labels.detach().amax(2))
        phrases, labels = (phrases - top.index_select(0, owner)).exp(), (labels - top[..., None]).exp()
        norm = total(phrases, owner, count) + labels.sum(2)
        return phrases / norm.index_select(0, owner), labels / norm[..., None]

    def loss(self, batch: StoryBatch, reading: Reading) -> Tensor:
        """Minus the log chance of each answer, summed over every place and label that would spell it: B."""
        assert batch.targets
        prints, length, ordered, members, supporting = batch.targets
        edges = self.edges(batch, reading)
        owner, logit, (count, size), running = edges.owner, edges.goes_on, prints.shape, batch.prints
        first, steps = torch.arange(len(owner))[:, None], torch.arange(size)
        end = (first + length[owner]).clamp(max=len(running) - 1)
        found = (running[end] - running[first] == prints[owner]) & (length[owner] > 0)  # M, T
        named = (self.label_prints == prints[..., None]) & (length > 0)[..., None]  # B, T, L
        given = found.cumsum(1) > found, named.cumsum(1) > named
        phrases, labels = self.chances(batch, reading, edges, steps, *given)

        mention, member = found.nonzero(as_tuple=True)
        start = batch.told.token[mention]
        last = (start + length[owner[mention], member] - 1).clamp(max=len(logit) - 1)
        extent = sums(F.logsigmoid(logit), start, last).exp() * (-logit[last]).sigmoid()
        pointed = total(phrases[mention] * extent[:, None], owner[mention] * size + member, count * size)
        chance = pointed.view(count, size, size) + named.float() @ labels.mT  # B, member, step
        # A set may give any member that it has not given yet.
        allowed = torch.where(ordered[:, None, None], steps[:, None] == steps, steps[:, None] >= steps)
        chance = torch.where(steps < members[:, None], (chance * allowed).sum(1), labels[..., STOP])
        loss = -((chance + TINY).log() * (steps <= members[:, None])).sum(1)
        missed = -(reading.weights.sum(1).clamp(max=1) + 1e-3).log() * supporting
        return loss + reading.cost + total(missed, batch.owner, count)

    def forward(self, batch: StoryBatch, reading: Reading) -> list[Guess]:
        def chances(step: int, said: Tensor, said_labels: Tensor) -> tuple[Tensor, Tensor]:
            phrases, labels = self.chances(
                batch, reading, edges, torch.tensor([step]), said[:, None], said_labels[:, None]
            )
            return phrases[:, 0], labels[:, 0]

        edges = self.edges(batch, reading)
        phrases, answers = Phrases.of(batch, edges.goes_on), [list[str]() for _ in batch.questions]
        steps = list(decode(chances, phrases, self.label_prints, len(answers), self.lexicon.longest))
        for step in steps:
            for answer, label in zip(answers, step.label.tolist()):
                if label != STOP:
                    answer.append(self.lexicon.labels[label])
            mentions = step.mention[step.mention >= 0]
            slot = batch.told.holder[mentions]
            rows, first = batch.owner[slot], batch.told.token[mentions] - batch.sentences.starts[batch.slot[slot]]
            places = torch.stack([rows, slot - batch.first_slot[rows], first, first + phrases.length[mentions] - 1], 1)
            for row, fact, start, end in places.tolist():
                text = spelling((batch.questions[row].context or ())[fact].text, start, end)
                answers[row].append(self.lexicon.spellings.get(fold(text), text))
        return [
            Guess(answer, sure if answer else 0.0, partial(trace, batch, reading, row))
            for row, (answer, sure) in enumerate(zip(answers, confidence(steps, phrases.owner).tolist()))
        ]


def trace(batch: StoryBatch, reading: Reading, row: int) -> Trace:
    """The slots that were read, the most read first."""
    question = batch.questions[row]
    facts, slots = question.context or (), slice(*batch.first_slot[row : row + 2].tolist())
    weights = reading.weights[slots].clamp(max=1)
    most, order = weights.sum(1).sort(descending=True, stable=True)
    hops = [
        [Read(facts[i].text, facts[i].text, float(hop[i])) for i in hop.argsort(descending=True)[:20] if hop[i] > 0.01]
        for hop in weights.T
    ]
    return Trace([facts[i] for i in order[most > 0.05].tolist()], hops)
