"""Finds the forms of one noun in any language, by counting which endings alternate."""

from collections import defaultdict
from collections.abc import Sequence
from os.path import commonprefix

from kvmemnet.memory.lexicon import FEW

SHORTEST_STEM, PLAIN_ENDING, INFLECTED_ENDING = 3, 3, 4  # letters; the endings are the longest allowed


def learn_lemmas(answers: set[str], vocabulary: Sequence[str]) -> dict[str, str]:
    """Each inflected word's plain form. Answers are the words known to be nouns.

    Two endings are inflections if many nouns take both.
    """
    by_start = defaultdict(list)
    for word in vocabulary:
        by_start[word[:SHORTEST_STEM]].append(word)
    nouns = sorted(noun for noun in answers if noun.isalpha())
    by_endings = defaultdict(list)
    for noun in nouns:
        for word in by_start[noun[:SHORTEST_STEM]]:
            stem = len(commonprefix([noun, word]))
            is_plainer = word not in answers or (len(noun), noun) < (len(word), word)
            if is_plainer and stem >= max(SHORTEST_STEM, len(noun) - PLAIN_ENDING, len(word) - INFLECTED_ENDING):
                by_endings[noun[stem:], word[stem:]].append((word, noun))
    least = max(FEW, len(nouns) // 50)  # a large vocabulary has many chance pairs, such as car and card
    commonest_last = sorted((pairs for pairs in by_endings.values() if len(pairs) >= least), key=len)
    lemmas = {word: noun for pairs in commonest_last for word, noun in pairs}
    return {word: lemmas.get(noun, noun) for word, noun in lemmas.items()}
