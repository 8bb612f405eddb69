"""Answers against their labels. Letter case, accents and punctuation do not count, but a number's sign and point do."""

import string
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from kvmemnet.readers.words import fold, marks
from kvmemnet.records import Question

_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = regex.compile(r"\b(?:a|an|the)\b")
_CURRENCY = regex.compile(r"\p{Sc}")


class Score(NamedTuple):
    accuracy: float
    hits_at_1: float
    f1: float
    token_f1: float


RIGHT, WRONG = Score(1, 1, 1, 1), Score(0, 0, 0, 0)


def score(question: Question, answers: Sequence[str]) -> Score | None:
    if (labels := question.answers) is None:
        return None
    if tuple(answers) == labels:
        return RIGHT
    if not answers or not labels:
        return WRONG
    if question.match == "any":
        best = answers[0]
        hit = any(normal(best) == normal(label) or _exact_match(best, label) for label in labels)
        return Score(hit, hit, hit, max(_f1(_tokens(best), _tokens(label)) for label in labels))
    given, wanted = [*map(normal, answers)], [*map(normal, labels)]
    if given == wanted or question.match == "set" and set(given) == set(wanted):
        return RIGHT
    hit = given[0] in (wanted[:1] if question.match == "sequence" else wanted)
    token_f1 = _f1(_tokens(" ".join(answers)), _tokens(" ".join(labels)))
    return Score(0, hit, _f1([*set(given)], [*set(wanted)]), token_f1)


def credit(question: Question, answers: Sequence[str], partly: bool = False) -> float:
    """1 if the answer is right, or else 0. With `partly`, a set counts by its F1."""
    found = score(question, answers) or WRONG
    return found.f1 if partly and question.match == "set" else found.accuracy


@lru_cache(100_000)
def normal(text: str) -> str:
    """The form in which two spellings of an answer are equal."""
    return "\n".join([fold(text), marks(text), *_CURRENCY.findall(text)])


def _exact_match(answer: str, label: str) -> bool:
    """SQuAD's, less the pairs that it wrongly calls equal, such as -5 and 5."""
    return _tokens(answer) == _tokens(label) != [] and marks(answer) == marks(label)


def _f1(given: list[str], wanted: list[str]) -> float:
    return 2 * (Counter(given) & Counter(wanted)).total() / (len(given) + len(wanted)) if given or wanted else 1


def _tokens(text: str) -> list[str]:
    """As SQuAD's scorer normalises an answer."""
    return _ARTICLE.sub(" ", text.lower().translate(_PUNCTUATION)).split()
