"""The paper's key hashing: an inverted index from words to the slots that hold them."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial


class Index:
    """Slots are known by their numbers, and are added in order."""

    def __init__(self, keys: Iterable[Iterable[str]] = ()) -> None:
        """`keys` are the words of slots 0, 1, 2 and so on."""
        self._holders: dict[str, array[int]] = defaultdict(partial(array, "i"))
        for slot, words in enumerate(keys):
            self.add(slot, words)

    def add(self, slot: int, words: Iterable[str]) -> None:
        for word in set(words):
            self._holders[word].append(slot)

    def __contains__(self, word: str) -> bool:
        return word in self._holders

    def __getitem__(self, word: str) -> Sequence[int]:
        """The slots that hold a word, in order."""
        return self._holders.get(word, ())

    def holding_any(self, words: Iterable[str]) -> set[int]:
        return {slot for word in words for slot in self[word]}

    def holding_all(self, words: Iterable[str]) -> set[int]:
        """Empty if there are no words."""
        holders = sorted((self[word] for word in words), key=len)
        return set(holders[0]).intersection(*holders[1:]) if holders else set()
