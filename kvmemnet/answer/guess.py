"""What R hands back, before thresholds and the choice of evidence."""

from collections.abc import Callable
from typing import NamedTuple

from kvmemnet.answer.evidence import Trace
from kvmemnet.records import Answer


class Guess(NamedTuple):
    answers: list[str]
    confidence: float
    trace: Callable[[], Trace]  # worked out only when asked for, since scoring does not need it

    def answer(self, question: str, given: bool, cite: bool, explain: bool) -> Answer:
        answers = self.answers if given else []
        evidence, hops, _ = self.trace() if explain or cite and answers else Trace([], [])
        return Answer(
            question, answers, self.confidence, evidence if cite and answers else [], hops if explain else None
        )


NO_GUESS = Guess([], 0.0, lambda: Trace([], []))
