"""Which slots and candidates each question gets, by the paper's key hashing or from its own story."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kvmemnet.memory.index import Index
from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.memory.names import Entities
from kvmemnet.memory.paper.dictionary import question_words, story_labels
from kvmemnet.memory.paper.layouts import CENTRE, lay_out
from kvmemnet.readers.words import fold, spelling, words
from kvmemnet.records import Fact, Question
from kvmemnet.settings import Settings

FREQUENT = 1000  # the paper's F: a word in this many keys is a stop word


class Entry(NamedTuple):
    """A slot, with the answers that it makes candidates."""

    key: tuple[str, ...]
    value: str
    fact: int
    offers: Sequence[str]


def hashed(index: Index, asked: Iterable[str]) -> list[int]:
    """The slots whose keys share a word with the question. If every word is frequent, the rarest is used."""
    rarest_first = sorted((word for word in asked if word in index), key=lambda word: len(index[word]))
    rare = [word for word in rarest_first if len(index[word]) < FREQUENT]
    return sorted(index.holding_any(rare or rarest_first[:1]))


class HashedMemory:
    """Triples or documents. A question reads the slots that it hashes to, and all those of its own context."""

    story = False

    def __init__(self, lexicon: Lexicon, settings: Settings, memory: Sequence[Fact]) -> None:
        self.lexicon, self.settings, self.facts = lexicon, settings, tuple(memory)
        self.selection = settings.slots == "selection" and not any(fact.triple for fact in self.facts[:1])
        self.phrases = Entities(lexicon.names)
        self.entries = [] if self.story else self.laid_out(self.facts, lexicon.names)
        self.index = Index((word.removeprefix(CENTRE) for word in entry.key) for entry in self.entries)
        self.entities = self.named(self.entries, self.facts)

    def laid_out(self, facts: Sequence[Fact], phrases: Sequence[str]) -> list[Entry]:
        """A slot offers its value, or if that is a whole sentence, the entities in it."""
        slots = lay_out(facts, self.settings.slots, phrases)
        if self.settings.slots != "sentence" or any(fact.triple for fact in facts[:1]):
            return [Entry(*slot, (slot.value,)) for slot in slots]
        mentioned = defaultdict(list)
        for window in lay_out(facts, "window", phrases):
            mentioned[window.fact].append(window.value)
        return [Entry(*slot, mentioned[slot.fact]) for slot in slots]

    def alone(self, fact: Fact) -> list[Entry]:
        """A fact of a context is laid out by itself, so that no question depends on those asked with it."""
        return self.laid_out([fact], [self.phrases.names[m.entity] for m in self.phrases.mentions(words(fact.text))])

    def named(self, entries: Iterable[Entry], facts: Iterable[Fact]) -> Entities:
        """The entities that a question may name."""
        names = [*(name for entry in entries for name in entry.offers), *(f.title for f in facts if f.title)]
        return Entities(() if self.selection else dict.fromkeys(names))

    def asked(self, question: Question, own: Iterable[Entry]) -> tuple[list[str], list[int]]:
        """The question's words, and the slots of memory to read. As in the paper's code, only entities are hashed."""
        if self.selection:
            return words(question.text), hashed(self.index, words(question.text))
        entities = [self.entities, self.named(own, question.context)] if question.context else [self.entities]
        said, names = question_words(question.text, *entities)
        return said, hashed(self.index, names)

    def words(self, text: str) -> list[str]:
        """Of a value or a candidate."""
        return words(text) if self.selection else [fold(text)]

    def wanted(self, question: Question) -> Sequence[str]:
        """The right candidates. The empty one is "I don't know"."""
        return question.answers or [""]


class StoryMemory(HashedMemory):
    """A story is read whole. Its candidates are the answers seen in training, and its own unknown words."""

    story = True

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
