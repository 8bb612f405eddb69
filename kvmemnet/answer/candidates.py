"""R of Miller et al. 2016: a softmax over candidates y of q · B·Φ(y), with B = A.

The empty candidate is "I don't know". B questions, C candidates, N slots.
"""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kvmemnet.answer.evidence import Trace, attended, traced
from kvmemnet.answer.guess import NO_GUESS, Guess
from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.memory.paper.batches import BagBatch
from kvmemnet.query.paper import PaperOutput, embedded
from kvmemnet.query.segments import best, largest, log_sum_exp, softmax, total
from kvmemnet.records import Read
from kvmemnet.settings import Settings

FAINT = 0.05  # of a hop's largest weight: a slot below this was not read


class Candidates(nn.Module):
    def __init__(self, lexicon: Lexicon, settings: Settings) -> None:
        super().__init__()
        self.ranked = settings.slots == "selection"
        # The paper gives one answer. Where the labels are sets, all that score above a learned bar are members.
        self.bar = nn.Linear(settings.width, 1) if lexicon.longest > 1 else None

    def scores(self, batch: BagBatch, output: PaperOutput) -> Tensor:
        """q · B·Φ(y): C."""
        every = output.query @ embedded(batch.candidate, output.features).T
        return every.flatten().index_select(0, batch.candidate_owner * every.shape[1] + batch.candidate.bag)

    def loss(self, batch: BagBatch, output: PaperOutput) -> Tensor:
        """Cross-entropy, which is zero where hashing has lost the answer: B."""
        owner, count, right = batch.candidate_owner, len(output.query), batch.right
        scores = self.scores(batch, output)
        loss = log_sum_exp(scores, owner, count) - log_sum_exp(scores[right], owner[right], count)
        if self.bar:  # right candidates should lie above the bar, and wrong ones below
            margins = (self.bar(output.query)[owner, 0] - scores) * (2 * right - 1)
            loss = loss + F.softplus(log_sum_exp(margins, owner, count))
        loss = loss.where(total(right.long(), owner, count) > 0, 0)
        if (wanted := batch.supporting >= 0).any():  # some hop should read each supporting fact
            facts, fact = batch.supporting[wanted].unique(return_inverse=True)
            missed = -(total(output.chances[wanted].sum(1), fact, len(facts)).clamp(max=1) + 1e-6).log()
            loss = loss + total(missed, largest(batch.owner[wanted], fact, len(facts), -1), count)
        return loss

    def forward(self, batch: BagBatch, output: PaperOutput) -> list[Guess]:
        owner, count = batch.candidate_owner, len(output.query)
        scores = self.scores(batch, output)
        chances = softmax(scores, owner, count)
        chosen = scores > self.bar(output.query)[owner, 0] if self.bar else torch.zeros_like(batch.right)
        chosen[best(scores, owner, count)] = True
        confidence = total(chances * chosen, owner, count).clamp(max=1).tolist()
        members: list[list[list[str]]] = [[] for _ in range(count)]
        order = _order(scores)
        best_first = order[chosen[order]]
        for candidate, row in zip(best_first.tolist(), owner[best_first].tolist()):
            members[row].append(batch.spelt(candidate))
        guesses = []
        for row, slots in enumerate(batch.owner.bincount(minlength=count).tolist()):
            answers = [name for names in members[row] for name in names] if members[row][0] else []
            trace = partial(self.trace, batch, output, chances, row, answers)
            guesses.append(Guess(answers, confidence[row] if answers else 0.0, trace) if slots else NO_GUESS)
        return guesses

    def trace(self, batch: BagBatch, output: PaperOutput, chances: Tensor, row: int, answers: list[str]) -> Trace:
        """In sentence selection, one more hop lists every candidate with its chance, best first."""
        slots = (batch.owner == row).nonzero()[:, 0]
        weights = output.weights[slots]
        strong = weights >= FAINT * weights.amax(0)
        found = attended(weights, strong, strong.any(1), lambda n: batch.describe(int(slots[n])))
        if not self.ranked:
            return found
        own = (batch.candidate_owner == row).nonzero()[:, 0]
        ranking = [(batch.spelt(candidate), float(chances[candidate])) for candidate in own.tolist()]
        last_hop = [Read(names[0], names[0], chance) for names, chance in ranking if names]
        facts = (batch.describe(slot)[0] for slot in slots[_order(weights.sum(1))].tolist())
        return traced([fact for fact in facts if fact.text in answers] or found.evidence, [*found.hops, last_hop])


def _order(x: Tensor) -> Tensor:
    return x.argsort(descending=True, stable=True)
