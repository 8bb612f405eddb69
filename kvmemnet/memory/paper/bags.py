"""G for the paper's network: each question with its slots and candidates, all as bags of features.

B questions, N slots, C candidates, U distinct bags, K their tokens, F distinct features, D width.
A feature is a word in a role: the bag's use, and the word's position or mark.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from hashlib import shake_128
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kvmemnet.memory.lexicon import UNKNOWN, Lexicon, in_story
from kvmemnet.memory.names import Entities
from kvmemnet.memory.paper.dictionary import MEMBERS, question_words, story_labels
from kvmemnet.memory.paper.layouts import CENTRE, lay_out
from kvmemnet.memory.ragged import Numbering, Ragged
from kvmemnet.readers.words import fold, spelling, words
from kvmemnet.records import Fact, Question
from kvmemnet.settings import Settings

FREQUENT = 1000  # the paper's F: a word in this many keys is a stop word
NOISE = 0.15  # share of a story's slots that training follows with an empty one
PLACES = 16  # later words of a sentence share the last position
CENTRED, MATCHED = PLACES, PLACES + 1  # marks, which stand in for a position
MARKS = PLACES + 2
ROLES = 4 * MARKS  # in a question, a key, a value or a candidate


class Bags(NamedTuple):
    feature: Tensor  # K -> F
    starts: Tensor  # U -> K
    bag: Tensor  # each question, slot or candidate -> U


class BagBatch(NamedTuple):
    word: Tensor  # F: vocabulary id
    code: Tensor  # F, D: signs drawn from an unknown word's spelling; zero for a known word
    role: Tensor  # F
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
    read: Callable[[int], tuple[Fact, str, str]]  # a slot's fact, key and value


class Entry(NamedTuple):
    """A slot, with the answers that it makes candidates."""

    key: tuple[str, ...]
    value: str
    fact: int
    offers: Sequence[str]


class KeyHash:
    """An inverted index from words to the slots whose keys hold them."""

    def __init__(self, keys: Iterable[Sequence[str]]) -> None:
        self.slots: dict[str, list[int]] = defaultdict(list)
        for number, key in enumerate(keys):
            for word in {word.removeprefix(CENTRE) for word in key}:
                self.slots[word].append(number)

    def __call__(self, asked: Iterable[str]) -> list[int]:
        """If every word is frequent the paper reads nothing; here the rarest is used."""
        found = sorted((self.slots[word] for word in asked if word in self.slots), key=len)
        return sorted({slot for slots in [s for s in found if len(s) < FREQUENT] or found[:1] for slot in slots})


class BagSlots:
    """Triples or documents. A question reads the slots that it hashes to, and all those of its own context."""

    story = False

    def __init__(self, lexicon: Lexicon, settings: Settings, memory: Sequence[Fact]) -> None:
        self.lexicon, self.settings, self.memory = lexicon, settings, tuple(memory)
        self.selection = settings.slots == "selection" and not any(fact.triple for fact in self.memory[:1])
        self.phrases = Entities(lexicon.names)
        self.entries = [] if self.story else self.laid_out(self.memory, lexicon.names)
        self.hashed = KeyHash(entry.key for entry in self.entries)
        self.entities = self.named(self.entries, self.memory)

    def __call__(self, questions: Sequence[Question]) -> "BagExamples":
        return BagExamples(self, questions)

    def laid_out(self, facts: Sequence[Fact], phrases: Sequence[str]) -> list[Entry]:
        slots = lay_out(facts, self.settings.slots, phrases)
        if self.settings.slots != "sentence" or any(fact.triple for fact in facts[:1]):
            return [Entry(*slot, (slot.value,)) for slot in slots]
        mentioned = defaultdict(list)
        for window in lay_out(facts, "window", phrases):
            mentioned[window.fact].append(window.value)
        return [Entry(*slot, mentioned[slot.fact]) for slot in slots]

    def alone(self, fact: Fact) -> list[Entry]:
        """A fact of a context is laid out by itself, so that no question depends on those asked with it."""
        return self.laid_out([fact], [self.phrases.names[m.entity] for m in self.phrases.spans(words(fact.text))])

    def named(self, entries: Iterable[Entry], facts: Iterable[Fact]) -> Entities:
        names = [*(name for entry in entries for name in entry.offers), *(f.title for f in facts if f.title)]
        return Entities(() if self.selection else dict.fromkeys(names))

    def asked(self, question: Question, own: Iterable[Entry]) -> tuple[list[str], list[int]]:
        """The question's words, and the slots of memory to read. As in the paper's code, only entities are hashed."""
        if self.selection:
            return words(question.text), self.hashed(words(question.text))
        entities = [self.entities, self.named(own, question.context)] if question.context else [self.entities]
        said, names = question_words(question.text, *entities)
        return said, self.hashed(names)

    def words(self, text: str) -> list[str]:
        """Of a value or a candidate."""
        return words(text) if self.selection else [fold(text)]

    def wanted(self, question: Question) -> Sequence[str]:
        return question.answers or [""]


class StoryBagSlots(BagSlots):
    """A story is read whole. Its candidates are the answers seen in training, and its own unknown words."""

    story = True

    def __call__(self, questions: Sequence[Question]) -> "BagExamples":
        return BagExamples(self, in_story(questions, self.memory))

    def alone(self, fact: Fact) -> list[Entry]:
        said, lexicon = self.lexicon.symbols(fact.text), self.lexicon
        new = [spelling(fact.text, at, at) for at, word in enumerate(said) if word not in lexicon.ids]
        whole = [Entry(tuple(said), fact.text, 0, new)]
        if self.settings.slots == "sentence":
            return whole
        names = [word for word, symbol in zip(words(fact.text), said) if symbol not in lexicon.common]
        slots = lay_out([fact._replace(text=" ".join(words(fact.text)))], self.settings.slots, names)
        return [Entry(tuple(lexicon.lemmas.get(w, w) for w in s.key), s.value, 0, new) for s in slots] or whole

    def asked(self, question: Question, own: Iterable[Entry]) -> tuple[list[str], list[int]]:
        return self.lexicon.symbols(question.text), []

    def words(self, text: str) -> list[str]:
        return self.lexicon.symbols(text)

    def wanted(self, question: Question) -> Sequence[str]:
        return story_labels(question)


class BagExamples:
    """Questions with the slots that they read, numbered once and drawn in batches."""

    def __init__(self, slots: BagSlots, questions: Sequence[Question]) -> None:
        self.slots, self.questions = slots, questions
        numbers, bags, texts, entries = Numbering(slots.lexicon.ids), Numbering(), Numbering(), Numbering()
        self.entries: list[Entry] = []

        @cache
        def token(word: str) -> int:
            return numbers[word.removeprefix(CENTRE)] * MARKS + CENTRED * word.startswith(CENTRE)

        def bag(said: Sequence[str]) -> int:
            tokens = map(token, said or slots.lexicon.vocabulary[:1])
            if slots.story:
                return bags[tuple(t if t % MARKS else t + min(at, PLACES - 1) for at, t in enumerate(tokens))]
            return bags[tuple(tokens)]

        def number(entry: Entry) -> int:
            if entries[id(entry)] == len(self.entries):
                self.entries.append(entry)
            return entries[id(entry)]

        spelt = cache(lambda text: bag(slots.words(text) if text else ()))
        alone = cache(lambda text, triple, title: slots.alone(Fact(text, triple=triple, title=title)))
        asked, read, places = [], [], []
        for question in questions:
            own = [(e, at) for at, f in enumerate(question.context or ()) for e in alone(f.text, f.triple, f.title)]
            said, hashed = slots.asked(question, (entry for entry, _ in own))
            asked.append(bag(said))
            read.append([number(slots.entries[slot]) for slot in hashed] + [number(entry) for entry, _ in own])
            places.append([-1] * len(hashed) + [at for _, at in own])
        self.asked, self.read, self.place = np.array(asked), Ragged.of(read), Ragged.of(places)
        self.told = np.array([len(question.context or ()) for question in questions])
        self.sizes = self.read.sizes

        self.key = np.array([bag(entry.key) for entry in self.entries], np.int64)
        sentences = slots.settings.slots == "sentence" and (slots.story or not _triples(slots.memory, questions))
        self.value = self.key if sentences else np.array([spelt(entry.value) for entry in self.entries], np.int64)
        self.labels = np.array([texts[label] for label in slots.lexicon.labels])
        self.offers = Ragged.of([[texts[name] for name in entry.offers] for entry in self.entries])
        self.texts, self.candidate = list(texts), np.array([spelt(text) for text in texts])
        self.wanted = Ragged.of([[*map(spelt, slots.wanted(question))] for question in questions])
        self.tokens = Ragged.of(list(bags))
        size = -(-slots.settings.width // 8)
        digests = b"".join(shake_128(word.encode(errors="replace")).digest(size) for word in numbers)
        self.codes = np.frombuffer(digests, np.uint8).reshape(-1, size)

    def batch(self, rows: np.ndarray, rng: np.random.Generator | None = None) -> BagBatch:
        """With a random generator the batch is for training, and treats some known words as unknown."""
        settings, known, count = self.slots.settings, len(self.slots.lexicon.vocabulary), len(rows)
        read, place, size = self.read.take(rows), self.place.take(rows).values, len(self.tokens.starts)
        slot, owner = read.values, read.owners

        offers, wanted = self.offers.take(slot), self.wanted.take(rows)
        text = np.append(np.tile(self.labels, count), offers.values)
        asker = np.append(np.arange(count).repeat(len(self.labels)), owner[offers.owners])
        pairs, first = np.unique(asker * size + self.candidate[text], return_index=True)
        text, asker = text[first], asker[first]
        right = np.isin(pairs, wanted.owners * size + wanted.values)

        question = self.tokens.take(self.asked[rows])
        held = (question.values // MARKS) * count + question.owners
        uses = [(self.asked[rows], np.arange(count)), (self.key[slot], owner), (self.value[slot], owner)]
        features, layouts = [], []
        for use, (bags, whose) in enumerate([*uses, (self.candidate[text], asker)]):
            matching = self.slots.selection and use > 0  # then a bag differs from one question to the next
            distinct, bag = np.unique(bags * count + whose * matching, return_inverse=True)
            tokens = self.tokens.take(distinct // count)
            if rng and self.slots.selection:  # the paper's word dropout, which removes words
                kept = rng.random(len(tokens.values)) >= settings.word_dropout
                tokens = Ragged(tokens.values[kept], np.append(0, kept.cumsum())[tokens.starts])
            word, mark = np.divmod(tokens.values, MARKS)
            if matching:
                mark[np.isin(word * count + distinct[tokens.owners] % count, held)] = MATCHED
            features.append(word * ROLES + use * MARKS + mark)
            layouts.append((tokens.starts[:-1], bag))
        distinct, feature = np.unique(np.concatenate(features), return_inverse=True)
        parts = np.split(feature, np.cumsum([len(part) for part in features[:-1]]))
        word, role = np.divmod(distinct, ROLES)
        unknown = word >= known
        if rng:
            unknown |= (rng.random(known) < settings.word_dropout)[word % known]
        signs = 2 * np.unpackbits(self.codes[word], 1, settings.width).view(np.int8) - 1

        age, supporting = self.told[rows][owner] - 1 - place, np.full(len(slot), -1)
        if rng and self.slots.story:
            # MemN2N's random noise: empty memories are slipped in, so that exact ages cannot be relied on.
            gaps = np.append(0, (rng.random(len(slot)) < NOISE).cumsum())
            age += gaps[read.starts[1:]][owner] - gaps[:-1]
        if rng and settings.supporting:
            facts = [(row, at) for row, number in enumerate(rows) for at in self.questions[number].supporting]
            for number, (row, at) in enumerate(facts):
                at += len(self.slots.memory) * self.slots.story
                supporting[(owner == row) & (place == at)] = number

        def described(n: int) -> tuple[Fact, str, str]:
            entry, context = self.entries[slot[n]], self.questions[rows[owner[n]]].context or ()
            fact = context[place[n]] if place[n] >= 0 else self.slots.memory[entry.fact]
            return fact, fact.text if self.value is self.key else " ".join(entry.key), entry.value

        def spelt(c: int) -> list[str]:
            name = self.texts[text[c]]
            return [*filter(None, name.split(MEMBERS) if self.slots.story else [name])]

        tensor = torch.from_numpy
        return BagBatch._make(
            [
                *map(tensor, (np.where(unknown, UNKNOWN, word), signs * unknown[:, None], role)),
                *(Bags(*map(tensor, (part, *layout))) for part, layout in zip(parts, layouts)),
                *map(tensor, (owner, age, supporting, asker, right)),
                spelt,
                described,
            ]
        )


def _triples(memory: Sequence[Fact], questions: Sequence[Question]) -> bool:
    return any(facts[0].triple for facts in (memory, *(question.context for question in questions)) if facts)
