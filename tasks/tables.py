"""Tables and knowledge bases with no training questions."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import click

import kvmemnet
from kvmemnet import Fact, Question, QuestionSet
from kvmemnet.readers import read_facts, read_questions
from kvmemnet.readers.words import fold
from tasks import metaqa, pathquestion
from tasks.bench import benchmark, percent, table

HEADER = (
    "questions",
    "hits@1",
    "wholly right",
    "the same, nothing withheld",
    "calibration error",
    "withheld once removed",
)
REMOVED = 300  # questions of a set that are asked again without their facts
Case = tuple[Path, Sequence[Question]]  # a memory, and questions about it


def row(name: str, cases: Sequence[Case], removing: bool = False) -> list[object]:
    """Calibration is pooled over the cases."""
    reports = [kvmemnet.evaluate(QuestionSet(name, list(asked)), memory=memory) for memory, asked in cases]
    size = sum(report.questions for report in reports)
    hits = sum((report.hits_at_1 or 0) * report.questions for report in reports) / size
    right = sum((report.accuracy or 0) * report.questions for report in reports) / size
    found = sum(bin.accuracy * bin.questions for report in reports for bin in report.calibration) / size
    gaps = [0.0] * 10
    for bin in (bin for report in reports for bin in report.calibration):
        gaps[min(9, int(10 * bin.confidence))] += (bin.accuracy - bin.confidence) * bin.questions
    error = sum(map(abs, gaps)) / max(1, sum(bin.questions for report in reports for bin in report.calibration))
    silent = [not answered for case in cases if removing for answered in without_facts(*case)]
    withheld = percent(sum(silent) / len(silent)) if silent else ""
    return [name, size, percent(hits), percent(right), percent(found), f"{error:.3f}", withheld]


def without_facts(memory: Path, questions: Sequence[Question]) -> Iterator[bool]:
    """Whether each question is still answered once no fact joins a name in it to one of its answers."""
    facts, asked = read_facts(memory), Random(0).sample(questions, min(REMOVED, len(questions)))
    for group in [asked] if len(facts) > 10_000 else [[question] for question in asked]:
        texts: dict[str, str] = {}
        for question in group:
            for answer in map(fold, question.answers or ()):
                texts[answer] = f"{texts.get(answer, '')} {fold(question.text)} |"
        kept = [fact for fact in facts if not answering(fact, texts)]
        if len(kept) < len(facts):
            qa = kvmemnet.load()
            qa.memory.add(kept)
            yield from (bool(answer.answers) for answer in qa.answer(group, cite=False))


def answering(fact: Fact, texts: dict[str, str]) -> bool:
    subject, _, value = map(fold, fact.triple or ("", "", ""))
    return f" {subject} " in texts.get(value, "") or f" {value} " in texts.get(subject, "")


@benchmark
@click.option("--only", multiple=True, type=click.Choice(["metaqa", "pathquestion", "own"]))
@click.option("--split", type=click.Choice(["test", "valid"]), default="test")
@click.option("--most", default=20_000, help="Questions to sample from each of MetaQA's files.")
def main(data: Path, runs: Path, threads: int, only: list[str], split: str, most: int) -> None:
    """MetaQA without brackets, PathQuestion and our own tables, from the data alone."""
    rows, parts = [], only or ["metaqa", "pathquestion", "own"]
    if "metaqa" in parts:
        files = "{}-hop/qa_test.txt" if split == "test" else "{}-hop/qa_dev.txt"
        for name, asked in metaqa.unmarked(metaqa.questions(data / "metaqa", files)):
            sample = Random(0).sample(asked, min(most, len(asked)))
            rows.append(row(f"MetaQA {name}", [(data / "metaqa" / "kb.txt", sample)], name == "1-hop"))
    for hops in pathquestion.PUBLISHED if "pathquestion" in parts else ():
        memory, splits = pathquestion.splits(data, hops)
        rows.append(row(f"PathQuestion {hops}-hop", [(memory, splits[split])]))
    folders = sorted((Path(__file__).parent / "data" / "tables" / split).iterdir())
    for kind in ["one_hop", "harder", "declined"] if "own" in parts else []:
        cases = [(folder / "memory", read_questions(folder / f"{kind}.jsonl")) for folder in folders]
        rows.append(row(f"Our tables, {kind.replace('_', '-')}", cases, kind == "one_hop"))
    table([f"No training, {split}", *HEADER], rows)
