"""Sentences as slots. A key is a sentence with its title; a value is the sentence, read among its neighbours."""

import textwrap
from array import array
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from kvmemnet.memory.index import Index
from kvmemnet.memory.stems import terms
from kvmemnet.records import Fact

LONGEST = 700  # characters of a slot; a longer sentence fills several, so that none is cut to fit an encoder
WINDOW = 1000  # characters of a slot and its neighbours
NEAR = 3  # slots on each side whose words also address a slot


class Slot(NamedTuple):
    fact: Fact
    value: str
    place: int  # in its section, from 0

    @property
    def title(self) -> str:
        return (self.fact.title or "")[:200]

    @property
    def key(self) -> str:
        return f"{self.title}: {self.value}" if self.title else self.value


class ProseSlots:
    """The slots of a list of facts, which may grow."""

    def __init__(self, facts: Sequence[Fact] = (), earlier: "ProseSlots | None" = None) -> None:
        """Takes over from `earlier` slots the embeddings of the keys that are still here."""
        self.facts, self.seen = facts, 0
        self.slots: list[Slot] = []
        self.index = Index()
        self._sizes, self._places = array("i"), array("i")
        self.catch_up()
        known = earlier._vectors if earlier else {}
        self._vectors: dict[str, np.ndarray] = {s.key: known[s.key] for s in self.slots if known and s.key in known}

    def catch_up(self) -> None:
        for fact in self.facts[self.seen :]:
            for value in [fact.text] if len(fact.text) <= LONGEST else textwrap.wrap(fact.text, LONGEST):
                last = self.slots[-1] if self.slots else None
                follows = last and _section(last.fact) == _section(fact)
                slot = Slot(fact, value, last.place + 1 if last and follows else 0)
                held = terms(slot.key)
                self.index.add(len(self.slots), held)
                self._sizes.append(len(held))
                self._places.append(slot.place)
                self.slots.append(slot)
        self.seen = len(self.facts)

    def rarity(self, term: str) -> float:
        """BM25's inverse document frequency."""
        return float(np.log((len(self.slots) + 1) / (len(self.index[term]) + 0.5)))

    def by_words(self, asked: Iterable[str]) -> np.ndarray:
        """BM25 for each slot. A word that only a neighbour holds counts too, but less with distance."""
        sizes, places = np.array(self._sizes), np.array(self._places)
        scores = np.zeros(len(sizes))
        for term in sorted(term for term in asked if term in self.index):
            holders, match = np.array(self.index[term]), np.zeros(len(sizes))
            for step in range(-NEAR, NEAR + 1):
                near = (holders + step).clip(0, len(sizes) - 1)
                near = near[places[near] == places[holders] + step]
                match[near] = np.maximum(match[near], 0.6 - 0.1 * abs(step) if step else 1)
            scores += self.rarity(term) * match
        return scores / (0.85 + 0.15 * sizes / (sizes.mean() or 1))

    def vectors(self, numbers: Sequence[int], embed: Callable[[list[str]], np.ndarray]) -> np.ndarray:
        """The keys' embeddings. Each is worked out when first needed, and never written to disk."""
        keys = [self.slots[number].key for number in numbers]
        if new := [key for key in dict.fromkeys(keys) if key not in self._vectors]:
            self._vectors.update(zip(new, embed(new)))
        return np.stack([self._vectors[key] for key in keys])

    def window(self, number: int) -> list[Slot]:
        """A slot with those before and after it in its section, as far as they fit."""
        found = [number]
        for step in -1, 1:
            near = number + step
            if 0 <= near < len(self.slots) and self.slots[near].place == self.slots[number].place + step:
                fits = sum(len(self.slots[n].value) for n in (*found, near)) <= WINDOW
                found += [near] if fits else []
        return [self.slots[n] for n in sorted(found)]


def _section(fact: Fact) -> tuple[str, str | None, int]:
    """A table's row is a section by itself, or the reader would answer from the row beside it."""
    return fact.source, fact.title, fact.row
