"""Finds the forms of one noun in any language, by counting."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cache
from os.path import commonprefix

from kvmemnet.memory.lexicon import FEW
from kvmemnet.readers.words import words
from kvmemnet.records import Question

SHORTEST_STEM, PLAIN_ENDING, INFLECTED_ENDING = 3, 3, 4  # letters; the endings are the longest allowed
ALIKE = 0.4  # share of their letters that two forms have in common, as "mouse" and "mice" do
SAMPLE = 200  # stories for each answer
ALWAYS = 0.95


def regular_forms(answers: set[str], vocabulary: Sequence[str]) -> dict[str, str]:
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


def irregular_forms(questions: Sequence[Question], answers: set[str]) -> dict[str, str]:
    """Each irregular word's plain form, where stories use the one and answers the other.

    A form is always in the story when its noun is the answer, is spelt somewhat like it, and stands where the forms of
    other nouns do.
    """
    stories = _stories_lacking(questions, answers)
    likeness: dict[str, tuple[float, str]] = {}
    for noun, lacking in stories.items():
        present = Counter(word for story in lacking for word in {word for sentence in story for word in sentence})
        for word in (word for word, count in present.items() if count >= ALWAYS * len(lacking)):
            if word not in answers and word[0] == noun[0] and len(word) >= SHORTEST_STEM:
                likeness[word] = max(likeness.get(word, (0, "")), (SequenceMatcher(None, noun, word).ratio(), noun))
    forms = {word: noun for word, (ratio, noun) in likeness.items() if ratio >= ALIKE}
    sentences = {sentence for lacking in stories.values() for story in lacking for sentence in story}
    return {word: forms[word] for word in sorted(_interchangeable(forms, sentences))}


def _stories_lacking(questions: Sequence[Question], answers: set[str]) -> dict[str, list[list[tuple[str, ...]]]]:
    """For each one-word answer that some stories spell out and others do not, some of the others."""
    split = cache(lambda text: tuple(words(text)))
    lacking, spelt, seen = defaultdict(list), set(), Counter[str]()
    for question in questions:
        said = split(" ".join(question.answers or ()))
        if len(said) == 1 and (noun := said[0]) in answers and seen[noun] < SAMPLE:
            seen[noun] += 1
            story = [split(fact.text) for fact in question.context or ()]
            if any(noun in sentence for sentence in story):
                spelt.add(noun)
            else:
                lacking[noun].append(story)
    return {noun: stories for noun, stories in lacking.items() if noun in spelt and len(stories) >= 3 * FEW}


def _interchangeable(forms: dict[str, str], sentences: set[tuple[str, ...]]) -> set[str]:
    """The forms that mostly stand between the same two words as another noun's form."""
    places: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        for before, word, after in zip(("^", *sentence), sentence, (*sentence[1:], "$")):
            if word in forms:
                places["_" if before in forms else before, "_" if after in forms else after][word] += 1
    seen, shared = Counter[str](), Counter[str]()
    for counts in places.values():
        seen.update(counts)
        if len({forms[word] for word in counts}) > 1:
            shared.update(counts)
    return {word for word, count in shared.items() if count >= 0.8 * seen[word]}
