"""Each network joins a G, an O and an R over one memory. Without a model, `routing` picks among them."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from kvmemnet.answer.guess import Guess
from kvmemnet.records import Question


class Network(Protocol):
    def guesses(self, questions: Sequence[Question], cite: bool) -> Iterator[Guess]:
        """One for each question, with its chance of being right. Without `cite`, its evidence may be rough."""
