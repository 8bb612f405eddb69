"""Stories as slots. A slot is a sentence: its key is the wording, and its values are the symbols it mentions.

B questions, N slots, U distinct wordings, K their tokens, M mentions (the tokens of every slot),
Y symbols (the distinct words of each question's story), T members of an answer.
"X -> Y" marks a tensor that gives, for each of the X, its place among the Y.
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


class Wordings(NamedTuple):
    """Distinct sentences end to end, each closed by a gap token."""

    word: Tensor  # K: vocabulary id
    ending: Tensor  # K: vocabulary id of the inflection
    sentence: Tensor  # K -> U
    starts: Tensor  # U + 1 -> K


class Targets(NamedTuple):
    prints: Tensor  # B, T: the fingerprint of each member of the answer
    length: Tensor  # B, T: words in each member; 0 past the last
    ordered: Tensor  # B: whether the members must come in this order
    steps: Tensor  # B: members to give, which is 1 where they are alternatives
    supporting: Tensor  # N: whether the answer is known to rest on this slot
    wording: Tensor | None = None  # B: of a dialogue's reply


class Mentions(NamedTuple):
    token: Tensor  # M -> K
    symbol: Tensor  # M -> Y
    holder: Tensor  # M -> N


class StoryBatch(NamedTuple):
    questions: list[Question]
    sentences: Wordings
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
    """Scatters word numbers over 64 bits, so that sums of different phrases differ."""
    mixed = (ids + 1) * 0x2545F4914F6CDD1D
    return (mixed ^ (mixed >> 29)) * 0x1B03738712FAD5C9


def phrase_prints(phrases: Ragged) -> np.ndarray:
    """The sum of the fingerprints of each phrase's words."""
    running = np.append(0, fingerprints(phrases.values).cumsum())
    return np.diff(running[phrases.starts])


def distinct_wordings(tokens: Ragged, ending: np.ndarray, size: int) -> tuple[Wordings, np.ndarray, np.ndarray]:
    """Sentences that differ only in their unknown words, once each, and where each sentence and each token went."""
    index = np.arange(len(ending))
    place = index - tokens.starts[tokens.owners]
    placed_words = (place * size + tokens.values) * size + ending
    prints = phrase_prints(Ragged(placed_words, tokens.starts))
    _, first_example, wording = np.unique(prints, return_index=True, return_inverse=True)
    kept = Ragged(index, tokens.starts).take(first_example)
    wordings = Wordings(*map(as_tensor, (tokens.values[kept.values], ending[kept.values], kept.owners, kept.starts)))
    return wordings, wording, kept.starts[wording[tokens.owners]] + place


class StorySlots:
    """G. Its arrays have a row for each word of the vocabulary."""

    def __init__(self, lexicon: Lexicon, settings: Settings, memory: Sequence[Fact]) -> None:
        self.lexicon, self.settings, self.memory = lexicon, settings, tuple(memory)
        vocabulary, ids = lexicon.vocabulary, lexicon.ids
        self.is_name = np.isin(vocabulary, lexicon.names) & ~np.isin(vocabulary, words(settings.meaningful))
        self.lemma = np.array([ids[lexicon.lemmas.get(word, word)] for word in vocabulary])
        self.ending = np.array([ids[lexicon.ending(word)] if word in lexicon.lemmas else GAP for word in ids])

    def __call__(self, questions: Sequence[Question]) -> "StoryExamples":
        return StoryExamples(self, questions)


class Tokens(NamedTuple):
    """The words of some sentences, as the network is to see them."""

    word: Ragged  # vocabulary ids, with UNKNOWN for those that are hidden
    ending: np.ndarray
    identity: np.ndarray  # equal for the forms of one word, known or not


class StoryExamples:
    """Questions with their slots, numbered once and drawn in batches."""

    def __init__(self, slots: StorySlots, questions: Sequence[Question]) -> None:
        self.slots = slots
        self.questions = questions = in_story(questions, slots.memory)
        self.word_numbers = Numbering(slots.lexicon.ids)  # unknown words come after the vocabulary
        texts = Numbering()
        self.stories = Ragged.of([[texts[fact.text] for fact in q.context or ()] for q in questions])
        self.asked = np.array([texts[q.text] for q in questions])
        self.tokens = Ragged.of(
            [[*map(self.word_numbers.__getitem__, slots.lexicon.words(text)), GAP] for text in texts]
        )
        self.sizes = self.stories.sizes
        self.phrase = cache(self._phrase)

    def batch(self, rows: np.ndarray, rng: np.random.Generator | None = None) -> StoryBatch:
        """With a random generator, the batch is for training: it hides words, and holds the answers."""
        stories, questions = self.stories.take(rows), [self.questions[row] for row in rows]
        slot_count = len(stories.values)

        # 1. The batch's sentences are the slots, and then the questions.
        text = np.concatenate([stories.values, self.asked[rows]])
        owner = np.concatenate([stories.owners, np.arange(len(rows))])

        # 2. A text is looked up once with its names, and once without them.
        anonymous = self._anonymous(rows, rng)[owner]
        versions, version = np.unique(2 * text + anonymous, return_inverse=True)
        tokens = self._tokens(*np.divmod(versions, 2), rng)

        # 3. Each wording is encoded once, however many slots have it.
        wordings, wording, encoded = distinct_wordings(tokens.word, tokens.ending, len(self.slots.lemma))

        # 4. Every word of every sentence is a mention of a symbol of its own story.
        not_gaps = np.flatnonzero(tokens.word.values != GAP)
        mentions = Ragged(not_gaps, np.searchsorted(not_gaps, tokens.word.starts)).take(version)
        token, holder = mentions.values, mentions.owners
        word_count = len(self.word_numbers)
        symbols, symbol = np.unique(owner[holder] * word_count + tokens.identity[token], return_inverse=True)
        is_told, columns = holder < slot_count, (encoded[token], symbol, holder)

        return StoryBatch(
            questions=questions,
            sentences=wordings,
            question=as_tensor(wording[version[slot_count:]]),
            slot=as_tensor(wording[version[:slot_count]]),
            owner=as_tensor(owner[:slot_count]),
            first_slot=as_tensor(stories.starts),
            asked=Mentions(*(as_tensor(column[~is_told]) for column in columns)),
            told=Mentions(*(as_tensor(column[is_told]) for column in columns)),
            symbol_owner=as_tensor(symbols // word_count),
            prints=as_tensor(np.append(0, fingerprints(tokens.identity)[token[is_told]].cumsum())),
            targets=self.targets(rows, stories.starts) if rng else None,
        )

    def _anonymous(self, rows: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        """The questions whose names training hides, so that the network must follow who is who."""
        if not rng:
            return np.zeros(len(rows), bool)
        return (rng.random(len(rows)) < self.slots.settings.anonymous) & self._needs_no_names[rows]

    @cached_property
    def _needs_no_names(self) -> np.ndarray:
        """Whether each question can be answered without knowing what its names mean."""
        lexicon, recalled = self.slots.lexicon, set(self.slots.lexicon.recalled)
        return np.array([lexicon.pattern(lexicon.symbols(q.text)) not in recalled for q in self.questions])

    def _tokens(self, texts: np.ndarray, anonymous: np.ndarray, rng: np.random.Generator | None) -> Tokens:
        slots, tokens, vocabulary_size = self.slots, self.tokens.take(texts), len(self.slots.lemma)
        known = np.where(tokens.values < vocabulary_size, tokens.values, UNKNOWN)
        word = slots.lemma[known]
        identity = np.where(known == UNKNOWN, tokens.values, word)
        if rng:
            dropped = rng.random(vocabulary_size) < slots.settings.word_dropout
            hidden = dropped[word] | slots.is_name[word] & (anonymous == 1)[tokens.owners]
            word = np.where(hidden & (known != GAP), UNKNOWN, word)
        return Tokens(Ragged(word, tokens.starts), slots.ending[known], identity)

    def targets(self, rows: np.ndarray, first_slot: np.ndarray) -> Targets:
        questions = [self.questions[row] for row in rows]
        most_members = max(len(question.answers or ()) for question in questions)
        prints, length = np.zeros((2, len(questions), most_members + 1), np.int64)  # the last step stops
        supporting = np.zeros(first_slot[-1], bool)
        for row, question in enumerate(questions):
            for step, member in enumerate(question.answers or ()):
                prints[row, step], length[row, step] = self.phrase(member)
            if self.slots.settings.supporting:
                own_context = supporting[first_slot[row] + len(self.slots.memory) :]
                own_context[list(question.supporting)] = True
        ordered = [question.match == "sequence" for question in questions]
        steps = [_members_to_give(question) for question in questions]
        return Targets(*map(as_tensor, (prints, length, ordered, steps, supporting)))

    def _phrase(self, text: str) -> tuple[int, int]:
        """Its fingerprint and its number of words."""
        phrase = [self.word_numbers[symbol] for symbol in self.slots.lexicon.symbols(text) or [fold(text)]]
        return phrase_prints(Ragged.of([phrase]))[0], len(phrase)


def _members_to_give(question: Question) -> int:
    """Of alternatives, one is enough."""
    members = len(question.answers or ())
    return min(members, 1) if question.match == "any" else members
