"""English stems, by nltk. Trained networks read any language, so they count endings or cut prefixes instead."""

from collections.abc import Callable
from functools import cache, lru_cache

from kvmemnet.readers.words import words

COMMON = frozenset(
    "a an the of in on at to for from by with as and or is are was were be been am do does did has have had s it its "
    "this that there i my me we our you your can could should would will what which who whom whose when where why how "
    "many much".split()
)


def terms(text: str) -> set[str]:
    """The stems of a text's words, but for the commonest."""
    return set(map(stem, set(words(text)) - COMMON))


@lru_cache(200_000)
def stem(word: str) -> str:
    return _stemmer()(word)


@cache
def _stemmer() -> Callable[[str], str]:
    from nltk.stem.snowball import EnglishStemmer  # slow to import

    return EnglishStemmer().stem
