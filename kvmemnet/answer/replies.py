"""R for dialogues: picks a learned wording, and fills each of its blanks by pointing at a word of the dialogue.

B questions, N slots, M mentions, T blanks, D width, C channels of a symbol's state.
"""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kvmemnet.answer.evidence import Trace
from kvmemnet.answer.guess import Guess
from kvmemnet.answer.pointer.pointing import TINY, trace
from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.memory.story.replies import MOST_BLANKS, filled
from kvmemnet.memory.story.slots import StoryBatch
from kvmemnet.query.layers import mlp
from kvmemnet.query.segments import best, softmax, starts_of, sums, total
from kvmemnet.query.story.hops import C, StoryOutput
from kvmemnet.readers.words import COMPOUND
from kvmemnet.settings import Settings

MOST_CITED = 3  # slots, for a reply that has no blank


class Replies(nn.Module):
    def __init__(self, lexicon: Lexicon, settings: Settings) -> None:
        super().__init__()
        self.lexicon, width = lexicon, settings.width
        self.label = nn.Linear(width, len(lexicon.replies))
        self.blank_embedding = nn.Embedding(len(lexicon.replies) * MOST_BLANKS, width)
        self.wanted = mlp(width, 2 * width, 2 * width)
        self.word, self.before, self.state = nn.Linear(width, width), nn.Linear(width, width), nn.Linear(C, width)
        self.key = nn.Linear(width, width)
        self.blanks = nn.Buffer(torch.tensor([wording.count(None) for wording in lexicon.replies]), persistent=False)
        self.is_name = nn.Buffer(torch.tensor(lexicon.name_flags()), persistent=False)

    def forward(self, batch: StoryBatch, output: StoryOutput) -> list[Guess]:
        chance, wording = self.label(output.query).softmax(1).max(1)
        mention, owner, pointed = self.pointing(batch, output, wording)
        # The mentions of one word pool their chances.
        symbol, count = batch.told.symbol[mention], len(wording)
        pooled = total(pointed, symbol, len(batch.symbol_owner))[symbol]
        chosen = best(pooled + pointed * 1e-3, owner, count)  # B, T; -1 if the dialogue has no name
        is_blank = torch.arange(pointed.shape[1]) < self.blanks[wording, None]
        chance = chance * F.pad(pooled, (0, 0, 0, 1)).gather(0, chosen % (len(pooled) + 1)).where(is_blank, 1).prod(1)
        guesses = []
        for row, (number, score) in enumerate(zip(wording.tolist(), chance.tolist())):
            fillers = mention[chosen[row, is_blank[row]]].tolist() if score else []
            words = (_spelt(batch, row, filler) for filler in fillers)
            answers = [filled(self.lexicon.replies[number], words)] if score else []
            guesses.append(Guess(answers, min(score, 1.0), partial(_trace, batch, output, row, fillers)))
        return guesses

    def loss(self, batch: StoryBatch, output: StoryOutput) -> Tensor:
        targets = batch.targets
        assert targets and targets.wording is not None
        mention, owner, pointed = self.pointing(batch, output, targets.wording)
        blanks = pointed.shape[1]
        is_filler = batch.prints.diff()[mention, None] == targets.prints[owner, :blanks]
        right = total(pointed * is_filler, owner, len(targets.wording))
        missed = -((right + TINY).log() * targets.length[:, :blanks]).sum(1)
        return F.cross_entropy(self.label(output.query), targets.wording, reduction="none") + missed + output.cost

    def pointing(self, batch: StoryBatch, output: StoryOutput, wording: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The mentions of names, their questions, and for each blank of the wording the chance of each: M, T."""
        told, count = batch.told, len(wording)
        has_blanks = (self.blanks[wording] > 0)[batch.owner[told.holder]]
        mention = (self.is_name[batch.sentences.word[told.token]] & has_blanks).nonzero()[:, 0]
        slot = told.holder[mention]
        owner = batch.owner[slot]
        # A word is known by its sentence, by the sentence before, which it may answer, and by what the hops found.
        before = batch.slot[(slot - 1).maximum(batch.first_slot[owner])]
        x = self.word(output.tokens).index_select(0, told.token[mention])
        x = x + self.before(output.wordings).index_select(0, before)
        keys = self.key((x + self.state(output.state).index_select(0, told.symbol[mention])).relu())
        blank = wording[:, None] * MOST_BLANKS + torch.arange(max(1, int(self.blanks[wording].max())))
        wanted = self.wanted(self.blank_embedding(blank) + output.query[:, None]).unflatten(2, (2, -1))
        fit, replaces = ((wanted.index_select(0, owner) * keys[:, None, None]).sum(3) / 4).unbind(2)
        # A later word of the same kind replaces an earlier one.
        later = (torch.arange(len(owner)) + 1, starts_of(owner, count)[owner + 1])
        replaced = sums(F.softplus(replaces - 3), *(row[:, None].expand_as(fit) for row in later))
        return mention, owner, softmax(fit - replaced, owner, count)


def _spelt(batch: StoryBatch, row: int, mention: int) -> str:
    slot = batch.told.holder[mention]
    fact = (batch.questions[row].context or ())[slot - batch.first_slot[row]]
    return COMPOUND.findall(fact.text)[batch.told.token[mention] - batch.sentences.starts[batch.slot[slot]]]


def _trace(batch: StoryBatch, output: StoryOutput, row: int, fillers: list[int]) -> Trace:
    """Cites the lines that filled the blanks, or else those that were read most."""
    read, facts = trace(batch, output, row), batch.questions[row].context or ()
    places = sorted({int(batch.told.holder[filler] - batch.first_slot[row]) for filler in fillers})
    return Trace([facts[place] for place in places] or read.evidence[:MOST_CITED], read.hops)
