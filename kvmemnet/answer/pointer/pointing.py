"""At each step, points at a phrase of the story, picks a label, or stops. Stopping at once is "I don't know".

B questions, M mentions, K tokens, Y symbols, L labels, T steps, D width, C channels of a symbol's state.
"""

from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kvmemnet.answer.evidence import Trace, attended
from kvmemnet.answer.guess import Guess
from kvmemnet.answer.pointer.chains import ChainAnswers
from kvmemnet.answer.pointer.decoding import NO_MENTION, STOP, Member, Phrases, decode, joint_chance
from kvmemnet.memory.lexicon import GAP, Lexicon
from kvmemnet.memory.ragged import Ragged
from kvmemnet.memory.story.slots import StoryBatch, Targets, phrase_prints
from kvmemnet.query.layers import mlp
from kvmemnet.query.segments import largest, sums, total
from kvmemnet.query.story.hops import C, StoryOutput
from kvmemnet.readers.words import fold, spelling
from kvmemnet.settings import Settings

TINY = 1e-30  # keeps a logarithm finite. An answer with less chance than this gets no gradient
UNREAD = 1e-3  # in training, the weight of a slot that no hop read, so that it can still be learned from
NEVER = -30.0  # a logit
SHOWN, CITED = 0.01, 0.05  # the weight of a slot from which a hop shows it, and from which it may be evidence
MOST_SHOWN = 20  # slots of a hop


class Targeting(NamedTuple):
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
        self.repeat = nn.Linear(width, 1)  # how much to like a member that has been given already
        self.bounds = nn.Linear(width, 2)  # whether a word begins a phrase, and whether the phrase goes on
        self.repeat.bias.data.fill_(-2.0)
        self.bounds.bias.data[1] = -2.0
        phrases = [[lexicon.ids[symbol] for symbol in lexicon.symbols(label)] for label in lexicon.labels]
        self.label_prints = nn.Buffer(torch.from_numpy(phrase_prints(Ragged.of(phrases))), persistent=False)
        self.chain_answers = ChainAnswers(len(lexicon.labels), width) if settings.chains else None

    def forward(self, batch: StoryBatch, output: StoryOutput) -> list[Guess]:
        targeting = self.targeting(batch, output)
        chained = self.chain_answers.chosen(batch, output.chains) if self.chain_answers and output.chains else None

        def chances(step: int, said: Tensor, said_labels: Tensor) -> tuple[Tensor, Tensor]:
            given = said[:, None], said_labels[:, None]
            phrases, labels = self.chances(batch, output, targeting, torch.tensor([step]), *given)
            found = phrases[:, 0], labels[:, 0]
            return chained.in_place_of(*found, targeting.owner, step) if chained else found

        phrases, answers = Phrases.of(batch, targeting.goes_on), [list[str]() for _ in batch.questions]
        members = list(decode(chances, phrases, self.label_prints, len(answers), self.lexicon.longest))
        for member in members:
            for row, text in self.spelt(batch, phrases, member):
                answers[row].append(text)
        traces = {row: partial(trace, batch, output, row) for row in range(len(answers))}
        traces |= chained.traces if chained else {}
        return [
            Guess(answer, chance if answer else 0.0, traces[row])
            for row, (answer, chance) in enumerate(zip(answers, joint_chance(members, phrases.owner).tolist()))
        ]

    def targeting(self, batch: StoryBatch, output: StoryOutput) -> Targeting:
        token, holder, word = batch.told.token, batch.told.holder, batch.sentences.word
        begins, goes_on = self.bounds(output.tokens).unbind(1)
        goes_on = goes_on.masked_fill((word == GAP) | (word.roll(-1) == GAP), NEVER)  # not past the sentence's end
        # Only a slot that was read can give the answer.
        read = (output.weights.sum(1).clamp(max=1) + (UNREAD if self.training else 1e-12)).log()
        prior = begins.index_select(0, token) + read.index_select(0, holder)
        second = (goes_on.detach().sigmoid() / 2).index_select(0, token)
        return Targeting(batch.owner.index_select(0, holder), prior, second, goes_on, self.pointer_key(output.state))

    def chances(
        self,
        batch: StoryBatch,
        output: StoryOutput,
        targeting: Targeting,
        steps: Tensor,
        said: Tensor,
        said_labels: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """One distribution a step over where a phrase begins (M, T) and the labels (B, T, L)."""
        owner, count, query = targeting.owner, len(output.query), output.query[:, None]
        query = query + self.step(query + self.step_embedding(steps.clamp(max=self.lexicon.longest)))  # B, T, D
        wanted = self.pointer_query(query).index_select(0, batch.symbol_owner)
        fit = (wanted * targeting.keys[:, None]).sum(2).index_select(0, batch.told.symbol)  # M, T
        # "red box" and "red ball" begin alike, so the second word has a say too.
        fit = fit.lerp(fit.roll(-1, 0), targeting.second[:, None])
        repeat = 4 * self.repeat(query)  # B, T, 1
        phrases = fit + targeting.prior[:, None] + said * repeat[..., 0].index_select(0, owner)
        labels = self.label(query) + said_labels * repeat
        # A softmax over each question's phrases and labels together.
        top = torch.maximum(largest(phrases.detach(), owner, count), labels.detach().amax(2))
        phrases, labels = (phrases - top.index_select(0, owner)).exp(), (labels - top[..., None]).exp()
        norm = total(phrases, owner, count) + labels.sum(2)
        return phrases / norm.index_select(0, owner), labels / norm[..., None]

    def spelt(self, batch: StoryBatch, phrases: Phrases, member: Member) -> list[tuple[int, str]]:
        """The questions that got this member, each with its text."""
        texts = [(row, self.lexicon.labels[label]) for row, label in enumerate(member.label.tolist()) if label != STOP]
        mention = member.mention[member.mention != NO_MENTION]
        slot = batch.told.holder[mention]
        owner = batch.owner[slot]
        first_word = batch.told.token[mention] - batch.sentences.starts[batch.slot[slot]]
        places = [owner, slot - batch.first_slot[owner], first_word, first_word + phrases.length[mention] - 1]
        for row, fact, first, last in torch.stack(places, 1).tolist():
            text = spelling((batch.questions[row].context or ())[fact].text, first, last)
            texts.append((row, self.lexicon.spellings.get(fold(text), text)))
        return texts

    def loss(self, batch: StoryBatch, output: StoryOutput) -> Tensor:
        """Minus the log chance of each answer, summed over every place and label that would spell it: B."""
        targets = batch.targets
        assert targets
        targeting, steps = self.targeting(batch, output), torch.arange(targets.prints.shape[1])
        begins, is_label = self.matches(batch, targets, targeting.owner)
        said, said_labels = begins.cumsum(1) > begins, is_label.cumsum(1) > is_label  # before each step
        phrases, labels = self.chances(batch, output, targeting, steps, said, said_labels)
        chance = _pointed(batch, targets, targeting, begins, phrases) + is_label.float() @ labels.mT  # B, member, step

        # A sequence gives its members in turn. A set may give any that it has not given yet. Then both stop.
        allowed = torch.where(targets.ordered[:, None, None], steps[:, None] == steps, steps[:, None] >= steps)
        last_step = targets.steps[:, None]
        chance = torch.where(steps < last_step, (chance * allowed).sum(1), labels[..., STOP])
        loss = -((chance + TINY).log() * (steps <= last_step)).sum(1)

        missed = -(output.weights.sum(1).clamp(max=1) + UNREAD).log() * targets.supporting
        costs = output.cost + total(missed, batch.owner, len(loss))
        if self.chain_answers and output.chains:
            costs = costs + self.chain_answers.loss(targets, output.chains, begins.any(1), is_label.any(1), loss)
        return loss + costs

    def matches(self, batch: StoryBatch, targets: Targets, owner: Tensor) -> tuple[Tensor, Tensor]:
        """Where each member of the answer begins in the story (M, T), and which label it is (B, T, L)."""
        prints, length, running = targets.prints, targets.length, batch.prints
        first = torch.arange(len(owner))[:, None]
        end = (first + length[owner]).clamp(max=len(running) - 1)
        begins = (running[end] - running[first] == prints[owner]) & (length[owner] > 0)
        return begins, (self.label_prints == prints[..., None]) & (length > 0)[..., None]


def _pointed(batch: StoryBatch, targets: Targets, targeting: Targeting, begins: Tensor, phrases: Tensor) -> Tensor:
    """The chance of pointing at the whole of each member and no more: B, member, step."""
    (count, size), goes_on = targets.prints.shape, targeting.goes_on
    mention, member = begins.nonzero(as_tuple=True)
    owner, first = targeting.owner[mention], batch.told.token[mention]
    last = (first + targets.length[owner, member] - 1).clamp(max=len(goes_on) - 1)
    ends_there = sums(F.logsigmoid(goes_on), first, last).exp() * (-goes_on[last]).sigmoid()
    return total(phrases[mention] * ends_there[:, None], owner * size + member, count * size).view(count, size, size)


def trace(batch: StoryBatch, output: StoryOutput, row: int) -> Trace:
    facts, (start, end) = batch.questions[row].context or (), batch.first_slot[row : row + 2].tolist()
    weights = output.weights[start:end].clamp(max=1)
    found = attended(
        weights, weights > SHOWN, weights.sum(1) > CITED, lambda n: (facts[n], facts[n].text, facts[n].text)
    )
    return found._replace(hops=[hop[:MOST_SHOWN] for hop in found.hops])
