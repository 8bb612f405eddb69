"""A model that `train` wrote, reading one memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial

from kvmemnet.answer.evidence import Trace
from kvmemnet.answer.guess import NO_GUESS, Guess
from kvmemnet.answer.pointer.pruning import pruned
from kvmemnet.errors import InputError
from kvmemnet.memory.facts import Memory
from kvmemnet.memory.prose.document_rows import DocumentText, as_listed, in_document
from kvmemnet.memory.story.hashing import Passages
from kvmemnet.memory.story.sieve import Sieve, Verdict
from kvmemnet.networks.designs import Slots
from kvmemnet.networks.model import Model
from kvmemnet.records import Fact, Question

# Answered at a time, so that memory does not grow with a data set.
CHUNK, CHUNK_SENTENCES = 2000, 200_000


class TrainedNetwork:
    def __init__(self, model: Model, memory: Memory, strict: bool = True) -> None:
        """Unless strict, a story model passes over triples and documents, which other networks read."""
        self.model, self.memory, self.strict = model, memory, strict
        self.sieve = Sieve(model.lexicon)
        self.text = DocumentText(memory, as_listed)
        self._slots: tuple[int, Slots] | None = None
        self._shared: tuple[list[Fact], int, Passages] = [], 0, Passages(self.sieve)
        self._own: tuple[object, int, Passages] | None = None
        self._check_memory()

    def guesses(self, questions: Sequence[Question], cite: bool) -> Iterator[Guess]:
        self._check_memory()
        guesses = map(self.model.calibration.applied, self._guesses(questions, cite))
        if self.model.kind != "triples" and self._told() and self.text.cells:
            return (guess._replace(trace=partial(self._citing_cells, guess)) for guess in guesses)
        return guesses

    def _guesses(self, questions: Sequence[Question], cite: bool) -> Iterator[Guess]:
        story = self.model.kind == "story"
        version = 0 if story else self.memory.version  # a story's slots come with each question
        if not self._slots or self._slots[0] != version:
            self._slots = version, self.model.slots(self._facts())
        slots = self._slots[1]
        if not story:
            for start in range(0, len(questions), CHUNK):
                yield from self.model.guesses(slots(questions[start : start + CHUNK]))
            return
        for asked in self._chunks(questions):
            guess = partial(self._guess, slots, cache(lambda text: set(self.model.lexicon.symbols(text))))
            guesses = guess(asked)
            if cite:
                cited = pruned(guess, asked, guesses)
                guesses = [g._replace(trace=partial(_citing, g, facts)) for g, facts in zip(guesses, cited)]
            yield from guesses

    def reads(self, text: str) -> bool:
        """Whether a sentence or a question is of a kind that the model was trained on."""
        return self.sieve.judge(text) != Verdict.PROSE

    def unread(self, question: Question) -> bool:
        """Whether the answer may lie in a sentence that the model does not read."""
        return self._story(question).unread(question.text)

    def passed_over(self, question: Question, answers: list[str]) -> bool:
        """Whether a sentence that the model does not read has the last word on one of its answers."""
        return any(self._story(question).passed_over(question.text, answer) for answer in answers)

    def check(self, facts: Iterable[Fact]) -> None:
        for fact in facts:
            if (fact.kind == "triples") != (self.model.kind == "triples") and not in_document(fact):
                held, read = ("triples", "sentences") if fact.triple else ("sentences", "triples")
                raise InputError(
                    f"this source holds {held}, but the model reads {read}; leave --model out", fact.source
                )

    def _facts(self) -> Sequence[Fact]:
        """What the model lays out as slots. Triples stay in their store until a hop reaches them."""
        if self.model.kind == "story":
            return []
        return self.memory.triples if self.model.kind == "triples" else self._told()

    def _told(self) -> list[Fact]:
        """A named model has memory to itself, so it also reads the rows of documents' tables."""
        return self.text.sentences if self.strict else self.memory.sentences

    def _citing_cells(self, guess: Guess) -> Trace:
        trace = guess.trace()
        return trace._replace(evidence=self.text.cited(trace.evidence, guess.answers))

    def _check_memory(self) -> None:
        if self.strict and self.model.kind == "triples":
            self.check(self.memory.sentences[:1])
        elif self.strict:
            self.check(fact for relation in self.memory.relations() for fact in self.memory.sample(relation, 1))

    def _story(self, question: Question) -> Passages:
        """Memory's sentences, then the question's own. Each sentence of memory is judged once."""
        (known, count, shared), told = self._shared, self._told()
        if known is not told:
            count, shared = 0, Passages(self.sieve)
        shared.extend(self._sentences(told[count:]))
        self._shared = told, len(told), shared
        if not question.context:
            return shared
        if not self._own or self._own[0] is not question.context or self._own[1] != self.memory.version:
            own = Passages(self.sieve, [*shared.facts, *self._sentences(question.context)])
            self._own = question.context, self.memory.version, own
        return self._own[2]

    def _sentences(self, facts: Sequence[Fact]) -> Sequence[Fact]:
        return facts if self.strict else [fact for fact in facts if fact.kind == "story"]

    def _chunks(self, questions: Sequence[Question]) -> Iterator[list[Question]]:
        """The questions, each with all that the network is to read as its context."""
        chunk, size = list[Question](), 0
        for question in questions:
            if self.model.lexicon.cues or self._told():
                question = question._replace(context=self._story(question).read(question.text))
            chunk.append(question)
            size += len(question.context or ())
            if len(chunk) == CHUNK or size >= CHUNK_SENTENCES:
                yield chunk
                chunk, size = [], 0
        if chunk:
            yield chunk

    def _guess(self, slots: Slots, holds: Callable[[str], set[str]], asked: list[Question]) -> list[Guess]:
        found = self.model.guesses(slots(asked)) if asked else ()
        return [g if self._grounded(q, holds) else NO_GUESS for q, g in zip(asked, found)]

    def _grounded(self, question: Question, holds: Callable[[str], set[str]]) -> bool:
        """A story cannot answer about someone it never mentions, whatever the network makes of it."""
        return all(
            any(not holds(fact.text).isdisjoint(group) for fact in reversed(question.context or ()))
            for group in self.model.lexicon.needs(question.text)
        )


def _citing(guess: Guess, evidence: list[Fact]) -> Trace:
    return guess.trace()._replace(evidence=evidence)
