"""Why an answer was wrong."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from kvmemnet.answer.evidence import Trace
from kvmemnet.memory.facts import Memory
from kvmemnet.memory.index import Index
from kvmemnet.readers.words import fold, words
from kvmemnet.records import Fact, Miss, Question

_VERDICTS = {"yes", "no", "maybe", "true", "false", "none", "nothing", "nobody"}
_COUNTING = re.compile(r"\bhow many\b", re.IGNORECASE)
_folded = lru_cache(100_000)(fold)


class Causes:
    """Tells the causes of wrong guesses over one memory, which must not change meanwhile."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory

    def of(self, question: Question, guessed: Sequence[str], trace: Trace) -> Miss:
        wanted, found = set(map(_folded, question.answers or ())), set(map(_folded, guessed))
        if not wanted:
            return "absent"  # memory does not say, and yet there was an answer
        slots = [slot for hop in trace.hops for slot in hop]
        unread = wanted - found - {_folded(slot.value) for slot in slots}
        # A sentence may hold a name, but a triple's value must be the name: War is not in War Games.
        triples = bool(trace.evidence and trace.evidence[0].triple)
        read = "" if triples else _joined({text for slot in slots for text in (slot.key, slot.value)})
        unread = {label for label in unread if f" {label} " not in read}
        if not unread or question.match == "any" and unread != wanted:
            return "misread"

        context = _joined(map(_with_title, question.context or ()))
        if not (context or self.memory.sentences or self.memory.relations()):
            return "absent"
        if (
            question.match not in ("sequence", "reply")
            and unread.isdisjoint(_VERDICTS)
            and not _COUNTING.search(question.text)
        ):
            absent = self._absent(unread, context)
            if not absent or question.match == "any" and absent != wanted:
                return "not retrieved"
            # A guess that memory does not spell either shows that this question takes a label, in any language.
            if not self._absent(found, context):
                return "absent"
        needed = {(question.context or ())[place].text for place in question.supporting}
        return "misread" if slots and all(_joined([text]) in read for text in needed) else "not retrieved"

    def _absent(self, names: set[str], context: str) -> set[str]:
        rest = {name for name in names if f" {name} " not in context}
        return {name for name in rest - self.memory.keys(rest).keys() if not self._written(name)}

    def _written(self, name: str) -> bool:
        holders = (self.memory.sentences[place] for place in self._index.holding_all(name.split()))
        return any(f" {name} " in _joined([_with_title(fact)]) for fact in holders)

    @cached_property
    def _index(self) -> Index:
        return Index(words(_with_title(fact)) for fact in self.memory.sentences)


def _with_title(fact: Fact) -> str:
    return f"{fact.title} {fact.text}" if fact.title else fact.text


def _joined(texts: Iterable[str]) -> str:
    """A text in which to look for whole words."""
    return "|".join(f" {_folded(text)} " for text in texts)
