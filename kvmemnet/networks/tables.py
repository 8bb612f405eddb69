"""Answers from tables and triples that come with no training questions."""

import logging
import pathlib
from collections.abc import Iterator, Sequence

import numpy as np
import safetensors.torch
import torch

from kvmemnet.answer.guess import NO_GUESS, Guess
from kvmemnet.answer.operators import guess
from kvmemnet.answer.reader.wording import operation
from kvmemnet.memory.facts import Memory
from kvmemnet.memory.tables.questions import MOST_WORDS, Asked, ask_of, batch_of, cases_of
from kvmemnet.memory.tables.schema import Schema
from kvmemnet.networks.pretrained import pretrained
from kvmemnet.query.tables.hops import COUNT, COUNT_OTHERS, Scores, TableHops
from kvmemnet.query.tables.paths import Path, likeliest, log_totals
from kvmemnet.readers.words import words
from kvmemnet.records import Question
from kvmemnet.system.downloads.models import EMBEDDER

WEIGHTS = pathlib.Path(__file__).parents[1] / "models" / "tables.safetensors"
CHUNK = 32  # questions
MOST_VECTORS = 100_000


class Vectors(dict[str, np.ndarray]):
    """The pretrained embedding of each word or name, worked out once."""

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        if len(self) > MOST_VECTORS:
            self.clear()
        if new := [text for text in dict.fromkeys(texts) if text not in self]:
            spaced = [text[:60].replace("_", " ") for text in new]
            self.update(zip(new, pretrained(EMBEDDER).embed(spaced).cpu().numpy()))
        return np.stack([self[text] for text in texts])


class Tables:
    min_confidence = 0.36

    def __init__(self, memory: Memory, weights: pathlib.Path = WEIGHTS) -> None:
        self.memory, self.vectors = memory, Vectors()
        self._schema: tuple[int, Schema] | None = None
        with torch.random.fork_rng(devices=[]):
            self.hops = TableHops().eval()
        self.hops.load_state_dict(safetensors.torch.load_file(weights))

    def guesses(self, questions: Sequence[Question], cite: bool) -> Iterator[Guess]:
        if not self._schema or self._schema[0] != self.memory.version:
            self._schema = self.memory.version, Schema(self.memory, self.vectors)
        schema = self._schema[1]
        if too_long := sum(len(words(question.text)) > MOST_WORDS for question in questions):
            message = "a question about tables may have %d words at most; shorten the %d that had more"
            logging.getLogger("kvmemnet").warning(message, MOST_WORDS, too_long)
        for start in range(0, len(questions), CHUNK):
            asked = [ask_of(schema, question.text) for question in questions[start : start + CHUNK]]
            found = self.answer([question for question in asked if question.words])
            yield from (next(found) if question.words else NO_GUESS for question in asked)

    def answer(self, questions: Sequence[Asked]) -> Iterator[Guess]:
        self.vectors([word for question in questions for word in question.words])
        cases = [cases_of(question) for question in questions]
        batch = batch_of(questions, cases)
        with torch.no_grad():
            scores = self.hops(batch)
        totals = log_totals(scores, batch.owner, len(questions)).tolist()
        parts = zip(*(part.split([len(own) for own in cases]) for part in scores))
        for asked, own, part, log_total in zip(questions, cases, parts, totals):
            paths = [(p, path.among(asked.relations)) for p, path in likeliest(Scores(*part), own, log_total)]
            word = operation(" ".join(asked.words))
            yield guess(asked.schema, own, [(p, path) for p, path in paths if p > 1e-6 and _gives(word, asked, path)])


def _gives(operation: str, asked: Asked, path: Path) -> bool:
    """No path adds up or averages, but it may count "in total", or read a column or a name that has the word."""
    named = [word for step in path.steps for word in asked.schema.words[step // 2]]
    named += [word for mention in asked.mentions if mention.end - mention.start > 1 for word in mention.name.split()]
    return not operation or operation in named or path.ending in (COUNT, COUNT_OTHERS)
