"""Answers data sets, scores them, and writes the predictions and the picture."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple, TextIO

from kvmemnet import distributed
from kvmemnet.answer.guess import Guess
from kvmemnet.answerer import Answerer
from kvmemnet.forks import Forks, cores
from kvmemnet.misses import Causes
from kvmemnet.records import Mistake, Question, QuestionSet, Report
from kvmemnet.scoring import RIGHT, Outcome, report, score

BLOCK = 500  # questions that a process takes at a time; fixed, so that any number of processes makes the same batches
Block = Sequence[Question]


class Marked(NamedTuple):
    outcomes: list[Outcome]
    lines: list[str]  # of predictions
    mistakes: list[Mistake]


def evaluate_sets(
    qa: Answerer, sets: Sequence[QuestionSet], cite: bool, draw: bool, predictions: TextIO | None, html: TextIO | None
) -> Report:
    """Every process is told whether to `cite` and to `draw`, and only the first has the files."""
    blocks = [(n, start) for n, found in enumerate(sets) for start in range(0, len(found.questions), BLOCK)]
    outcomes: list[list[Outcome]] = [[] for _ in sets]
    mistakes: list[list[Mistake]] = [[] for _ in sets]
    work = partial(mark, qa, Causes(qa.memory), cite, draw)
    asked = [sets[n].questions[start : start + BLOCK] for n, start in blocks]
    # A fork must not share a store's connection, and the pretrained models use every core anyway.
    plain = qa.model and not (qa.memory.store or qa.memory.relations() or qa.memory.sentences)
    for (n, _), marked in zip(blocks, dealt(work, asked, cores() if plain else 1)):
        outcomes[n] += marked.outcomes
        mistakes[n] += marked.mistakes
        if predictions:
            predictions.writelines(marked.lines)
    reports = [report(found.name, part) for found, part in zip(sets, outcomes)]
    total = report("total", [outcome for part in outcomes for outcome in part], reports)
    if html:
        from kvmemnet import pictures

        html.write(pictures.scores(total, mistakes))
    return total


def dealt(work: Callable[[Block], Marked], blocks: Sequence[Block], most: int) -> Iterator[Marked]:
    """The blocks in order, divided among the processes of torchrun or else among so many forks."""
    size = min(most, sum(map(len, blocks)) // BLOCK)
    if distributed.size() > 1 or size < 2:
        for first in range(0, len(blocks), distributed.size()):
            yield from distributed.shared(work, blocks[first : first + distributed.size()])
        return
    with closing(Forks(lambda member, _: [*map(work, blocks[member::size])], size, "set OMP_NUM_THREADS=1")) as forks:
        parts = forks.run([None] * size)
    yield from (parts[number % size][number // size] for number in range(len(blocks)))


def mark(qa: Answerer, causes: Causes, cite: bool, draw: bool, questions: Sequence[Question]) -> Marked:
    marked = Marked([], [], [])
    for question, (guess, given) in zip(questions, qa.guesses(questions, cite)):
        outcome = judge(question, guess, given, causes)
        marked.outcomes.append(outcome)
        if cite:
            record = qa.identified(guess.answer(question.text, given, cite=True, explain=False)).to_json()
            record |= {"expected": question.answers, "miss": outcome.miss} if outcome.miss else {}
            marked.lines.append(json.dumps(record, ensure_ascii=False) + "\n")
        if draw and outcome.miss:
            found = guess.answer(question.text, given=True, cite=True, explain=False)
            marked.mistakes.append(Mistake(question._replace(context=None), outcome.miss, found, given))
    return marked


def judge(question: Question, guess: Guess, given: bool, causes: Causes) -> Outcome:
    answered = given and bool(guess.answers)
    if answered and tuple(guess.answers) == question.answers:  # by far the commonest case
        return Outcome(True, RIGHT, guess.confidence, True)
    if (found := score(question, guess.answers)) is None:
        return Outcome(answered)
    scored = found if answered else score(question, ())
    outcome = Outcome(answered, scored, guess.confidence if guess.answers else None, bool(found.accuracy))
    if scored and scored.accuracy:
        return outcome
    return outcome._replace(miss="withheld" if found.accuracy else causes.of(question, guess.answers, guess.trace()))
