"""The one object that joins I, G, O and R. It serves `ask`, the shell, `evaluate` and Python."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from kvmemnet.answer.evidence import settle
from kvmemnet.answer.guess import NO_GUESS, Guess
from kvmemnet.designs import Slots
from kvmemnet.errors import InputError
from kvmemnet.memory.facts import Memory
from kvmemnet.memory.lexicon import in_story
from kvmemnet.model import Model
from kvmemnet.readers import MAX_QUESTION, sentences
from kvmemnet.records import Answer, Fact, Question
from kvmemnet.sources import read_into

TYPED = "typed"  # the source of facts that came from no file; their lines are numbered as they were told
CHUNK = 2000  # questions answered at a time, so that memory does not grow with a data set


class Answerer:
    def __init__(self, model: Model, memory: Memory, min_confidence: float | None = None) -> None:
        self.model, self.memory = model, memory
        given = {} if min_confidence is None else {"min_confidence": min_confidence}
        self.min_confidence = model.settings.changed(**given).min_confidence
        self._slots: tuple[int, Slots] | None = None
        self._check(memory.facts)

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
        return read_into(self.memory, source, format, self._check)

    def ask(self, question: str, explain: bool = False) -> Answer:
        if not 0 < len(question.strip()) <= MAX_QUESTION:
            raise InputError(f"a question must have from 1 to {MAX_QUESTION:,} characters")
        return next(self.answer([Question(question)], explain=explain))

    def answer(self, questions: Sequence[Question], cite: bool = True, explain: bool = False) -> Iterator[Answer]:
        self.memory.refresh()
        if not self._slots or self._slots[0] != self.memory.version:
            self._check(self.memory.facts)
            self._slots = self.memory.version, self.model.slots([] if self.model.kind == "story" else self.memory.facts)
        slots = self._slots[1]
        story = tuple(self.memory.facts) if self.model.kind == "story" else ()
        chunk = max(1, min(CHUNK, 100 * CHUNK // (len(story) + 1)))
        holds = cache(lambda text: set(self.model.lexicon.symbols(text)))

        def guess(asked: list[Question]) -> list[Guess]:
            found = self.model.guesses(slots(asked)) if asked else ()
            return [g if self._grounded(q, holds) else NO_GUESS for q, g in zip(asked, found)]

        for start in range(0, len(questions), chunk):
            asked = list(in_story(questions[start : start + chunk], story))
            guesses = [g if g.confidence >= self.min_confidence else g._replace(answers=[]) for g in guess(asked)]
            if cite and self.model.kind == "story":
                evidence = settle(guess, asked, guesses)
            else:
                evidence = [g.trace().evidence if cite and g.answers else [] for g in guesses]
            for question, g, facts in zip(asked, guesses, evidence):
                yield Answer(question.text, g.answers, g.confidence, facts, g.trace().hops if explain else None)

    def _grounded(self, question: Question, holds: Callable[[str], set[str]]) -> bool:
        """A story cannot answer about someone it never mentions, whatever the network makes of it."""
        return self.model.kind != "story" or all(
            any(not holds(fact.text).isdisjoint(group) for fact in reversed(question.context or ()))
            for group in self.model.lexicon.needs(question.text)
        )

    def _check(self, facts: Sequence[Fact]) -> None:
        for fact in facts:
            if (fact.kind == "triples") != (self.model.kind == "triples"):
                held, read = ("triples", "sentences") if fact.triple else ("sentences", "triples")
                fix = "give a model trained on such a source: `kvmemnet train QUESTIONS --memory SOURCE`"
                raise InputError(f"this source holds {held}, but the model reads {read}; {fix}", fact.source)


def typed_triple(line: str) -> Fact:
    parts = [part.strip() for part in line.split("|")]
    if len(parts) != 3 or not all(parts):
        raise InputError("this model reads triples; write a fact as subject | relation | object")
    return Fact(" | ".join(parts), triple=(parts[0], parts[1], parts[2]))
