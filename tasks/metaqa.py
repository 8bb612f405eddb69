"""MetaQA: one model for questions of 1, 2 and 3 hops over a knowledge base, learnt from answers only."""

import time
from collections.abc import Sequence
from pathlib import Path
from random import Random

import click

import kvmemnet
from kvmemnet import QuestionSet
from kvmemnet.readers import read_questions
from tasks.bench import benchmark, percent, table, trained

HOPS = 1, 2, 3
FEW = 1000  # training questions a hop in the small run
HEADER = "hits@1, 1 / 2 / 3 hops", "answer-set F1", "withheld", "questions/s", "training"
PUBLISHED = {
    "KV-MemNN, as run in the PullNet paper": "96.2 / 82.7 / 48.9",
    "PullNet": "97.0 / 99.9 / 91.4",
    "TransferNet": "97.5 / 100 / 100",
}


def questions(folder: Path, pattern: str) -> list[QuestionSet]:
    return [QuestionSet(f"{hop}-hop", read_questions(str(folder / pattern.format(hop)))) for hop in HOPS]


def unmarked(sets: Sequence[QuestionSet]) -> list[QuestionSet]:
    brackets = str.maketrans("", "", "[]")
    return [QuestionSet(name, [q._replace(text=q.text.translate(brackets)) for q in asked]) for name, asked in sets]


def measured(sets: Sequence[QuestionSet], model: Path, memory: Path) -> list[str]:
    """The cells under HEADER, but for the last. The speed counts CPU time, with loading and indexing."""
    start = time.process_time()
    report = kvmemnet.evaluate(sets, model, memory)
    speed = report.questions / (time.process_time() - start)
    hits = " / ".join(percent(found.hits_at_1, 2) for found in report.sets)
    return [hits, " / ".join(f"{found.f1:.3f}" for found in report.sets), percent(report.abstained), f"{speed:.0f}"]


@benchmark
@click.option("--seed", default=0)
def main(data: Path, runs: Path, threads: int, seed: int) -> None:
    """MetaQA with brackets, without them, paraphrased, and from few questions."""
    folder, memory = data / "metaqa", data / "metaqa" / "kb.txt"
    full, small = runs / f"metaqa-{seed}", runs / f"metaqa-{FEW}-{seed}"
    options = {"memory": memory, "threads": threads, "seed": seed}
    few = [
        QuestionSet(name, Random(seed).sample(asked, FEW)) for name, asked in questions(folder, "{}-hop/qa_train.txt")
    ]
    took, took_small = trained([folder / f"{hop}-hop" for hop in HOPS], full, **options), trained(few, small, **options)
    test = questions(folder, "{}-hop/qa_test.txt")
    rows = [
        ["entity in brackets", *measured(test, full, memory), took],
        ["brackets removed", *measured(unmarked(test), full, memory), "the same model"],
        ["paraphrased", *measured(questions(folder, "paraphrased/{}-hop_test.txt"), full, memory), "the same model"],
        [f"{FEW:,} training questions a hop", *measured(test, small, memory), took_small],
    ]
    table(["MetaQA test", *HEADER], rows + [[name, hits, "", "", "", "published"] for name, hits in PUBLISHED.items()])
    print("The training and paraphrased files are rebuilt ones: see docs/knowledge.md.")
