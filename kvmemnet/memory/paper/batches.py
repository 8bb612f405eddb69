"""Questions with their slots and candidates, all as bags of features: the paper's Φ.

B questions, N slots, C candidates, U distinct bags, K their tokens, F distinct features, D width.
A token is a word with a mark: its position, or that it is a window's centre or matches the question.
A feature is a token in one of four uses: in a question, a key, a value or a candidate.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from hashlib import shake_128
from typing import NamedTuple

import numpy as np
from torch import Tensor, from_numpy

from kvmemnet.memory.lexicon import GAP, UNKNOWN, Lexicon, in_story
from kvmemnet.memory.paper.dictionary import MEMBERS
from kvmemnet.memory.paper.layouts import CENTRE
from kvmemnet.memory.paper.slots import Entry, HashedMemory, StoryMemory
from kvmemnet.memory.ragged import Numbering, Ragged
from kvmemnet.records import Fact, Question
from kvmemnet.settings import Settings

NOISE = 0.15  # share of a story's slots that training follows with an empty one
PLACES = 16  # later words of a sentence share the last position
CENTRED, MATCHED = PLACES, PLACES + 1  # marks, which stand in for a position
MARKS = PLACES + 2
QUESTION, KEY, VALUE, CANDIDATE = USES = range(4)
ROLES = len(USES) * MARKS
VECTOR_LENGTH = 20  # about that of a code of signs, at a width of 384
COMMON_WORDS = 100  # the word of this rank has half that length
Embed = Callable[[Sequence[str]], np.ndarray]
SHARED = -1  # in place of a position in a question's context, for a slot of the shared memory


class Bags(NamedTuple):
    feature: Tensor  # K -> F
    starts: Tensor  # U -> K
    bag: Tensor  # each question, slot or candidate -> U


class BagBatch(NamedTuple):
    word: Tensor  # F: vocabulary id
    code: Tensor  # F, D: a pretrained vector, or else signs drawn from an unknown word's spelling
    role: Tensor  # F: its use and its mark
    question: Bags
    key: Bags
    value: Bags
    candidate: Bags
    owner: Tensor  # N -> B
    age: Tensor  # N: sentences told since
    supporting: Tensor  # N: which of the batch's supporting facts the slot comes from, or -1
    candidate_owner: Tensor  # C -> B
    right: Tensor  # C
    spelt: Callable[[int], list[str]]  # a candidate's members
    describe: Callable[[int], tuple[Fact, str, str]]  # a slot's fact, key and value


class BagSlots:
    """G."""

    def __init__(
        self,
        lexicon: Lexicon,
        settings: Settings,
        memory: Sequence[Fact],
        story: bool = False,
        embed: Embed | None = None,
    ) -> None:
        """`embed` gives pretrained vectors."""
        self.embed = embed
        self.memory = (StoryMemory if story else HashedMemory)(lexicon, settings, memory)

    def __call__(self, questions: Sequence[Question]) -> "BagExamples":
        memory = self.memory
        return BagExamples(memory, in_story(questions, memory.facts) if memory.story else questions, self.embed)


class BagNumbers:
    """Numbers words, and bags of them."""

    def __init__(self, memory: HashedMemory) -> None:
        self.memory = memory
        self.words, self.bags = Numbering(memory.lexicon.ids), Numbering()
        self.token, self.of_text = cache(self._token), cache(self._of_text)

    def of_words(self, said: Sequence[str]) -> int:
        tokens = [self.token(word) for word in said or [self.memory.lexicon.vocabulary[GAP]]]
        if self.memory.story:  # a token with no mark yet takes its position
            tokens = [token if token % MARKS else token + min(at, PLACES - 1) for at, token in enumerate(tokens)]
        return self.bags[tuple(tokens)]

    def _of_text(self, text: str) -> int:
        return self.of_words(self.memory.words(text) if text else ())

    def _token(self, word: str) -> int:
        mark = CENTRED if word.startswith(CENTRE) else 0
        return self.words[word.removeprefix(CENTRE)] * MARKS + mark

    def codes(self, width: int) -> np.ndarray:
        """For each word, `width` bits or a few more that depend only on its spelling."""
        size = -(-width // 8)
        digests = b"".join(shake_128(word.encode(errors="replace")).digest(size) for word in self.words)
        return np.frombuffer(digests, np.uint8).reshape(-1, size)

    def vectors(self, embed: Embed, width: int) -> np.ndarray:
        """Each word's pretrained vector, less what all known words have in common, cut or padded to the width."""
        vectors = embed(list(self.words))
        vectors = (vectors - vectors[: len(self.memory.lexicon.vocabulary)].mean(0))[:, :width]
        # The vocabulary has the commonest words first, and they say least.
        rank = np.arange(len(vectors)).clip(max=len(self.memory.lexicon.vocabulary))[:, None]
        vectors *= VECTOR_LENGTH * rank / (rank + COMMON_WORDS) / np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.pad(vectors, ((0, 0), (0, width - vectors.shape[1])))


class BagExamples:
    """Questions with the slots that they read, numbered once and drawn in batches."""

    def __init__(self, memory: HashedMemory, questions: Sequence[Question], embed: Embed | None) -> None:
        self.memory, self.settings, self.questions = memory, memory.settings, questions
        numbers, texts = BagNumbers(memory), Numbering()
        self._hash(numbers)
        self.told = np.array([len(question.context or ()) for question in questions])
        self.sizes = self.slots.sizes

        # The bag of each slot's key and of its value.
        self.key = np.array([numbers.of_words(entry.key) for entry in self.entries], np.int64)
        self.value = self.key
        if self.settings.slots != "sentence" or not memory.story and _has_triples(memory.facts, questions):
            self.value = np.array([numbers.of_text(entry.value) for entry in self.entries], np.int64)

        # The texts that can be answers, and the bag of each.
        self.labels = np.array([texts[label] for label in memory.lexicon.labels])
        self.offers = Ragged.of([[texts[name] for name in entry.offers] for entry in self.entries])
        self.texts, self.candidate = list(texts), np.array([numbers.of_text(text) for text in texts])
        self.wanted = Ragged.of([[*map(numbers.of_text, memory.wanted(question))] for question in questions])

        self.tokens, self.codes = Ragged.of(list(numbers.bags)), numbers.codes(self.settings.width)
        self.vectors = numbers.vectors(embed, self.settings.width) if embed is not None else None

    def _hash(self, numbers: BagNumbers) -> None:
        """Finds each question's bag (`asked`), its `slots` and their positions in its context (`place`)."""
        memory = self.memory
        alone = cache(lambda text, triple, title: memory.alone(Fact(text, triple=triple, title=title)))
        asked, read, places = [], [], []
        for question in self.questions:
            context = enumerate(question.context or ())
            own = [(entry, place) for place, fact in context for entry in alone(fact.text, fact.triple, fact.title)]
            said, shared = memory.asked(question, (entry for entry, _ in own))
            asked.append(numbers.of_words(said))
            read.append([memory.entries[slot] for slot in shared] + [entry for entry, _ in own])
            places.append([SHARED] * len(shared) + [place for _, place in own])
        self.entries: list[Entry] = list({id(entry): entry for entries in read for entry in entries}.values())
        number = {id(entry): n for n, entry in enumerate(self.entries)}
        self.slots = Ragged.of([[number[id(entry)] for entry in entries] for entries in read])
        self.asked, self.place = np.array(asked), Ragged.of(places)

    def batch(self, rows: np.ndarray, rng: np.random.Generator | None = None) -> BagBatch:
        """With a random generator the batch is for training, and treats some known words as unknown."""
        read, place = self.slots.take(rows), self.place.take(rows).values
        slot, owner = read.values, read.owners
        text, candidate_owner, right = self._candidates(rows, slot, owner)

        uses = [
            self._features(QUESTION, self.asked[rows], np.arange(len(rows)), rows, rng),
            self._features(KEY, self.key[slot], owner, rows, rng),
            self._features(VALUE, self.value[slot], owner, rows, rng),
            self._features(CANDIDATE, self.candidate[text], candidate_owner, rows, rng),
        ]
        # Each distinct feature is embedded once.
        distinct = np.unique(np.concatenate([features.values for features, _ in uses]))
        question, key, value, candidate = (
            Bags(*map(from_numpy, (np.searchsorted(distinct, features.values), features.starts[:-1], bag)))
            for features, bag in uses
        )
        word, role = np.divmod(distinct, ROLES)
        word, code = self._known_or_coded(word, rng)
        return BagBatch(
            word=from_numpy(word),
            code=from_numpy(code),
            role=from_numpy(role),
            question=question,
            key=key,
            value=value,
            candidate=candidate,
            owner=from_numpy(owner),
            age=from_numpy(self._ages(rows, read, place, rng)),
            supporting=from_numpy(self._supporting(rows if rng and self.settings.supporting else (), owner, place)),
            candidate_owner=from_numpy(candidate_owner),
            right=from_numpy(right),
            spelt=partial(self._members, text),
            describe=lambda n: self._described(rows[owner[n]], slot[n], place[n]),
        )

    def _candidates(self, rows: np.ndarray, slot: np.ndarray, owner: np.ndarray) -> tuple[np.ndarray, ...]:
        """The labels and what the slots offer, once for each question: their texts, owners, and which are right."""
        offers, wanted, bag_count = self.offers.take(slot), self.wanted.take(rows), len(self.tokens.starts)
        text = np.append(np.tile(self.labels, len(rows)), offers.values)
        asker = np.append(np.arange(len(rows)).repeat(len(self.labels)), owner[offers.owners])
        pairs, first = np.unique(asker * bag_count + self.candidate[text], return_index=True)
        return text[first], asker[first], np.isin(pairs, wanted.owners * bag_count + wanted.values)

    def _features(
        self, use: int, bags: np.ndarray, owner: np.ndarray, rows: np.ndarray, rng: np.random.Generator | None
    ) -> tuple[Ragged, np.ndarray]:
        """The features of each distinct bag, and which of those each of the bags is."""
        count = len(rows)
        marks_matches = self.memory.selection and use != QUESTION  # then a bag differs from one question to the next
        distinct, which = np.unique(bags * count + owner * marks_matches, return_inverse=True)
        bag, bag_owner = np.divmod(distinct, count)
        tokens = self.tokens.take(bag)
        if rng and self.memory.selection:  # the paper's word dropout, which removes words
            kept = rng.random(len(tokens.values)) >= self.settings.word_dropout
            tokens = Ragged(tokens.values[kept], np.append(0, kept.cumsum())[tokens.starts])
        word, mark = np.divmod(tokens.values, MARKS)
        if marks_matches:
            asked = self.tokens.take(self.asked[rows])
            in_question = np.isin(word * count + bag_owner[tokens.owners], asked.values // MARKS * count + asked.owners)
            mark[in_question] = MATCHED
        return Ragged(word * ROLES + use * MARKS + mark, tokens.starts), which

    def _known_or_coded(self, word: np.ndarray, rng: np.random.Generator | None) -> tuple[np.ndarray, np.ndarray]:
        """Each word's vocabulary id, and for an unknown one the signs that tell it from the others."""
        if self.vectors is not None:  # they stay as they are, or few questions would be learned by heart
            return np.full_like(word, UNKNOWN), self.vectors[word]
        vocabulary_size = len(self.memory.lexicon.vocabulary)
        unknown = word >= vocabulary_size
        if rng:
            unknown |= (rng.random(vocabulary_size) < self.settings.word_dropout)[word % vocabulary_size]
        signs = 2 * np.unpackbits(self.codes[word], 1, self.settings.width).view(np.int8) - 1
        return np.where(unknown, UNKNOWN, word), signs * unknown[:, None]

    def _ages(self, rows: np.ndarray, read: Ragged, place: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        owner = read.owners
        age = self.told[rows][owner] - 1 - place
        if rng and self.memory.story:
            # MemN2N's random noise: empty memories are slipped in, so that exact ages cannot be relied on.
            empty_before = np.append(0, (rng.random(len(age)) < NOISE).cumsum())
            age += empty_before[read.starts[1:]][owner] - empty_before[:-1]
        return age

    def _supporting(self, rows: Sequence[int] | np.ndarray, owner: np.ndarray, place: np.ndarray) -> np.ndarray:
        supporting = np.full(len(owner), -1)
        told_before = len(self.memory.facts) if self.memory.story else 0
        facts = [(asker, told_before + at) for asker, row in enumerate(rows) for at in self.questions[row].supporting]
        for number, (asker, at) in enumerate(facts):
            supporting[(owner == asker) & (place == at)] = number
        return supporting

    def _described(self, row: int, slot: int, place: int) -> tuple[Fact, str, str]:
        entry = self.entries[slot]
        fact = self.memory.facts[entry.fact] if place == SHARED else (self.questions[row].context or ())[place]
        return fact, fact.text if self.value is self.key else " ".join(entry.key), entry.value

    def _members(self, text: np.ndarray, candidate: int) -> list[str]:
        name = self.texts[text[candidate]]
        return [*filter(None, name.split(MEMBERS) if self.memory.story else [name])]


def _has_triples(memory: Sequence[Fact], questions: Sequence[Question]) -> bool:
    return any(facts[0].triple for facts in (memory, *(question.context for question in questions)) if facts)
