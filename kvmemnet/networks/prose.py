"""Answers from running text with no training: sentences are hashed, reranked and read by pretrained encoders."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice, takewhile

from kvmemnet.answer import wording
from kvmemnet.answer.confidence import Reading, Weights, reading
from kvmemnet.answer.guess import Guess, Trace
from kvmemnet.answer.span import read
from kvmemnet.memory.facts import Memory
from kvmemnet.memory.sentences import Sentences, Slot, terms
from kvmemnet.pretrained import EMBEDDER, JUDGE, READER, RERANKER, folder_of, pretrained
from kvmemnet.query.prose import Hit, Hops
from kvmemnet.records import Question

READS = 3  # windows read after the first, at most
RESTATEMENTS = 8  # later sentences that are read to see whether they replace the answer
DOUBT = 2  # how much lower a restatement's log odds may be than those of the answer that it replaces


class Prose:
    min_confidence = 0.34

    def __init__(self, memory: Memory) -> None:
        for name in RERANKER, READER, JUDGE, EMBEDDER:  # all now, so that no later question needs the network
            folder_of(name)
        self.memory, self.weights = memory, Weights()
        self._own, self._shared = Sentences(), Sentences()

    def guesses(self, questions: Sequence[Question], cite: bool) -> Iterator[Guess]:
        return (self.respond(hops, readings(hops)) for hops in map(self.hops, questions))

    def hops(self, question: Question) -> Hops:
        if self._shared.facts is not self.memory.sentences:
            self._shared = Sentences(self.memory.sentences, self._shared)
        self._shared.catch_up()
        if self._own.facts != (context := question.context or ()):
            self._own = Sentences(context, self._own)
        return Hops(question.text, [self._own, self._shared], partial(_logits, RERANKER), partial(_logits, JUDGE))

    def respond(self, hops: Hops, found: Iterable[Reading]) -> Guess:
        best = self.weights.choose(found)
        if not best or wording.yes_or_no(hops.question):
            return Guess([], 0.0, partial(Trace, [], hops.reads()))
        best = self._latest(hops, best)
        evidence = list(dict.fromkeys(slot.fact for slot in best.span.slots))
        confidence = 0.0 if wording.unstated(hops.question, best.span) else self.weights.confidence(best)
        return Guess([best.span.text], confidence, partial(Trace, evidence, hops.reads()))

    def _latest(self, hops: Hops, best: Reading) -> Reading:
        """Sentences with no title are in time order, so the last one that restates the answer's sentence wins."""
        memory, slot = best.hit.memory, best.span.slots[0]
        number = best.hit.number + slot.place - best.hit.slot.place
        later = takewhile(lambda other: other > number, memory.holding(terms(hops.question) & terms(slot.value)))
        told = (Hit(memory, other, 1) for other in later if memory.slots[other].fact.kind == "story")
        for hit in islice(told, RESTATEMENTS):
            found = next(_read(hops, hit, [hit.slot]), None)
            likely = found and self.weights.odds(found) >= min(0, self.weights.odds(best) - DOUBT)
            if found and likely and wording.restates(found.span, best.span, hops.question):
                hops.rerank([hit])
                return found
        return best


def readings(hops: Hops) -> Iterator[Reading]:
    """The best window that words find; then, for a caller who goes on, the next best by words or by meaning."""
    done: list[Hit] = []

    def further(count: int) -> Iterator[Reading]:
        for hit in [hit for hit in hops.ranked if hit not in done][:count]:
            done.append(hit)
            yield from _read(hops, hit, hit.memory.window(hit.number))

    hops.by_words()
    yield from further(1)
    hops.by_meaning(lambda texts: pretrained(EMBEDDER, quick=True).embed(texts).numpy())
    yield from further(READS)


def _read(hops: Hops, hit: Hit, window: list[Slot]) -> Iterator[Reading]:
    spans = read(window, hit.slot, partial(pretrained(READER, quick=True).bounds, hops.question))
    return (reading(hops, hit, span) for span in spans)


def _logits(model: str, question: str, keys: list[str]) -> list[float]:
    return pretrained(model, quick=True).relevance(question, keys)
