"""What R hands back, before thresholds and the choice of evidence."""

from collections.abc import Callable
from typing import NamedTuple

from kvmemnet.records import Fact, Read


class Trace(NamedTuple):
    evidence: list[Fact]
    hops: list[list[Read]]


class Guess(NamedTuple):
    answers: list[str]
    confidence: float
    trace: Callable[[], Trace]  # worked out only when asked for, since scoring does not need it


NO_GUESS = Guess([], 0.0, lambda: Trace([], []))
