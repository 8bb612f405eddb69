"""Discovers the names in documents, which come with no list of them: titles, capitalised runs and numbers."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from kvmemnet.memory.names import Entities, Mention
from kvmemnet.readers.words import WORD, excerpt, words
from kvmemnet.records import Fact

JOINTS = {" ", "-", "'", "’", ".", ". "}  # what may stand between the words of one name
OFTEN = 10  # sightings of a word from which its habits are trusted
LONGEST_PARTICLE = 3  # letters


class Sentence(NamedTuple):
    text: str
    words: list[str]
    places: list[tuple[int, int]]  # of each word in the text
    mentions: list[Mention]  # in order, and never overlapping

    def spelling(self, start: int, end: int) -> str:
        return excerpt(self.text, self.places[start][0], self.places[end - 1][1])

    def capital(self, word: int) -> bool:
        return self.text[self.places[word][0]].isupper()

    def joined(self, word: int) -> bool:
        """Whether this word and the one before it can be parts of one name."""
        return self.text[self.places[word - 1][1] : self.places[word][0]] in JOINTS


class Habits(NamedTuple):
    lower: set[str]  # words that are also written in lower case
    lone: set[str]  # words that seldom belong to a longer name, such as "French"
    particles: set[str]  # rare words that stand mostly inside names, such as "von"


class Claim(NamedTuple):
    """Words that may be a name."""

    start: int
    end: int
    title: str = ""  # the document that they name, if they do


def read_documents(
    facts: Sequence[Fact], entities: Entities, phrases: Iterable[str] = (), ordinary: Iterable[str] = ()
) -> list[Sentence]:
    """Each fact with its mentions, which are added to `entities`. `phrases` are names that no capital gives away.

    `ordinary` words start no name at the head of a sentence, even if these facts never have them in lower case.
    """
    titles = Entities(dict.fromkeys(fact.title for fact in facts if fact.title))
    for title in titles.names:
        entities.add(title)
    known = Entities(phrases)
    sentences = [Sentence(f.text, words(f.text), [m.span() for m in WORD.finditer(f.text)], []) for f in facts]
    habits = _habits(sentences, ordinary)
    for fact, sentence in zip(facts, sentences):
        claims = [
            *_capitalised_runs(sentence, habits),
            *(Claim(mention.start, mention.end) for mention in known.mentions(sentence.words)),
            *(Claim(at, at + 1) for at, word in enumerate(sentence.words) if word.isdigit()),
            *_titles_in(sentence, titles, own=titles.number(fact.title or "")),
        ]
        _settle(sentence, claims, entities)
    return sentences


def _titles_in(sentence: Sentence, titles: Entities, own: int) -> Iterator[Claim]:
    """Ordinary words are titles too, so a title must be written as one, unless it is the sentence's own."""
    for start, end, number in titles.mentions(sentence.words):
        title, is_own = titles.names[number], number == own
        only_first_word = end == 1  # which has a capital anyway
        written_as_title = sentence.spelling(start, end) in title and (is_own or not only_first_word)
        if written_as_title or is_own and end - start > 1:
            yield Claim(start, end, title)


def _settle(sentence: Sentence, claims: list[Claim], entities: Entities) -> None:
    """Where claims overlap the longest wins, and of equals, a title."""
    free = [True] * len(sentence.words)
    for start, end, title in sorted(claims, key=lambda claim: (claim.start - claim.end, not claim.title)):
        if all(free[start:end]):
            free[start:end] = [False] * (end - start)
            sentence.mentions.append(Mention(start, end, entities.add(title or sentence.spelling(start, end))))
    sentence.mentions.sort()


def _habits(sentences: Sequence[Sentence], ordinary: Iterable[str]) -> Habits:
    seen, in_lower_case, only_capital, between_capitals = (Counter[str]() for _ in range(4))
    for sentence in sentences:
        said, text = sentence.words, sentence.text
        capital = [False, *(text[start].isupper() for start, _ in sentence.places), False]
        seen.update(said)
        in_lower_case.update(word for word, here in zip(said, capital[1:]) if not here)
        for word, left, here, right in zip(said, capital, capital[1:], capital[2:]):
            if here and not left and not right:
                only_capital[word] += 1
            elif left and right and not here:
                between_capitals[word] += 1
    # A word such as "It" may open sentence after sentence and never be seen in lower case.
    openers = Counter(sentence.words[0] for sentence in sentences if sentence.words)
    pronouns = {word for word, count in openers.items() if seen[word] == count > max(20, len(sentences) / 8)}
    outside_names = only_capital + in_lower_case
    return Habits(
        lower={word for word, count in in_lower_case.items() if 20 * count >= seen[word]} | {*ordinary, *pronouns},
        lone={word for word, count in outside_names.items() if count >= OFTEN and count > 0.6 * seen[word]},
        particles={
            word
            for word, count in between_capitals.items()
            if len(word) <= LONGEST_PARTICLE and 0.7 * in_lower_case[word] < count < len(sentences) / 20
        },
    )


def _capitalised_runs(sentence: Sentence, habits: Habits) -> Iterator[Claim]:
    said = sentence.words
    in_name = [sentence.capital(at) or word in habits.particles for at, word in enumerate(said)]
    if said and said[0] in habits.lower:
        # An ordinary first word belongs to a name only as the first of just two capitals, as in "Will Hart".
        in_name[0] &= said[0] not in habits.lone and any(in_name[1:2]) and not all(in_name[1:3])
    for is_run, group in groupby(range(len(said)), in_name.__getitem__):
        if not is_run:
            continue
        run = list(group)
        starts = [at for at in run if at == run[0] or not sentence.joined(at)]
        for start, end in zip(starts, [*starts[1:], run[-1] + 1]):
            capitals = [at for at in range(start, end) if sentence.capital(at)]
            if habits.lone.issuperset(said[start:end]):
                yield from (Claim(at, at + 1) for at in capitals)
            elif capitals:
                yield Claim(capitals[0], capitals[-1] + 1)
