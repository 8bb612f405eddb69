"""bAbI: one model for the 20 tasks, learning from answers only."""

from pathlib import Path
from statistics import fmean

import click

import kvmemnet
from kvmemnet import QuestionSet, readers
from tasks.bench import benchmark, percent, table, trained

# Test error in percent of joint models on 1k: Sukhbaatar et al. 2015, and Dehghani et al. 2019 (best of 10 runs).
PUBLISHED = {
    "MemN2N": "0 11.4 21.9 13.4 14.4 2.8 18.3 9.3 1.9 6.5 .3 .1 .2 6.9 0 2.7 40.4 9.4 88 0",
    "Universal Transformer": "0 .5 5.4 0 .5 .5 3.2 1.6 .2 .4 .1 0 .6 3.8 5.9 15.4 42.9 4.1 68.2 2.4",
}
PUBLISHED_10K = "Published mean errors on 10k, joint: MemN2N 7.5, Universal Transformer 0.29, MEMO 0.21, STM 0.15."


def errors(report: kvmemnet.Report) -> list[float]:
    return [1 - (part.accuracy or 0) for part in report.sets]


def summary(column: list[float]) -> list[str]:
    return [percent(fmean(column), 2), str(sum(round(error, 6) > 0.05 for error in column))]


@benchmark
@click.option("--size", type=click.Choice(["250", "1k", "10k"]), default="1k")
@click.option("--network", default="symbolic")
@click.option("--seed", "seeds", type=int, multiple=True, default=[0], help="May be repeated.")
def main(data: Path, runs: Path, threads: int, size: str, network: str, seeds: list[int]) -> None:
    """Error on each bAbI task, beside the published figures. DATA holds babi/en and babi/en-10k."""
    folder, columns = data / "babi" / ("en-10k" if size == "10k" else "en"), {}
    few = (
        [QuestionSet(name, asked[:250]) for name, asked in readers.training_sets([folder])[0]] if size == "250" else []
    )
    for seed in seeds:
        model = runs / f"babi-{size}-{network}-{seed}"
        took = trained(few or folder, model, network=network, seed=seed, threads=threads)
        report = kvmemnet.evaluate(folder, model)
        columns[f"seed {seed}"] = errors(report), took
    if size == "1k":
        columns |= {name: ([float(x) / 100 for x in row.split()], "") for name, row in PUBLISHED.items()}
    names = [part.name.removesuffix("_test") for part in report.sets] + ["mean error", "tasks over 5%", "training"]
    cells = [[*map(percent, column), *summary(column), took] for column, took in columns.values()]
    table(["Error, %", *columns], zip(names, *cells))
    if size == "10k":
        print(PUBLISHED_10K)
