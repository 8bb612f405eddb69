"""Two hops over sentences: hashing finds a few keys, and a cross-encoder weighs each against the question."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kvmemnet.memory.sentences import Sentences, Slot, terms

WHOLE = 32  # a memory of this many slots is reranked whole
HASHED = 8  # slots found by words, and again by embeddings
EMBEDDED = 3000  # a memory of this many slots is embedded whole, once words have failed
POOL = 100  # of a larger one, the slots that words rank first


class Hit(NamedTuple):
    memory: Sentences
    number: int
    match: float  # the share of the question's words that the slot holds, by rarity
    relevance: float = 0.0  # the cross-encoder's logit

    @property
    def slot(self) -> Slot:
        return self.memory.slots[self.number]


def by_words(memory: Sentences, question: str) -> list[Hit]:
    match = _match(memory, question)
    best = _best(match, HASHED) if len(match) > WHOLE else range(len(match))
    return [Hit(memory, number, match[number]) for number in best]


def by_meaning(memory: Sentences, question: str, embed: Callable[[list[str]], np.ndarray]) -> list[Hit]:
    if len(memory.slots) <= WHOLE:
        return []
    match = _match(memory, question)
    pool = range(len(match)) if len(match) <= EMBEDDED else _best(match, POOL)
    cosines = memory.vectors(pool, embed) @ embed([question])[0] if pool else np.zeros(0)
    return [Hit(memory, pool[row], match[pool[row]]) for row in _best(1 + cosines, HASHED)]


def rerank(hits: Sequence[Hit], relevance: Callable[[list[str]], list[float]]) -> list[Hit]:
    return [hit._replace(relevance=logit) for hit, logit in zip(hits, relevance([hit.slot.key for hit in hits]))]


def logit(hit: Hit, question: str) -> float:
    return hit.relevance + 4 * hit.match


def _match(memory: Sentences, question: str) -> np.ndarray:
    asked = sorted(terms(question))
    return memory.by_words(asked) / (sum(map(memory.rarity, asked)) or 1)


def _best(scores: np.ndarray, count: int) -> list[int]:
    """The highest scores above 0. Of equals, the latest comes first."""
    found = np.flatnonzero(scores)
    return found[scores[found].argsort(kind="stable")[::-1][:count]].tolist()
