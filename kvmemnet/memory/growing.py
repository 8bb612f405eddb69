"""Follows a list of facts that stays the same object for as long as it only grows, as `Memory.sentences` does."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from kvmemnet.records import Fact

Summary = TypeVar("Summary")


class Follower(Generic[Summary]):
    """Keeps something that is worked out from such a list up to date, looking at each fact once."""

    def __init__(self, start: Callable[[], Summary], extend: Callable[[Summary, Sequence[Fact]], object]) -> None:
        self._start, self._extend = start, extend
        self._facts: Sequence[Fact] = ()
        self._seen, self._summary = 0, start()

    def of(self, facts: Sequence[Fact]) -> Summary:
        if facts is not self._facts:
            self._facts, self._seen, self._summary = facts, 0, self._start()
        self._extend(self._summary, facts[self._seen :])
        self._seen = len(facts)
        return self._summary
