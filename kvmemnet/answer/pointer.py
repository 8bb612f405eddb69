"""R for stories: at each step, point at a phrase of the story, pick a label, or stop.

Stopping at once is "I don't know". B questions, M mentions, K tokens, L labels, T steps, D width.
"""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kvmemnet.answer.guess import Guess, Trace
from kvmemnet.memory.lexicon import GAP, Lexicon
from kvmemnet.memory.ragged import Ragged
from kvmemnet.memory.story import StoryBatch, phrase_prints
from kvmemnet.query.segments import best, largest, total
from kvmemnet.query.story import C, Reading, mlp
from kvmemnet.readers.words import fold, spelling
from kvmemnet.records import Read
from kvmemnet.settings import Settings

STOP = 0  # the label that ends an answer
MOST_MEMBERS = 1000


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
        self.label_prints = torch.from_numpy(phrase_prints(Ragged.of(phrases)))

    def goes_on(self, batch: StoryBatch, reading: Reading) -> Tensor:
        """The logit that a phrase continues past each token: K."""
        last = (batch.sentences.word == GAP) | (batch.sentences.word.roll(-1) == GAP)
        return self.bounds(reading.tokens)[:, 1].masked_fill(last, -30)

    def chances(
        self, batch: StoryBatch, reading: Reading, steps: Tensor, said: Tensor, said_labels: Tensor
    ) -> tuple[Tensor, Tensor]:
        """One distribution a step over where a phrase begins (M, T) and the labels (B, T, L)."""
        owner, count = batch.owner[batch.told.holder], len(reading.query)
        query = reading.query[:, None] + self.step(
            reading.query[:, None] + self.step_embedding(steps.clamp(max=self.lexicon.longest))
        )
        wanted = self.pointer_query(query).index_select(0, batch.symbol_owner)
        fit = (wanted * self.pointer_key(reading.state)[:, None]).sum(2).index_select(0, batch.told.symbol)  # M, T
        # "red box" and "red ball" begin alike, so the second word has a say too.
        fit = fit.lerp(fit.roll(-1, 0), self.goes_on(batch, reading).detach().sigmoid()[batch.told.token, None] / 2)
        # Only a slot that was read can give the answer.
        read = (reading.weights.sum(1).clamp(max=1) + (1e-3 if self.training else 1e-12)).log()
        prior = self.bounds(reading.tokens)[:, 0].index_select(0, batch.told.token) + read.index_select(
            0, batch.told.holder
        )
        repeat = 4 * self.repeat(query)  # B, T, 1
        phrases = fit + prior[:, None] + said * repeat[..., 0].index_select(0, owner)
        labels = self.label(query) + said_labels * repeat
        top = torch.maximum(largest(phrases.detach(), owner, count), labels.detach().amax(2))
        phrases, labels = (phrases - top[owner]).exp(), (labels - top[..., None]).exp()
        norm = total(phrases, owner, count) + labels.sum(2)
        return phrases / norm.index_select(0, owner), labels / norm[..., None]

    def loss(self, batch: StoryBatch, reading: Reading) -> Tensor:
        """Minus the log chance of each answer, summed over every place and label that would spell it: B."""
        assert batch.targets
        prints, length, ordered, members, supporting = batch.targets
        owner, (count, size), running = batch.owner[batch.told.holder], prints.shape, batch.prints
        first, steps = torch.arange(len(owner))[:, None], torch.arange(size)
        end = (first + length[owner]).clamp(max=len(running) - 1)
        found = (running[end] - running[first] == prints[owner]) & (length[owner] > 0)  # M, T
        named = (self.label_prints == prints[..., None]) & (length > 0)[..., None]  # B, T, L
        given = found.cumsum(1) > found, named.cumsum(1) > named
        phrases, labels = self.chances(batch, reading, steps, *given)

        mention, member = found.nonzero(as_tuple=True)
        logit = self.goes_on(batch, reading)
        start = batch.told.token[mention]
        last = (start + length[owner[mention], member] - 1).clamp(max=len(logit) - 1)
        inside = F.pad(F.logsigmoid(logit).double().cumsum(0), (1, 0))
        extent = (inside[last] - inside[start]).float().exp() * (-logit[last]).sigmoid()
        pointed = total(phrases[mention] * extent[:, None], owner[mention] * size + member, count * size)
        chance = pointed.view(count, size, size) + named.float() @ labels.mT  # B, member, step
        # A set may give any member that it has not given yet.
        allowed = torch.where(ordered[:, None, None], steps[:, None] == steps, steps[:, None] >= steps)
        chance = torch.where(steps < members[:, None], (chance * allowed).sum(1), labels[..., STOP])
        loss = -((chance + 1e-12).log() * (steps <= members[:, None])).sum(1)
        missed = -(reading.weights.sum(1).clamp(max=1) + 1e-3).log() * supporting
        return loss + reading.cost + total(missed, batch.owner, count)

    def forward(self, batch: StoryBatch, reading: Reading) -> list[Guess]:
        owner, count, running = batch.owner[batch.told.holder], len(batch.questions), batch.prints
        stops = (self.goes_on(batch, reading) < 0).nonzero()[:, 0]
        last = stops[torch.searchsorted(stops, batch.told.token)]
        prints = (
            running[torch.arange(len(last)) + last - batch.told.token + 1] - running[:-1]
        )  # M: the phrase that begins at each mention
        inside = F.pad(F.logsigmoid(self.goes_on(batch, reading).abs()).double().cumsum(0), (1, 0))
        extent = (inside[last + 1] - inside[batch.told.token]).float().exp()
        said, said_labels = torch.zeros(len(owner), dtype=torch.bool), torch.zeros(count, len(self.label_prints))
        going, answers = torch.ones(count, dtype=torch.bool), [list[str]() for _ in range(count)]
        history = []
        for step in range(MOST_MEMBERS):
            phrases, labels = self.chances(batch, reading, torch.tensor([step]), said[:, None], said_labels[:, None])
            phrases, labels = phrases[:, 0] * extent, labels[:, 0]
            # The best mention and the best label compete, each with all else that spells the same.
            mention, label = best(phrases, owner, count), labels.argmax(1)
            rivals = torch.stack([F.pad(prints, (0, 1))[mention], self.label_prints[label]], 1)  # B, 2
            same, same_labels = prints[:, None] == rivals[owner], self.label_prints == rivals[..., None]
            chance, winner = (
                total(phrases[:, None] * same, owner, count) + (same_labels * labels[:, None]).sum(2)
            ).max(1)
            is_label = (winner == 1) | (mention < 0)
            history.append((chance.where(going, 1), phrases * going[owner], same[:, 0] & (going & ~is_label)[owner]))
            going = going & ~(is_label & (label == STOP))
            if step > self.lexicon.longest:  # only an ordered answer repeats itself
                going &= ~torch.where(
                    is_label, said_labels.gather(1, label[:, None])[:, 0] > 0, F.pad(said, (0, 1))[mention]
                )
            if not going.any():
                break
            said |= same.gather(1, winner[owner, None])[:, 0]
            said_labels = said_labels.maximum(same_labels[torch.arange(count), winner])
            for row in (going & is_label).nonzero()[:, 0].tolist():
                answers[row].append(self.lexicon.labels[label[row]])
            rows = (going & ~is_label).nonzero()[:, 0]
            for row, text in zip(rows.tolist(), self.spelt(batch, mention[rows], last)):
                answers[row].append(text)
        # Chance spent on a member that came later is no doubt about the set.
        confidence, later = torch.ones(count), torch.zeros_like(said)
        for chance, phrases, chosen in reversed(history):
            confidence *= (chance + total(phrases * (later & ~chosen), owner, count)).clamp(max=1)
            later |= chosen
        sure = [chance if found else 0.0 for chance, found in zip(confidence.tolist(), answers)]
        return [Guess(answers[row], sure[row], partial(trace, batch, reading, row)) for row in range(count)]

    def spelt(self, batch: StoryBatch, mentions: Tensor, last: Tensor) -> list[str]:
        slot = batch.told.holder[mentions]
        row, start = batch.owner[slot], batch.sentences.starts[batch.slot[slot]]
        places = torch.stack(
            [row, slot - batch.first_slot[row], batch.told.token[mentions] - start, last[mentions] - start]
        )
        texts = [spelling((batch.questions[q].context or ())[s].text, i, j) for q, s, i, j in places.T.tolist()]
        return [self.lexicon.spellings.get(fold(text), text) for text in texts] if self.lexicon.spellings else texts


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
