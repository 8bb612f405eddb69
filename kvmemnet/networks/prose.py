"""Answers from running text with no training: sentences are hashed, reranked and read by pretrained encoders."""

from collections.abc import Iterator, Sequence
from functools import partial

import torch

from kvmemnet.answer.guess import NO_GUESS, Guess, Trace
from kvmemnet.answer.span import read
from kvmemnet.memory.facts import Memory
from kvmemnet.memory.sentences import Sentences
from kvmemnet.pretrained import READER, RERANKER, pretrained
from kvmemnet.query.prose import by_words, logit, rerank
from kvmemnet.records import Question, Read


class Prose:
    min_confidence = 0.2

    def __init__(self, memory: Memory) -> None:
        self.memory, self._shared = memory, Sentences(())

    def guesses(self, questions: Sequence[Question], cite: bool) -> Iterator[Guess]:
        for question in questions:
            if self._shared.facts is not self.memory.sentences:
                self._shared = Sentences(self.memory.sentences)
            self._shared.catch_up()
            yield self._guess(question.text, [Sentences(question.context or ()), self._shared])

    def _guess(self, question: str, memories: list[Sentences]) -> Guess:
        hits = [hit for memory in memories for hit in by_words(memory, question)]
        if not hits:
            return NO_GUESS
        hits = rerank(hits, partial(pretrained(RERANKER, quick=True).relevance, question))
        hits.sort(key=lambda hit: -logit(hit, question))
        weights = torch.tensor([logit(hit, question) for hit in hits]).softmax(0).tolist()
        window = [hits[0].memory.slots[number] for number in hits[0].memory.window(hits[0].number)]
        span = read(window, hits[0].slot, partial(pretrained(READER, quick=True).bounds, question))
        if not span:
            return NO_GUESS
        hop = [Read(hit.slot.key, hit.slot.value, weight) for hit, weight in zip(hits, weights)]
        confidence = span.share * torch.tensor(span.margin).sigmoid().item()
        return Guess([span.text], confidence, lambda: Trace([slot.fact for slot in span.slots], [hop]))
