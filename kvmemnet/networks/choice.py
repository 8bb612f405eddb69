"""Picks the networks that suit a memory, which may mix stories, tables and prose."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from kvmemnet.answer.guess import NO_GUESS, Guess
from kvmemnet.memory.facts import Memory
from kvmemnet.model import Model
from kvmemnet.networks import Network
from kvmemnet.networks.trained import Trained
from kvmemnet.records import Fact, Kind, Question

CHUNK = 1000  # questions at a time
SURE = 0.9  # an answer this confident is not put to a slower network


class Choice:
    """Each network loads when a question first needs it, so a story never waits for a pretrained encoder."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self._seen: tuple[list[Fact], int, set[Kind]] = [], 0, set()

    @cached_property
    def stories(self) -> Trained:
        return Trained(Model.open("stories"), self.memory, strict=False)

    @cached_property
    def tables(self) -> Network:
        from kvmemnet.networks.tables import Tables

        return Tables(self.memory)

    @cached_property
    def prose(self) -> Network:
        from kvmemnet.networks.prose import Prose

        return Prose(self.memory)

    def guesses(self, questions: Sequence[Question], cite: bool) -> Iterator[tuple[Guess, float]]:
        """Each guess, with the default threshold of the network that made it."""
        for start in range(0, len(questions), CHUNK):
            yield from self._best(questions[start : start + CHUNK], cite)

    def _best(self, questions: Sequence[Question], cite: bool) -> list[tuple[Guess, float]]:
        shared, tabled = self._kinds(), bool(self.memory.relations())
        kinds = [shared | {fact.kind for fact in (question.context or ())[:1]} for question in questions]
        prose = ["document" in own or "story" in own and self.stories.unread(q) for q, own in zip(questions, kinds)]
        best, settled = [(NO_GUESS, 1.0)] * len(questions), set[int]()

        def consult(network: Callable[[], Network], suited: Sequence[bool]) -> None:
            rows = [row for row, suits in enumerate(suited) if suits and row not in settled]
            for row, guess in zip(rows, network().guesses([questions[row] for row in rows], cite)) if rows else ():
                least, (rival, its_least) = network().min_confidence, best[row]
                if (guess.confidence >= least, guess.confidence) >= (rival.confidence >= its_least, rival.confidence):
                    best[row] = guess, least
                if guess.confidence >= SURE:
                    settled.add(row)

        # Beside other kinds of memory, the story model gets only the questions that it was trained for.
        told = zip(questions, kinds, prose)
        story = ["story" in own and (not (tabled or other) or self.stories.reads(q.text)) for q, own, other in told]
        consult(lambda: self.stories, story)
        consult(lambda: self.tables, [tabled] * len(questions))
        consult(lambda: self.prose, prose)
        return best

    def _kinds(self) -> set[Kind]:
        (facts, count, kinds), now = self._seen, self.memory.sentences
        count, kinds = (count, kinds) if facts is now else (0, set())
        self._seen = now, len(now), kinds | {fact.kind for fact in now[count:]}
        return self._seen[2]
