"""Stories as slots. A slot is a sentence: its key is the wording, and its values are the symbols it mentions.

B questions, N slots, U distinct wordings, K their tokens, M mentions (the tokens of every slot),
Y symbols (the distinct words of each question's story), T members of an answer.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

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


class StoryBatch(NamedTuple):
    questions: list[Question]
    sentences: Sentences
    question: Tensor  # B -> U
    asked_token: Tensor  # the questions' tokens -> K
    asked_symbol: Tensor  # the questions' tokens -> Y
    slot: Tensor  # N -> U
    owner: Tensor  # N -> B
    first_slot: Tensor  # B + 1 -> N
    token: Tensor  # M -> K
    symbol: Tensor  # M -> Y
    holder: Tensor  # M -> N
    symbol_owner: Tensor  # Y -> B
    prints: Tensor  # M + 1: running sum of the mentions' fingerprints; a difference identifies a phrase
    targets: Targets | None


def fingerprints(ids: np.ndarray) -> np.ndarray:
    """Scatter word numbers over 64 bits, so that sums of different phrases differ."""
    mixed = (ids + 1) * 0x2545F4914F6CDD1D
    return (mixed ^ (mixed >> 29)) * 0x1B03738712FAD5C9


def phrase_prints(phrases: Ragged) -> np.ndarray:
    return np.diff(np.append(0, fingerprints(phrases.values).cumsum())[phrases.starts])


class StorySlots:
    def __init__(self, lexicon: Lexicon, settings: Settings, memory: Sequence[Fact]) -> None:
        self.lexicon, self.settings, self.memory = lexicon, settings, tuple(memory)
        self.is_name = np.isin(lexicon.vocabulary, lexicon.names) & ~np.isin(lexicon.vocabulary, words(settings.meaningful))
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
        anonymous = (
            (rng.random(count) < slots.settings.anonymous) & self.nameless[rows] if rng else np.zeros(count, bool)
        )
        versions = np.concatenate([stories.values, self.asked[rows]]) * 2 + anonymous[owner]
        distinct, sentence = np.unique(versions, return_inverse=True)

        tokens = self.tokens.take(distinct // 2)
        known = np.where(tokens.values < size, tokens.values, UNKNOWN)
        word, ending = slots.lemma[known], slots.ending[known]
        identity = np.where(known == UNKNOWN, tokens.values, word)
        if rng:
            dropped = rng.random(size) < slots.settings.word_dropout
            hidden = dropped[word] | slots.is_name[word] & (distinct % 2 == 1)[tokens.owners]
            word = np.where(hidden & (word != GAP), UNKNOWN, word)
        # Sentences that differ only in their unknown words are encoded once.
        place = np.arange(len(word)) - tokens.starts[tokens.owners]
        wordings = phrase_prints(Ragged((place * size + word) * size + ending, tokens.starts))
        _, example, wording = np.unique(wordings, return_index=True, return_inverse=True)
        encoded = Ragged(np.arange(len(word)), tokens.starts).take(example)
        sentences = word[encoded.values], ending[encoded.values], encoded.owners, encoded.starts

        mentions = Ragged(np.arange(len(word)), tokens.starts).take(sentence)
        real = word[mentions.values] != GAP
        token, holder = mentions.values[real], mentions.owners[real]
        symbols, symbol = np.unique(owner[holder] * len(self.numbers) + identity[token], return_inverse=True)
        n = len(stories.values)
        m = np.searchsorted(holder, n)
        prints = np.append(0, fingerprints(identity[token[:m]]).cumsum())
        sentence = wording[sentence]
        token = encoded.starts[sentence[holder]] + place[token]
        arrays = (
            sentence[n:],
            token[m:],
            symbol[m:],
            sentence[:n],
            owner[:n],
            stories.starts,
            token[:m],
            symbol[:m],
            holder[:m],
            symbols // len(self.numbers),
            prints,
        )
        questions = [self.questions[row] for row in rows]
        targets = self._targets(questions, stories.starts) if rng else None
        return StoryBatch._make(
            [questions, Sentences(*map(torch.from_numpy, sentences)), *map(torch.from_numpy, arrays), targets]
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
        ordered = torch.tensor([q.match == "sequence" for q in questions])
        prints, length = torch.from_numpy(members).unbind(2)
        return Targets(prints, length, ordered, torch.tensor(steps), torch.from_numpy(supporting))
