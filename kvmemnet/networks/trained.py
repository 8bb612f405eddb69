"""A model that `train` wrote, reading one memory."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from kvmemnet.answer.evidence import settle
from kvmemnet.answer.guess import NO_GUESS, Guess, Trace
from kvmemnet.designs import Slots
from kvmemnet.errors import InputError
from kvmemnet.memory.facts import Memory
from kvmemnet.memory.lexicon import in_story
from kvmemnet.model import Model
from kvmemnet.records import Fact, Question

CHUNK = 2000  # questions answered at a time, so that memory does not grow with a data set


class Trained:
    def __init__(self, model: Model, memory: Memory, strict: bool = True) -> None:
        self.strict = strict
        self.model, self.memory, self.min_confidence = model, memory, model.settings.min_confidence
        self._slots: tuple[int, Slots] | None = None

    def guesses(self, questions: Sequence[Question], cite: bool) -> Iterator[Guess]:
        if not self._slots or self._slots[0] != self.memory.version:
            if self.strict:
                self.check(self.memory.facts)
            self._slots = self.memory.version, self.model.slots([] if self.model.kind == "story" else self.memory.facts)
        slots = self._slots[1]
        story = (
            tuple(f for f in self.memory.facts if self.strict or f.kind == "story")
            if self.model.kind == "story"
            else ()
        )
        chunk = max(1, min(CHUNK, 100 * CHUNK // (len(story) + 1)))
        holds = cache(lambda text: set(self.model.lexicon.symbols(text)))

        def guess(asked: list[Question]) -> list[Guess]:
            found = self.model.guesses(slots(asked)) if asked else ()
            return [g if self._grounded(q, holds) else NO_GUESS for q, g in zip(asked, found)]

        for start in range(0, len(questions), chunk):
            asked = list(in_story(questions[start : start + chunk], story))
            guesses = guess(asked)
            if cite and self.model.kind == "story":
                cited = settle(guess, asked, guesses)
                guesses = [g._replace(trace=partial(_citing, g, facts)) for g, facts in zip(guesses, cited)]
            yield from guesses

    def reads(self, text: str) -> bool:
        """Whether a sentence or a question is of a kind that the model was trained on."""
        symbols = self.model.lexicon.symbols(text)
        return len(symbols) <= 16 and not any(symbol[-1].isdigit() for symbol in symbols)

    def unread(self, question: Question) -> bool:
        """Whether the answer may lie in a sentence that the model does not read."""
        story = [fact for fact in self.memory.facts if fact.kind == "story"]
        return not all(self.reads(fact.text) for fact in (*story, *(question.context or ())))

    def check(self, facts: Sequence[Fact]) -> None:
        for fact in facts:
            if (fact.kind == "triples") != (self.model.kind == "triples"):
                held, read = ("triples", "sentences") if fact.triple else ("sentences", "triples")
                raise InputError(
                    f"this source holds {held}, but the model reads {read}; leave --model out", fact.source
                )

    def _grounded(self, question: Question, holds: Callable[[str], set[str]]) -> bool:
        """A story cannot answer about someone it never mentions, whatever the network makes of it."""
        return self.model.kind != "story" or all(
            any(not holds(fact.text).isdisjoint(group) for fact in reversed(question.context or ()))
            for group in self.model.lexicon.needs(question.text)
        )


def _citing(guess: Guess, evidence: list[Fact]) -> Trace:
    return guess.trace()._replace(evidence=evidence)
