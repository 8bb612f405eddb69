"""PathQuestion: small knowledge bases of people, freely worded questions, and no brackets."""

from pathlib import Path
from random import Random

import click

import kvmemnet
from kvmemnet import Question, QuestionSet
from kvmemnet.readers import read_questions
from tasks.bench import benchmark, percent, table, trained

PUBLISHED = {2: (93.7, 99.1), 3: (87.9, 98.7)}


def splits(data: Path, hops: int, seed: int = 0) -> tuple[Path, dict[str, list[Question]]]:
    memory = data / "pathquestion" / f"{hops}-hop_kb.tsv"
    asked = read_questions(str(memory.with_name(f"{hops}-hop_questions.jsonl")))
    asked, tenth = Random(seed).sample(asked, len(asked)), len(asked) // 10
    return memory, {"test": asked[:tenth], "valid": asked[tenth : 2 * tenth], "train": asked[2 * tenth :]}


@benchmark
@click.option("--seed", default=0, help="For the split and for training.")
def main(data: Path, runs: Path, threads: int, seed: int) -> None:
    """PathQuestion at 2 and 3 hops, on a seeded 80/10/10 split."""
    rows = []
    for hops, published in PUBLISHED.items():
        (memory, asked), model = splits(data, hops, seed), runs / f"pathquestion-{hops}-{seed}"
        took = trained([QuestionSet("train", asked["train"])], model, memory=memory, threads=threads, seed=seed)
        report = kvmemnet.evaluate([QuestionSet("test", asked["test"])], model, memory)
        scores = percent(report.hits_at_1), percent(report.accuracy)
        rows.append([f"{hops} hops", report.questions, *scores, took, *published])
    table(["PathQuestion", "questions", "hits@1", "whole set", "training", "KV-MemNN", "best published"], rows)
    print("Splits differ between papers.")
