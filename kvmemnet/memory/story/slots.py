"""Stories as slots. A slot is a sentence: its key is the wording, and its values are the symbols it mentions.

B questions, N slots, U distinct wordings, K their tokens, M mentions (the tokens of every slot),
Y symbols (the distinct words of each question's story), T members of an answer.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from torch import Tensor, as_tensor

from kvmemnet.memory.lexicon import GAP, UNKNOWN, Lexicon, in_story
from kvmemnet.memory.ragged import Numbering, Ragged
from kvmemnet.readers.words import fold, words
from kvmemnet.records import Fact, Question
from kvmemnet.settings import Settings


class Sentences(NamedTuple):
    """Distinct sentences end to end, each closed by a gap token."""

    word: Tensor  # K: vocabulary id
    ending: Tensor  # K: vocabulary id of the inflection
    sentence: Tensor  # K -> U
    starts: Tensor  # U + 1 -> K


class Targets(NamedTuple):
    prints: Tensor  # B, T
    length: Tensor  # B, T: words in each member; 0 past the last
    ordered: Tensor  # B
    steps: Tensor  # B: members to give, which is 1 where they are alternatives
    supporting: Tensor  # N


class Mentions(NamedTuple):
    token: Tensor  # M -> K
    symbol: Tensor  # M -> Y
    holder: Tensor  # M -> N


class StoryBatch(NamedTuple):
    questions: list[Question]
    sentences: Sentences
    question: Tensor  # B -> U
    slot: Tensor  # N -> U
    owner: Tensor  # N -> B
    first_slot: Tensor  # B + 1 -> N
    asked: Mentions  # the words of the questions
    told: Mentions  # the words of the slots
    symbol_owner: Tensor  # Y -> B
    prints: Tensor  # M + 1: running sum of the words' fingerprints; a difference identifies a phrase
    targets: Targets | None


def fingerprints(ids: np.ndarray) -> np.ndarray:
    """Scatter word numbers over 64 bits, so that sums of different phrases differ."""
    mixed = (ids + 1) * 0x2545F4914F6CDD1D
    return (mixed ^ (mixed >> 29)) * 0x1B03738712FAD5C9


def phrase_prints(phrases: Ragged) -> np.ndarray:
    return np.diff(np.append(0, fingerprints(phrases.values).cumsum())[phrases.starts])


def distinct_wordings(tokens: Ragged, ending: np.ndarray, size: int) -> tuple[Sentences, np.ndarray, np.ndarray]:
    """Sentences that differ only in their unknown words, once each, and where each sentence and token went."""
    index = np.arange(len(ending))
    place = index - tokens.starts[tokens.owners]
    prints = phrase_prints(Ragged((place * size + tokens.values) * size + ending, tokens.starts))
    _, example, wording = np.unique(prints, return_index=True, return_inverse=True)
    kept = Ragged(index, tokens.starts).take(example)
    sentences = Sentences(*map(as_tensor, (tokens.values[kept.values], ending[kept.values], kept.owners, kept.starts)))
    return sentences, wording, kept.starts[wording[tokens.owners]] + place


class StorySlots:
    def __init__(self, lexicon: Lexicon, settings: Settings, memory: Sequence[Fact]) -> None:
        self.lexicon, self.settings, self.memory = lexicon, settings, tuple(memory)
        self.is_name = np.isin(lexicon.vocabulary, lexicon.names) & ~np.isin(
            lexicon.vocabulary, words(settings.meaningful)
        )
        self.lemma = np.array([lexicon.ids[lexicon.lemmas.get(word, word)] for word in lexicon.vocabulary])
        self.ending = np.array([lexicon.ids[lexicon.ending(w)] if w in lexicon.lemmas else GAP for w in lexicon.ids])

    def __call__(self, questions: Sequence[Question]) -> "Stories":
        return Stories(self, questions)


class Stories:
    """Questions with their slots, numbered once and drawn in batches."""

    def __init__(self, slots: StorySlots, questions: Sequence[Question]) -> None:
        self.slots = slots
        self.questions = questions = in_story(questions, slots.memory)
        self.numbers, texts = Numbering(slots.lexicon.ids), Numbering()
        self.stories = Ragged.of([[texts[fact.text] for fact in q.context or ()] for q in questions])
        self.asked = np.array([texts[q.text] for q in questions])
        self.tokens = Ragged.of([[*map(self.numbers.__getitem__, words(text)), GAP] for text in texts])
        self.sizes = self.stories.sizes
        self.phrase = cache(self._phrase)

    @cached_property
    def nameless(self) -> np.ndarray:
        """Whether each question can be answered without knowing what its names mean."""
        lexicon, recalled = self.slots.lexicon, set(self.slots.lexicon.recalled)
        return np.array([lexicon.pattern(lexicon.symbols(q.text)) not in recalled for q in self.questions])

    def _phrase(self, text: str) -> tuple[int, int]:
        phrase = [self.numbers[symbol] for symbol in self.slots.lexicon.symbols(text) or [fold(text)]]
        return phrase_prints(Ragged.of([phrase]))[0], len(phrase)

    def batch(self, rows: np.ndarray, rng: np.random.Generator | None = None) -> StoryBatch:
        """With a random generator, the batch is for training: it hides words, and holds the answers."""
        slots, count, size = self.slots, len(rows), len(self.slots.lemma)
        stories = self.stories.take(rows)
        owner = np.concatenate([stories.owners, np.arange(count)])  # the slots, then the questions
        anonymous = np.zeros(count, bool)
        if rng:
            anonymous = (rng.random(count) < slots.settings.anonymous) & self.nameless[rows]
        versions = np.concatenate([stories.values, self.asked[rows]]) * 2 + anonymous[owner]
        distinct, sentence = np.unique(versions, return_inverse=True)

        tokens = self.tokens.take(distinct // 2)
        known = np.where(tokens.values < size, tokens.values, UNKNOWN)
        word, ending = slots.lemma[known], slots.ending[known]
        identity, real = np.where(known == UNKNOWN, tokens.values, word), known != GAP
        if rng:
            dropped = rng.random(size) < slots.settings.word_dropout
            hidden = dropped[word] | slots.is_name[word] & (distinct % 2 == 1)[tokens.owners]
            word = np.where(hidden & real, UNKNOWN, word)
        sentences, wording, encoded = distinct_wordings(Ragged(word, tokens.starts), ending, size)

        entries = np.flatnonzero(real)
        mentions = Ragged(entries, np.searchsorted(entries, tokens.starts)).take(sentence)
        token, holder = mentions.values, mentions.owners
        symbols, symbol = np.unique(owner[holder] * len(self.numbers) + identity[token], return_inverse=True)
        n, questions = len(stories.values), [self.questions[row] for row in rows]
        told = holder < n
        return StoryBatch(
            questions=questions,
            sentences=sentences,
            question=as_tensor(wording[sentence[n:]]),
            slot=as_tensor(wording[sentence[:n]]),
            owner=as_tensor(owner[:n]),
            first_slot=as_tensor(stories.starts),
            asked=Mentions(*(as_tensor(x[~told]) for x in (encoded[token], symbol, holder))),
            told=Mentions(*(as_tensor(x[told]) for x in (encoded[token], symbol, holder))),
            symbol_owner=as_tensor(symbols // len(self.numbers)),
            prints=as_tensor(np.append(0, fingerprints(identity)[token[told]].cumsum())),
            targets=self._targets(questions, stories.starts) if rng else None,
        )

    def _targets(self, questions: list[Question], starts: np.ndarray) -> Targets:
        members = np.zeros((len(questions), max(len(q.answers or ()) for q in questions) + 1, 2), np.int64)
        supporting = np.zeros(starts[-1], bool)
        for row, question in enumerate(questions):
            for step, member in enumerate(question.answers or ()):
                members[row, step] = self.phrase(member)
            if self.slots.settings.supporting:
                supporting[starts[row] + len(self.slots.memory) :][list(question.supporting)] = True
        steps = [len(q.answers or ()) and 1 if q.match == "any" else len(q.answers or ()) for q in questions]
        ordered = as_tensor([q.match == "sequence" for q in questions])
        prints, length = as_tensor(members).unbind(2)
        return Targets(prints, length, ordered, as_tensor(steps), as_tensor(supporting))
