"""The one object that joins I, G, O and R. It serves `ask`, the shell, `evaluate` and Python."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from kvmemnet.answer.guess import Guess
from kvmemnet.errors import InputError
from kvmemnet.memory.facts import Memory
from kvmemnet.memory.store.adding import now
from kvmemnet.memory.store.replacing import Options
from kvmemnet.memory.store.writing import Added
from kvmemnet.networks import Network
from kvmemnet.networks.model import Model
from kvmemnet.networks.routing import Router
from kvmemnet.networks.story import StoryNetwork
from kvmemnet.networks.trained import TrainedNetwork
from kvmemnet.readers import MAX_QUESTION, sentences
from kvmemnet.readers.questions.dialogues import SILENCE
from kvmemnet.records import Answer, Fact, Question
from kvmemnet.settings import MIN_CONFIDENCE, Settings

TYPED = "typed"  # the source of facts that came from no file; their lines are numbered as they were told


class Answerer:
    def __init__(self, model: Model | None, memory: Memory, min_confidence: float | None = None) -> None:
        """Without a model, each question goes to the networks that suit the memory."""
        Settings().changed(min_confidence=min_confidence or 0)  # refuses one that is out of range
        usual = model.settings.min_confidence if model else MIN_CONFIDENCE
        self.model, self.memory = model, memory
        self.min_confidence = usual if min_confidence is None else min_confidence
        self.network = _network(model, memory)

    def tell(self, text: str) -> list[Fact]:
        """Remembers sentences, or triples written as `subject | relation | object`, one a line."""
        kind, lines = self.model and self.model.kind, [line for line in text.splitlines() if line.strip()]
        if kind == "triples" or not kind and all(line.count("|") == 2 for line in lines):
            facts = [typed_triple(line) for line in lines]
        else:
            facts = [Fact(sentence, title="" if kind == "document" else None) for sentence in sentences(text)]
        return self._remember(facts)

    def converse(self, said: str) -> Answer:
        """A turn with a model that was trained on dialogues. Both sides are remembered. An empty line is silence."""
        if not self.holds_dialogues:
            raise InputError("only a model that was trained on dialogues can converse; name one")
        answer = self.ask(said.strip() or SILENCE, explain=True)
        self._remember([Fact(text) for text in (answer.question, *answer.answers)])
        return answer

    @property
    def holds_dialogues(self) -> bool:
        return bool(self.model and self.model.settings.replies)

    def _remember(self, facts: list[Fact]) -> list[Fact]:
        told, time = self.memory.last_line(TYPED), now()
        facts = [fact._replace(source=TYPED, line=told + number, time=time) for number, fact in enumerate(facts, 1)]
        self.memory.add(facts)
        return facts

    def read(self, source: str | Path, format: str | None = None, encoding: str | None = None) -> Added:
        """Remembers a file, folder or store, in place of what came from it before."""
        check = self.network.check if isinstance(self.network, TrainedNetwork) else None
        return self.memory.read([source], Options(format, encoding, check))

    def ask(self, question: str, explain: bool = False) -> Answer:
        if not 0 < len(question.strip()) <= MAX_QUESTION:
            raise InputError(f"a question must have from 1 to {MAX_QUESTION:,} characters")
        return next(self.answer([Question(question)], explain=explain))

    def answer(self, questions: Sequence[Question], cite: bool = True, explain: bool = False) -> Iterator[Answer]:
        for question, (guess, given) in zip(questions, self.guesses(questions, cite)):
            yield self.identified(guess.answer(question.text, given, cite, explain))

    def identified(self, answer: Answer) -> Answer:
        """The answer with the ids of its evidence."""
        return replace(answer, ids=self.memory.ids_of(answer.evidence)) if answer.evidence else answer

    def guesses(self, questions: Sequence[Question], cite: bool = True) -> Iterator[tuple[Guess, bool]]:
        """The best guess at each question, and whether it is confident enough to be given."""
        for question in questions:
            check_text(question)
        self.memory.refresh()
        return ((guess, guess.confidence >= self.min_confidence) for guess in self.network.guesses(questions, cite))


def _network(model: Model | None, memory: Memory) -> Network:
    if model is None:
        return Router(memory)
    return StoryNetwork(model, memory) if model.kind == "story" else TrainedNetwork(model, memory)


def check_text(question: Question) -> None:
    """Python keeps the bytes of a command line that it cannot decode as lone surrogates."""
    try:
        question.text.encode()
    except UnicodeEncodeError:
        problem = "the question holds a byte that is not UTF-8; set the terminal to UTF-8, or type it again"
        raise InputError(problem, question.source, question.line) from None


def typed_triple(line: str) -> Fact:
    parts = [part.strip() for part in line.split("|")]
    if len(parts) != 3 or not all(parts):
        raise InputError("write a triple as subject | relation | object")
    return Fact(" | ".join(parts), triple=(parts[0], parts[1], parts[2]))
