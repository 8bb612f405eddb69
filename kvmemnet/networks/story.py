"""A story model reading one memory: picks the sentences for each question, asks, and prunes the evidence."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from kvmemnet.answer.evidence import Trace
from kvmemnet.answer.guess import NO_GUESS, Guess
from kvmemnet.answer.pointer.pruning import pruned
from kvmemnet.memory.facts import Memory
from kvmemnet.memory.growing import Follower
from kvmemnet.memory.story.hashing import Passages
from kvmemnet.memory.story.sieve import Sieve, Verdict
from kvmemnet.networks.model import Model
from kvmemnet.networks.trained import CHUNK, TrainedNetwork
from kvmemnet.records import Fact, Question

CHUNK_SENTENCES = 200_000  # that end a chunk of questions early
UNTRIED = 0.5  # the most confidence in an answer of which validation says nothing
Symbols = Callable[[str], set[str]]  # of a sentence


class StoryNetwork(TrainedNetwork):
    def __init__(self, model: Model, memory: Memory, alone: bool = True) -> None:
        super().__init__(model, memory, alone)
        self.sieve = Sieve(model.lexicon)
        self._examples_of = model.slots([])  # each question brings its story as its context
        self._shared = Follower(partial(Passages, self.sieve), lambda story, new: story.extend(self._readable(new)))
        self._latest: tuple[object, int, Passages] | None = None  # of a context and a version of memory

    def answered(self, questions: Sequence[Question], cite: bool) -> Iterator[Guess]:
        for asked in self._with_stories(questions):
            symbols_of = cache(lambda text: set(self.model.lexicon.symbols(text)))
            ask = partial(self._ask, symbols_of)
            guesses = ask(asked)
            if cite and not self.model.settings.replies:  # a reply cites the lines that fill its blanks
                evidence = pruned(ask, asked, guesses)
                guesses = [g._replace(trace=partial(_citing, g, facts)) for g, facts in zip(guesses, evidence)]
            for question, guess in zip(asked, map(self.model.calibration.applied, guesses)):
                is_lost = guess.confidence > UNTRIED and self._is_beyond_training(question, guess, symbols_of)
                yield guess._replace(confidence=UNTRIED) if is_lost else guess

    def reads(self, text: str) -> bool:
        """Whether a sentence or a question is of a kind that the model was trained on."""
        return self.sieve.judge(text) != Verdict.PROSE

    def unread(self, question: Question) -> bool:
        """Whether the answer may lie in a sentence that the model does not read."""
        return self._story(question).unread(question.text)

    def passed_over(self, question: Question, answers: list[str]) -> bool:
        """Whether a sentence that the model does not read has the last word on one of its answers."""
        return any(self._story(question).passed_over(question.text, answer) for answer in answers)

    def _with_stories(self, questions: Sequence[Question]) -> Iterator[list[Question]]:
        """Chunks of the questions, each with all that the network is to read as its context."""
        chunk, size = list[Question](), 0
        for question in questions:
            if self.model.lexicon.cues or self.sentences():
                question = question._replace(context=self._story(question).read(question.text))
            chunk.append(question)
            size += len(question.context or ())
            if len(chunk) == CHUNK or size >= CHUNK_SENTENCES:
                yield chunk
                chunk, size = [], 0
        if chunk:
            yield chunk

    def _story(self, question: Question) -> Passages:
        """Memory's sentences, then the question's own."""
        shared = self._shared.of(self.sentences())
        if not question.context:
            return shared
        context, version, story = self._latest or (None, 0, shared)
        if context is not question.context or version != self.memory.version:
            story = Passages(self.sieve, [*shared.facts, *self._readable(question.context)])
            self._latest = question.context, self.memory.version, story
        return story

    def _readable(self, facts: Sequence[Fact]) -> Sequence[Fact]:
        return facts if self.alone else [fact for fact in facts if fact.kind == "story"]

    def _ask(self, symbols_of: Symbols, asked: list[Question]) -> list[Guess]:
        found = self.model.guesses(self._examples_of(asked)) if asked else ()
        return [guess if self._is_grounded(q, symbols_of) else NO_GUESS for q, guess in zip(asked, found)]

    def _is_beyond_training(self, question: Question, guess: Guess, symbols_of: Symbols) -> bool:
        """Whether the fixed hops answered about a larger cast than training had. Only a chain carries over to one."""
        lexicon = self.model.lexicon
        if not (lexicon.most_names and self.model.settings.chains):
            return False
        cast = set().union(*(symbols_of(fact.text) for fact in question.context or ())) - lexicon.common
        return len(cast) > lexicon.most_names and not guess.trace().is_chain

    def _is_grounded(self, question: Question, symbols_of: Symbols) -> bool:
        """A story cannot answer about someone it never mentions, whatever the network makes of it."""
        return all(
            any(not symbols_of(fact.text).isdisjoint(group) for fact in reversed(question.context or ()))
            for group in self.model.lexicon.needs(question.text)
        )


def _citing(guess: Guess, evidence: list[Fact]) -> Trace:
    return guess.trace()._replace(evidence=evidence)
