"""Chains longer than training had: StepGame, CLUTRR and tasks of our own."""

from pathlib import Path
from random import Random
from statistics import fmean

import click

import kvmemnet
from kvmemnet import Fact, Question, QuestionSet
from tasks import invented, unseen
from tasks.bench import benchmark, percent, table, trained

TRAINING, TEST = 4000, 500  # questions of an invented task
TRAINED_STEPS, TESTED_STEPS = (1, 2, 3, 4), (4, 8)
FAMILIES = {"invented": invented.TASKS, "unseen": unseen.TASKS}


def generated(task: invented.Task, steps: tuple[int, ...], count: int, random: Random) -> QuestionSet:
    questions = []
    for number in range(count):
        story, question, answer = task(random, random.choice(steps))
        context = tuple(Fact(sentence, f"story {number}", line) for line, sentence in enumerate(story, 1))
        questions.append(Question(question, context, (answer,)))
    return QuestionSet(f"{max(steps)} steps", questions)


def published(name: str, data: Path, runs: Path, threads: int, seeds: list[int]) -> None:
    rows = []
    for seed in seeds:
        took = trained(data / name, runs / f"{name}-{seed}", seed=seed, threads=threads)
        report = kvmemnet.evaluate(data / name, runs / f"{name}-{seed}")
        right = [part.accuracy or 0 for part in report.sets]
        sure = next((percent(point.accuracy) for point in report.coverage if point.min_confidence == 0.9), "none")
        rows.append([seed, *map(percent, right), percent(fmean(right)), sure, took])
    lengths = [part.name.removesuffix("_test") for part in report.sets]
    table([f"{name}: seed", *lengths, "mean", "right at confidence 0.9", "training"], rows)


def own(family: str, runs: Path, threads: int, seeds: list[int]) -> None:
    rows = []
    for name, task in FAMILIES[family].items():
        for seed in seeds:
            random, model = Random(f"{name} {seed}"), runs / f"{family}-{name}-{seed}"
            took = trained(generated(task, TRAINED_STEPS, TRAINING, random), model, seed=seed, threads=threads)
            report = kvmemnet.evaluate([generated(task, (steps,), TEST, random) for steps in TESTED_STEPS], model)
            rows.append([name, seed, *(percent(part.accuracy) for part in report.sets), took])
    table([f"{family} tasks", "seed", *(f"{steps} steps" for steps in TESTED_STEPS), "training"], rows)


@benchmark
@click.option("--only", multiple=True, type=click.Choice(["stepgame", "clutrr", *FAMILIES]))
@click.option("--seed", "seeds", type=int, multiple=True, default=[0], help="May be repeated.")
def main(data: Path, runs: Path, threads: int, only: list[str], seeds: list[int]) -> None:
    """Share right for each length of chain. DATA holds stepgame and clutrr."""
    for name in only or ["stepgame", "clutrr", *FAMILIES]:
        if name in FAMILIES:
            own(name, runs, threads, seeds)
        else:
            published(name, data, runs, threads, seeds)
