"""Which span to give, and how likely it is to be exactly right. `python -m tasks documents` fits the weights."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kvmemnet.answer.reader.span import Span
from kvmemnet.memory.stems import terms
from kvmemnet.query.prose import Hit, ProseHops
from kvmemnet.readers.words import WORD

SURE = 2  # log odds of the right place at which reading stops
HOPELESS, REJECTED = -12, -6  # below this margin the judge is not asked, and is taken to give this logit
ACCEPTED = 7


class Signs(NamedTuple):
    """Of whether a span is in the right place."""

    margin: float  # the reader's
    relevance: float  # the reranker's logit for the span's sentence
    verdict: float  # the judge's
    stranger: bool  # the question has a name that memory never mentions
    echo: float  # the share of the span that only repeats the question


class ScoredSpan(NamedTuple):
    hit: Hit
    span: Span
    signs: Signs

    @property
    def sharpness(self) -> float:
        """The log odds of this span against the others in its sentence."""
        share = min(max(self.span.share, 0.01), 0.99)
        return math.log(share / (1 - share))


def scored(hops: ProseHops, hit: Hit, span: Span, hopeful: bool = False) -> ScoredSpan:
    """If `hopeful`, the judge is not asked, and is taken to give its highest logit."""
    names = terms(" ".join(word for word in WORD.findall(hops.question)[1:] if not word.islower()))
    stranger = not all(any(name in memory.index for memory in hops.matches) for name in names)
    said = terms(span.text)
    echo = len(said & terms(hops.question)) / max(1, len(said))
    verdict = REJECTED if span.margin <= HOPELESS else ACCEPTED if hopeful else hops.verdict(span.slots[0].key)
    return ScoredSpan(hit, span, Signs(span.margin, hops.relevance(span.slots[:1])[0], verdict, stranger, echo))


class Weights(NamedTuple):
    """Three logistic regressions, each with its bias first."""

    place: Sequence[float] = (-1.63, 0.12, 0.12, 0.3, -2.13, -1.9)  # that a span is the right place, from its signs
    chosen: Sequence[float] = (1.25, 0.8)  # the same, given that it was the best of its question
    ends: Sequence[float] = (0.27, 0.82)  # that its ends are right too, from its sharpness

    def odds(self, span: ScoredSpan) -> float:
        return _linear(self.place, *span.signs)

    def choose(self, spans: Iterable[ScoredSpan]) -> ScoredSpan | None:
        """The likeliest span. It takes no more of them once one is sure."""
        made = []
        for span in spans:
            made.append(span)
            if self.odds(span) >= SURE:
                break
        return max(made, key=self.odds, default=None)

    def confidence(self, span: ScoredSpan) -> float:
        logits = _linear(self.chosen, self.odds(span)), _linear(self.ends, span.sharpness)
        return math.prod(1 / (1 + math.exp(-logit)) for logit in logits)


def _linear(weights: Sequence[float], *values: float) -> float:
    return sum(weight * value for weight, value in zip(weights, (1, *values), strict=True))
