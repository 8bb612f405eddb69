"""WikiQA: Miller et al.'s network ranks the sentences of a Wikipedia summary."""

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
    "steps": 150,
    "rate": 0.005,
    "word_dropout": 0.5,
}


def answerable(path: Path) -> list[Question]:
    return [question for question in readers.read_questions(path) if question.answers]


def measures(questions: list[Question], rankings: list[list[str]]) -> list[str]:
    """MAP and MRR."""
    ranks = [[n for n, text in enumerate(r, 1) if text in (q.answers or ())] for q, r in zip(questions, rankings)]
    precision = fmean(fmean(found / rank for found, rank in enumerate(right, 1)) for right in ranks)
    return [f"{precision:.4f}", f"{fmean(1 / right[0] for right in ranks):.4f}"]


@benchmark
@click.option("--seed", "seeds", type=int, multiple=True, default=[0], help="May be repeated.")
def main(data: Path, runs: Path, threads: int, seeds: list[int]) -> None:
    """MAP and MRR over the test questions that have a right sentence. DATA holds wikiqa."""
    training, test = (answerable(data / "wikiqa" / f"WikiQA-{name}") for name in ("train.txt", "test.tsv"))
    rows = []
    for seed in seeds:
        model = runs / f"wikiqa-{seed}"
        took = trained(QuestionSet("train", training), model, threads=threads, seed=seed, **RECIPE)
        answers = kvmemnet.load(model).answer(test, explain=True)
        rankings = [[read.value for read in (answer.hops or [[]])[-1]] for answer in answers]
        rows.append([f"seed {seed}", *measures(test, rankings), took])
    rows.append(["the summary's own order", *measures(test, [[f.text for f in q.context or ()] for q in test]), ""])
    rows.append(["Miller et al., with pretrained embeddings", "0.7069", "0.7265", "published"])
    table([f"WikiQA test, {len(test)} questions", "MAP", "MRR", "Training"], rows)
