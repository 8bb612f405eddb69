"""Each network joins a G, an O and an R over one memory. `Answerer` chooses among them."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from kvmemnet.answer.guess import Guess
from kvmemnet.records import Question


class Network(Protocol):
    min_confidence: float  # the default below which an answer is withheld

    def guesses(self, questions: Sequence[Question], cite: bool) -> Iterator[Guess]:
        """One for each question, with nothing withheld. Without `cite`, a trace's evidence may be rough."""
