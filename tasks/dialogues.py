"""Dialog bAbI: one model for tasks 1 to 5, and one for task 6, whose speakers are real."""

from pathlib import Path

import click

import kvmemnet
from tasks.bench import benchmark, percent, table, trained

MODELS = {"1-5": "[1-5]", "6": "6"}


@benchmark
@click.option("--only", multiple=True, type=click.Choice(list(MODELS)))
@click.option("--seed", default=0)
def main(data: Path, runs: Path, threads: int, only: list[str], seed: int) -> None:
    """Replies and whole dialogues right. DATA holds dialog-babi."""
    rows = []
    for name in only or MODELS:
        model = runs / f"dialogues-{name}-{seed}"
        training, tests = (sorted(data.glob(f"dialog-babi/*task{MODELS[name]}*-{part}*")) for part in ("trn", "tst"))
        took = trained(training, model, seed=seed, threads=threads)
        usual, everything = (kvmemnet.evaluate(tests, model, min_confidence=least) for least in (None, 0))
        for part, whole in zip(usual.sets, everything.sets):
            scores = part.accuracy, part.dialogues, whole.accuracy
            rows.append([part.name.removeprefix("dialog-babi-"), *map(percent, scores), took])
    table(["Dialog bAbI", "replies", "dialogues", "replies, nothing withheld", "training"], rows)
