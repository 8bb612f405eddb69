"""A model that `train` wrote, reading one memory. `StoryNetwork` extends this for stories."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from kvmemnet.answer.evidence import Trace
from kvmemnet.answer.guess import Guess
from kvmemnet.errors import InputError
from kvmemnet.memory.facts import Memory
from kvmemnet.memory.prose.document_rows import DocumentText, as_listed, in_document
from kvmemnet.networks.designs import Slots
from kvmemnet.networks.model import Model
from kvmemnet.records import Fact, Question

CHUNK = 2000  # questions answered at a time, so that memory does not grow with a data set


class TrainedNetwork:
    def __init__(self, model: Model, memory: Memory, alone: bool = True) -> None:
        """A model that is not `alone` passes over the kinds of fact that other networks read."""
        self.model, self.memory, self.alone = model, memory, alone
        self.text = DocumentText(memory, as_listed)
        self._slots: tuple[int, Slots] | None = None  # of a version of memory
        self._check_memory()

    def guesses(self, questions: Sequence[Question], cite: bool) -> Iterator[Guess]:
        self._check_memory()
        guesses = self.answered(questions, cite)
        if self.model.kind != "triples" and self.sentences() and self.text.cells:
            return (guess._replace(trace=partial(self._citing_cells, guess)) for guess in guesses)
        return guesses

    def answered(self, questions: Sequence[Question], cite: bool) -> Iterator[Guess]:
        if not self._slots or self._slots[0] != self.memory.version:
            # Triples stay in their store until a hop reaches them.
            facts = self.memory.triples if self.model.kind == "triples" else self.sentences()
            self._slots = self.memory.version, self.model.slots(facts)
        examples_of = self._slots[1]
        for start in range(0, len(questions), CHUNK):
            guesses = self.model.guesses(examples_of(questions[start : start + CHUNK]))
            yield from map(self.model.calibration.applied, guesses)

    def sentences(self) -> list[Fact]:
        """A model that is alone also reads the rows of documents' tables."""
        return self.text.sentences if self.alone else self.memory.sentences

    def check(self, facts: Iterable[Fact]) -> None:
        """Refuses facts of a kind that the model cannot read."""
        for fact in facts:
            if (fact.kind == "triples") != (self.model.kind == "triples") and not in_document(fact):
                held, read = ("triples", "sentences") if fact.triple else ("sentences", "triples")
                problem = f"this source holds {held}, but the model reads {read}; leave --model out"
                raise InputError(problem, fact.source)

    def _check_memory(self) -> None:
        if self.alone and self.model.kind == "triples":
            self.check(self.memory.sentences[:1])
        elif self.alone:
            self.check(fact for relation in self.memory.relations() for fact in self.memory.sample(relation, 1))

    def _citing_cells(self, guess: Guess) -> Trace:
        trace = guess.trace()
        return trace._replace(evidence=self.text.cited(trace.evidence, guess.answers))
