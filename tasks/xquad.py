"""XQuAD: short answers from documents, with every paragraph in one memory and no training."""

import time
from pathlib import Path

import click

import kvmemnet
from kvmemnet import Question, QuestionSet, Report, readers
from tasks.bench import percent, table


def without_answers(path: Path) -> list[Question]:
    """Each question, with all the paragraphs as its context but for the sentences of its own that spell an answer."""
    facts = tuple(readers.read_facts(path))
    questions = []
    for question in readers.read_questions(path):
        own, answers = [fact.text for fact in question.context or ()], question.answers or ()
        text, gone, start = " ".join(own), set(), 0
        for sentence in own:  # an answer may run over a sentence's end
            end = start + len(sentence)
            if any(answer in text[max(0, start - len(answer) + 1) : end + len(answer) - 1] for answer in answers):
                gone.add(sentence)
            start = end + 1
        questions.append(question._replace(context=tuple(f for f in facts if f.text not in gone), answers=()))
    return questions


def row(name: str, report: Report) -> list[str]:
    error = "" if report.calibration_error is None else f"{report.calibration_error:.3f}"
    return [name, *map(percent, [report.token_f1, report.accuracy, report.abstained]), error]


@click.command()
@click.argument("data", default="data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--every", default=1, type=click.IntRange(1), help="Ask only every Nth question.")
@click.option("--only", multiple=True, type=click.Choice(["all", "default", "removed"]))
def main(data: Path, every: int, only: list[str]) -> None:
    """Token F1, calibration, withholding and time a question. DATA holds xquad."""
    path, rows = data / "xquad" / "xquad-en-half.json", []
    asked = QuestionSet("asked", [q._replace(context=None) for q in readers.read_questions(path)[::every]])
    runs = {
        "all": lambda: kvmemnet.evaluate(asked, memory=path, min_confidence=0),
        "default": lambda: kvmemnet.evaluate(asked, memory=path),
        "removed": lambda: kvmemnet.evaluate(QuestionSet("removed", without_answers(path)[::every])),
    }
    kvmemnet.load(memory=path).ask("Which models must load before the clock starts?")
    for name in only or runs:
        start = time.perf_counter()
        rows.append([*row(name, runs[name]()), f"{1000 * (time.perf_counter() - start) / len(asked.questions):.0f}"])
    header = "Token F1", "Accuracy", "Withheld", "Calibration error", "ms a question"
    table([f"XQuAD, {len(asked.questions)} questions", *header], rows)
    print("all: nothing withheld. removed: without the answering sentences. Times include indexing and embedding.")
