"""Answers data sets, scores them, and writes the predictions and the picture."""

import json
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, TextIO

from kvmemnet.answer.guess import Guess
from kvmemnet.answerer import Answerer
from kvmemnet.evaluation.misses import Causes
from kvmemnet.evaluation.report import Outcome, report
from kvmemnet.evaluation.scores import RIGHT, score
from kvmemnet.records import Mistake, Question, QuestionSet, Report
from kvmemnet.system import processes

BLOCK = 500  # questions that a process takes at a time; fixed, so that any number of processes makes the same batches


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
    can_fork = qa.model and not (qa.memory.store or qa.memory.relations() or qa.memory.sentences)
    forks = min(processes.cores(), sum(map(len, asked)) // BLOCK) if can_fork else 1
    for (n, _), marked in zip(blocks, processes.mapped(work, asked, forks)):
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


def mark(qa: Answerer, causes: Causes, cite: bool, draw: bool, questions: Sequence[Question]) -> Marked:
    marked = Marked([], [], [])
    for question, (guess, given) in zip(questions, qa.guesses(questions, cite)):
        outcome = judge(question, guess, given, causes)
        marked.outcomes.append(outcome._replace(dialogue=question.story) if question.match == "reply" else outcome)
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
