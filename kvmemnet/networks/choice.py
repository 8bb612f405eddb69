"""Picks the networks that suit a memory, which may mix stories, tables and prose."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from kvmemnet.answer.guess import NO_GUESS, Guess
from kvmemnet.answer.reader.wording import ranking
from kvmemnet.memory.facts import Memory
from kvmemnet.memory.prose.document_rows import document_relations, in_document
from kvmemnet.networks import Network
from kvmemnet.networks.fit import drops_rank, path_fits, unexplained
from kvmemnet.networks.model import Model
from kvmemnet.networks.trained import Trained
from kvmemnet.readers.cells import is_figure
from kvmemnet.records import Fact, Kind, Question

if TYPE_CHECKING:
    from kvmemnet.networks.tables import Tables

CHUNK = 1000  # questions at a time
SURE = 0.9  # an answer this confident is not put to a slower network


@dataclass
class _Search:
    """The best guess so far at one question."""

    question: Question
    guess: Guess = NO_GUESS
    least: float = 1.0  # the threshold of the network that made it
    ignored: set[str] = field(default_factory=set)  # the question's terms that a document's table did not use

    @property
    def settled(self) -> bool:
        return self.guess.confidence >= SURE and not self.ignored

    def offer(self, guess: Guess, least: float, preferred: bool = False) -> None:
        held = self.guess.confidence
        if preferred or (guess.confidence >= least, guess.confidence) >= (held >= self.least, held):
            self.guess, self.least = guess, least

    def explains_more(self, guess: Guess) -> bool:
        """Whether a guess from prose accounts for more of the question than the table's did."""
        evidence = guess.trace().evidence if self.ignored else []
        if not evidence or any(map(in_document, evidence)):
            return False
        return len(unexplained(self.question.text, evidence)) < len(self.ignored)


class Choice:
    """Each network loads when a question first needs it, so a story never waits for a pretrained encoder."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self._seen: tuple[list[Fact], int, set[Kind]] = [], 0, set()
        self._document_tables = -1, False  # a version of memory, and whether it has any

    @cached_property
    def stories(self) -> Trained:
        return Trained(Model.open("stories"), self.memory, strict=False)

    @cached_property
    def tables(self) -> "Tables":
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
        tabled = bool(self.memory.relations())
        in_documents = tabled and self._has_document_tables()
        shared = self._kinds() | {"document"} if in_documents else self._kinds()
        kinds = [shared | {fact.kind for fact in (question.context or ())[:1]} for question in questions]
        prose = ["document" in own or "story" in own and self.stories.unread(q) for q, own in zip(questions, kinds)]
        searches = [_Search(question) for question in questions]

        def consult(network: Callable[[], Network], suited: Sequence[bool]) -> Iterator[tuple[_Search, Guess]]:
            asked = [search for search, suits in zip(searches, suited) if suits and not search.settled]
            return zip(asked, network().guesses([search.question for search in asked], cite) if asked else ())

        # Beside other kinds of memory, the story model gets only the questions that it was trained for.
        told = zip(questions, kinds, prose)
        story = ["story" in own and (not (tabled or other) or self.stories.reads(q.text)) for q, own, other in told]
        for search, guess in consult(lambda: self.stories, story):
            if not self.stories.passed_over(search.question, guess.answers):
                search.offer(guess, self.stories.min_confidence)
        for search, guess in consult(lambda: self.tables, [tabled] * len(questions)):
            if self._is_doubtful(search.question.text, guess):
                guess = guess._replace(confidence=0.0)
            checked = self._checked(search, guess) if in_documents else guess
            search.offer(checked, self.tables.min_confidence)
        for search, guess in consult(lambda: self.prose, prose):
            least = self.prose.min_confidence
            search.offer(guess, least, preferred=guess.confidence >= least and search.explains_more(guess))
        return [(search.guess, search.least) for search in searches]

    def _is_doubtful(self, question: str, guess: Guess) -> bool:
        """The table network may leave out a word that ranks, or take a figure from whichever column is nearest."""
        columns = (relation.name for relation in self.memory.relations())
        if len(guess.answers) > 1 and ranking(question) and drops_rank(question, guess.trace().evidence, columns):
            return True
        if guess.confidence < self.tables.min_confidence or not all(map(is_figure, guess.answers)):
            return False
        cells = guess.trace().evidence
        is_read = any(cell.title is not None and cell.triple and cell.triple[2] in guess.answers for cell in cells)
        return is_read and not path_fits(question, cells, guess.answers, self.tables.vectors)

    def _checked(self, search: _Search, guess: Guess) -> Guess:
        """A table in a document is also asked about the prose around it, and may not notice."""
        question = search.question.text
        cells = guess.trace().evidence if guess.confidence >= self.tables.min_confidence else []
        if not any(map(in_document, cells)):
            return guess
        if not path_fits(question, cells, guess.answers, self.tables.vectors):
            return guess._replace(confidence=0.0)
        search.ignored = unexplained(question, cells)
        return guess

    def _has_document_tables(self) -> bool:
        if self._document_tables[0] != (version := self.memory.version):
            self._document_tables = version, any(document_relations(self.memory))
        return self._document_tables[1]

    def _kinds(self) -> set[Kind]:
        (facts, count, kinds), now = self._seen, self.memory.sentences
        count, kinds = (count, kinds) if facts is now else (0, set())
        self._seen = now, len(now), kinds | {fact.kind for fact in now[count:]}
        return self._seen[2]
