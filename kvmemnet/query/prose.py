"""Hops over sentences: words or embeddings address a few keys, and a cross-encoder weighs each against the question."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from kvmemnet.memory.prose.slots import ProseSlots, Slot
from kvmemnet.memory.stems import terms
from kvmemnet.records import Read

CrossEncoder = Callable[[str, list[str]], list[float]]
WHOLE = 32  # a memory of this many slots is reranked whole
HASHED = 8  # slots found by words, and again by embeddings
EMBEDDED = 3000  # a memory of this many slots is embedded whole, once words have failed
POOL = 100  # of a larger one, the slots that words rank first
OPENING = 15  # a section's first sentences say most about it; beyond this many, position tells nothing


class Hit(NamedTuple):
    memory: ProseSlots
    number: int
    score: float

    @property
    def slot(self) -> Slot:
        return self.memory.slots[self.number]


class ProseHops:
    """The search for one question. `ranked` holds every slot found so far, best first, with its logit."""

    def __init__(
        self, question: str, memories: Sequence[ProseSlots], reranker: CrossEncoder, judge: CrossEncoder
    ) -> None:
        self.question, self._reranker = question, reranker
        self.verdict = cache(lambda key: judge(question, [key])[0])  # the logit that a slot answers the question
        self._logits: dict[str, float] = {}
        self.matches = {memory: memory.by_words(terms(question)) for memory in memories if memory.slots}
        self.ranked: list[Hit] = []
        self.addressed: list[list[Hit]] = []

    def by_words(self) -> None:
        self.rerank(
            Hit(memory, number, match[number])
            for memory, match in self.matches.items()
            for number in (_best(match, HASHED) if len(match) > WHOLE else range(len(match)))
        )

    def by_meaning(self, embed: Callable[[list[str]], np.ndarray]) -> None:
        hits = []
        for memory, match in self.matches.items():
            if len(match) > WHOLE and (pool := range(len(match)) if len(match) <= EMBEDDED else _best(match, POOL)):
                cosines = (memory.vectors(pool, embed) @ embed([self.question])[0]).clip(0)
                hits += [Hit(memory, pool[row], cosines[row]) for row in _best(cosines, HASHED)]
        self.rerank(hits)

    def reads(self) -> list[list[Read]]:
        """Each hop's slots, with weights that sum to 1. The last hop is the reranking."""
        reranked = [hit._replace(score=math.exp(hit.score)) for hit in self.ranked]
        return [_shares(hop) for hop in [*self.addressed, reranked] if hop]

    def rerank(self, hits: Iterable[Hit]) -> None:
        """Of slots with one key, the first counts: a question's own, where the shared memory repeats it."""
        distinct: dict[str, Hit] = {}
        for hit in hits:
            distinct.setdefault(hit.slot.key, hit)
        if distinct:
            self.addressed.append(list(distinct.values()))
        known = {hit.slot.key for hit in self.ranked}
        new = [hit for key, hit in distinct.items() if key not in known]
        for hit, logit in zip(new, self.relevance([hit.slot for hit in new])):
            self.ranked.append(hit._replace(score=logit - math.log1p(min(hit.slot.place, OPENING))))
        self.ranked.sort(key=lambda hit: -hit.score)

    def relevance(self, slots: Sequence[Slot]) -> list[float]:
        if new := [slot.key for slot in slots if slot.key not in self._logits]:
            self._logits.update(zip(new, self._reranker(self.question, new)))
        return [self._logits[slot.key] for slot in slots]


def _shares(hits: list[Hit]) -> list[Read]:
    whole = sum(hit.score for hit in hits) or 1
    return [Read(hit.slot.key, hit.slot.value, float(hit.score / whole)) for hit in hits]


def _best(scores: np.ndarray, count: int) -> list[int]:
    """The highest scores above 0. Of equals, the latest comes first."""
    found = np.flatnonzero(scores)
    return found[scores[found].argsort(kind="stable")[::-1][:count]].tolist()
