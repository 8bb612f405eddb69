"""WikiQA: the document reader and Miller et al.'s network rank the sentences of a Wikipedia summary."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

import click

import kvmemnet
from kvmemnet import Question, QuestionSet, readers
from tasks.bench import benchmark, table, trained

RECIPE: dict[str, Any] = {
    "network": "paper",
    "slots": "selection",
    "hops": 1,
    "batch": 32,
    "vectors": True,
    "width": 384,
    "steps": 80,
    "rate": 0.005,
    "matrix_rate": 1e-4,
    "word_dropout": 0.2,
}


def answerable(path: Path) -> list[Question]:
    return [question for question in readers.read_questions(path) if question.answers]


def measures(questions: list[Question], rankings: list[list[str]]) -> list[str]:
    """MAP and MRR. A right sentence that is not ranked adds nothing."""
    ranks = [[n for n, text in enumerate(r, 1) if text in (q.answers or ())] for q, r in zip(questions, rankings)]
    precision = fmean(
        sum(found / rank for found, rank in enumerate(right, 1)) / max(len(right), len(set(question.answers or ())))
        for question, right in zip(questions, ranks)
    )
    return [f"{precision:.4f}", f"{fmean(1 / right[0] if right else 0 for right in ranks):.4f}"]


def last_hop(model: Path | None, questions: list[Question]) -> list[str]:
    """MAP, MRR, and the calibration error of the first sentence's weight."""
    hops = [(answer.hops or [[]])[-1] for answer in kvmemnet.load(model).answer(questions, explain=True)]
    gaps: dict[int, float] = defaultdict(float)
    for question, hop in zip(questions, hops):
        for first in hop[:1]:
            gaps[min(9, int(10 * first.weight))] += first.weight - (first.value in (question.answers or ()))
    error = sum(map(abs, gaps.values())) / len(questions)
    return [*measures(questions, [[read.value for read in hop] for hop in hops]), f"{error:.3f}"]


@benchmark
@click.option("--seed", "seeds", type=int, multiple=True, default=[0], help="May be repeated.")
@click.option("--paper/--no-paper", default=True, help="Train and score Miller et al.'s network too.")
@click.option("--split", type=click.Choice(["test", "dev"]), default="test")
def main(data: Path, runs: Path, threads: int, seeds: list[int], paper: bool, split: str) -> None:
    """MAP and MRR over the questions that have a right sentence. DATA holds wikiqa."""
    training, test = (answerable(data / "wikiqa" / f"WikiQA-{name}") for name in ("train.txt", f"{split}.tsv"))
    rows = [["the document reader", *last_hop(None, test), "none"]]
    for seed in seeds if paper else ():
        model = runs / f"wikiqa-{seed}"
        took = trained(QuestionSet("train", training), model, threads=threads, seed=seed, **RECIPE)
        rows.append([f"paper, seed {seed}", *last_hop(model, test), took])
    in_order = [[fact.text for fact in question.context or ()] for question in test]
    rows.append(["the summary's own order", *measures(test, in_order), "", ""])
    rows.append(["Miller et al., with pretrained embeddings", "0.7069", "0.7265", "", "published"])
    table([f"WikiQA {split}, {len(test)} questions", "MAP", "MRR", "Calibration error", "Training"], rows)
