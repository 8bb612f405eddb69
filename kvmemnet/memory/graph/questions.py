"""Questions about a graph. A candidate is a question read with one of its mentions as the topic.

B questions, C candidates, W distinct wordings (a candidate's words with the topic masked), T their words.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from random import Random
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from kvmemnet.errors import InputError
from kvmemnet.memory.facts import Triples
from kvmemnet.memory.graph.links import document_links, triple_links
from kvmemnet.memory.graph.loaded import Graph, Names
from kvmemnet.memory.graph.stored import StoredGraph
from kvmemnet.memory.lexicon import FEW, GAP, UNKNOWN, Lexicon
from kvmemnet.memory.names import BRACKETS, Entities, Mention
from kvmemnet.memory.ragged import Numbering
from kvmemnet.readers.words import words
from kvmemnet.records import Fact, Kind, Question
from kvmemnet.settings import Settings

TOPIC = "<topic>"
STEMS = 3, 5  # a word is also known by this many of its first letters
TRAITS = 3  # of a mention: whether it is inside a longer one, whether it has an unknown word, and its length
SOUGHT = 8  # answers of a question that a training step makes sure to look for
MOST_CANDIDATES = 6  # of a question in a training step
MANY, WORTH = 500, 150  # questions that make a data set, and triples that load in the time that one takes to hash


class GraphBatch(NamedTuple):
    graph: Graph
    size: int  # B
    words: Tensor  # W, T, 3: vocabulary ids of each word and its stems
    wording: Tensor  # C -> W
    owner: np.ndarray  # C -> B
    topic: np.ndarray  # C: the entity, or -1 if there is none to start from
    traits: Tensor  # C, TRAITS
    given: Tensor  # C: brackets say that this is the topic
    decoy: Tensor  # C: brackets say that it is not
    rng: np.random.Generator | None  # in training only, as are:
    sought: np.ndarray  # B, SOUGHT: some of the answers, then -1
    answers: np.ndarray  # question * graph.size + entity, for all of them


def learn_graph_lexicon(kind: Kind, questions: Sequence[Question], memory: Sequence[Fact], known: Lexicon) -> Lexicon:
    """The words of the patterns, and of the questions less their topics. Entities get no place in it."""
    facts = [*memory, *dict.fromkeys(fact for question in questions for fact in question.context or ())]
    labels = list(known.labels)
    if kind == "document":
        titles = Entities(fact.title for fact in facts if fact.title)
        seen = Counter(name for q in questions for name in (*(q.answers or ()), *BRACKETS.findall(q.text)))
        # A title such as "It" must not turn every "it" into a mention, but "Western" may be a common answer too.
        labels += [name for name, n in seen.items() if titles.number(name) < 0 or n > FEW + len(questions) / 200]
        labels = list(dict.fromkeys(labels))
    links = list(triple_links(facts) if kind == "triples" else document_links(facts, labels, None))
    if kind == "triples":
        cues = {word for pattern in {link[1] for link in links} for word in pattern}
    else:
        counts = Counter(word for _, word in {(link[3], word) for link in links for word in link[1]})
        cues = {word for word, n in counts.items() if n >= max(FEW, len(facts) / 1500) or word.startswith("<")}

    entities = Entities({name for link in links for name in (link[0], link[2])})
    if not any(mention.entity >= 0 for q in questions for mention in entities.in_question(q.text)[1]):
        raise InputError("no training question names anything in memory; check --memory", questions[0].source)
    asked = Counter[str]()
    for question in questions:
        said, mentions = entities.in_question(question.text)
        start, end, _ = max(mentions, key=lambda m: len(" ".join(said[m.start : m.end])), default=(0, 0, 0))
        asked.update(said[:start] + said[end:])
    frequent = {word for word, n in asked.items() if n > len(questions) / 20_000}
    stems = {word[:size] + "-" for word in frequent for size in STEMS}
    return Lexicon(known.with_words([TOPIC, *sorted((cues | frequent | stems) - {""})]), labels)


class GraphSlots:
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
                return cast(Graph, self._stored)
        self._whole = self._whole or Graph([self.memory], self.lexicon, self.kind)
        return self._whole

    def __call__(self, questions: Sequence[Question]) -> "Topics":
        return Topics(self, questions)


class Topics:
    """Questions, ready to be drawn in batches. One that has a context reads that in place of the memory."""

    def __init__(self, slots: GraphSlots, questions: Sequence[Question]) -> None:
        self.questions, self.lexicon, self.noise = questions, slots.lexicon, slots.settings.word_dropout
        contexts = Numbering()
        self.context = [contexts[question.context or None] for question in questions]
        memories = [context or slots.memory for context in contexts]
        self.graph = Graph(memories, slots.lexicon, slots.kind) if any(contexts) else slots.graph(len(questions))
        self.sizes = np.full(len(questions), 12)
        ids = slots.lexicon.ids
        self.ids = cache(lambda word: (ids.get(word, UNKNOWN), *(ids.get(word[:n] + "-", GAP) for n in STEMS)))

    def batch(self, rows: np.ndarray, rng: np.random.Generator | None = None) -> GraphBatch:
        random = Random(int(rng.integers(2**63))) if rng else None
        wordings, candidates, traits = Numbering(), [], []
        sought, answers = np.full((len(rows), SOUGHT), -1), []
        for owner, row in enumerate(rows):
            question, names = self.questions[row], self.graph.names[self.context[row]]
            said, mentions = names.in_question(question.text)
            marked = bool(BRACKETS.search(question.text))
            spans = list(names.spans(said)) if marked and random else mentions
            decoys = [span for span in spans if span not in mentions]
            mentions = mentions if marked else self._whole(question.text, said, mentions)
            if random:
                # Brackets show which mentions are not the topic, which prepares for questions that have none.
                decoys = random.sample(decoys, min(1, len(decoys)))
                mentions = sorted(mentions, key=lambda m: m.start - m.end - 2 * random.random())[:MOST_CANDIDATES]
                right = self._answers(question, names)
                answers += [owner * self.graph.size + entity for entity in right]
                sought[owner, : len(right)] = random.sample(right, min(SOUGHT, len(right)))
            for mention in [*mentions, *decoys] or [Mention(0, 0, -1)]:
                masked = [*said[: mention.start], TOPIC, *said[mention.end :]]
                if random and random.random() < 0.75:
                    masked = self._reworded(masked, random)
                decoy = mention not in mentions
                topic = -1 if decoy else names.resolve(mention.entity, question.text)
                given = marked and len(mentions) == 1 and not decoy
                candidates.append((wordings[tuple(map(self.ids, masked))], owner, topic, given, decoy))
                # Now and then the longer name is hidden, as if memory lacked it.
                traits.append(self._traits(said, mention, () if random and random.random() < 0.3 else spans))
        ids = np.zeros((len(wordings), max(map(len, wordings)), 1 + len(STEMS)), np.int64)
        for padded, wording in zip(ids, wordings):
            padded[: len(wording)] = wording
        table = np.array(candidates).T.copy()
        flags = torch.from_numpy(table[3:]).bool()
        return GraphBatch(
            self.graph, len(rows), torch.from_numpy(ids), torch.from_numpy(table[0]), table[1], table[2],
            torch.tensor(traits), flags[0], flags[1], rng, sought, np.array(answers, np.int64),
        )  # fmt: skip

    def _answers(self, question: Question, names: Names) -> list[int]:
        return sorted({names.resolve(names.number(name), name) for name in question.answers or ()} - {-1})

    def _whole(self, text: str, said: list[str], mentions: list[Mention]) -> list[Mention]:
        """Drops a mention beside an unknown word with a capital: it is part of a name that memory lacks."""
        capitals = words(" ".join(word for word in text.split()[1:] if word != word.lower()))
        strange = {word for word in capitals if word not in self.lexicon.ids}
        return [m for m in mentions if strange.isdisjoint(said[m.start - 1 : m.start] + said[m.end : m.end + 1])]

    def _traits(self, said: list[str], mention: Mention, others: Sequence[Mention]) -> list[float]:
        start, end, _ = mention
        inside = any(m.start <= start and end <= m.end and m.end - m.start > end - start for m in others)
        return [2 * inside, any(word not in self.lexicon.ids for word in said[start:end]), min(end - start, 4) / 2]

    def _reworded(self, said: list[str], random: Random) -> list[str]:
        """Words added, lost, inflected and moved, as when someone else asks."""
        noise, noisy = 2 * self.noise * random.random(), []
        for word in said:
            if random.random() < 2 * noise:
                noisy.append(random.choice(["<unknown>", random.choice(self.lexicon.vocabulary)]))
            if word == TOPIC or random.random() > 2.5 * noise:
                noisy.append(word)
            else:
                inflected = [[word[: STEMS[0]] + "~"], [word + "~"]] * (len(word) >= STEMS[-1])
                noisy += random.choice([[], ["<unknown>"], *inflected])
        spread = 12 * noise * (random.random() < 0.5)
        places = sorted(range(len(noisy)), key=lambda place: place + random.gauss(0, spread))
        return [noisy[place] for place in places if noisy[place] != self.lexicon.vocabulary[GAP]]
