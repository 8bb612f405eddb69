"""The one object that joins I, G, O and R. It serves `ask`, the shell, `evaluate` and Python."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from kvmemnet.answer.guess import Guess
from kvmemnet.errors import InputError
from kvmemnet.memory.facts import Memory
from kvmemnet.model import Model
from kvmemnet.networks import Network
from kvmemnet.networks.trained import Trained
from kvmemnet.readers import MAX_QUESTION, sentences
from kvmemnet.records import Answer, Fact, Question
from kvmemnet.sources import read_into

TYPED = "typed"  # the source of facts that came from no file; their lines are numbered as they were told


class Answerer:
    def __init__(self, model: Model, memory: Memory, min_confidence: float | None = None) -> None:
        if min_confidence is not None:
            model.settings.changed(min_confidence=min_confidence)
        self.model, self.memory, self.min_confidence = model, memory, min_confidence
        self.trained = Trained(model, memory)
        self.trained.check(memory.facts)

    def tell(self, text: str) -> list[Fact]:
        """Remembers sentences. A model of triples takes `subject | relation | object`, one a line."""
        if self.model.kind == "triples":
            facts = [typed_triple(line) for line in text.splitlines() if line.strip()]
        else:
            facts = [Fact(sentence, title=None if self.model.kind == "story" else "") for sentence in sentences(text)]
        told = next((fact.line for fact in reversed(self.memory.facts) if fact.source == TYPED), 0)
        facts = [fact._replace(source=TYPED, line=told + number) for number, fact in enumerate(facts, 1)]
        self.memory.add(facts)
        return facts

    def read(self, source: str | Path, format: str | None = None) -> list[Fact]:
        """Remembers a file, folder or store, in place of what came from it before."""
        return read_into(self.memory, source, format, self.trained.check)

    def ask(self, question: str, explain: bool = False) -> Answer:
        if not 0 < len(question.strip()) <= MAX_QUESTION:
            raise InputError(f"a question must have from 1 to {MAX_QUESTION:,} characters")
        return next(self.answer([Question(question)], explain=explain))

    def answer(self, questions: Sequence[Question], cite: bool = True, explain: bool = False) -> Iterator[Answer]:
        for question, (guess, given) in zip(questions, self.guesses(questions, cite)):
            yield guess.answer(question.text, given, cite, explain)

    def guesses(self, questions: Sequence[Question], cite: bool = True) -> Iterator[tuple[Guess, bool]]:
        """The best guess at each question, and whether it is confident enough to be given."""
        self.memory.refresh()
        network: Network = self.trained
        least = network.min_confidence if self.min_confidence is None else self.min_confidence
        return ((guess, guess.confidence >= least) for guess in network.guesses(questions, cite))


def typed_triple(line: str) -> Fact:
    parts = [part.strip() for part in line.split("|")]
    if len(parts) != 3 or not all(parts):
        raise InputError("this model reads triples; write a fact as subject | relation | object")
    return Fact(" | ".join(parts), triple=(parts[0], parts[1], parts[2]))
