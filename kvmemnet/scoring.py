"""Answers against their labels. Letter case, accents and punctuation do not count."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

from kvmemnet.readers.words import fold as fold_once
from kvmemnet.records import Question, Report

fold = lru_cache(100_000)(fold_once)
_PUNCTUATION = str.maketrans("", "", r"""!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~""")


class Score(NamedTuple):
    accuracy: float
    hits_at_1: float
    f1: float
    token_f1: float


Outcome = tuple[bool, Score | None]  # whether the answer was withheld, and its score


def report(name: str, outcomes: Sequence[Outcome], sets: Sequence[Report] = ()) -> Report:
    means = dict(zip(Score._fields, map(fmean, zip(*(found for _, found in outcomes if found)))))
    abstained = sum(withheld for withheld, _ in outcomes) / max(1, len(outcomes))
    return Report(name, len(outcomes), abstained, **means, sets=list(sets))


def score(question: Question, answers: Sequence[str]) -> Score | None:
    if question.answers is None:
        return None
    given, wanted = [*map(fold, answers)], [*map(fold, question.answers)]
    if given == wanted:
        return Score(1, 1, 1, 1)
    if not given or not wanted:
        return Score(0, 0, 0, 0)
    hit = given[0] in (wanted[:1] if question.match == "sequence" else wanted)
    if question.match == "any":
        return Score(hit, hit, hit, max(_f1(_tokens(answers[:1]), _tokens([text])) for text in question.answers))
    right = question.match == "set" and set(given) == set(wanted)
    return Score(
        right, hit, _f1([*set(given)], [*set(wanted)]), right or _f1(_tokens(answers), _tokens(question.answers))
    )


def _f1(given: list[str], wanted: list[str]) -> float:
    return 2 * (Counter(given) & Counter(wanted)).total() / (len(given) + len(wanted)) if given or wanted else 1


def _tokens(texts: Sequence[str]) -> list[str]:
    """As SQuAD's scorer normalises an answer."""
    return [word for word in " ".join(texts).lower().translate(_PUNCTUATION).split() if word not in ("a", "an", "the")]
