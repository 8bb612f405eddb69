"""Answers from running text with no training: sentences are hashed, reranked and read by pretrained encoders."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from math import inf

import numpy as np

from kvmemnet.answer.evidence import traced
from kvmemnet.answer.guess import Guess
from kvmemnet.answer.reader import wording
from kvmemnet.answer.reader.odds import ScoredSpan, Weights, scored
from kvmemnet.answer.reader.span import Span, read
from kvmemnet.memory.facts import Memory
from kvmemnet.memory.prose.document_rows import DocumentText, as_prose
from kvmemnet.memory.prose.slots import ProseSlots, Slot
from kvmemnet.memory.stems import terms
from kvmemnet.networks.pretrained import pretrained
from kvmemnet.networks.relevance import field_fits, span_fits
from kvmemnet.query.prose import Hit, ProseHops
from kvmemnet.readers.wrapping import has_stop
from kvmemnet.records import Question
from kvmemnet.system.downloads.models import EMBEDDER, JUDGE, READER, RERANKER, folder_of

READS = 3  # windows read after the first, at most
FAIR, GAP = -2, 4  # once a span has these log odds, a window whose logit is this far behind is not read
RESTATEMENTS = 8  # later sentences that are read to see whether they replace the answer
DOUBT = 2  # how much lower a restatement's log odds may be than those of the answer that it replaces


class ProseNetwork:
    def __init__(self, memory: Memory) -> None:
        for name in RERANKER, READER, JUDGE, EMBEDDER:  # all now, so that no later question needs a download
            folder_of(name)
        self.memory, self.weights = memory, Weights()
        self.text = DocumentText(memory, as_prose)
        self._own, self._shared = ProseSlots(), ProseSlots()

    def guesses(self, questions: Sequence[Question], cite: bool) -> Iterator[Guess]:
        return (self.respond(hops, spans_found(hops, self.weights, self._fits)) for hops in map(self.hops, questions))

    def hops(self, question: Question) -> ProseHops:
        if self._shared.facts is not (sentences := self.text.sentences):
            self._shared = ProseSlots(sentences, self._shared)
        self._shared.catch_up()
        if self._own.facts != (context := question.context or ()):
            self._own = ProseSlots(context, self._own)
        return ProseHops(question.text, [self._own, self._shared], partial(_logits, RERANKER), partial(_logits, JUDGE))

    def respond(self, hops: ProseHops, found: Iterable[ScoredSpan]) -> Guess:
        """`found` is lazy. The second hop, by meaning, happens only if `choose` is not sure of an earlier span."""
        best = self.weights.choose(found)
        if not best or wording.yes_or_no(hops.question):
            return Guess([], 0.0, partial(traced, [], hops.reads()))
        best = self._latest(hops, best)
        evidence = self.text.cited((slot.fact for slot in best.span.slots), [best.span.text])
        confidence = 0.0 if _is_beside_the_point(hops.question, best.span) else self.weights.confidence(best)
        return Guess([best.span.text], confidence, partial(traced, evidence, hops.reads()))

    def _fits(self, question: str, span: Span) -> bool:
        row = self.text.cells.get(span.slots[0].fact)
        return row is None or span_fits(question, row, span.text)

    def _latest(self, hops: ProseHops, best: ScoredSpan) -> ScoredSpan:
        """Sentences with no title are in time order, so the last one that restates the answer's sentence wins."""
        memory, slot = best.hit.memory, best.span.slots[0]
        number = best.hit.number + slot.place - best.hit.slot.place
        alike = memory.index.holding_all(terms(hops.question) & terms(slot.value))
        later = sorted((other for other in alike if other > number), reverse=True)
        told = (Hit(memory, other, 1) for other in later if memory.slots[other].fact.kind == "story")
        for hit in islice(told, RESTATEMENTS):
            found = next((scored(hops, hit, span) for span in _spans(hops, hit, [hit.slot])), None)
            likely = found and self.weights.odds(found) >= min(0, self.weights.odds(best) - DOUBT)
            if found and likely and wording.restates(found.span, best.span, hops.question):
                hops.rerank([hit])
                return found
        return best


def spans_found(
    hops: ProseHops, weights: Weights | None = None, fits: Callable[[str, Span], bool] | None = None
) -> Iterator[ScoredSpan]:
    """With `weights`, no model is run for a span that could hardly beat the best so far."""
    best = top = -inf
    for hit in _windows(hops):
        if best > FAIR and hit.score < top - GAP:
            return
        top = max(top, hit.score)
        for span in _spans(hops, hit, hit.memory.window(hit.number)):
            if fits and not fits(hops.question, span):
                continue
            if not weights or weights.odds(scored(hops, hit, span, hopeful=True)) > best:
                yield (found := scored(hops, hit, span))
                best = max(best, weights.odds(found)) if weights else best


def _is_beside_the_point(question: str, span: Span) -> bool:
    if wording.unstated(question, span) or wording.not_so(question, span):
        return True
    return not field_fits(question, span.slots[0].fact, span.text, _embed)


def _windows(hops: ProseHops) -> Iterator[Hit]:
    """The best that words find; then, for a caller who goes on, the next best by words or by meaning."""
    hops.by_words()
    yield from (first := hops.ranked[:1])
    hops.by_meaning(_embed)
    yield from [hit for hit in hops.ranked if hit not in first][:READS]


def _spans(hops: ProseHops, hit: Hit, window: list[Slot]) -> Iterator[Span]:
    reader = partial(pretrained(READER, quick=True).bounds, hops.question)
    return read([_closed(slot) for slot in window], _closed(hit.slot), reader)


def _closed(slot: Slot) -> Slot:
    """A line without a full stop gets one, or an answer would run on into the next line."""
    return slot if has_stop(slot.value) else slot._replace(value=f"{slot.value}.")


def _embed(texts: Sequence[str]) -> np.ndarray:
    return pretrained(EMBEDDER, quick=True).embed(list(texts)).numpy()


def _logits(model: str, question: str, keys: list[str]) -> list[float]:
    return pretrained(model, quick=True).relevance(question, keys)
