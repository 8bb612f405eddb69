"""Picks the networks that suit a memory, which may mix stories, tables and prose."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from kvmemnet.answer.guess import NO_GUESS, Guess
from kvmemnet.answer.reader.wording import ranking
from kvmemnet.memory.facts import Memory
from kvmemnet.memory.growing import Follower
from kvmemnet.memory.prose.document_rows import document_relations, in_document
from kvmemnet.networks import Network
from kvmemnet.networks.model import Model
from kvmemnet.networks.relevance import drops_rank, path_fits, unexplained
from kvmemnet.networks.story import StoryNetwork
from kvmemnet.readers.cells import is_figure
from kvmemnet.records import Kind, Question
from kvmemnet.settings import MIN_CONFIDENCE

if TYPE_CHECKING:
    from kvmemnet.networks.tables import TableNetwork

CHUNK = 1000  # questions at a time
SURE = 0.9  # an answer this confident is not put to a slower network


@dataclass
class _Search:
    """The best guess so far at one question, and which networks suit it."""

    question: Question
    for_stories: bool
    for_prose: bool
    guess: Guess = NO_GUESS
    ignored: set[str] = field(default_factory=set)  # the question's terms that a document's table did not use

    @property
    def settled(self) -> bool:
        return self.guess.confidence >= SURE and not self.ignored

    def offer(self, guess: Guess, preferred: bool = False) -> None:
        if preferred or guess.confidence >= self.guess.confidence:
            self.guess = guess

    def explains_more(self, guess: Guess) -> bool:
        """Whether a guess from prose accounts for more of the question than the table's did."""
        evidence = guess.trace().evidence if self.ignored else []
        if not evidence or any(map(in_document, evidence)):
            return False
        return len(unexplained(self.question.text, evidence)) < len(self.ignored)


class Router:
    """Each network loads when a question first needs it, so a story never waits for a pretrained encoder."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self._kinds = Follower(set[Kind], lambda kinds, new: kinds.update(fact.kind for fact in new))
        self._document_tables = -1, False  # a version of memory, and whether it has any

    @cached_property
    def stories(self) -> StoryNetwork:
        return StoryNetwork(Model.open("stories"), self.memory, alone=False)

    @cached_property
    def tables(self) -> "TableNetwork":
        from kvmemnet.networks.tables import TableNetwork

        return TableNetwork(self.memory)

    @cached_property
    def prose(self) -> Network:
        from kvmemnet.networks.prose import ProseNetwork

        return ProseNetwork(self.memory)

    def guesses(self, questions: Sequence[Question], cite: bool) -> Iterator[Guess]:
        """Asks the quickest network first, and the next only while the answer is in doubt."""
        for start in range(0, len(questions), CHUNK):
            searches = self._searches(questions[start : start + CHUNK])
            self._ask_stories([search for search in searches if search.for_stories], cite)
            if self.memory.relations():
                self._ask_tables([search for search in searches if not search.settled], cite)
            self._ask_prose([search for search in searches if search.for_prose and not search.settled], cite)
            yield from (search.guess for search in searches)

    def _searches(self, questions: Sequence[Question]) -> list[_Search]:
        has_tables, shared = bool(self.memory.relations()), self._kinds.of(self.memory.sentences)
        if has_tables and self._has_document_tables():
            shared = shared | {"document"}
        searches = []
        for question in questions:
            kinds = shared | {question.context[0].kind} if question.context else shared
            for_prose = "document" in kinds or "story" in kinds and self.stories.unread(question)
            # Beside other kinds of memory, the story model gets only the questions that it was trained for.
            has_rivals = has_tables or for_prose
            for_stories = "story" in kinds and (not has_rivals or self.stories.reads(question.text))
            searches.append(_Search(question, for_stories, for_prose))
        return searches

    def _ask_stories(self, searches: list[_Search], cite: bool) -> None:
        for search, guess in _asked(lambda: self.stories, searches, cite):
            if not self.stories.passed_over(search.question, guess.answers):
                search.offer(guess)

    def _ask_tables(self, searches: list[_Search], cite: bool) -> None:
        for search, guess in _asked(lambda: self.tables, searches, cite):
            question = search.question.text
            cells = guess.trace().evidence if guess.answers and self._has_document_tables() else []
            # A table in a document is also asked about the prose around it, and may not notice.
            is_in_document = any(map(in_document, cells))
            misfits = is_in_document and not path_fits(question, cells, guess.answers, self.tables.vectors)
            if misfits or self._is_doubtful(question, guess):
                guess = guess._replace(confidence=0.0)
            search.offer(guess)
            if is_in_document and search.guess is guess and guess.confidence >= MIN_CONFIDENCE:
                search.ignored = unexplained(question, cells)

    def _ask_prose(self, searches: list[_Search], cite: bool) -> None:
        for search, guess in _asked(lambda: self.prose, searches, cite):
            search.offer(guess, preferred=guess.confidence >= MIN_CONFIDENCE and search.explains_more(guess))

    def _is_doubtful(self, question: str, guess: Guess) -> bool:
        """The table network may leave out a word that ranks, or take a figure from whichever column is nearest."""
        columns = (relation.name for relation in self.memory.relations())
        if len(guess.answers) > 1 and ranking(question) and drops_rank(question, guess.trace().evidence, columns):
            return True
        if not guess.answers or not all(map(is_figure, guess.answers)):
            return False
        cells = guess.trace().evidence
        is_read = any(cell.title is not None and cell.triple and cell.triple[2] in guess.answers for cell in cells)
        return is_read and not path_fits(question, cells, guess.answers, self.tables.vectors)

    def _has_document_tables(self) -> bool:
        if self._document_tables[0] != (version := self.memory.version):
            self._document_tables = version, any(document_relations(self.memory))
        return self._document_tables[1]


def _asked(network: Callable[[], Network], searches: list[_Search], cite: bool) -> Iterator[tuple[_Search, Guess]]:
    """Each search with this network's guess. The network is not loaded for none."""
    return zip(searches, network().guesses([search.question for search in searches], cite) if searches else ())
