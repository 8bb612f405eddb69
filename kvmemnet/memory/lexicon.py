"""What a model knows of its language. All of it is counted from the training questions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os.path import commonprefix

from kvmemnet.readers.words import compounds, words
from kvmemnet.records import Fact, Question

GAP, UNKNOWN = 0, 1  # ids of the mark between sentences, and of any word outside the vocabulary
FEW = 3  # the fewest sightings that make a word known, a blank a name's place, or an ending an inflection


@dataclass
class Lexicon:
    vocabulary: list[str] = field(default_factory=lambda: ["<gap>", "<unknown>"])
    labels: list[str] = field(default_factory=lambda: [""])  # answers that memory need not spell; "" ends an answer
    names: list[str] = field(default_factory=list)  # words that stand for a person, place or thing
    linking: list[str] = field(default_factory=list)  # other words through which a chain may pass
    lemmas: dict[str, str] = field(default_factory=dict)  # inflected word -> the form that answers take
    spellings: dict[str, str] = field(default_factory=dict)  # a story's phrase -> its label, where they differ
    anchors: dict[str, list[int]] = field(default_factory=dict)  # question pattern -> words that memory must hold
    recalled: list[str] = field(default_factory=list)  # question patterns answered by a name that the story lacks
    longest: int = 1  # the most steps in an ordered answer
    most_names: int = 0  # that a training story usually had; 0 if they were not counted
    replies: list[list[str | None]] = field(default_factory=list)  # of a dialogue: wordings, with None for a blank
    # Only the bundled model has these. Further training drops them, since it teaches new kinds of sentence.
    cues: dict[str, list[float]] = field(default_factory=dict)  # the sieve's weights
    pronouns: list[str] = field(default_factory=list)  # words that may lean on the sentence before

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.vocabulary)}

    @cached_property
    def common(self) -> set[str]:
        return set(self.vocabulary) - set(self.names)

    def words(self, text: str) -> list[str]:
        return compounds(text) if self.replies else words(text)

    def symbols(self, text: str) -> list[str]:
        return [self.lemmas.get(word, word) for word in self.words(text)]

    def ending(self, word: str) -> str:
        return "-" + word[len(commonprefix([word, self.lemmas[word]])) :]

    def pattern(self, symbols: Sequence[str]) -> str:
        return " ".join(symbol if symbol in self.common else "_" for symbol in symbols)

    def needs(self, question: str) -> list[list[str]]:
        """Groups of words. Memory can answer the question only if it holds a word of each group."""
        if self.replies:  # a turn of a dialogue brings its own news
            return []
        symbols = self.symbols(question)
        if (places := self.anchors.get(self.pattern(symbols))) is not None:
            return [[symbols[place]] for place in places]
        return [[symbol for symbol in symbols if symbol not in self.common] or symbols]

    def name_flags(self, others: Iterable[str] = ()) -> list[bool]:
        """For each word of the vocabulary, whether it is a name, the unknown word or one of the others."""
        names = {self.vocabulary[UNKNOWN], *self.names, *others}
        return [word in names for word in self.vocabulary]

    def with_words(self, new: Iterable[str]) -> list[str]:
        return list(dict.fromkeys([*self.vocabulary, *new]))


def in_story(questions: Sequence[Question], memory: Sequence[Fact]) -> Sequence[Question]:
    """The questions, each with the shared memory told before its own context."""
    story = tuple(memory)
    return [q._replace(context=story + (q.context or ())) for q in questions] if story else questions
