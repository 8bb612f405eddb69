"""Answers from tables and triples that come with no training questions."""

import logging
import pathlib
from collections.abc import Iterator, Sequence

import torch

from kvmemnet.answer.guess import NO_GUESS, Guess
from kvmemnet.answer.operators import Reweighing, respond
from kvmemnet.answer.reader.wording import operation
from kvmemnet.memory.facts import Memory
from kvmemnet.memory.steps import relation_of
from kvmemnet.memory.tables.batches import table_batch
from kvmemnet.memory.tables.questions import MOST_WORDS, TableQuestion, parse_question
from kvmemnet.memory.tables.schema import Schema
from kvmemnet.networks.pretrained import Vectors
from kvmemnet.networks.weights import BUNDLED, open_folder
from kvmemnet.query.tables.hops import COUNT, COUNT_OTHERS, Scores, TableHops
from kvmemnet.query.tables.paths import Path, likeliest, log_totals
from kvmemnet.readers.words import words
from kvmemnet.records import Question

FOLDER = BUNDLED / "tables"
NO_CHANCE = 1e-6
CHUNK = 32  # questions


class TableNetwork:
    def __init__(self, memory: Memory, folder: pathlib.Path = FOLDER) -> None:
        self.memory, self.vectors = memory, Vectors()
        self._schema: tuple[int, Schema] | None = None  # of a version of memory
        with open_folder(folder, folder, "install kvmemnet again") as saved, torch.random.fork_rng(devices=[]):
            self.hops = TableHops().eval()
            self.hops.load_state_dict(saved.weights)
            self.reweighing, self.calibration = Reweighing(**saved.config["reweighing"]), saved.calibration

    @property
    def schema(self) -> Schema:
        if not self._schema or self._schema[0] != self.memory.version:
            self._schema = self.memory.version, Schema(self.memory, self.vectors)
        return self._schema[1]

    def guesses(self, questions: Sequence[Question], cite: bool) -> Iterator[Guess]:
        if too_long := sum(len(words(question.text)) > MOST_WORDS for question in questions):
            message = "a question about tables may have %d words at most; shorten the %d that had more"
            logging.getLogger("kvmemnet").warning(message, MOST_WORDS, too_long)
        schema = self.schema
        for start in range(0, len(questions), CHUNK):
            parsed = [parse_question(schema, question.text) for question in questions[start : start + CHUNK]]
            found = self._answered([question for question in parsed if question.words])
            yield from (next(found) if question.words else NO_GUESS for question in parsed)

    def _answered(self, questions: Sequence[TableQuestion]) -> Iterator[Guess]:
        # G
        self.vectors([word for question in questions for word in question.words])  # embeds them all at once
        interpretations = [question.interpretations() for question in questions]
        batch = table_batch(questions, interpretations)
        # O scores the paths
        with torch.no_grad():
            scores = self.hops(batch)
        totals = log_totals(scores, batch.owner, len(questions)).tolist()
        own_scores = map(Scores, *(part.split([len(own) for own in interpretations]) for part in scores))
        for question, own, scored, log_total in zip(questions, interpretations, own_scores, totals):
            paths = [(chance, path.among(question.relations)) for chance, path in likeliest(scored, own, log_total)]
            # R, which has O's `Walker` read the slots of only those paths that could still win
            asked_for = operation(" ".join(question.words))
            paths = [
                (chance, path) for chance, path in paths if chance > NO_CHANCE and _gives(asked_for, question, path)
            ]
            yield self.calibration.applied(respond(question.schema, own, paths, self.reweighing))


def _gives(operation: str, question: TableQuestion, path: Path) -> bool:
    """No path adds up or averages, but it may count "in total", or read a column or a name that has the word."""
    if not operation or path.ending in (COUNT, COUNT_OTHERS):
        return True
    columns = [question.schema.words[relation_of(step)] for step in path.steps]
    long_names = [mention.name.split() for mention in question.mentions if mention.end - mention.start > 1]
    return any(operation in name for name in (*columns, *long_names))
