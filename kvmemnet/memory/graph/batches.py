"""Questions about a graph, in batches. A candidate is a question with one of its names taken for the topic.

B questions, C candidates, W distinct wordings (a candidate's words with the topic masked), T their words.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from random import Random
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from kvmemnet.memory.facts import Triples
from kvmemnet.memory.graph.lexicon import NO_MENTION, PREFIXES, TOPIC, prefixes
from kvmemnet.memory.graph.loaded import Graph, GraphEntities
from kvmemnet.memory.graph.stored import StoredGraph
from kvmemnet.memory.lexicon import GAP, UNKNOWN, Lexicon
from kvmemnet.memory.names import BRACKETS, NO_ENTITY, Mention, is_inside
from kvmemnet.memory.ragged import Numbering
from kvmemnet.readers.words import words
from kvmemnet.records import Fact, Kind, Question
from kvmemnet.settings import Settings

TRAITS = 3  # of a mention: whether it is inside a longer one, whether it has an unknown word, and its length
SOUGHT = 8  # answers of a question that a training step makes sure to look for
MOST_CANDIDATES = 6  # of a question in a training step
REWORDED = 0.75  # share of the candidates in training
LONGER_NAME_HIDDEN = 0.3  # share of them that are shown as if memory had no longer name around the topic
USUAL_SLOTS = 12  # that a question reads, for sizing batches
MANY, WORTH = 500, 150  # questions that make a data set, and triples that load in the time that one takes to hash


class GraphBatch(NamedTuple):
    graph: Graph
    size: int  # B
    words: Tensor  # W, T, 3: vocabulary ids of each word and its prefixes
    wording: Tensor  # C -> W
    owner: np.ndarray  # C -> B
    topic: np.ndarray  # C: the entity, or NO_ENTITY if there is none to start from
    traits: Tensor  # C, TRAITS
    given: Tensor  # C: brackets say that this is the topic
    decoy: Tensor  # C: brackets say that it is not
    rng: np.random.Generator | None  # in training only, as are:
    sought: np.ndarray  # B, SOUGHT: some of the answers, then NO_ENTITY
    answers: np.ndarray  # question * graph.size + entity, for all of them


class Candidate(NamedTuple):
    words: list[str]  # with the topic masked
    topic: int
    traits: list[float]
    given: bool
    decoy: bool


class Topics(NamedTuple):
    """What a question may be about."""

    said: list[str]
    possible: list[Mention]
    decoys: list[Mention]  # names outside the brackets, from which training learns what a topic is not
    every: list[Mention]
    is_marked: bool


class GraphSlots:
    """G, for triples and for documents."""

    def __init__(self, kind: Kind, lexicon: Lexicon, settings: Settings, memory: Sequence[Fact]) -> None:
        self.kind, self.lexicon, self.settings = kind, lexicon, settings
        self.memory = memory
        self._whole: Graph | None = None
        self._stored: StoredGraph | None = None

    def graph(self, questions: int) -> Graph:
        """Triples stay in their store, unless there are so many questions that loading them all is quicker."""
        if isinstance(self.memory, Triples) and not self._whole:
            memory = self.memory.memory
            if questions < MANY or questions * WORTH < sum(memory.relations().values()):
                if not self._stored or self._stored.spent:
                    self._stored = StoredGraph(memory, self.lexicon)
                return cast(Graph, self._stored)  # it has all that answering needs of a Graph
        self._whole = self._whole or Graph([self.memory], self.lexicon, self.kind)
        return self._whole

    def __call__(self, questions: Sequence[Question]) -> "GraphExamples":
        return GraphExamples(self, questions)


class GraphExamples:
    """Questions, ready to be drawn in batches. One that has a context reads that in place of the memory."""

    def __init__(self, slots: GraphSlots, questions: Sequence[Question]) -> None:
        self.questions, self.lexicon, self.noise = questions, slots.lexicon, slots.settings.word_dropout
        contexts = Numbering()
        self.context = [contexts[question.context or None] for question in questions]
        memories = [context or slots.memory for context in contexts]
        self.graph = Graph(memories, slots.lexicon, slots.kind) if any(contexts) else slots.graph(len(questions))
        self.sizes = np.full(len(questions), USUAL_SLOTS)
        ids = slots.lexicon.ids
        self.ids = cache(lambda word: (ids.get(word, UNKNOWN), *(ids.get(prefix, GAP) for prefix in prefixes(word))))

    def batch(self, rows: np.ndarray, rng: np.random.Generator | None = None) -> GraphBatch:
        """With a random generator, the batch is for training: it rewords the questions, and holds the answers."""
        random = Random(int(rng.integers(2**63))) if rng else None
        candidates, owners = list[Candidate](), list[int]()
        sought, answers = np.full((len(rows), SOUGHT), NO_ENTITY), list[int]()
        for owner, row in enumerate(rows):
            question, names = self.questions[row], self.graph.names[self.context[row]]
            topics = self._topics(question.text, names, random)
            if random:
                right = sorted({names.resolve(names.number(a), a) for a in question.answers or ()} - {NO_ENTITY})
                answers += [owner * self.graph.size + entity for entity in right]
                sought[owner, : len(right)] = random.sample(right, min(SOUGHT, len(right)))
            own = list(self._candidates(question.text, topics, names, random))
            candidates += own
            owners += [owner] * len(own)
        wordings = Numbering()
        wording = [wordings[tuple(map(self.ids, candidate.words))] for candidate in candidates]
        _, topic, traits, given, decoy = zip(*candidates)
        return GraphBatch(
            graph=self.graph,
            size=len(rows),
            words=_padded(list(wordings)),
            wording=torch.tensor(wording),
            owner=np.array(owners),
            topic=np.array(topic),
            traits=torch.tensor(traits),
            given=torch.tensor(given),
            decoy=torch.tensor(decoy),
            rng=rng,
            sought=sought,
            answers=np.array(answers, np.int64),
        )

    def _topics(self, text: str, names: GraphEntities, random: Random | None) -> Topics:
        said, mentions = names.in_question(text)
        is_marked = bool(BRACKETS.search(text))
        every = list(names.mentions(said)) if is_marked and random else mentions
        decoys = [mention for mention in every if mention not in mentions]
        possible = mentions if is_marked else self._whole_names(text, said, mentions)
        if random:  # one decoy, and a few topics, mostly the longest
            decoys = random.sample(decoys, min(1, len(decoys)))
            possible = sorted(possible, key=lambda m: m.start - m.end - 2 * random.random())[:MOST_CANDIDATES]
        return Topics(said, possible, decoys, every, is_marked)

    def _candidates(
        self, text: str, topics: Topics, names: GraphEntities, random: Random | None
    ) -> Iterator[Candidate]:
        said = topics.said
        for mention in [*topics.possible, *topics.decoys] or [NO_MENTION]:
            masked = [*said[: mention.start], TOPIC, *said[mention.end :]]
            if random and random.random() < REWORDED:
                masked = self._reworded(masked, random)
            is_decoy = mention not in topics.possible
            around = () if random and random.random() < LONGER_NAME_HIDDEN else topics.every
            yield Candidate(
                words=masked,
                topic=NO_ENTITY if is_decoy else names.resolve(mention.entity, text),
                traits=self._traits(said, mention, around),
                given=topics.is_marked and len(topics.possible) == 1 and not is_decoy,
                decoy=is_decoy,
            )

    def _whole_names(self, text: str, said: list[str], mentions: list[Mention]) -> list[Mention]:
        """Drops a mention beside an unknown word with a capital: it is part of a name that memory lacks."""
        capitals = words(" ".join(word for word in text.split()[1:] if word != word.lower()))
        strange = {word for word in capitals if word not in self.lexicon.ids}
        return [m for m in mentions if strange.isdisjoint(said[m.start - 1 : m.start] + said[m.end : m.end + 1])]

    def _traits(self, said: list[str], mention: Mention, others: Sequence[Mention]) -> list[float]:
        name = said[mention.start : mention.end]
        has_unknown_word = any(word not in self.lexicon.ids for word in name)
        return [2 * is_inside(mention, others), has_unknown_word, min(len(name), 4) / 2]

    def _reworded(self, said: list[str], random: Random) -> list[str]:
        """Words added, lost, inflected and moved, as when someone else asks."""
        vocabulary, noise, noisy = self.lexicon.vocabulary, 2 * self.noise * random.random(), []
        for word in said:
            if random.random() < 2 * noise:
                noisy.append(random.choice([vocabulary[UNKNOWN], random.choice(vocabulary)]))
            if word == TOPIC or random.random() > 2.5 * noise:
                noisy.append(word)
            else:  # no known word has a "~", so only the prefixes before it are recognised
                inflected = [[word[: PREFIXES[0]] + "~"], [word + "~"]] if len(word) >= PREFIXES[-1] else []
                noisy += random.choice([[], [vocabulary[UNKNOWN]], *inflected])
        spread = 12 * noise if random.random() < 0.5 else 0
        places = sorted(range(len(noisy)), key=lambda place: place + random.gauss(0, spread))
        return [noisy[place] for place in places if noisy[place] != vocabulary[GAP]]


def _padded(wordings: list[tuple[tuple[int, ...], ...]]) -> Tensor:
    ids = np.full((len(wordings), max(map(len, wordings)), 1 + len(PREFIXES)), GAP, np.int64)
    for row, wording in zip(ids, wordings):
        row[: len(wording)] = wording
    return torch.from_numpy(ids)
