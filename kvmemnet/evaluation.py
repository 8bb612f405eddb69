"""Answers data sets, scores them and writes the predictions."""

import json
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

from kvmemnet.answerer import Answerer
from kvmemnet.atomic import replacing
from kvmemnet.errors import InputError
from kvmemnet.records import QuestionSet, Report
from kvmemnet.scoring import Outcome, report, score


def evaluate_sets(qa: Answerer, sets: Sequence[QuestionSet], predictions: Path | None = None) -> Report:
    reports, everything = [], list[Outcome]()
    with ExitStack() as stack:
        file = None
        if predictions:
            # A device or a pipe, such as /dev/stdout, is written to and never replaced.
            in_place = predictions.exists() and not predictions.is_file()
            path = predictions if in_place else stack.enter_context(replacing(predictions))
            file = stack.enter_context(path.open("w", encoding="utf-8"))
        for name, questions in sets:
            outcomes = []
            for question, answer in zip(questions, qa.answer(questions, cite=bool(file))):
                outcomes.append((not answer.answers, score(question, answer.answers)))
                if file:
                    print(json.dumps(answer.to_json(), ensure_ascii=False), file=file)
            reports.append(report(name, outcomes))
            everything += outcomes
    return report("total", everything, reports)


def refuse_input(output: Path, inputs: Iterable[str | Path]) -> None:
    if output.is_file() and any(path.is_file() and path.samefile(output) for path in map(Path, inputs)):
        raise InputError("this file is part of the input; write the predictions somewhere else", output)
